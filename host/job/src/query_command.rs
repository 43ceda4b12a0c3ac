//! The job that `host query` makes up, and the job file that does the same.

use crate::model::Job;
use crate::query::Query;
use crate::tree::{Item, Node};
use anyhow::Result;

impl Job {
    /// Returns the job of `host query`. `tables` has its other keys, whose strings are taken as they are.
    pub fn from_command_line(query: &Query, tables: Node) -> Result<Self> {
        let mut entries = tables.entries()?.to_vec();
        entries.retain(|(_, node)| !matches!(&node.value, Item::Table(entries) if entries.is_empty()));
        let location = &query.text.location;
        entries.insert(0, (location.holding("query".into()), location.holding(Item::Text(query.text.value.clone()))));
        Ok(Self {
            query: Some(query.clone()),
            name: "query".into(),
            ..Self::from_tree(&tables.location.holding(Item::Table(entries)), false)?
        })
    }

    /// Whether a command made it up, so that it has no file.
    pub fn is_from_command_line(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// Returns a job file for a job from `from_command_line`, with `query_text` as its query.
    pub fn format_as_toml(&self, query_text: &str) -> String {
        let fits_literal = !query_text.contains("'''")
            && !query_text.contains(|char: char| char.is_control() && !matches!(char, '\n' | '\t'));
        let mut text = format!(
            "query = {}\n",
            if fits_literal { format!("'''\n{query_text}\n'''") } else { format_string(query_text) }
        );
        if let Some(query) = self.query.as_ref().filter(|query| !query.parameters.is_empty()) {
            text += "\n[params]\n";
            text.extend(
                query.parameters.iter().map(|(name, value)| format_entry(name, &Item::Text(value.clone())) + "\n"),
            );
        }
        for (key, node) in self.tables.entries().unwrap_or_default().iter().filter(|(key, _)| key.value != "query") {
            for table in node.one_or_many() {
                text += &if matches!(node.value, Item::List(_)) {
                    format!("\n[[{}]]\n", key.value)
                } else {
                    format!("\n[{}]\n", key.value)
                };
                text.extend(
                    table.entries().unwrap_or_default().iter().map(|(key, value)| format_entry(key, value) + "\n"),
                );
            }
        }
        text
    }
}

/// JSON's escapes are TOML's too.
fn format_string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

fn format_entry(key: &str, value: &Item) -> String {
    let is_bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    format!("{} = {}", if is_bare { key.into() } else { format_string(key) }, format_value(value))
}

fn format_value(value: &Item) -> String {
    match value {
        Item::Text(text) => format_string(&text.replace("${", "$${")),
        Item::Number(digits) if digits.parse::<i64>().is_ok_and(|number| number.to_string() == *digits) => {
            digits.clone()
        }
        Item::Number(digits) => {
            digits.parse::<f64>().map_or_else(|_| format_string(digits), |number| format!("{number:?}"))
        }
        Item::Boolean(value) => value.to_string(),
        Item::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(|item| format_value(item))).join(", ")),
        Item::Table(entries) => {
            format!("{{ {} }}", Vec::from_iter(entries.iter().map(|(key, value)| format_entry(key, value))).join(", "))
        }
    }
}
