//! Plugins as a job file names them, and the `--class` flags that put them in place of classes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::{Table, Value};

/// A plugin and its options.
#[derive(Clone)]
pub struct Plugin {
    /// A stock name, a path or an OCI reference.
    pub name: String,
    /// Everything in its table but `plugin`.
    pub options: Table,
}

impl Plugin {
    /// A plugin without options.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), options: Table::new() }
    }

    /// Sets an option, unless the user's `--class` did.
    pub fn suggest(&mut self, option: &str, value: impl Into<Value>) {
        self.options.entry(option).or_insert(value.into());
    }

    /// Whether this is a user's own plugin, whose options are unknown here.
    pub fn is_custom(&self) -> bool {
        self.name.contains(['.', '/'])
    }

    fn parse(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "the plugin is missing");
        if !text.starts_with('{') {
            return Ok(Self::named(text));
        }
        let value = text.parse::<Value>().map_err(|error| anyhow!("{}", error.message()))?;
        if let Value::Table(mut options) = value
            && let Some(Value::String(name)) = options.remove("plugin")
        {
            return Ok(Self { name, options });
        }
        bail!("the table needs a `plugin`, as in {{ plugin = \"words\", lowercase = true }}")
    }
}

/// The user's plugin for each Java class.
pub type Replacements = BTreeMap<String, Plugin>;

/// Reads the `--class` flags. The last one for a class wins.
pub fn replacements(flags: &[(String, String)]) -> Result<Replacements> {
    let read = |(class, plugin): &(String, String)| {
        let parsed = Plugin::parse(plugin.trim());
        let parsed = parsed.with_context(|| format!("cannot read --class {class}={plugin}"))?;
        Ok((class.trim().to_owned(), parsed))
    };
    flags.iter().map(read).collect()
}
