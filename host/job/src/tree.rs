//! TOML values with their places, and typed ways to take them apart.

use super::location::{Source, SourceLocation, Spanned, suggestion};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::str::FromStr;
use std::sync::Arc;
use toml::Spanned as TomlSpanned;
use toml::de::{DeTable, DeValue};

/// A value and where it is written.
pub type Node = Spanned<Item>;

/// A TOML value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Item {
    /// A string or a date.
    Text(String),
    /// In decimal, whatever the file's notation.
    Number(String),
    /// True or false.
    Boolean(bool),
    /// An array.
    List(Vec<Node>),
    /// Keys and values, in the order of the file.
    Table(Vec<(Spanned<String>, Node)>),
}

/// The whole file, as a table. The TOML parser bounds its nesting.
pub fn parse(source: &Arc<Source>) -> Result<Node> {
    let table = DeTable::parse(&source.text).map_err(|error| {
        let location = SourceLocation { source: source.clone(), span: error.span().unwrap_or(0..0) };
        // Word processors put these in place of spaces and quotes.
        let odd = source
            .text
            .get(location.span.clone())
            .and_then(|text| text.chars().find(|letter| !letter.is_ascii() && !letter.is_alphanumeric()));
        let odd = odd.map(|letter| {
            format!("; it has the character U+{:04X}, so type it again in a plain editor", u32::from(letter))
        });
        location.syntax_error(format_args!("this is not valid TOML: {}{}", error.message(), odd.unwrap_or_default()))
    })?;
    convert(source, &TomlSpanned::new(0..0, DeValue::Table(table.into_inner())))
}

/// One value alone, as a command line gives it.
pub fn parse_value(text: &str) -> Result<Node> {
    convert(&SourceLocation::command_line().source, &DeValue::parse(text)?)
}

fn convert(source: &Arc<Source>, value: &TomlSpanned<DeValue<'_>>) -> Result<Node> {
    let location = |span| SourceLocation { source: source.clone(), span };
    let item = match value.get_ref() {
        DeValue::String(text) => Item::Text(text.to_string()),
        DeValue::Datetime(time) => Item::Text(time.to_string()),
        DeValue::Integer(number) => match i64::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => Item::Number(number.to_string()),
            Err(_) => return Err(location(value.span()).usage_error("this number is too large")),
        },
        DeValue::Float(number) => Item::Number(number.as_str().into()),
        DeValue::Boolean(flag) => Item::Boolean(*flag),
        DeValue::Array(items) => Item::List(items.iter().map(|item| convert(source, item)).collect::<Result<_>>()?),
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| {
                Ok((location(key.span()).holding(key.get_ref().to_string()), convert(source, value)?))
            });
            Item::Table(entries.collect::<Result<_>>()?)
        }
    };
    Ok(location(value.span()).holding(item))
}

impl Node {
    /// The error for a value that is not `what`.
    pub fn expected(&self, what: &str) -> anyhow::Error {
        self.location.usage_error(format_args!("expected {what}"))
    }

    /// Its string, or an error if it is anything else.
    pub fn text(&self) -> Result<Spanned<String>> {
        match &self.value {
            Item::Text(text) => Ok(self.location.holding(text.clone())),
            _ => Err(self.expected("a string in quotes")),
        }
    }

    /// A string, number or boolean, as a string: `${}` gives only strings, so each may stand for the others.
    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Item::Text(text) | Item::Number(text) => Some(text),
            Item::Boolean(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    /// Its scalar as a `T`, which `what` describes for the error.
    pub fn parsed<T: FromStr>(&self, what: &str) -> Result<T> {
        let found = self.scalar().map(|text| format!("{what}, not `{text}`"));
        self.scalar()
            .and_then(|text| text.trim().parse().ok())
            .ok_or_else(|| self.expected(found.as_deref().unwrap_or(what)))
    }

    /// By a parser whose errors say what is wanted.
    pub fn with<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
        parse(self.scalar().ok_or_else(|| self.expected("a single value"))?)
            .map_err(|reason| self.location.usage_error(reason))
    }

    /// Its boolean, which may be written as a string.
    pub fn boolean(&self) -> Result<bool> {
        self.parsed("true or false")
    }

    /// One of several names.
    pub fn choice<T: Copy>(&self, what: &str, choices: &[(&str, T)]) -> Result<T> {
        self.with(|text| match choices.iter().find(|(name, _)| *name == text) {
            Some((_, value)) => Ok(*value),
            None => {
                Err(format!("unknown {what} `{text}`; {}", suggestion(text, choices.iter().map(|(name, _)| *name))))
            }
        })
    }

    /// A list's items, or a value alone.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.value {
            Item::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Its keys and values, or an error if it is no table.
    pub fn entries(&self) -> Result<&[(Spanned<String>, Node)]> {
        match &self.value {
            Item::Table(entries) => Ok(entries),
            _ => Err(self.expected("a table")),
        }
    }

    /// A table that may have only these keys.
    pub fn table(&self, keys: &'static [&'static str]) -> Result<Table<'_>> {
        let entries = self.entries()?;
        match entries.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            Some((key, _)) => Err(key.location.usage_error(format_args!(
                "unknown key `{}`; {}",
                key.value,
                suggestion(key, keys.iter().copied())
            ))),
            None => Ok(Table { location: &self.location, entries, keys }),
        }
    }
}

/// A table whose keys are all known.
pub struct Table<'a> {
    /// Where it is written.
    pub location: &'a SourceLocation,
    entries: &'a [(Spanned<String>, Node)],
    keys: &'static [&'static str],
}

impl<'a> Table<'a> {
    /// The value of `key`, if that is set.
    pub fn node(&self, key: &str) -> Option<&'a Node> {
        assert!(self.keys.contains(&key), "`{key}` is not one of this table's keys");
        self.entries.iter().find(|(name, _)| name.value == key).map(|(_, node)| node)
    }

    /// The value of `key` as `read` parses it, if that is set.
    pub fn get<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.node(key).map(read).transpose()
    }

    /// As `get`, keeping the place.
    pub fn located<T>(&self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<Spanned<T>>> {
        self.get(key, |node| Ok(node.location.holding(read(node)?)))
    }

    /// The value of `key`, or an error if that is not set.
    pub fn required(&self, key: &str) -> Result<&'a Node> {
        self.node(key).ok_or_else(|| self.location.usage_error(format_args!("this table needs a `{key}`")))
    }
}
