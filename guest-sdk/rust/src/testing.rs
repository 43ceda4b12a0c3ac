//! Runs a plugin's logic natively, under plain `cargo test`.
//!
//! Records go through the same batches as in a job, and come back as lines of the `text` output: key,
//! tab, value. One emitted to `[outputs.NAME]` has `NAME: ` in front. A rejected record is an error,
//! as in a job without `bad-records`.

use crate::batch::{BatchBuilder, BatchCombiner, BatchMapper, BatchOutputFormat, BatchReducer, Builder, Groups};
use crate::host::HOST;
use crate::roles::combiner::Folding;
use crate::roles::function::{Function, FunctionDriver};
use crate::roles::values::Pulled;
use crate::roles::{Borrowed, Driver, Stateful, input};
use crate::{Combiner, Data, Error, FileInfo, InputFormat, KeyOf, Kind, Mapper, OutputFormat, Record, RecordType};
use crate::{
    Reducer, Result, Split, Splitting, StatefulMapper, StatefulOutputFormat, StatefulReducer, Type, Value, ValueOf,
};

/// What a mapper emits for these records.
pub fn map<'a, P: Mapper + 'static>(
    mapper: P,
    records: impl IntoIterator<Item = (KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<String>> {
    map_stateful(Borrowed(mapper), records)
}

/// What a stateful mapper emits for a split of these records.
pub fn map_stateful<'a, P: StatefulMapper>(
    mapper: P,
    records: impl IntoIterator<Item = (KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<String>> {
    let (types, records) = build::<P::In>(records);
    let mut mapper = Stateful::new(mapper);
    crate::context::set_input("test".into(), "0".into());
    collect(|| {
        BatchMapper::open(&mut mapper, &types)?;
        mapper.map(&records.batch())?;
        BatchMapper::finish(&mut mapper)
    })
}

/// What a reducer emits for these records, given in key order. Neighbours with equal keys are a group.
pub fn reduce<'a, P: Reducer + 'static>(
    reducer: P,
    records: impl IntoIterator<Item = (KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<String>> {
    reduce_with(reducer, None, records.into_iter().map(|(key, value)| ("0", key, value)))
}

/// As [`reduce`], with the job's `group-by`, and each record's tag before its key.
pub fn reduce_with<'a, P: Reducer + 'static>(
    reducer: P,
    group_by: Option<usize>,
    records: impl IntoIterator<Item = (&'a str, KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<String>> {
    reduce_stateful(Borrowed(reducer), group_by, records)
}

/// As [`reduce_with`], for a task of a stateful reducer.
pub fn reduce_stateful<'a, P: StatefulReducer>(
    reducer: P,
    group_by: Option<usize>,
    records: impl IntoIterator<Item = (&'a str, KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<String>> {
    let (tags, records): (Vec<_>, Vec<_>) =
        records.into_iter().map(|(tag, key, value)| (tag.to_owned(), (key, value))).unzip();
    let (types, records) = build::<P::In>(records);
    let all = records.batch();
    let group = |row| match (group_by, all.keys.get(row)) {
        (Some(count), Value::Tuple(fields) | Value::Row(fields)) => {
            fields.iter().take(count).map(|(_, field)| field).collect()
        }
        (_, key) => vec![key],
    };
    // A batch for each record, so that every group is streamed.
    let batches = (0..all.rows()).map(|row| {
        let mut one = BatchBuilder::new(&types);
        one.extend(&all, row..row + 1);
        let (slots, buffers) = one.batch().flatten();
        let starts = if row == 0 || group(row) != group(row - 1) { vec![0] } else { Vec::new() };
        Pulled { slots, buffers: buffers.into_iter().map(Vec::from).collect(), starts, inputs: vec![row as u16] }
    });
    HOST.with_borrow_mut(|host| host.groups = batches.collect());
    let (mut reducer, types, tags) = (Stateful::new(reducer), &*Box::leak(Box::new(types)), &*tags.leak());
    collect(|| {
        BatchReducer::open(&mut reducer, types, tags)?;
        reducer.reduce(Groups { types, tags })?;
        BatchReducer::finish(&mut reducer)
    })
}

/// What a combiner makes of one key's values.
pub fn combine<P: Combiner + 'static>(
    combiner: P,
    key: <P::Key as Data>::Ref<'_>,
    values: impl IntoIterator<Item = P::Value>,
) -> Result<String> {
    let (mut keys, mut column) = (Builder::new(&type_of::<P::Key>()), Builder::new(&type_of::<P::Value>()));
    P::Key::write(key, &mut keys);
    values.into_iter().for_each(|value| _ = P::Value::write(value, &mut column));
    let mut combiner = Folding::drive(combiner);
    let combined = collect(|| {
        combiner.open(&RecordType::new(keys.ty().clone(), column.ty().clone()))?;
        combiner.add_keys(&keys.column());
        combiner.fold(&vec![0; column.rows()], false, &column.column())?;
        combiner.drain(false)
    });
    Ok(combined?.concat())
}

/// The result of a function for each of `arguments`. A null is an empty string.
pub fn call_function<'a, P: Function>(
    function: P,
    arguments: impl IntoIterator<Item = <P::In as Data>::Ref<'a>>,
) -> Result<Vec<String>> {
    let (parameters, _) = FunctionDriver::<P>::get_signature();
    let (types, records) = build::<((), (P::In,))>(arguments.into_iter().map(|arguments| ((), (arguments,))));
    let wrapped = records.values.column();
    collect(|| {
        FunctionDriver(function).call_on_rows(if types.value == parameters { &wrapped } else { &wrapped.children[0] });
        Ok(())
    })
}

/// What an input format reads from a file of these bytes. If it splits at any byte, this also fails
/// unless splits of several small sizes give the same records.
pub fn read<P: InputFormat>(format: &P, file: &[u8]) -> Result<Vec<String>> {
    HOST.with_borrow_mut(|host| host.file = file.into());
    let size = file.len() as u64;
    let whole = Split {
        path: b"test".into(),
        files: vec![FileInfo { name: b"test".into(), size: Some(size) }],
        start: 0,
        end: u64::MAX,
    };
    let types = format.types().map_or_else(|| format.probe(&whole), Ok)?;
    let cut_at = |cuts: Vec<u64>| {
        let bounds = [&[0], &cuts[..], &[u64::MAX]].concat();
        collect(|| {
            bounds
                .windows(2)
                .try_for_each(|at| input::read(format, &Split { start: at[0], end: at[1], ..whole.clone() }, &types))
        })
    };
    let records =
        cut_at(if format.splitting() == Splitting::Listed { format.list_splits(&whole, 7)? } else { Vec::new() })?;
    for step in [1, 2, 3, 7, 64].into_iter().filter(|_| format.splitting() == Splitting::AnyByte) {
        let step = step.max(size / 1000);
        let split_up = cut_at((step..size).step_by(step as usize).collect())?;
        if split_up != records {
            crate::bail!("splits of {step} bytes give {split_up:?}, but the whole file gives {records:?}");
        }
    }
    Ok(records)
}

/// The file that an output format writes for these records.
pub fn write<'a, P: OutputFormat + 'static>(
    format: P,
    records: impl IntoIterator<Item = (KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<u8>> {
    write_stateful(Borrowed(format), records)
}

/// As [`write`], for a stateful output format.
pub fn write_stateful<'a, P: StatefulOutputFormat>(
    format: P,
    records: impl IntoIterator<Item = (KeyOf<'a, P::In>, ValueOf<'a, P::In>)>,
) -> Result<Vec<u8>> {
    let (_, records) = build::<P::In>(records);
    let mut format = Stateful::new(format);
    HOST.with_borrow_mut(|host| host.written.clear());
    format.begin()?;
    format.write(&records.batch())?;
    format.end(&[])?;
    Ok(HOST.with_borrow(|host| host.written.clone()))
}

/// Grants a lookup file to the plugins of this test.
pub fn grant(name: &str, bytes: impl Into<Vec<u8>>) {
    HOST.with_borrow_mut(|host| host.lookups.insert(name.into(), bytes.into()));
}

/// What the plugins of this test have added to a counter.
pub fn counter(name: &str) -> i64 {
    HOST.with_borrow(|host| host.counters.get(name).copied().unwrap_or(0))
}

/// `Any` takes any plain value.
fn type_of<D: Data>() -> Type {
    let plain =
        [Kind::Null, Kind::Bool, Kind::I32, Kind::I64, Kind::F32, Kind::F64, Kind::Text, Kind::Bytes, Kind::Date];
    D::ty().unwrap_or_else(|| Type::nested(Kind::OneOf, plain.map(Type::from)))
}

fn build<'a, R: Record>(
    records: impl IntoIterator<Item = (KeyOf<'a, R>, ValueOf<'a, R>)>,
) -> (RecordType, BatchBuilder) {
    let types = RecordType::new(type_of::<R::Key>(), type_of::<R::Value>());
    let mut built = BatchBuilder::new(&types);
    for (key, value) in records {
        R::Key::write(key, &mut built.keys);
        R::Value::write(value, &mut built.values);
    }
    (types, built)
}

fn collect(run: impl FnOnce() -> Result) -> Result<Vec<String>> {
    let result = run();
    let (records, rejected) =
        HOST.with_borrow_mut(|host| (std::mem::take(&mut host.records), std::mem::take(&mut host.rejected)));
    match rejected.into_iter().next() {
        Some((at, reason)) => Err(Error::new(reason).at(at)),
        None => result.map(|()| records),
    }
}
