//! File names: the `name` template, and what any name may be.

use crate::input::{Glob, is_hidden};
use anyhow::Result;
use millrace_job::{SourceLocation, Spanned, strip_codec_extension, suggestion};
use millrace_records::{Type, Value};
use std::fmt;

const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 2048;
const MAX_DIRECTORIES: usize = 32;
/// Hive's name for the partition of an empty or null key.
const NO_KEY: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// A task's default file name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskName {
    Map(usize),
    Reduce(usize),
}

impl fmt::Display for TaskName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Map(number) => write!(f, "part-m-{number:05}"),
            Self::Reduce(number) => write!(f, "part-r-{number:05}"),
        }
    }
}

pub struct Template {
    pub text: String,
    pieces: Vec<Piece>,
    location: Option<SourceLocation>,
}

#[derive(PartialEq)]
enum Piece {
    Text(String),
    Part,
    Key,
    /// By its number, or by its name in a row.
    Field(String),
}

impl Default for Template {
    fn default() -> Self {
        Self { text: "{part}".into(), pieces: vec![Piece::Part], location: None }
    }
}

impl Template {
    pub fn parse(text: &Spanned<String>) -> Result<Self> {
        let (mut pieces, mut rest, mut sample) = (Vec::new(), text.as_str(), String::new());
        while let Some((before, after)) = rest.split_once('{') {
            let name;
            (name, rest) = after.split_once('}').ok_or_else(|| text.location.usage_error("a `{` has no `}`"))?;
            pieces.push(Piece::Text(before.into()));
            pieces.push(match name {
                "part" => Piece::Part,
                "key" => Piece::Key,
                _ if let Some(field) = name.strip_prefix("key.") => Piece::Field(field.into()),
                _ => {
                    return Err(text.location.usage_error(format_args!(
                        "unknown `{{{name}}}`; {}",
                        suggestion(name, ["part", "key", "key.0"])
                    )));
                }
            });
            sample.extend([before, "x"]);
        }
        pieces.push(Piece::Text(rest.into()));
        check((sample + rest).as_bytes())
            .map_err(|reason| text.location.usage_error(format_args!("this cannot name an output file: {reason}")))?;
        Ok(Self { text: text.value.clone(), pieces, location: Some(text.location.clone()) })
    }

    pub fn uses_key(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Key | Piece::Field(_)))
    }

    pub fn uses_part(&self) -> bool {
        self.pieces.contains(&Piece::Part)
    }

    pub fn has_directory(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('/')))
    }

    /// Fails unless keys of this type have the fields that it uses.
    pub fn check(&self, key: &Type) -> Result<()> {
        for (piece, location) in self.pieces.iter().zip(self.location.iter().cycle()) {
            let Piece::Field(field) = piece else { continue };
            let named = || key.children.iter().any(|child| !field.is_empty() && child.name == *field);
            if !key.kind.has_fields()
                || !(named() || field.parse().is_ok_and(|index: usize| index < key.children.len()))
            {
                return Err(location.usage_error(format_args!("the keys are {key}, which has no field `{field}`")));
            }
        }
        Ok(())
    }

    /// Appends a record's name.
    pub fn render(&self, part: &str, key: Value<'_>, name: &mut Vec<u8>) {
        for piece in &self.pieces {
            match (piece, key) {
                (Piece::Text(text), _) => name.extend(text.as_bytes()),
                (Piece::Part, _) => name.extend(part.as_bytes()),
                (Piece::Field(field), Value::Tuple(fields) | Value::Row(fields)) => {
                    escape(fields.get(field).or_else(|| fields.at(field.parse().ok()?)).unwrap_or(Value::Null), name);
                }
                _ => escape(key, name),
            }
        }
    }
}

/// Matches the paths that one output's template or router can give, with or without a codec's extension.
#[derive(Clone)]
pub struct NamePattern {
    /// The directory of a named output, with its `/`; empty for the main one.
    prefix: String,
    /// None for a router, which may give any name.
    glob: Option<Glob>,
    is_distinctive: bool,
}

impl NamePattern {
    pub fn new(output_name: Option<&str>, template: Option<&Template>) -> Self {
        let to_glob = |piece: &Piece| match piece {
            Piece::Text(text) => text.chars().flat_map(|letter| ['\\', letter]).collect(),
            Piece::Part => "part-[mr]-[0-9][0-9][0-9][0-9][0-9]".to_owned(),
            Piece::Key | Piece::Field(_) => "*".to_owned(),
        };
        let pattern = template.map(|template| template.pieces.iter().map(to_glob).collect::<String>());
        Self {
            prefix: output_name.map(|name| format!("{name}/")).unwrap_or_default(),
            glob: pattern.and_then(|pattern| Glob::parse(&pattern).ok()?.pop()),
            is_distinctive: template.is_some_and(|template| template.uses_part() || !template.uses_key()),
        }
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let Some(path) = path.strip_prefix(self.prefix.as_bytes()) else { return false };
        let Some(glob) = &self.glob else { return true };
        [path, strip_codec_extension(path)].iter().any(|path| {
            let names = path.split(|byte| *byte == b'/');
            names.clone().count() == glob.parts.len() && names.zip(&glob.parts).all(|(name, part)| part.matches(name))
        })
    }

    /// Whether a user's file is unlikely to match, as it would a name that is all key.
    pub fn is_distinctive(&self) -> bool {
        self.is_distinctive
    }
}

/// Appends a value as Hive's FileUtils.escapePathName does, and so that it does not hide its file.
fn escape(value: Value<'_>, name: &mut Vec<u8>) {
    let (start, starts_name) = (name.len(), matches!(name.last(), None | Some(b'/')));
    value.print(b"\t", name);
    if name.len() == start {
        name.extend(NO_KEY);
    }
    let length = name.len() - start;
    let hides = name.ends_with(b"._COPYING_");
    let special = |(at, byte): (usize, u8)| match byte {
        0..0x20
        | 0x7f
        | b'"'
        | b'#'
        | b'%'
        | b'\''
        | b'*'
        | b'/'
        | b':'
        | b'='
        | b'?'
        | b'\\'
        | b'{'
        | b'['
        | b']'
        | b'^' => true,
        b'_' | b'.' => at == 0 && starts_name || hides && at == length - 1,
        _ => false,
    };
    if name[start..].iter().copied().enumerate().any(special) {
        for (at, byte) in name.split_off(start).into_iter().enumerate() {
            if special((at, byte)) { name.extend(format!("%{byte:02X}").bytes()) } else { name.push(byte) }
        }
    }
}

/// Says what is wrong with a path inside the output, if anything.
pub fn check(path: &[u8]) -> Result<(), &'static str> {
    if path.starts_with(b"/") {
        return Err("it is absolute");
    }
    let mut names = path.split(|byte| *byte == b'/');
    if path.len() > MAX_PATH_BYTES || names.clone().count() > MAX_DIRECTORIES {
        return Err("it is over 2,048 bytes long or 32 directories deep");
    }
    names.try_for_each(|name| match name {
        b".." => Err("it leaves the output directory"),
        [] => Err("it is empty, or has an empty part"),
        _ if is_hidden(name) => Err("it would be hidden from the next job, as names that start with `_` or `.` are"),
        _ if name.contains(&0) => Err("it has a NUL byte"),
        _ if name.len() > MAX_NAME_BYTES => Err("a part of it is over 255 bytes long"),
        _ => Ok(()),
    })
}
