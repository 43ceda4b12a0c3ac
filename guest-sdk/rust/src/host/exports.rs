//! Calls from the real host, handed to the plugin's traits.

use super::bindings::function::exports::millrace::plugin::function;
use super::bindings::millrace::plugin::batches::Column;
use super::bindings::millrace::plugin::{codecs, context, types};
use super::bindings::{
    combiner::exports::millrace::plugin::combiner, combining::exports::millrace::plugin::combining,
    dispatcher::exports::millrace::plugin::dispatcher, input_format::exports::millrace::plugin::input_format,
    mapper::exports::millrace::plugin::mapper, output_format::exports::millrace::plugin::output_format,
    partitioner::exports::millrace::plugin::partitioner, plugin::exports::millrace::plugin::plugin,
    pushdown::exports::millrace::plugin::pushdown, reducer::exports::millrace::plugin::reducer,
    router::exports::millrace::plugin::router,
};
use super::{CODECS, flush_counts, from_nodes, from_wit, slots, to_nodes, to_wit};
use crate::batch::{Batch, BatchCombiner, BatchMapper, BatchOutputFormat, BatchReducer, Block, Cutting, Groups};
use crate::context::{NO_POSITION, POSITION, set_input};
use crate::data::check_input;
use crate::options::Setting;
use crate::pushdown::{Comparison, Filter, Pushdown, Scan};
use crate::roles::function::{Function, FunctionDriver};
use crate::roles::{Driver, input, pickers};
use crate::{CombinedValues, Combining, Router, Split, Splitting};
use crate::{Dispatcher, Error, FileInfo, Ignored, InputFormat, Kind, Options, Partitioner, Plugin, RecordType};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

/// Implements the exported interfaces for a driver `D`.
pub struct Export<D>(PhantomData<D>);

/// What the plugin's `Cargo.toml` says.
pub trait Named {
    /// Its name.
    const NAME: &'static str;
    /// Its version.
    const VERSION: &'static str;
    /// Its description.
    const ABOUT: &'static str;
}

thread_local! {
    /// The configured plugin, until its role's first call wraps it in a driver.
    static PLUGIN: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
    /// The types of the batches that the host passes. A combiner has three.
    static TYPES: Cell<&'static [RecordType]> = const { Cell::new(&[]) };
    static TAGS: Cell<&'static [String]> = const { Cell::new(&[]) };
}

type Failed<T = ()> = Result<T, types::Failure>;

fn failure(error: Error) -> types::Failure {
    let (message, at) = *error.0;
    types::Failure { message, at }
}

fn with<D: Driver, T>(work: impl FnOnce(&mut D) -> T) -> T {
    let result = PLUGIN.with_borrow_mut(|held| {
        let plugin = held.take().expect("the host configures a plugin before it uses it");
        let driven = plugin.downcast::<D>().or_else(|bare| bare.downcast().map(|bare| Box::new(D::drive(*bare))));
        let mut driven = driven.expect("an instance has one role");
        let result = work(&mut driven);
        *held = Some(driven);
        result
    });
    flush_counts();
    result
}

fn call<D: Driver, T>(work: impl FnOnce(&mut D) -> crate::Result<T>) -> Failed<T> {
    with(work).map_err(failure)
}

fn open<D: Driver, T>(
    input: types::RecordType,
    work: impl FnOnce(&mut D, &RecordType) -> crate::Result<T>,
) -> Result<T, String> {
    TYPES.set(vec![from_wit(input)?].leak());
    with(|driver| work(driver, &TYPES.get()[0])).map_err(|error| error.0.0)
}

fn on_batch<D: Driver, T>(
    types: usize,
    columns: Vec<Column>,
    buffers: Vec<Vec<u8>>,
    work: impl FnOnce(&mut D, &Batch<'_>) -> crate::Result<T>,
) -> Failed<T> {
    let buffers: Vec<_> = buffers.iter().map(Vec::as_slice).collect();
    call(|driver| work(driver, &Batch::assemble(&TYPES.get()[types], &slots(&columns), &buffers)?))
}

macro_rules! settings {
    ($($variant:ident),*) => {
        fn from_value(value: plugin::OptionValue) -> Setting {
            match value { $(plugin::OptionValue::$variant(value) => Setting::$variant(value)),* }
        }

        fn to_value(setting: Setting) -> (plugin::OptionKind, plugin::OptionValue) {
            match setting { $(Setting::$variant(value) => (plugin::OptionKind::$variant, plugin::OptionValue::$variant(value))),* }
        }
    };
}

settings!(Boolean, Integer, Number, Text, TextList, TextTable);

impl<P: Plugin, N: Named> plugin::Guest for Export<(P, N)> {
    fn describe() -> plugin::Description {
        let options = P::Options::describe().into_iter().map(|info| plugin::OptionInfo {
            name: info.name.into(),
            kind: to_value(info.kind).0,
            about: info.about.into(),
            required: info.required,
            default: info.default.map(|default| to_value(default).1),
        });
        plugin::Description {
            name: N::NAME.into(),
            version: N::VERSION.into(),
            about: N::ABOUT.into(),
            options: options.collect(),
        }
    }

    fn configure(options: Vec<(String, plugin::OptionValue)>) -> Result<(), String> {
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|at| format!("{}:{}: ", at.file(), at.line())).unwrap_or_default();
            let message = place + panic.payload_as_str().unwrap_or("no message");
            context::panicked(&message, Some(POSITION.get()).filter(|at| *at != NO_POSITION));
        }));
        let settings: Vec<_> = options.into_iter().map(|(name, value)| (name, from_value(value))).collect();
        let plugin = P::Options::parse(&settings).and_then(P::new).map_err(|error| error.0.0)?;
        PLUGIN.set(Some(Box::new(plugin)));
        Ok(())
    }
}

fn split(from: input_format::Split) -> Split {
    let files = from.files.into_iter().map(|file| FileInfo { name: file.name, size: file.size }).collect();
    Split { path: from.path, files, start: from.start, end: from.end }
}

impl<P: InputFormat + Plugin> input_format::Guest for Export<P> {
    fn open() -> input_format::FormatInfo {
        with(|format: &mut P| input_format::FormatInfo {
            splitting: match format.splitting() {
                Splitting::AnyByte => input_format::Splitting::AnyByte,
                Splitting::ByFile => input_format::Splitting::ByFile,
                Splitting::ByDirectory => input_format::Splitting::ByDirectory,
                Splitting::Listed => input_format::Splitting::Listed,
            },
            uniform: P::UNIFORM,
            bundle: format.bundle(),
            records: format.types().as_ref().map(to_wit),
        })
    }

    fn probe(whole: input_format::Split) -> Failed<types::RecordType> {
        call(|format: &mut P| Ok(to_wit(&format.probe(&split(whole))?)))
    }

    fn list_splits(whole: input_format::Split, split_size: u64) -> Failed<Vec<u64>> {
        call(|format: &mut P| format.list_splits(&split(whole), split_size))
    }

    fn read(part: input_format::Split, records: types::RecordType) -> Failed {
        call(|format: &mut P| input::read(format, &split(part), &from_wit(records)?))
    }
}

const VALID_TYPES: &str = "the host passes valid types";

fn convert_filter(filter: pushdown::Filter) -> Filter {
    let mut constants = crate::batch::Builder::new(&from_nodes(filter.constant_type).expect(VALID_TYPES));
    for bytes in &filter.constants {
        if constants.ty().kind.has_heap() { constants.push_bytes(bytes) } else { constants.push_values(bytes) }
    }
    let comparison = match filter.comparison {
        pushdown::Comparison::Equal => Comparison::Equal,
        pushdown::Comparison::NotEqual => Comparison::NotEqual,
        pushdown::Comparison::Less => Comparison::Less,
        pushdown::Comparison::LessOrEqual => Comparison::LessOrEqual,
        pushdown::Comparison::Greater => Comparison::Greater,
        pushdown::Comparison::GreaterOrEqual => Comparison::GreaterOrEqual,
        pushdown::Comparison::IsNull => Comparison::IsNull,
        pushdown::Comparison::IsNotNull => Comparison::IsNotNull,
    };
    Filter { column: filter.column, comparison, constants }
}

impl<P: Pushdown + Plugin> pushdown::Guest for Export<P> {
    fn begin_query(pushdown::Scan { columns, filters, narrow_decimals }: pushdown::Scan) {
        let filters = filters.into_iter().map(convert_filter).collect();
        with(|format: &mut P| format.begin_query(Scan { columns, filters, narrow_decimals }));
    }

    fn merge_types(files: Vec<types::RecordType>) -> Option<types::RecordType> {
        let files: Vec<_> = files.into_iter().map(|file| from_wit(file).expect(VALID_TYPES)).collect();
        with(|format: &mut P| format.merge_types(&files)).as_ref().map(to_wit)
    }

    fn project(records: types::RecordType) -> types::RecordType {
        to_wit(&with(|format: &mut P| format.project(&from_wit(records).expect(VALID_TYPES))))
    }

    fn may_match(path: Vec<u8>) -> bool {
        with(|format: &mut P| format.may_match(&path))
    }
}

impl<P: Dispatcher + Plugin> dispatcher::Guest for Export<P> {
    fn choose(path: Vec<u8>, head: Vec<u8>, _: Vec<String>) -> Result<Option<String>, String> {
        let path = String::from_utf8_lossy(&path);
        call(|plugin: &mut P| Ok(plugin.choose(&path, &head)?.map(String::from))).map_err(|failure| failure.message)
    }
}

impl<D: BatchMapper + Driver> mapper::Guest for Export<D> {
    fn open(input: types::RecordType) -> Result<types::Stage, String> {
        open(input, |mapper: &mut D, input| {
            Ok(types::Stage { output: to_wit(&mapper.open(input)?), stateless: D::STATELESS })
        })
    }

    fn start(path: Vec<u8>, tag: String) {
        set_input(String::from_utf8_lossy(&path).into(), tag);
    }

    fn map(columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed {
        on_batch(0, columns, buffers, D::map)
    }

    fn finish() -> Failed {
        call(D::finish)
    }
}

impl<D: BatchCombiner + Driver> combiner::Guest for Export<D> {
    fn open(input: types::RecordType) -> Result<combiner::CombinerInfo, String> {
        open(input, |combiner: &mut D, input| {
            let info = combiner.open(input)?;
            let values = [&input.value, &info.partial].map(|ty| RecordType::new(Kind::Null, ty.clone()));
            TYPES.set([&values[..], &[RecordType::new(input.key.clone(), Kind::Null)]].concat().leak());
            Ok(combiner::CombinerInfo {
                partial: to_nodes(&info.partial),
                any_order: info.any_order,
                wants_keys: info.wants_keys,
            })
        })
    }

    fn add_keys(columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed {
        on_batch(2, columns, buffers, |combiner: &mut D, batch| {
            combiner.add_keys(&batch.keys);
            Ok(())
        })
    }

    fn fold(groups: Vec<u32>, partial: bool, columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed {
        on_batch(partial.into(), columns, buffers, |combiner: &mut D, batch| {
            combiner.fold(&groups, partial, &batch.values)
        })
    }

    fn drain(partial: bool) -> Failed {
        call(|combiner: &mut D| combiner.drain(partial))
    }
}

impl<P: Partitioner + Plugin> partitioner::Guest for Export<P> {
    fn open(input: types::RecordType) -> Result<(), String> {
        open(input, |_: &mut P, input| check_input::<(P::Key, Ignored)>(input))
    }

    fn partition(tasks: u32, columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed<Vec<u32>> {
        on_batch(0, columns, buffers, |plugin: &mut P, batch| pickers::partition(plugin, tasks, batch))
    }
}

impl<D: BatchReducer + Driver> reducer::Guest for Export<D> {
    fn open(input: types::RecordType, tags: Vec<String>) -> Result<types::Stage, String> {
        TAGS.set(tags.leak());
        open(input, |reducer: &mut D, input| {
            Ok(types::Stage { output: to_wit(&reducer.open(input, TAGS.get())?), stateless: D::STATELESS })
        })
    }

    fn reduce() -> Failed {
        call(|reducer: &mut D| reducer.reduce(Groups { types: &TYPES.get()[0], tags: TAGS.get() }))
    }

    fn finish() -> Failed {
        call(D::finish)
    }
}

impl<P: Combining + Plugin> combining::Guest for Export<P> {
    fn get_combined_values() -> combining::CombinedValues {
        match with(|reducer: &mut P| reducer.get_combined_values()) {
            CombinedValues::PerInput => combining::CombinedValues::PerInput,
            CombinedValues::PerKey => combining::CombinedValues::PerKey,
            CombinedValues::Unsupported => combining::CombinedValues::Unsupported,
        }
    }
}

impl<P: Function + Plugin> function::Guest for Export<FunctionDriver<P>> {
    fn open() -> function::Signature {
        let (parameters, output) = FunctionDriver::<P>::get_signature();
        let signature = function::Signature { parameters: to_nodes(&parameters), output: to_nodes(&output) };
        TYPES.set(vec![RecordType::new(Kind::Null, parameters)].leak());
        signature
    }

    fn call(columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed {
        on_batch(0, columns, buffers, |driver: &mut FunctionDriver<P>, batch| {
            driver.call_on_rows(&batch.values);
            Ok(())
        })
    }
}

impl<P: Router + Plugin> router::Guest for Export<P> {
    fn open(input: types::RecordType) -> Result<(), String> {
        open(input, |_: &mut P, input| check_input::<P::In>(input))
    }

    fn route(part: String, columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed<Vec<router::Run>> {
        let runs = on_batch(0, columns, buffers, |plugin: &mut P, batch| pickers::route(plugin, &part, batch))?;
        Ok(runs.into_iter().map(|(name, rows)| router::Run { name, rows }).collect())
    }
}

impl<D: BatchOutputFormat + Driver> output_format::Guest for Export<D> {
    fn layout() -> output_format::LayoutInfo {
        let cutting = match with(|format: &mut D| format.cutting()) {
            Cutting::Anywhere => output_format::Cutting::Anywhere,
            Cutting::Blocks(bytes) => output_format::Cutting::Blocks(bytes),
            Cutting::Never => output_format::Cutting::Never,
        };
        output_format::LayoutInfo { cutting, compresses: D::COMPRESSES }
    }

    fn open(input: types::RecordType, compression: Option<codecs::Codec>) -> Result<(), String> {
        open(input, |format: &mut D, input| format.open(input, compression.map(|codec| CODECS[codec as usize].0)))
    }

    fn begin() -> Failed {
        call(D::begin)
    }

    fn begin_block(number: u64) -> Failed {
        call(|format: &mut D| format.begin_block(number))
    }

    fn write(columns: Vec<Column>, buffers: Vec<Vec<u8>>) -> Failed {
        on_batch(0, columns, buffers, D::write)
    }

    fn end_block() -> Failed<Vec<u8>> {
        call(D::end_block)
    }

    fn end(blocks: Vec<output_format::Block>) -> Failed {
        let blocks: Vec<_> =
            blocks.into_iter().map(|at| Block { offset: at.offset, length: at.length, note: at.note }).collect();
        call(|format: &mut D| format.end(&blocks))
    }
}
