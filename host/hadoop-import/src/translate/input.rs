//! The `[[input]]` tables, from the input paths or from MultipleInputs.

use super::translator::Translator;
use crate::hadoop::names::{self, INPUT_FORMAT, MAPPER};
use crate::hadoop::{Location, Setting, classes, split_paths};
use crate::job::Input;
use crate::plugin::Plugin;

/// HDFS's default block size, which Hadoop's bounds on a split's size are applied to.
const BLOCK_SIZE: i64 = 128 << 20;

/// Each path becomes a table with its own copy of the options, so this bounds the job file.
const MAX_INPUTS: usize = 2000;

/// A path with the classes that read it; `None` is Hadoop's default.
struct Source {
    path: Location,
    format: Option<Setting>,
    mapper: Option<Setting>,
}

/// Gives each path its own table, since Hadoop reads a file once for each path that matches it.
pub fn inputs(translator: &mut Translator) -> Vec<Input> {
    let sources = sources(translator);
    let recursive = translator.flag(names::RECURSIVE).unwrap_or(false);
    let split_size = split_size(translator);
    let mut inputs = Vec::new();
    for source in sources {
        let format = format(translator, source.format.as_ref());
        let mapper = mapper(translator, source.mapper.as_ref());
        let split_size = split_size.filter(|_| format.name != "n-line");
        inputs.push(Input { path: source.path, handover: None, format, mapper, recursive, split_size });
    }
    // A user's class may have read these, so they are harmless only beside stock plugins.
    if !inputs.iter().any(|input| input.format.is_custom()) {
        translator.ignore(&[names::DELIMITER, names::KEY_SEPARATOR, names::LINES, names::RECORD_LENGTH]);
    }
    if !inputs.iter().any(|input| input.mapper.is_custom()) {
        translator.ignore(&[names::PATTERN, names::GROUP]);
    }
    inputs
}

fn sources(translator: &mut Translator) -> Vec<Source> {
    let format = translator.class(INPUT_FORMAT, names::NEW_MAPPER);
    let mapper = translator.class(MAPPER, names::NEW_MAPPER);
    let delegating = format.as_ref().map(|class| classes::delegates(&class.value));
    if delegating.unwrap_or(translator.has(names::DIR_FORMATS)) {
        return multiple_inputs(translator, mapper);
    }
    if !translator.has(names::INPUT_DIR) && translator.has(names::DIR_FORMATS) {
        if let Some(format) = &format {
            translator.invalid(format, "the DelegatingInputFormat that MultipleInputs needs");
        }
        return multiple_inputs(translator, mapper);
    }
    let list = translator.required(names::INPUT_DIR, "the input path");
    let mut paths = list.map(|list| entries(translator, &list)).unwrap_or_default();
    if paths.is_empty() {
        // The problem is recorded, and a stand-in gets those of the classes recorded too.
        paths.push(String::new());
    }
    let source =
        |path: &String| Source { path: translator.resolve(path), format: format.clone(), mapper: mapper.clone() };
    paths.iter().map(source).collect()
}

fn multiple_inputs(translator: &mut Translator, job_mapper: Option<Setting>) -> Vec<Source> {
    translator.ignore(&[names::INPUT_DIR]);
    let formats = translator.required(names::DIR_FORMATS, "the paths of MultipleInputs");
    let mappers = translator.setting(names::DIR_MAPPERS);
    let job_mapper = job_mapper.filter(|class| !classes::delegates(&class.value));
    let mut sources: Vec<Source> = Vec::new();
    // MultipleInputs keeps its entries in maps, so only the last one for a path counts.
    for (path, format) in pairs(translator, formats) {
        if let Some(earlier) = sources.iter().position(|source| source.path == path) {
            sources.remove(earlier);
            translator.note(format!("MultipleInputs lists {path} again; as in Hadoop, the last entry counts."));
        }
        sources.push(Source { path, format: Some(format), mapper: job_mapper.clone() });
    }
    let has_formats = !sources.is_empty();
    for (path, mapper) in pairs(translator, mappers) {
        match sources.iter_mut().find(|source| source.path == path) {
            Some(source) => source.mapper = Some(mapper),
            None if has_formats => translator.problems.add(
                &mapper.place,
                format!("`{}` has a mapper for `{path}`, which has no format", mapper.name),
                "spell the path as in the list of formats, or take the entry out",
            ),
            None => _ = translator.plugin(MAPPER, &mapper),
        }
    }
    sources
}

/// Reads a list of `path;class`.
fn pairs(translator: &mut Translator, list: Option<Setting>) -> Vec<(Location, Setting)> {
    let Some(list) = list else { return Vec::new() };
    let mut pairs = Vec::new();
    for entry in entries(translator, &list) {
        let part = |value: &str| Setting {
            name: list.name.clone(),
            value: value.trim().to_owned(),
            place: list.place.clone(),
        };
        match entry.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [path, class] if !path.is_empty() && !class.is_empty() => {
                pairs.push((translator.resolve(path), part(class)));
            }
            _ => translator.invalid(&part(&entry), "of the form `path;class,path;class`"),
        }
    }
    pairs
}

fn entries(translator: &mut Translator, list: &Setting) -> Vec<String> {
    let mut entries = split_paths(&list.value);
    if entries.is_empty() || entries.len() > MAX_INPUTS {
        translator.invalid(list, format!("a list of 1 to {MAX_INPUTS} paths"));
        entries.clear();
    }
    entries
}

fn split_size(translator: &mut Translator) -> Option<i64> {
    let least = translator.number(names::MIN_SPLIT, 0).unwrap_or(0);
    let most = translator.number(names::MAX_SPLIT, 0).filter(|&most| most > 0);
    let size = most.unwrap_or(BLOCK_SIZE).min(BLOCK_SIZE).max(least);
    (most.is_some() || size != BLOCK_SIZE).then_some(size)
}

fn format(translator: &mut Translator, class: Option<&Setting>) -> Plugin {
    let mut format = class.map_or(Plugin::named("text"), |it| translator.plugin(INPUT_FORMAT, it));
    // Of the old API's readers of lines, only TextInputFormat's heeds the delimiter.
    let new_api = !class.is_some_and(|class| classes::is_old_api(&class.value));
    let name = format.name.clone();
    if (name == "text" || (name == "key-value-text" && new_api))
        && let Some(delimiter) = translator.verbatim(names::DELIMITER)
    {
        format.suggest("delimiter", delimiter.value);
    }
    match name.as_str() {
        "key-value-text" => {
            // KeyValueLineRecordReader uses one byte: the first character's.
            if let Some(separator) = translator.verbatim(names::KEY_SEPARATOR) {
                match separator.value.get(..1) {
                    Some(first) => format.suggest("separator", first),
                    None => translator.invalid(&separator, "an ASCII character"),
                }
            }
        }
        "n-line" => {
            if let Some(lines) = translator.number(names::LINES, 1) {
                format.suggest("lines", lines);
            }
            if new_api && let Some(delimiter) = translator.verbatim(names::DELIMITER) {
                translator.problems.add(
                    &delimiter.place,
                    format!("`{}` has no counterpart in `n-line`", delimiter.name),
                    format!("read the input as `text` with --class, or add -D {}=", delimiter.name),
                );
            }
        }
        "fixed-length" if !format.options.contains_key("length") => {
            translator.required(names::RECORD_LENGTH, "the length of a record");
            if let Some(length) = translator.number(names::RECORD_LENGTH, 1) {
                format.suggest("length", length);
            }
        }
        _ => {}
    }
    format
}

fn mapper(translator: &mut Translator, class: Option<&Setting>) -> Plugin {
    let mut mapper = class.map_or(Plugin::named("identity"), |it| translator.plugin(MAPPER, it));
    if mapper.name == "grep" && !mapper.options.contains_key("pattern") {
        let pattern = match translator.has(names::PATTERN) {
            true => translator.verbatim(names::PATTERN),
            false => translator.required(names::PATTERN, "the pattern to search for"),
        };
        if let Some(pattern) = pattern {
            mapper.suggest("pattern", pattern.value);
        }
        if let Some(group) = translator.number(names::GROUP, 0) {
            mapper.suggest("group", group);
        }
    }
    mapper
}
