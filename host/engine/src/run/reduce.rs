//! Reduce tasks. Threads take the shuffle's units in key order, whatever tasks those belong to.

use super::feed::{Partitions, ReducerInputReader};
use crate::output::{Outputs, Piece, TaskName, Writer};
use crate::plan::{Plan, Reduce};
use anyhow::Result;
use millrace_records::{Batch, BatchBuilder};
use millrace_runtime::{GroupBatch, HostCallbacks, Reducer, locate};
use millrace_shuffle::{ReduceKeyRange, Shuffle, corrupt};
use millrace_system::WorkerHandle;
use parking_lot::{Condvar, Mutex};
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

/// What a stateful reducer may emit before it is formatted without waiting for the turn to end.
const MOST_DEFERRED_BYTES: usize = 4 << 20;

/// The shuffle has the keys of these `tasks`, and no others.
pub fn run(
    plan: &Plan,
    reduce: &Reduce,
    shuffle: &Shuffle,
    cuts: &[Vec<u8>],
    tasks: Range<usize>,
    outputs: &Outputs<'_>,
) -> Result<()> {
    let (env, partitions) = (&plan.env, Partitions { reduce, cuts });
    env.stats.begin("divide", 0);
    let units = shuffle.units()?;
    let schedule = Schedule::new(&units, partitions, tasks);
    env.stats.begin("reduce", units.iter().flat_map(|unit| &unit.loads).map(|load| load.weight).sum());
    let relay = Relay::default();
    shuffle.read(&units, |turn, sorter| {
        let (feed, writer) = (ReducerInputReader::new(env, partitions, sorter), outputs.writer(turn));
        let mut worker =
            ReduceWorker { plan, reduce, turn, feed, writer, task: 0, deferred: Vec::new(), deferred_bytes: 0 };
        let mut reducer = None;
        while let Some(unit) = turn.next() {
            worker.feed.begin(&units[unit].loads);
            worker.writer.begin_task(plan.splits.len() + unit)?;
            for task in schedule.tasks(unit) {
                worker.task = task;
                let piece = schedule.piece(unit, task);
                worker.writer.begin_piece(&piece, Some(&reduce.emits))?;
                let reduced =
                    if reduce.stateless { worker.reduce(&mut reducer) } else { worker.reduce_in_turn(&piece, &relay) };
                reduced.map_err(|error| {
                    locate(error, None, |fault| {
                        fault.location = Some(format!("in reduce task {task}"));
                        _ = (fault.label == reduce.reducer.label)
                            .then(|| fault.attach_record(&worker.feed.batch.batch()));
                    })
                })?;
                worker.writer.end_piece()?;
            }
            anyhow::ensure!(worker.feed.next_task()?.is_none(), corrupt());
        }
        worker.writer.finish()
    })
}

/// Which tasks each unit has a piece of. A task that has no keys still has a piece, to make its file.
struct Schedule {
    /// The task that each unit starts in; then the last task. A unit ends in the task that the next starts in.
    firsts: Vec<usize>,
}

impl Schedule {
    fn new(units: &[ReduceKeyRange], partitions: Partitions<'_>, tasks: Range<usize>) -> Self {
        let later = units[1..].iter().map(|unit| partitions.of(&unit.lower_bound).max(tasks.start));
        Self { firsts: [tasks.start].into_iter().chain(later).chain([tasks.end - 1]).collect() }
    }

    fn tasks(&self, unit: usize) -> RangeInclusive<usize> {
        self.firsts[unit]..=self.firsts[unit + 1]
    }

    /// Each step from one piece to the next is to the next unit or to the next task, so a piece's number is their sum.
    fn piece(&self, unit: usize, task: usize) -> Piece {
        let units = self.firsts.len() - 1;
        let first_unit = self.firsts[1..].partition_point(|last| *last < task);
        let end_unit = self.firsts[..units].partition_point(|first| *first <= task);
        Piece {
            task: TaskName::Reduce(task),
            number: unit + task,
            of_task: first_unit + task..end_unit + task,
            of_phase: self.firsts[0]..units + self.firsts[units],
        }
    }
}

/// Hands a stateful reducer from each piece of its task to the next.
#[derive(Default)]
struct Relay {
    /// By the number of the piece that it waits for.
    waiting: Mutex<HashMap<usize, Option<Reducer>>>,
    handed: Condvar,
}

/// One thread's work, and what a reducer sees of the host.
struct ReduceWorker<'a> {
    plan: &'a Plan,
    reduce: &'a Reduce,
    turn: &'a WorkerHandle<'a>,
    feed: ReducerInputReader<'a>,
    writer: Writer<'a>,
    task: usize,
    /// What a stateful reducer has emitted, to be formatted once the next thread has the reducer.
    deferred: Vec<BatchBuilder>,
    deferred_bytes: usize,
}

impl ReduceWorker<'_> {
    fn opened<'r>(&self, reducer: &'r mut Option<Reducer>) -> Result<&'r mut Reducer> {
        let reduce = self.reduce;
        let starts_afresh = reduce.stateless || reducer.is_none();
        let reducer = match reducer {
            Some(reducer) => reducer,
            none => none.insert(Reducer::open(&reduce.reducer, &reduce.takes, &reduce.tags)?),
        };
        reducer.check_planned_types(&reducer.output, &reduce.emits)?;
        if starts_afresh {
            reducer.begin_task(&format!("in reduce task {}", self.task));
        }
        Ok(reducer)
    }

    /// Reduces the current unit's keys of the current task.
    fn reduce(&mut self, reducer: &mut Option<Reducer>) -> Result<()> {
        if self.feed.next_task()? == Some(self.task) {
            let reducer = self.opened(reducer)?;
            reducer.reduce(self)?;
            if self.feed.next_task()? == Some(self.task) {
                return Err(reducer.stop("it returned before it had pulled all its records"));
            }
        }
        Ok(())
    }

    /// Sorts before its turn and formats after it, so that only the reducer itself is serial.
    fn reduce_in_turn(&mut self, piece: &Piece, relay: &Relay) -> Result<()> {
        self.feed.next_task()?;
        let mut reducer = None;
        if piece.number > piece.of_task.start {
            let mut waiting = relay.waiting.lock();
            self.turn.wait(&relay.handed, &mut waiting, |waiting| waiting.contains_key(&piece.number))?;
            reducer = waiting.remove(&piece.number).flatten();
        }
        self.reduce(&mut reducer)?;
        if piece.number + 1 == piece.of_task.end {
            self.opened(&mut reducer)?.finish(self)?;
        } else {
            relay.waiting.lock().insert(piece.number + 1, reducer);
            relay.handed.notify_all();
        }
        self.write_deferred()
    }

    fn write_deferred(&mut self) -> Result<()> {
        self.deferred_bytes = 0;
        self.deferred.drain(..).try_for_each(|records| self.writer.emit(None, &records.batch()))
    }
}

impl HostCallbacks for ReduceWorker<'_> {
    fn next(&mut self) -> Result<Option<GroupBatch<'_>>> {
        self.turn.check()?;
        self.feed.next(self.task)
    }

    fn emit(&mut self, output: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        self.turn.check()?;
        self.plan.env.stats.reduce_emitted.add(batch.rows());
        if self.reduce.stateless || output.is_some() {
            return self.writer.emit(output, batch);
        }
        let mut records = BatchBuilder::new(&self.reduce.emits);
        records.extend(batch, 0..batch.rows());
        self.deferred_bytes += records.bytes() + size_of::<BatchBuilder>();
        self.deferred.push(records);
        if self.deferred_bytes > MOST_DEFERRED_BYTES { self.write_deferred() } else { Ok(()) }
    }
}
