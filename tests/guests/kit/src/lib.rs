//! A well-behaved plugin in every role, for tests to build jobs from.

use millrace::batch::{self, Batch, BatchBuilder, BatchMapper, Builder};
use millrace::lines::LineFormat;
use millrace::prelude::*;
use std::io::Write;

#[derive(Options)]
struct KitOptions {
    /// The type to parse keys as; a tuple's fields and a list's items part at commas.
    #[option(default = "text")]
    key: Type,
    /// The same for values.
    #[option(default = "text")]
    value: Type,
    /// A named output that the reducer sends each key's count to.
    counts: Option<String>,
    /// Has the reducer put the lookup file `prefix` before its results.
    prefixed: bool,
    /// What the router puts before its names.
    #[option(default = "")]
    directory: String,
}

struct Kit {
    options: KitOptions,
    prefix: String,
}

impl Plugin for Kit {
    type Options = KitOptions;

    fn new(options: KitOptions) -> Result<Self> {
        let prefix = if options.prefixed { String::from_utf8(millrace::lookup("prefix")?)? } else { String::new() };
        Ok(Self { options, prefix })
    }
}

/// Paragraphs, with a split for each.
impl InputFormat for Kit {
    type Out = (i64, RawText);

    fn splitting(&self) -> Splitting {
        Splitting::Listed
    }

    fn list_splits(&self, whole: &Split, _: u64) -> Result<Vec<u64>> {
        let (mut starts, mut after_blank) = (Vec::new(), false);
        LineFormat::default().read(whole, |lines| {
            for (offset, line) in lines.iter() {
                starts.extend(std::mem::replace(&mut after_blank, line.is_empty()).then_some(offset));
            }
            Ok(())
        })?;
        Ok(starts)
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        LineFormat::default().read_aligned(split, |lines| {
            lines
                .iter()
                .filter(|(_, line)| !line.is_empty())
                .for_each(|(offset, line)| out.emit(offset, offset as i64, line));
            Ok(())
        })
    }
}

/// By a file's first word.
impl Dispatcher for Kit {
    fn choose(&self, _: &str, head: &[u8]) -> Result<Option<&str>> {
        Ok([("SEQ", "binary"), ("skip", ""), ("odd", "odd"), ("", "plain")]
            .into_iter()
            .find(|(start, _)| head.starts_with(start.as_bytes()))
            .map(|(_, choice)| choice)
            .filter(|choice| !choice.is_empty()))
    }
}

fn parse(text: &str, to: &mut Builder) -> Result {
    match to.ty().kind {
        Kind::Text | Kind::Bytes => to.push_bytes(text.as_bytes()),
        Kind::Bool => to.push(Value::Bool(text.parse()?))?,
        Kind::I32 | Kind::Date => to.push_fixed(text.parse::<i32>()?.to_le_bytes()),
        Kind::I64 | Kind::Timestamp => to.push_fixed(text.parse::<i64>()?.to_le_bytes()),
        Kind::Decimal => to.push_fixed(text.parse::<i128>()?.to_le_bytes()),
        Kind::F32 => to.push(Value::F32(text.parse()?))?,
        Kind::F64 => to.push(Value::F64(text.parse()?))?,
        Kind::Optional if text.is_empty() => to.push_default(),
        Kind::List => {
            text.split_terminator(',').try_for_each(|item| parse(item, &mut to.children[0])).map(|()| to.end_row())?
        }
        _ => {
            let mut fields = text.splitn(to.children.len(), ',');
            to.children.iter_mut().try_for_each(|field| parse(fields.next().ok_or("too few fields")?, field))?;
            to.end_row();
        }
    }
    Ok(())
}

/// Parses text keys and values as the options' types, and rejects those that do not parse.
impl BatchMapper for Kit {
    const STATELESS: bool = true;

    fn open(&mut self, _: &RecordType) -> Result<RecordType> {
        Ok(RecordType::new(self.options.key.clone(), self.options.value.clone()))
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        let mut out = BatchBuilder::new(&RecordType::new(self.options.key.clone(), self.options.value.clone()));
        for row in 0..batch.rows() {
            let (kept, [key, value]) =
                (out.values.rows(), [&batch.keys, &batch.values].map(|side| side.get(row).to_string()));
            if let Err(reason) = parse(&key, &mut out.keys).and_then(|()| parse(&value, &mut out.values)) {
                out.truncate(kept);
                batch::reject(row, reason);
            }
        }
        millrace::count("parsed", out.values.rows() as i64);
        batch::emit(&out.batch());
        Ok(())
    }
}

/// Joins text with `+`, so the order of the values shows.
impl Combiner for Kit {
    type Key = Any;
    type Value = String;

    fn combine(&self, _: Value<'_>, total: &mut String, next: String) -> Result {
        total.extend(["+", &next]);
        Ok(())
    }
}

/// By the length of the key as text.
impl Partitioner for Kit {
    type Key = Any;

    fn partition(&self, key: Value<'_>, tasks: u32) -> Result<u32> {
        Ok(key.to_string().len() as u32 % tasks)
    }
}

/// Shows all that a reducer can see of each value.
impl Reducer for Kit {
    type In = (Any, Any);
    type Out = (Any, Text);

    fn reduce(&self, key: Value<'_>, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let seen: Vec<_> = values.map(|entry| format!("{}:{}={}", entry.tag(), entry.key(), entry.value())).collect();
        if let Some(name) = &self.options.counts {
            out.emit_to::<(Any, i64)>(name, key, seen.len() as i64);
        }
        out.emit(key, &(self.prefix.clone() + &seen.join(" ")));
        Ok(())
    }
}

/// By the key as text.
impl Router for Kit {
    type In = (Any, Ignored);

    fn route(&self, key: Value<'_>, (): (), _: &str) -> Result<String> {
        Ok(format!("{}{key}", self.options.directory))
    }
}

impl OutputFormat for Kit {
    type In = (Any, Any);

    fn begin(&self, out: &mut Vec<u8>) -> Result {
        Ok(write!(out, "<")?)
    }

    fn write(&self, key: Value<'_>, value: Value<'_>, out: &mut Vec<u8>) -> Result {
        Ok(write!(out, "({key}|{value})")?)
    }

    fn end(&self, out: &mut Vec<u8>) -> Result {
        Ok(write!(out, ">")?)
    }
}

export!(Kit: InputFormat + Dispatcher + BatchMapper + Combiner + Partitioner + Reducer + Router + OutputFormat);
