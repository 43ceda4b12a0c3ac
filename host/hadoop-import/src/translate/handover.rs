//! Inputs that read an earlier action's output, as hand-overs of its typed records.

use super::translator::Translator;
use crate::job::{Handover, Input, Job};

/// Globs that match every part file in an output directory, whichever API wrote it, and nothing else.
const ALL_PARTS: [&str; 4] = ["", "*", "part*", "part-*"];

/// Points each input that reads the output of one of the `earlier` jobs at that job.
pub fn link(translator: &mut Translator, job: &mut Job, earlier: &[Job]) {
    for input in &mut job.inputs {
        let Some(step) = earlier.iter().rfind(|step| step.is_read_by(&input.path)) else {
            continue;
        };
        let (path, directory) = (&input.path, &step.output.path);
        if path.below(directory).is_some_and(|rest| ALL_PARTS.contains(&rest.as_str())) {
            check_formats(translator, input, step);
        } else {
            translator.problems.add(
                &job.place,
                format!("`{}` reads `{path}`, which may be more or less than the output of `{}`", job.name, step.name),
                format!("name `{directory}` as a path of its own, or import each <action> from a file of its own"),
            );
        }
        let (types, counted) = (step.output.types, step.output.counted);
        input.handover = Some(Handover { job: step.name.clone(), types, counted });
    }
    if job.reduce.is_none() && job.inputs.iter().any(|input| input.handover.is_some()) {
        translator.note("The records keep their order, but parts may be cut elsewhere than in Hadoop.".into());
    }
}

/// Only a SequenceFile gives back what was written. Text loses the types, and even text records
/// change if they hold a separator or a line end, or start a part with a byte order mark.
fn check_formats(translator: &mut Translator, input: &Input, step: &Job) {
    let (from, to) = (&step.name, translator.definition.name.clone());
    let (written, read) = (step.output.format.name.as_str(), input.format.name.as_str());
    let alternative = match (written, read) {
        ("sequence-file", "sequence-file") => return,
        ("text", "text" | "key-value-text") if input.mapper.is_custom() => {
            let [key, value] = [step.output.types.key, step.output.types.value].map(|it| it.unwrap_or("as emitted"));
            let before = if read == "text" { "offsets and lines" } else { "lines parted into two texts" };
            return translator.note(format!(
                "{} gets the records of `{from}` (key {key}, value {value}), where Hadoop's mapper got {before}.",
                input.mapper.name
            ));
        }
        ("text", "text" | "key-value-text") => "give --class a mapper of your own that takes the typed records, ",
        _ => "",
    };
    translator.problems.add(
        &translator.definition.place,
        format!("`{from}` writes `{written}` and `{to}` reads it as `{read}`, which is not a hand-over of its records"),
        format!("use the SequenceFile formats in both, {alternative}or import each <action> from a file of its own"),
    );
}
