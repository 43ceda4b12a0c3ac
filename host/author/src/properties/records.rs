//! The laws of the roles that take records.

use super::report::{Report, differ};
use anyhow::Result;
use millrace_job::Role;
use millrace_records::{Batch, BatchBuilder, Builder, Column, RecordType};
use millrace_runtime::{
    Combiner, Cutting, Function, GroupBatch, HostCallbacks, Mapper, OutputFormat, Partitioner, Plugin, PluginError,
    Reducer, Router, record_text,
};
use millrace_shuffle::{Encoding, Scratch};
use std::sync::Arc;

/// A plugin and the records that cases are drawn from. A case is a list of their rows.
struct PropertyFixture<'a> {
    plugin: &'a Arc<Plugin>,
    types: RecordType,
    all: Batch<'a>,
}

/// Gives a plugin its batches of groups, and takes down all that it does.
#[derive(Default)]
struct Recorder {
    groups: Vec<(BatchBuilder, Vec<u32>, Vec<u16>)>,
    pulled: usize,
    said: Vec<String>,
    bytes: Vec<u8>,
}

impl HostCallbacks for Recorder {
    fn emit(&mut self, output: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        let output = output.map(|name| format!("to {name}: ")).unwrap_or_default();
        self.said
            .extend((0..batch.rows()).map(|row| format!("{output}{}\t{}", batch.keys.get(row), batch.values.get(row))));
        Ok(())
    }

    fn reject(&mut self, _: u64, reason: &str) -> Result<()> {
        self.said.push(format!("rejected: {reason}"));
        Ok(())
    }

    fn next(&mut self) -> Result<Option<GroupBatch<'_>>> {
        self.pulled += 1;
        Ok(self
            .groups
            .get(self.pulled - 1)
            .map(|(records, starts, inputs)| GroupBatch::new(&records.batch(), starts, inputs)))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend(bytes);
        Ok(())
    }
}

/// A plugin may refuse made-up records, and must then do so however they come. A crash is never right.
fn outcome(result: Result<Vec<String>>) -> Result<Vec<String>> {
    match result {
        Err(error) if error.downcast_ref::<PluginError>().is_some_and(|fault| fault.verb == "failed") => {
            Ok(vec!["it fails".into()])
        }
        other => other,
    }
}

pub fn test(plugin: &Arc<Plugin>, records: &BatchBuilder, report: &mut Report) -> Result<()> {
    let trial = PropertyFixture {
        plugin,
        types: RecordType::new(records.keys.ty().clone(), records.values.ty().clone()),
        all: records.batch(),
    };
    let (mut rows, mut scratch) = (Vec::from_iter(0..trial.all.rows()), Scratch::default());
    let keys = Encoding::of_keys(&trial.types.key, &[]).encode(&trial.all.keys, &mut scratch);
    if matches!(plugin.role, Role::Reducer | Role::Combiner) {
        rows.sort_by_key(|row| keys.get(*row));
    }
    let same_key = |a: &usize, b: &usize| keys.get(*a) == keys.get(*b);
    let show = |rows: &[usize]| {
        format!(
            "the records [{}]",
            rows.iter().take(20).map(|row| record_text(&trial.all, *row)).collect::<Vec<_>>().join("], [")
        )
    };
    /// A way to run the plugin on some rows, and its name.
    type Way<'a> = (&'a str, &'a dyn Fn(&[usize]) -> Result<Vec<String>>);
    let mut check_property = |check_property: &str, cases: &[Vec<usize>], first: Way, second: Way| {
        report.check_property(check_property, cases, show, |rows| {
            match (outcome(first.1(rows)), outcome(second.1(rows))) {
                (Ok(one), Ok(other)) => Ok(differ((first.0, &one), (second.0, &other))),
                (Err(crash), _) | (_, Err(crash)) if crash.is::<PluginError>() => Ok(Some(crash.to_string())),
                (Err(error), _) | (_, Err(error)) => Err(error),
            }
        })
    };

    if plugin.role == Role::Combiner {
        let cases: Vec<_> = rows.chunk_by(same_key).map(<[usize]>::to_vec).collect();
        let once = ("combined once", &(|rows: &[usize]| trial.combine(rows, usize::MAX)) as _);
        for size in [1, 2, 3] {
            check_property(
                &format!("combining values {size} at a time first gives the same result"),
                &cases,
                once,
                ("in steps", &|rows| trial.combine(rows, size)),
            )?;
        }
        if Combiner::open(plugin, &trial.types)?.any_order {
            let backwards = |rows: &[usize]| trial.combine(&Vec::from_iter(rows.iter().rev().copied()), usize::MAX);
            check_property(
                "the order of the values does not matter, as it declares",
                &cases,
                once,
                ("backwards", &backwards),
            )?;
        }
        return Ok(());
    }

    let (cases, run) = ([rows], |rows: &[usize], batch_rows| trial.run(rows, batch_rows, &same_key));
    let whole = ("in one batch", &(|rows: &[usize]| run(rows, usize::MAX)) as _);
    check_property("the same records give the same result", &cases, whole, ("again", whole.1))?;
    check_property("where batches end does not matter", &cases, whole, ("in a batch each", &|rows| run(rows, 1)))?;
    if trial.is_stateless()? {
        let apart = |rows: &[usize]| {
            let pieces = rows.chunk_by(|a, b| plugin.role == Role::Reducer && same_key(a, b));
            Ok(trial.tidy(pieces.map(|piece| run(piece, usize::MAX)).collect::<Result<Vec<_>>>()?.concat()))
        };
        check_property(
            "it keeps nothing from one record or key to the next, as it declares",
            &cases,
            whole,
            ("with a new instance for each", &apart),
        )?;
    }
    Ok(())
}

impl PropertyFixture<'_> {
    fn batch(&self, rows: &[usize]) -> BatchBuilder {
        let mut some = BatchBuilder::new(&self.types);
        rows.iter().for_each(|row| some.extend(&self.all, *row..row + 1));
        some
    }

    fn is_stateless(&self) -> Result<bool> {
        Ok(match self.plugin.role {
            Role::Mapper => Mapper::open(self.plugin, &self.types)?.stateless,
            Role::Reducer => Reducer::open(self.plugin, &self.types, &["0".into()])?.stateless,
            Role::OutputFormat => {
                matches!(OutputFormat::open(self.plugin, &self.types, None)?.cutting, Cutting::Anywhere)
            }
            _ => true,
        })
    }

    /// Leaves only what a job's result depends on: a file's bytes, and the order within each stream.
    fn tidy(&self, mut said: Vec<String>) -> Vec<String> {
        if self.plugin.role == Role::OutputFormat {
            return vec![said.concat()];
        }
        said.sort_by_key(|line| {
            line.split_once(": ")
                .map(|(stream, _)| stream.to_owned())
                .filter(|stream| stream.starts_with("to ") || stream == "rejected")
        });
        said
    }

    /// What one new instance makes of some rows, given `batch_rows` at a time.
    fn run(&self, rows: &[usize], batch_rows: usize, same_key: &dyn Fn(&usize, &usize) -> bool) -> Result<Vec<String>> {
        let (plugin, types, out) = (self.plugin, &self.types, &mut Recorder::default());
        let batches: Vec<_> = rows.chunks(batch_rows).map(|rows| self.batch(rows)).collect();
        match plugin.role {
            Role::Mapper => {
                let mut mapper = Mapper::open(plugin, types)?;
                mapper.start(b"sample", "0")?;
                batches.iter().try_for_each(|records| mapper.map(&records.batch(), out))?;
                mapper.finish(out)?;
            }
            Role::Reducer => {
                let mut starts = (0..rows.len()).map(|at| at == 0 || !same_key(&rows[at - 1], &rows[at]));
                for records in batches {
                    let starts = (0..records.keys.rows() as u32).filter(|_| starts.next() == Some(true)).collect();
                    let inputs = vec![0; records.keys.rows()];
                    out.groups.push((records, starts, inputs));
                }
                let mut reducer = Reducer::open(plugin, types, &["0".into()])?;
                reducer.reduce(out)?;
                (!reducer.stateless).then(|| reducer.finish(out)).transpose()?;
            }
            Role::Partitioner => {
                let mut partitioner = Partitioner::open(plugin, types)?;
                for records in &batches {
                    out.said.extend(
                        partitioner.partition(7, records.keys.column())?.iter().map(|task| format!("task {task} of 7")),
                    );
                }
            }
            Role::Function => {
                let mut function = Function::open(plugin)?;
                for records in &batches {
                    let results = function.call_on_rows(records.values.column())?;
                    out.emit(
                        None,
                        &Batch { keys: Column::nulls(results.values.rows()), values: results.values.column() },
                        &[],
                    )?;
                    results.rejections.iter().try_for_each(|(row, reason)| out.reject(*row as u64, reason))?;
                }
            }
            Role::Router => {
                let mut router = Router::open(plugin, types)?;
                for records in &batches {
                    out.said.extend(
                        router
                            .route("part-r-00000", &records.batch())?
                            .into_iter()
                            .flat_map(|run| vec![run.name; run.rows as usize]),
                    );
                }
            }
            _ => {
                let mut format = OutputFormat::open(plugin, types, None)?;
                let (in_blocks, is_never_cut) =
                    (matches!(format.cutting, Cutting::Blocks(_)), matches!(format.cutting, Cutting::Never));
                is_never_cut.then(|| format.begin(out)).transpose()?;
                in_blocks.then(|| format.begin_block(0, out)).transpose()?;
                batches.iter().try_for_each(|records| format.write(&records.batch(), out))?;
                in_blocks.then(|| format.end_block(out)).transpose()?;
                is_never_cut.then(|| format.end(&[], out)).transpose()?;
                out.said.push(out.bytes.escape_ascii().to_string());
            }
        }
        Ok(self.tidy(std::mem::take(&mut out.said)))
    }

    /// One key's value, after making partial results of `size` values, and of `size + 1` of those, and so on.
    fn combine(&self, rows: &[usize], size: usize) -> Result<Vec<String>> {
        let (mut combiner, key) = (Combiner::open(self.plugin, &self.types)?, self.batch(&rows[..1]).keys);
        let (mut values, mut partial, mut size) = (self.batch(rows).values, false, size);
        loop {
            let (last, count) = (values.rows() <= size, values.rows());
            let mut results = Builder::new(if last { &self.types.value } else { &combiner.partials.value });
            for start in (0..count).step_by(size) {
                let mut some = Builder::new(values.ty());
                some.extend(&values.column(), start..count.min(start.saturating_add(size)));
                combiner.wants_keys.then(|| combiner.add_keys(key.column())).transpose()?;
                combiner.fold(&vec![0; some.rows()], partial, some.column())?;
                combiner.drain(1, !last, |_, result| {
                    results.extend(result, 0..1);
                    Ok(())
                })?;
            }
            if last {
                return Ok(vec![results.column().get(0).to_string()]);
            }
            (values, partial, size) = (results, true, size + 1);
        }
    }
}
