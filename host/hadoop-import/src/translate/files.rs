//! The distributed cache, as the lookup files of the user's plugins.

use toml::{Table, Value};

use super::translator::Translator;
use crate::hadoop::{Location, names, split_paths};
use crate::job::Job;

/// Each plugin gets its own copy of the list, so this bounds the job file.
const MAX_LISTS_MIB: usize = 4;

/// Lets every custom plugin read the cached files, as every class could. Jars are left out.
pub fn attach(translator: &mut Translator, job: &mut Job, earlier: &[Job]) {
    let mut cached = Vec::new();
    if let Some(list) = translator.setting(names::CACHE_FILES) {
        for entry in split_paths(&list.value) {
            let (path, link) = split_link(&entry);
            cached.push((translator.resolve(path), link, list.place.clone()));
        }
    }
    for file in std::mem::take(&mut translator.definition.files) {
        for entry in file.require(translator.problems).map(split_paths).unwrap_or_default() {
            let (path, link) = split_link(&entry);
            // A relative <file> starts at the workflow's directory, not at the working directory.
            let own = Some(Location::parse(path)).filter(Location::is_relative);
            cached.push((own.unwrap_or_else(|| translator.resolve(path)), link, file.place.clone()));
        }
    }

    let mut plugins = job.plugins_mut();
    plugins.retain(|plugin| plugin.is_custom());
    let mut files = Table::new();
    for (location, link, place) in cached {
        if plugins.is_empty() || location.file_name().ends_with(".jar") {
            translator.ignored.insert(format!("the cached file {location}"));
            continue;
        }
        if let Some(step) = earlier.iter().find(|step| step.is_read_by(&location)) {
            let what = format!("the cached file `{location}` needs the output of `{}` as files", step.name);
            translator.problems.add(&place, what, "import each <action> from a file of its own");
        }
        let name = link.unwrap_or_else(|| location.file_name().to_owned());
        let path = Value::from(location.to_string());
        if files.insert(name.clone(), path.clone()).is_some_and(|earlier| earlier != path) {
            let what = format!("two cached files are called `{name}`");
            translator.problems.add(&place, what, "give one another name, as in `path#name`");
        }
    }
    let size = |(name, path): (&String, &Value)| name.len() + path.as_str().map_or(0, str::len);
    if files.iter().map(size).sum::<usize>().saturating_mul(plugins.len()) > MAX_LISTS_MIB << 20 {
        let what = format!("listing the cached files for each plugin takes more than the limit of {MAX_LISTS_MIB} MiB");
        let next = "cache fewer files, or match the inputs with a glob";
        return translator.problems.add(&translator.definition.place, what, next);
    }
    for plugin in plugins {
        for (name, path) in &files {
            if let Value::Table(own) = plugin.options.entry("files").or_insert(Table::new().into()) {
                own.entry(name).or_insert(path.clone());
            }
        }
    }
}

fn split_link(entry: &str) -> (&str, Option<String>) {
    entry.split_once('#').map_or((entry, None), |(path, link)| (path, Some(link.trim().to_owned())))
}
