//! The map phase with `--cache`: records the tasks that have no entry, and then plays all entries into the job.
//!
//! With a combiner, a group of tasks also has an entry of their merged partial results. After one file
//! changes, a run then reads a few groups and one group's tasks, where it would read every task.

mod recording;

use super::map::Worker;
use super::sink::{MapOutputSink, MapPhase};
use crate::cache::{Cache, Node, Tree};
use anyhow::Result;
use millrace_system::TaskScheduler;
use parking_lot::Mutex;
use recording::{NotKept, Recorder, play};

/// Returns a digest of all that the job's output depends on.
pub fn run(phase: &MapPhase<'_>, cache: &Cache) -> Result<u128> {
    let (plan, env) = (phase.plan, &phase.plan.env);
    let (tree, threads) = (Tree::new(plan)?, env.limits.threads);
    if plan.stage.as_ref().is_some_and(|stage| !stage.is_cacheable()) {
        return super::map::run(phase).map(|()| tree.version);
    }
    let before =
        cache.pin(tree.groups.iter().flat_map(|(group, tasks)| tasks.iter().chain([group])).map(|node| node.key));
    let kept = Mutex::new(before.clone());
    let bytes = |node: &Node| plan.splits[node.splits.clone()].iter().map(|split| plan.split_bytes(split)).sum::<u64>();
    let keep = |node: &Node, recorded: Result<bool>| match recorded {
        Err(error) if !error.is::<NotKept>() => Err(error),
        recorded => {
            kept.lock().extend(recorded.is_ok_and(|kept| kept).then_some(node.key));
            Ok(())
        }
    };
    let unreadable = || format!("cannot read from the cache {}; remove it, and run again", cache.directory().display());

    let unmerged = || tree.groups.iter().filter(|(group, _)| !before.contains(&group.key));
    let missing: Vec<_> = unmerged().flat_map(|(_, tasks)| tasks).filter(|task| !before.contains(&task.key)).collect();
    env.stats.begin("map", missing.iter().map(|task| bytes(task)).sum());
    TaskScheduler::run(missing.len(), threads, |turn| {
        let (mut worker, mut recorder) = (Worker::new(plan, turn), Recorder::new(phase));
        while let Some(task) = turn.next().map(|index| missing[index]) {
            let record = |recorder: &mut dyn MapOutputSink| {
                task.splits.clone().try_for_each(|number| worker.map(number, recorder))?;
                worker.flush(recorder)?;
                Ok(tree.is_current(plan, task))
            };
            keep(task, recorder.record(cache, task, record))?;
        }
        Ok(())
    })?;

    // Merging again for one changed task would cost more than it saves, until that task has stopped changing.
    let worth_merging = |tasks: &[Node]| {
        let new = tasks.iter().filter(|task| !before.contains(&task.key)).count();
        tasks.len() > 1
            && (new == 0 || new * 2 > tasks.len())
            && tasks.iter().all(|task| kept.lock().contains(&task.key))
    };
    let merges: Vec<_> = unmerged().filter(|(_, tasks)| worth_merging(tasks)).collect();
    env.stats.begin("merge", 0);
    TaskScheduler::run(merges.len(), threads, |turn| {
        let mut recorder = Recorder::new(phase);
        while let Some((group, tasks)) = turn.next().map(|index| merges[index]) {
            let record = |recorder: &mut dyn MapOutputSink| {
                tasks
                    .iter()
                    .try_for_each(|task| play(plan, cache.read(task.key).ok_or(NotKept)?, task, recorder, &unreadable))
                    .map(|()| true)
            };
            keep(group, recorder.record(cache, group, record))?;
        }
        Ok(())
    })?;

    let kept = kept.into_inner();
    let nodes = tree
        .groups
        .iter()
        .flat_map(|(group, tasks)| if kept.contains(&group.key) { std::slice::from_ref(group) } else { tasks });
    let nodes: Vec<_> = nodes.collect();
    env.stats.begin("replay", plan.input_bytes);
    TaskScheduler::run(nodes.len(), threads, |turn| {
        let (mut worker, mut direct) = (Worker::new(plan, turn), phase.direct(turn)?);
        while let Some(node) = turn.next().map(|index| nodes[index]) {
            direct.begin_task(node.splits.start)?;
            let Some(entry) = cache.read(node.key) else {
                node.splits.clone().try_for_each(|number| worker.map(number, &mut direct))?;
                continue;
            };
            play(plan, entry, node, &mut direct, &unreadable)?;
            let [first, end] = [node.splits.start, node.splits.end]
                .map(|split| missing.partition_point(|task| task.splits.start < split));
            env.stats
                .splits_reused
                .add(node.splits.len() - missing[first..end].iter().map(|task| task.splits.len()).sum::<usize>());
            env.stats.progress.add(bytes(node));
        }
        worker.flush(&mut direct)?;
        drop(worker);
        direct.finish()
    })?;
    Ok(tree.version)
}
