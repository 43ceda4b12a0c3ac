//! Fills `${name}` in the job file's strings.

use super::location::{Spanned, suggestion};
use super::tree::{Item, Node};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Parameters may use one another, and could double at each step.
const MAX_DEPTH: usize = 32;
const MAX_BYTES: usize = 1 << 20;

/// Values from `-D`, which are taken as they are, and from `[params]`, which may hold `${}` too.
pub struct Params {
    filled: BTreeMap<String, String>,
    defaults: BTreeMap<String, String>,
    pub used: BTreeSet<String>,
}

impl Params {
    pub fn new(defines: &[(String, String)], table: Option<&Node>) -> Result<Self> {
        let mut defaults = BTreeMap::new();
        for (name, node) in table.map(Node::entries).transpose()?.unwrap_or_default() {
            defaults.insert(name.value.clone(), node.with(|text| Ok(text.to_owned()))?);
        }
        Ok(Self { filled: defines.iter().cloned().collect(), defaults, used: BTreeSet::new() })
    }

    /// Fills every string below `node`.
    pub fn fill(&mut self, node: &mut Node) -> Result<()> {
        match &mut node.value {
            Item::Text(text) => *text = self.expand(text, 0).map_err(|reason| node.location.usage_error(reason))?,
            Item::List(items) => items.iter_mut().try_for_each(|item| self.fill(item))?,
            Item::Table(entries) => entries.iter_mut().try_for_each(|(_, value)| self.fill(value))?,
            Item::Number(_) | Item::Boolean(_) => {}
        }
        Ok(())
    }

    /// Returns the value of each `${name}` in `text`, which is left as it is.
    pub fn get_values(&mut self, text: &Spanned<String>) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        for (offset, _) in text.match_indices("${").filter(|(offset, _)| !text[..*offset].ends_with('$')) {
            let Some((name, _)) = text[offset + 2..].split_once('}') else { break };
            if !values.contains_key(name) {
                values.insert(
                    name.into(),
                    self.value(name, 0).map_err(|reason| text.location.usage_error(reason))?.into(),
                );
            }
        }
        Ok(values)
    }

    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<String, String> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(literal) = before.strip_suffix('$') {
                text.extend([literal, "${"]);
                rest = after;
                continue;
            }
            let name;
            (name, rest) = after.split_once('}').ok_or("a `${` has no `}`; write `$${` for a literal one")?;
            text.extend([before, self.value(name, depth)?]);
            if text.len() > MAX_BYTES {
                return Err(format!("the parameters make this longer than {MAX_BYTES} bytes"));
            }
        }
        Ok(text + rest)
    }

    fn value(&mut self, name: &str, depth: usize) -> Result<&str, String> {
        self.used.insert(name.into());
        if !self.filled.contains_key(name) {
            let Some(default) = self.defaults.get(name).cloned() else {
                let known: BTreeSet<_> = self.filled.keys().chain(self.defaults.keys()).map(String::as_str).collect();
                let near = if known.is_empty() { String::new() } else { format!(" ({})", suggestion(name, known)) };
                return Err(format!(
                    "`${{{name}}}` is not defined{near}; pass `-D {name}=VALUE` or add it to [params]"
                ));
            };
            if depth == MAX_DEPTH {
                return Err(format!("`${{{name}}}` is defined through itself, or through over {MAX_DEPTH} others"));
            }
            let value = self.expand(&default, depth + 1)?;
            self.filled.insert(name.into(), value);
        }
        Ok(&self.filled[name])
    }
}

/// Splits a command-line argument of the form `NAME=VALUE`.
pub fn parse_name_value(argument: &str) -> Result<(String, String), &'static str> {
    argument.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}
