//! Key and value classes, as type checks.

use super::translator::Translator;
use crate::hadoop::classes::Writable;
use crate::hadoop::{Setting, names};
use crate::job::{Counted, Input, Job};
use crate::plugin::Plugin;

/// Adds a check for each class that the definition sets.
pub fn add_checks(translator: &mut Translator, job: &mut Job, is_step: bool) {
    let mut counted = [0, 1].map(|side| job.inputs.iter().all(|input| mapper_counts(input)[side]));
    if let Some(reduce) = &mut job.reduce {
        let key = translator.setting(names::MAP_KEY);
        let value = translator.setting(names::MAP_VALUE);
        reduce.types.key = key.map(|class| type_name(translator, &class, counted[0]));
        reduce.types.value = value.map(|class| type_name(translator, &class, counted[1]));
        counted = match reduce.reducer.name.as_str() {
            "identity" | "sum" => counted,
            "count" => [counted[0], true],
            _ => [false; 2],
        };
    }
    let output = &mut job.output;
    output.counted = counted;
    for (name, option, check, counted) in [
        (names::OUTPUT_KEY, "key-class", &mut output.types.key, counted[0]),
        (names::OUTPUT_VALUE, "value-class", &mut output.types.value, counted[1]),
    ] {
        if let Some(class) = translator.setting(name) {
            let name = type_name(translator, &class, counted);
            *check = Some(name);
            if output.format.name == "sequence-file" && !is_step {
                header_class(translator, &class, name, option, &mut output.format);
            }
        }
    }
    // TeraSort carries raw bytes in Text, and `fixed-length` gives them as bytes.
    let is_raw = |input: &Input| input.format.name == "fixed-length" && input.mapper.name == "identity";
    if output.format.name == "fixed-length" && job.inputs.iter().all(is_raw) {
        let reduce = job.reduce.as_mut().map(|reduce| &mut reduce.types);
        for types in reduce.into_iter().chain([&mut output.types]) {
            for check in [&mut types.key, &mut types.value] {
                *check = check.map(|name| if name == "text" { "bytes" } else { name });
            }
        }
    }
}

/// Which sides of the mapper's records are counts, its own or an earlier job's.
fn mapper_counts(input: &Input) -> Counted {
    let [key, value] = input.handover.as_ref().map_or([false; 2], |handover| handover.counted);
    match input.mapper.name.as_str() {
        "words" | "grep" => [false, true],
        "identity" => [key, value],
        "swap" => [value, key],
        _ => [false; 2],
    }
}

/// The type for `class`. Where stock plugins have `counted`, that is i64 even if Hadoop's was i32.
fn type_name(translator: &mut Translator, class: &Setting, counted: bool) -> &'static str {
    let writable = Writable::of(&class.value);
    if let Writable::Custom = writable {
        let class = &class.value;
        translator.note(format!("{class} is carried as bytes, and sorts and prints as bytes do."));
    }
    if counted && writable.type_name() == "i32" {
        translator.note("The stock plugins count in i64, which takes the place of IntWritable.".into());
        return "i64";
    }
    writable.type_name()
}

/// A SequenceFile's header names its classes, so another class of like values is another result.
fn header_class(translator: &mut Translator, class: &Setting, type_name: &str, option: &str, format: &mut Plugin) {
    match Writable::of(&class.value) {
        declared if declared.type_name() != type_name => translator.problems.add(
            &class.place,
            format!("the SequenceFile would hold LongWritable in place of `{}`", class.value),
            match translator.definition.name.as_str() {
                "" => format!("accept that with -D {}=org.apache.hadoop.io.LongWritable", class.name),
                // A flag would set it for every action.
                name => {
                    format!("accept that by setting {} to org.apache.hadoop.io.LongWritable in `{name}`", class.name)
                }
            },
        ),
        Writable::Named(_) | Writable::Custom => format.suggest(option, class.value.as_str()),
        Writable::Exact(_) => {}
    }
}
