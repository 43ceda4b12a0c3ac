//! A profile in the AWS command line's `config` and `credentials` files.

use anyhow::{Context, Result, anyhow};
use ini::{Ini, ParseOption};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Values by lower-case key. A nested key follows its parent and a dot, as in `s3.endpoint_url`.
pub type Section = BTreeMap<String, String>;

/// Merges the sections of the profile `name`, and those of its `services` under the prefix `services.`. Returns `None`
/// if neither file has the profile.
pub fn load_profile(name: &str) -> Result<Option<Section>> {
    let config = load_file("AWS_CONFIG_FILE", "config")?;
    let credentials = load_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
    let sections = [
        find_section(&config, &format!("profile {name}")),
        find_section(&config, "default").filter(|_| name == "default"),
        find_section(&credentials, name),
    ];
    if sections.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut profile: Section = sections.into_iter().flatten().flatten().collect();
    if let Some(services) = profile.get("services") {
        let section = find_section(&config, &format!("services {services}")).with_context(|| {
            format!("the AWS profile `{name}` has `services = {services}`, but there is no `[services {services}]`")
        })?;
        profile.extend(section.into_iter().map(|(key, value)| (format!("services.{key}"), value)));
    }
    Ok(Some(profile))
}

fn find_section(file: &Ini, name: &str) -> Option<Section> {
    let is_match = |header: &str| header.replace(['"', '\''], "").split_whitespace().eq(name.split_whitespace());
    let mut sections = file.iter().filter(|(header, _)| header.is_some_and(is_match)).peekable();
    sections.peek()?;
    let entries = sections.flat_map(|(_, section)| section.iter()).filter(|(_, value)| !value.is_empty());
    Some(entries.map(|(key, value)| (key.to_ascii_lowercase(), value.into())).collect())
}

/// Loads the file that `variable` names, or else `~/.aws/{default_name}`. A missing file is empty.
fn load_file(variable: &str, default_name: &str) -> Result<Ini> {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty());
    let mut path = path.map_or_else(|| PathBuf::from("~/.aws").join(default_name), PathBuf::from);
    if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), std::env::home_dir()) {
        path = home.join(rest);
    }
    let parse = || {
        let bytes = std::fs::read(&path)?;
        let text = flatten_nested_keys(&encoding_rs::UTF_8.decode(&bytes).0);
        let options = ParseOption { enabled_escape: false, ..ParseOption::default() };
        // The parser's message may quote a key.
        Ini::load_from_str_opt(&text, options).map_err(|error| anyhow!("line {} is not valid", error.line))
    };
    if path.exists() { parse().with_context(|| format!("cannot read {}", path.display())) } else { Ok(Ini::new()) }
}

/// Prefixes each key that is indented below a key without a value with that key and a dot.
fn flatten_nested_keys(text: &str) -> String {
    let mut flattened = String::new();
    let mut parent: Option<(&str, usize)> = None;
    for line in text.lines() {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        match parent {
            _ if content.is_empty() || content.starts_with(['#', ';']) => {}
            Some((key, parent_indent)) if indent > parent_indent && !content.starts_with('[') => {
                flattened.extend([key, "."]);
            }
            _ => {
                let bare_key = content.split_once('=').filter(|(_, value)| value.is_empty());
                parent = bare_key.map(|(key, _)| (key.trim_end(), indent));
            }
        }
        flattened.extend([content, "\n"]);
    }
    flattened
}
