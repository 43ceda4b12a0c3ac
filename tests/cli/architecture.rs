//! Imports go one way. Cargo enforces that between crates, and this test between the modules of each.

use millrace_tests::root;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

type ModulePath = Vec<String>;

fn list_sources(directory: &Path, sources: &mut Vec<PathBuf>) {
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => list_sources(&path, sources),
            false => sources.extend(path.extension().is_some_and(|extension| extension == "rs").then_some(path)),
        }
    }
}

/// Appends every path in the use tree at the start of `text`, after `prefix`, and returns the rest of `text`.
fn expand_use_tree<'a>(mut text: &'a str, mut prefix: ModulePath, paths: &mut Vec<ModulePath>) -> &'a str {
    loop {
        text = text.trim_start();
        if let Some(mut rest) = text.strip_prefix('{') {
            while !rest.trim_start().starts_with('}') {
                rest = expand_use_tree(rest, prefix.clone(), paths).trim_start_matches(|letter| !",}".contains(letter));
                rest = rest.strip_prefix(',').unwrap_or(rest);
            }
            return &rest.trim_start()[1..];
        }
        let (name, rest) =
            text.split_at(text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len()));
        match name {
            "crate" => prefix.clear(),
            "super" => _ = prefix.pop(),
            _ => prefix.push(name.into()),
        }
        let Some(rest) = rest.strip_prefix("::") else {
            paths.push(prefix);
            return rest;
        };
        text = rest;
    }
}

/// Each pair of sibling modules below `source_directory` of which the first imports the second.
fn find_imports(source_directory: &Path) -> BTreeSet<(ModulePath, ModulePath)> {
    let mut sources = Vec::new();
    list_sources(source_directory, &mut sources);
    let mut modules = BTreeMap::new();
    for source in sources {
        let relative = source.strip_prefix(source_directory).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_string_lossy().into_owned());
        let text = fs::read_to_string(&source).unwrap();
        let code =
            text.lines().take_while(|line| *line != "#[cfg(test)]").filter(|line| !line.trim_start().starts_with("//"));
        modules.insert(
            ModulePath::from_iter(names.filter(|name| !["mod", "lib"].contains(&&**name))),
            Vec::from_iter(code).join("\n"),
        );
    }
    // What a parent re-exports is its child's.
    let mut owners = BTreeMap::new();
    for (module, code) in &modules {
        let mut paths = Vec::new();
        code.match_indices("pub use ")
            .for_each(|(index, _)| _ = expand_use_tree(&code[index + 8..], module.clone(), &mut paths));
        owners.extend(paths.into_iter().map(|path| ([module, &path[path.len() - 1..]].concat(), path)));
    }
    let mut imports = BTreeSet::new();
    for (module, code) in &modules {
        let mut paths = Vec::new();
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        for (index, _) in starts.filter(|(index, _)| !code[..*index].ends_with([':', '$'])) {
            expand_use_tree(&code[index..], module.clone(), &mut paths);
        }
        for path in paths {
            let path = (1..=path.len()).find_map(|length| owners.get(&path[..length])).unwrap_or(&path);
            let depth = module.iter().zip(path).take_while(|(a, b)| a == b).count() + 1;
            if let Some((from, to)) =
                module.get(..depth).zip(path.get(..depth)).filter(|(_, to)| modules.contains_key(*to))
            {
                imports.insert((from.to_vec(), to.to_vec()));
            }
        }
    }
    imports
}

#[test]
fn no_two_modules_of_the_host_import_each_other() {
    let crates = fs::read_dir(root().join("host")).unwrap().map(|entry| entry.unwrap().path().join("src"));
    let mut cycles = Vec::new();
    let mut import_count = 0;
    for source_directory in crates.filter(|directory| directory.is_dir()) {
        let imports = find_imports(&source_directory);
        import_count += imports.len();
        let mutual = imports.iter().filter(|(from, to)| from < to && imports.contains(&(to.clone(), from.clone())));
        cycles
            .extend(mutual.map(|(from, to)| {
                format!("{}: {} and {}", source_directory.display(), from.join("::"), to.join("::"))
            }));
    }
    assert!(import_count > 100, "only {import_count} imports were found");
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}
