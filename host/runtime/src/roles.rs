//! An instance in each role, with that role's calls.

use super::bindings::{
    self, Block, CODECS, CombinedValues, Cutting, Split, Splitting, Stage, flatten, from_nodes, from_wit, to_wit,
};
use super::instance::Instance;
use crate::callbacks::HostCallbacks;
use crate::error::{PluginError, locate, record_text};
use crate::plugin::Plugin;
use anyhow::Result;
use millrace_codecs::Codec;
use millrace_records::{Batch, Column, Kind, RecordType};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use wasmtime::component::{ComponentNamedList, Func, Lift, Lower};

/// Defines a role's struct: an instance, the functions that are called often, and other fields.
macro_rules! role {
    ($name:ident { $($function:ident),*; $($field:ident: $ty:ty),* }) => {
        #[doc = concat!("An instance in the role of the WIT interface that `", stringify!($name), "` names.")]
        pub struct $name {
            instance: Instance,
            $($function: Func,)*
            $(
                #[doc = concat!("The `", stringify!($field), "` that it declared when it was opened.")]
                pub $field: $ty,
            )*
        }

        impl $name {
            fn assemble(mut instance: Instance, $($field: $ty),*) -> Result<Self> {
                $(let $function = instance.function(&stringify!($function).replace('_', "-"))?;)*
                Ok(Self { instance, $($function,)* $($field,)* })
            }
        }

        impl Deref for $name {
            type Target = Instance;
            fn deref(&self) -> &Instance {
                &self.instance
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Instance {
                &mut self.instance
            }
        }
    };
}

impl Instance {
    /// Calls an `open` that may refuse its input.
    fn open<P: ComponentNamedList + Lower, T: Lift>(
        plugin: &Arc<Plugin>,
        input: &RecordType,
        params: P,
    ) -> Result<(Self, T)> {
        let mut instance = plugin.instantiate()?;
        let open = instance.function("open")?;
        let (result,): (Result<T, String>,) = instance.call(&open, params, &mut ())?;
        let refused = |reason: String| plugin.explain_refusal(&format!("cannot take records of type {input}"), &reason);
        Ok((instance, result.map_err(refused)?))
    }

    pub(crate) fn valid<T>(&mut self, converted: Result<T, String>) -> Result<T> {
        converted.map_err(|reason| self.state().stopped(reason))
    }

    /// Sets the types of its main stream.
    pub(crate) fn will_emit(&mut self, types: &Arc<RecordType>) {
        self.state().targets = vec![(None, types.clone())];
    }

    fn staged(&mut self, stage: Stage) -> Result<(Arc<RecordType>, bool)> {
        let output = Arc::new(self.valid(from_wit(stage.output))?);
        self.will_emit(&output);
        Ok((output, stage.stateless))
    }

    /// Calls a function that takes a batch; `params` puts the batch's two parameters among any others.
    pub(crate) fn feed<'a, P: ComponentNamedList + Lower, T: Lift>(
        &mut self,
        function: Func,
        batch: &Batch<'a>,
        callbacks: &mut dyn HostCallbacks,
        params: impl FnOnce(Vec<bindings::Column>, Vec<&'a [u8]>) -> P,
    ) -> Result<T> {
        let (columns, buffers) = flatten(batch);
        self.state().consumed += (batch.rows() + buffers.iter().map(|buffer| buffer.len()).sum::<usize>()) as u64;
        let result = self.attempt(&function, params(columns, buffers), callbacks);
        result.map_err(|error| locate(error, Some(self.plugin().label), |fault| _ = fault.attach_record(batch)))
    }
}

role!(InputFormat { probe, list_splits, read; splitting: Splitting, types: Option<Arc<RecordType>>, uniform: bool, bundle: Vec<String> });

impl InputFormat {
    /// A new instance of `plugin`.
    pub fn open(plugin: &Arc<Plugin>) -> Result<Self> {
        Self::open_scan(plugin, None)
    }

    /// As `open`, for a query if there is a `scan`.
    pub fn open_scan(plugin: &Arc<Plugin>, scan: Option<&bindings::Scan>) -> Result<Self> {
        let mut instance = plugin.instantiate()?;
        scan.map(|scan| instance.begin_query(scan)).transpose()?;
        let open = instance.function("open")?;
        let (info,): (bindings::FormatInfo,) = instance.call(&open, (), &mut ())?;
        let types = instance.valid(info.records.map(from_wit).transpose())?.map(Arc::new);
        Self::assemble(instance, info.splitting, types, info.uniform, info.bundle)
    }

    /// The types in the file or directory `whole`, whose bytes `source` serves.
    pub fn probe(&mut self, whole: &Split, source: &mut dyn HostCallbacks) -> Result<RecordType> {
        let probed = self.instance.attempt(&self.probe, (whole,), source);
        // An option that names a column can be checked only against a file.
        let types = probed.map_err(|error| {
            let message = error.downcast_ref::<PluginError>().filter(|error| error.verb == "failed");
            let message = message.and_then(|error| error.reason.strip_prefix("plugin said: "));
            let refusal = message.and_then(|message| self.plugin().locate_option_error(message));
            refusal.map_or(error, |refusal| refusal.context(format!("in {}", String::from_utf8_lossy(&whole.path))))
        })?;
        self.valid(from_wit(types))
    }

    /// Where the second and later splits of `whole` start, for a `split_size` in bytes.
    pub fn list_splits(&mut self, whole: &Split, split_size: u64, source: &mut dyn HostCallbacks) -> Result<Vec<u64>> {
        self.instance.attempt(&self.list_splits, (whole, split_size), source)
    }

    /// Emits the records of `split`, which are of `types`, to `callbacks`.
    pub fn read(&mut self, split: &Split, types: &Arc<RecordType>, callbacks: &mut dyn HostCallbacks) -> Result<()> {
        self.will_emit(types);
        self.instance.attempt(&self.read, (split, to_wit(types)), callbacks)
    }
}

role!(Dispatcher { choose; });

impl Dispatcher {
    /// A new instance of `plugin`.
    pub fn open(plugin: &Arc<Plugin>) -> Result<Self> {
        Self::assemble(plugin.instantiate()?)
    }

    /// One of `choices` for the file at `path` that starts with `head`, or none to skip it.
    pub fn choose(&mut self, path: &[u8], head: &[u8], choices: &[&str]) -> Result<Option<String>> {
        let (choice,): (Result<Option<String>, String>,) =
            self.instance.call(&self.choose, (path, head, choices), &mut ())?;
        choice.map_err(|reason| PluginError::said(self.plugin().label, "failed", &reason, None).into())
    }
}

role!(Mapper { start, map, finish; output: Arc<RecordType>, stateless: bool });

impl Mapper {
    /// A new instance of `plugin`, opened for records of type `input`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType) -> Result<Self> {
        let (mut instance, stage) = Instance::open(plugin, input, (to_wit(input),))?;
        let (output, stateless) = instance.staged(stage)?;
        Self::assemble(instance, output, stateless)
    }

    /// Names the next split's `path`, and its input's `tag`.
    pub fn start(&mut self, path: &[u8], tag: &str) -> Result<()> {
        self.instance.call(&self.start, (path, tag), &mut ())
    }

    /// Maps `batch`, emitting to `callbacks`.
    pub fn map(&mut self, batch: &Batch<'_>, callbacks: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.feed(self.map, batch, callbacks, |columns, buffers| (columns, buffers))
    }

    /// Ends a split. A stateful mapper may emit to `callbacks`.
    pub fn finish(&mut self, callbacks: &mut dyn HostCallbacks) -> Result<()> {
        if self.stateless { Ok(()) } else { self.instance.attempt(&self.finish, (), callbacks) }
    }
}

role!(Combiner { add_keys, fold, drain; values: Arc<RecordType>, partials: Arc<RecordType>, any_order: bool, wants_keys: bool });

impl Combiner {
    /// A new instance of `plugin`, opened for records of type `input`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType) -> Result<Self> {
        let (mut instance, info): (_, bindings::CombinerInfo) = Instance::open(plugin, input, (to_wit(input),))?;
        let [values, partials] = [input.value.clone(), instance.valid(from_nodes(info.partial))?]
            .map(|ty| Arc::new(RecordType::new(Kind::Null, ty)));
        Self::assemble(instance, values, partials, info.any_order, info.wants_keys)
    }

    /// Gives it the `keys` of the next group indexes.
    pub fn add_keys(&mut self, keys: Column<'_>) -> Result<()> {
        let batch = Batch { values: Column::nulls(keys.rows), keys };
        self.instance.feed(self.add_keys, &batch, &mut (), |columns, buffers| (columns, buffers))
    }

    /// Folds each of `values`, which may be `partial` results, into the group that `groups` has for its row.
    pub fn fold(&mut self, groups: &[u32], partial: bool, values: Column<'_>) -> Result<()> {
        let batch = Batch { keys: Column::nulls(values.rows), values };
        self.instance.feed(self.fold, &batch, &mut (), |columns, buffers| (groups, partial, columns, buffers))
    }

    /// Gives `each` the results of `groups` groups, some at a time, with the first one's number.
    pub fn drain(
        &mut self,
        groups: usize,
        partial: bool,
        each: impl FnMut(usize, &Column<'_>) -> Result<()>,
    ) -> Result<()> {
        struct Results<F> {
            wanted: std::ops::Range<usize>,
            miscount: PluginError,
            each: F,
        }
        impl<F: FnMut(usize, &Column<'_>) -> Result<()>> HostCallbacks for Results<F> {
            fn emit(&mut self, _: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
                anyhow::ensure!(batch.rows() <= self.wanted.len(), self.miscount.clone());
                self.wanted.start += batch.rows();
                (self.each)(self.wanted.start - batch.rows(), &batch.values)
            }
        }
        self.instance.will_emit(if partial { &self.partials } else { &self.values });
        let miscount = PluginError::new(self.plugin().label, "was stopped", "it did not emit one result for each key");
        let mut results = Results { wanted: 0..groups, miscount, each };
        self.instance.attempt::<_, ()>(&self.drain, (partial,), &mut results)?;
        anyhow::ensure!(results.wanted.is_empty(), results.miscount);
        Ok(())
    }
}

role!(Partitioner { partition; });

impl Partitioner {
    /// A new instance of `plugin`, opened for records of type `input`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType) -> Result<Self> {
        let (instance, ()) = Instance::open(plugin, input, (to_wit(input),))?;
        Self::assemble(instance)
    }

    /// The index, below `tasks`, of the reduce task for each of `keys`.
    pub fn partition(&mut self, tasks: u32, keys: Column<'_>) -> Result<Vec<u32>> {
        let batch = Batch { values: Column::nulls(keys.rows), keys };
        let picked: Vec<u32> =
            self.instance.feed(self.partition, &batch, &mut (), |columns, buffers| (tasks, columns, buffers))?;
        if picked.len() != batch.rows() {
            return Err(self.state().stopped("it did not pick one task for each key"));
        }
        if let Some(row) = picked.iter().position(|task| *task >= tasks) {
            let reason =
                format_args!("it picked task {}, but `tasks` is {tasks} and they are numbered from 0", picked[row]);
            let record = Some(record_text(&batch, row));
            return Err(PluginError { record, ..PluginError::new(self.plugin().label, "was stopped", reason) }.into());
        }
        Ok(picked)
    }
}

role!(Reducer { reduce, finish; output: Arc<RecordType>, stateless: bool });

impl Reducer {
    /// What `plugin` needs from a combiner: by default, one value for each key and input.
    pub fn get_combined_values(plugin: &Arc<Plugin>) -> Result<CombinedValues> {
        if !plugin.component.exports.contains(&bindings::interface("combining")) {
            return Ok(CombinedValues::PerInput);
        }
        let mut instance = plugin.instantiate()?;
        let function = instance.export("combining", "get-combined-values")?;
        instance.call(&function, (), &mut ()).map(|(values,)| values)
    }

    /// A new instance of `plugin`, opened for records of type `input` from inputs with these `tags`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType, tags: &[String]) -> Result<Self> {
        let (mut instance, stage) = Instance::open(plugin, input, (to_wit(input), tags))?;
        let (output, stateless) = instance.staged(stage)?;
        Self::assemble(instance, output, stateless)
    }

    /// Reduces all the groups that `callbacks` serves.
    pub fn reduce(&mut self, callbacks: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.attempt(&self.reduce, (), callbacks)
    }

    /// Ends a task. It may emit to `callbacks`.
    pub fn finish(&mut self, callbacks: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.attempt(&self.finish, (), callbacks)
    }
}

role!(Router { route; });

impl Router {
    /// A new instance of `plugin`, opened for records of type `input`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType) -> Result<Self> {
        let (instance, ()) = Instance::open(plugin, input, (to_wit(input),))?;
        Self::assemble(instance)
    }

    /// Each name, with how many consecutive rows have it.
    pub fn route(&mut self, part: &str, batch: &Batch<'_>) -> Result<Vec<bindings::Run>> {
        let runs: Vec<bindings::Run> =
            self.instance.feed(self.route, batch, &mut (), |columns, buffers| (part, columns, buffers))?;
        if runs.iter().map(|run| run.rows as usize).sum::<usize>() != batch.rows()
            || runs.iter().any(|run| run.rows == 0)
        {
            return Err(self.state().stopped("it did not name one file for each record"));
        }
        Ok(runs)
    }
}

role!(OutputFormat { begin, begin_block, write, end_block, end; cutting: Cutting });

impl OutputFormat {
    /// Whether the format compresses inside itself.
    pub fn compresses(plugin: &Arc<Plugin>) -> Result<bool> {
        Ok(Self::layout(&mut plugin.instantiate()?)?.compresses)
    }

    fn layout(instance: &mut Instance) -> Result<bindings::LayoutInfo> {
        let layout = instance.function("layout")?;
        instance.call(&layout, (), &mut ()).map(|(info,)| info)
    }

    /// A new instance of `plugin`, opened for records of type `input`, which it compresses with `codec`.
    pub fn open(plugin: &Arc<Plugin>, input: &RecordType, codec: Option<Codec>) -> Result<Self> {
        let codec = CODECS.iter().find(|(_, known)| Some(*known) == codec).map(|(codec, _)| *codec);
        let (mut instance, ()) = Instance::open(plugin, input, (to_wit(input), codec))?;
        let cutting = Self::layout(&mut instance)?.cutting;
        Self::assemble(instance, cutting)
    }

    /// Writes the start of a file to `sink`.
    pub fn begin(&mut self, sink: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.attempt(&self.begin, (), sink)
    }

    /// Starts the block with the index `number`.
    pub fn begin_block(&mut self, number: u64, sink: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.attempt(&self.begin_block, (number,), sink)
    }

    /// Writes `batch` to `sink`, or buffers it until the block ends.
    pub fn write(&mut self, batch: &Batch<'_>, sink: &mut dyn HostCallbacks) -> Result<()> {
        self.instance.feed(self.write, batch, sink, |columns, buffers| (columns, buffers))
    }

    /// Ends a block, and returns its note for `end`.
    pub fn end_block(&mut self, sink: &mut dyn HostCallbacks) -> Result<Vec<u8>> {
        self.instance.attempt(&self.end_block, (), sink)
    }

    /// Writes the end of a file that has these `blocks`.
    pub fn end(&mut self, blocks: &[Block], sink: &mut dyn HostCallbacks) -> Result<()> {
        self.state().consumed += blocks.iter().map(|block| block.note.len() as u64).sum::<u64>();
        self.instance.attempt(&self.end, (blocks,), sink)
    }
}
