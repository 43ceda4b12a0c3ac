//! What holds between the jobs of a workflow: only the last one writes files.

use crate::job::{Input, Job, Note};
use crate::plugin::Replacements;
use crate::problems::Problems;

/// Refuses whatever depends on the directories that are no longer written, and adds the closing comments.
pub fn settle(jobs: &mut [Job], replacements: &Replacements, problems: &mut Problems) {
    // Jobs that have problems may have stand-ins for paths, and be in no order.
    if problems.is_empty() {
        check_outputs(jobs, problems);
    }
    let overwrite = check_preparations(jobs, problems);
    let is_unused = |class: &&String| jobs.iter().all(|job| !job.replaced.contains(*class));
    let unused: Vec<_> = replacements.keys().filter(is_unused).cloned().collect();
    let Some((last, steps)) = jobs.split_last_mut() else { return };
    last.output.overwrite |= overwrite;
    for step in steps {
        let text = format!("Its records are handed over, so {} is neither written nor deleted.", step.output.path);
        step.notes.insert(0, Note { text, items: Vec::new() });
    }
    if !unused.is_empty() {
        last.notes.push(Note { text: "Given with --class, but not used by this job:".into(), items: unused });
    }
}

fn check_outputs(jobs: &[Job], problems: &mut Problems) {
    for (index, job) in jobs.iter().enumerate() {
        let (name, path) = (&job.name, &job.output.path);
        let is_step = index + 1 < jobs.len();
        if is_step && !jobs.iter().any(|later| later.reads(job)) {
            problems.add(
                &job.place,
                format!("no later action reads `{path}`, the output of `{name}`"),
                "a pipeline has one output, so import this <action> from a file of its own",
            );
        }
        for earlier in &jobs[..index] {
            let reads = |input: &Input| input.handover.is_none() && job.is_read_by(&input.path);
            if job.is_read_by(&earlier.output.path) || (is_step && earlier.inputs.iter().any(reads)) {
                problems.add(
                    &job.place,
                    format!("`{name}` writes `{path}`, which `{}` has used before it", earlier.name),
                    "give each action an output directory of its own",
                );
            }
        }
    }
}

/// Whether an earlier action deletes the last one's output. A job touches no other path, so a
/// `<prepare>` step is refused unless it only clears away or makes room for an action's output.
fn check_preparations(jobs: &[Job], problems: &mut Problems) -> bool {
    let mut overwrite = false;
    for (index, job) in jobs.iter().enumerate() {
        for (step, path, place) in &job.preparations {
            let holds_output = |job: &Job| job.output.path.below(path).is_some_and(|rest| !rest.is_empty());
            match (*step, jobs.iter().position(|job| job.output.path == *path)) {
                ("mkdir", None) if jobs.iter().any(holds_output) => {}
                ("delete", Some(writer)) if writer + 1 == jobs.len() => overwrite = true,
                ("delete", Some(writer)) => {
                    if writer < index && jobs[index..].iter().any(|later| later.reads(&jobs[writer])) {
                        let what = format!("`{}` deletes `{path}` before it is read", job.name);
                        problems.add(place, what, "take the <delete> out");
                    }
                }
                _ => problems.add(
                    place,
                    format!("<{step}> of `{path}` has no counterpart; the output is `{}`", job.output.path),
                    format!("do that before the job runs, and take the <{step}> out"),
                ),
            }
        }
    }
    overwrite
}
