//! Types as job files and messages spell them.

use crate::{Kind, RecordType, Type};
use std::fmt;
use std::str::FromStr;

const NAMES: [(Kind, &str); 18] = [
    (Kind::Null, "null"),
    (Kind::Bool, "bool"),
    (Kind::I32, "i32"),
    (Kind::I64, "i64"),
    (Kind::F32, "f32"),
    (Kind::F64, "f64"),
    (Kind::Text, "text"),
    (Kind::Bytes, "bytes"),
    (Kind::Date, "date"),
    (Kind::Timestamp, "timestamp"),
    (Kind::LocalTimestamp, "local-timestamp"),
    (Kind::Decimal, "decimal"),
    (Kind::Tuple, "tuple"),
    (Kind::Row, "row"),
    (Kind::List, "list"),
    (Kind::Map, "map"),
    (Kind::Optional, "optional"),
    (Kind::OneOf, "one-of"),
];

/// Microseconds, as in SQL.
const DEFAULT_TIMESTAMP_SCALE: u8 = 6;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[self.kind as usize].1)?;
        match self.kind {
            Kind::Bytes if !self.class.is_empty() => write!(f, "({})", self.class),
            Kind::Timestamp | Kind::LocalTimestamp => write!(f, "({})", self.scale),
            Kind::Decimal => write!(f, "({}, {})", self.precision, self.scale),
            _ if self.children.is_empty() => Ok(()),
            _ => {
                for (index, child) in self.children.iter().enumerate() {
                    f.write_str(if index == 0 { "<" } else { ", " })?;
                    if self.kind == Kind::Row {
                        write!(f, "{}: ", child.name)?;
                    }
                    child.fmt(f)?;
                }
                f.write_str(">")
            }
        }
    }
}

impl fmt::Display for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {})", self.key, self.value)
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut rest = text;
        let parsed = parse(&mut rest, 1)?;
        match rest.trim() {
            "" => Ok(parsed),
            extra => Err(format!("`{extra}` follows the type {parsed}")),
        }
    }
}

fn eat(rest: &mut &str, sign: char) -> bool {
    rest.trim_start().strip_prefix(sign).map(|after| *rest = after).is_some()
}

fn until<'a>(rest: &mut &'a str, sign: char) -> Result<&'a str, String> {
    let (before, after) = rest.split_once(sign).ok_or_else(|| format!("the type lacks a `{sign}`"))?;
    *rest = after;
    Ok(before.trim())
}

fn parse(rest: &mut &str, depth: usize) -> Result<Type, String> {
    if depth > Type::MAX_DEPTH {
        return Err(format!("the type is nested more than {} deep", Type::MAX_DEPTH));
    }
    let word;
    (word, *rest) = rest.split_at(rest.find(['<', '>', '(', ',']).unwrap_or(rest.len()));
    let Some(&(kind, _)) = NAMES.iter().find(|(_, name)| *name == word.trim()) else {
        let names = NAMES.map(|(_, name)| name).join(", ");
        return Err(format!("`{}` is not a type; the types are {names}", word.trim()));
    };
    let mut parsed = Type::from(kind);
    let number = |text: &str| text.trim().parse().map_err(|_| format!("`{text}` is not a number of digits"));
    match kind {
        Kind::Bytes if eat(rest, '(') => parsed.class = until(rest, ')')?.into(),
        Kind::Timestamp | Kind::LocalTimestamp => {
            parsed.scale = if eat(rest, '(') { number(until(rest, ')')?)? } else { DEFAULT_TIMESTAMP_SCALE };
        }
        Kind::Decimal if eat(rest, '(') => {
            parsed.precision = number(until(rest, ',')?)?;
            parsed.scale = number(until(rest, ')')?)?;
        }
        _ if eat(rest, '<') => {
            while parsed.children.is_empty() || eat(rest, ',') {
                let name = if kind == Kind::Row { until(rest, ':')? } else { "" };
                parsed.children.push(parse(rest, depth + 1)?.named(name));
            }
            if !eat(rest, '>') {
                return Err("the type lacks a `>`".into());
            }
        }
        _ => {}
    }
    parsed.check()?;
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_print_as_they_parse() {
        let text = "row<at: timestamp(3), price: optional<decimal(9, 2)>, seen: map<text, list<bytes(a.B)>>>";
        assert_eq!(text.parse::<Type>().unwrap().to_string(), text);
        assert!(NAMES.iter().enumerate().all(|(index, (kind, _))| *kind as usize == index));
    }

    #[test]
    fn wrong_types_say_why() {
        let error = |text: &str| text.parse::<Type>().unwrap_err();
        assert_eq!(error("map<text>"), "a map holds two types");
        assert_eq!(error("list<i64"), "the type lacks a `>`");
        assert_eq!(error(&"list<".repeat(100_000)), "the type is nested more than 32 deep");
        assert!(error("long").starts_with("`long` is not a type"));
    }
}
