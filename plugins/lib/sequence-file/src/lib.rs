//! What reading and writing SequenceFiles have in common: the classes that a header names.

use millrace::batch::Builder;
use millrace::codecs::Codec;
use millrace::writable::{Reader, Writer};
use millrace::{Kind, Result, Type, Value, bail};

/// Stands where a record's length would, before a sync mark.
pub const SYNC_ESCAPE: [u8; 4] = [0xff; 4];

const PACKAGE: &str = "org.apache.hadoop.io.";

/// Each codec's class in `org.apache.hadoop.io.compress`; of two, the first is written.
const CODECS: [(Codec, &str); 9] = [
    (Codec::Deflate, "DefaultCodec"),
    (Codec::Deflate, "DeflateCodec"),
    (Codec::Gzip, "GzipCodec"),
    (Codec::Bzip2, "BZip2Codec"),
    (Codec::Snappy, "SnappyCodec"),
    (Codec::Lz4, "Lz4Codec"),
    (Codec::Zstd, "ZStandardCodec"),
    (Codec::Zstd, "ZstdCodec"),
    (Codec::Xz, "XZCodec"),
];

/// The codec of a class, in whatever package: other libraries keep Hadoop's names and framings.
pub fn codec_of(class: &str) -> Result<Codec> {
    match CODECS.iter().find(|(_, name)| class.rsplit('.').next() == Some(name)) {
        Some((codec, _)) => Ok(*codec),
        None => bail!("its codec, {class}, cannot be read; rewrite it with gzip, bzip2, zstd, snappy or lz4"),
    }
}

/// The class of a codec.
pub fn class_of(codec: Codec) -> String {
    CODECS
        .iter()
        .find(|(known, _)| *known == codec)
        .map(|(_, name)| format!("{PACKAGE}compress.{name}"))
        .unwrap_or_default()
}

/// A key's or value's class.
#[derive(Clone, Debug)]
pub struct Class {
    /// As a header gives it.
    pub name: String,
    kind: Kind,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// The class that the kind stands for.
    Usual,
    /// VIntWritable, VLongWritable or UTF8.
    Other,
    /// Any class that is not Hadoop's own, as the bytes that it wrote.
    Custom,
}

const CLASSES: [(&str, Kind, Form); 11] = [
    ("NullWritable", Kind::Null, Form::Usual),
    ("BooleanWritable", Kind::Bool, Form::Usual),
    ("IntWritable", Kind::I32, Form::Usual),
    ("LongWritable", Kind::I64, Form::Usual),
    ("FloatWritable", Kind::F32, Form::Usual),
    ("DoubleWritable", Kind::F64, Form::Usual),
    ("Text", Kind::Text, Form::Usual),
    ("BytesWritable", Kind::Bytes, Form::Usual),
    ("VIntWritable", Kind::I32, Form::Other),
    ("VLongWritable", Kind::I64, Form::Other),
    ("UTF8", Kind::Text, Form::Other),
];

impl Class {
    /// By its full name, or an alias from Hadoop's WritableName.
    pub fn named(name: &str) -> Self {
        let short = match name {
            "null" => Some("NullWritable"),
            "long" => Some("LongWritable"),
            "UTF8" => Some(name),
            _ => name.strip_prefix(PACKAGE),
        };
        let known = CLASSES.iter().find(|(class, ..)| Some(*class) == short);
        let (kind, form) = known.map_or((Kind::Bytes, Form::Custom), |&(_, kind, form)| (kind, form));
        Self { name: name.into(), kind, form }
    }

    /// The class that stores a type: `wanted`, else the one that it came with, else the usual one.
    pub fn storing(ty: &Type, wanted: Option<&str>) -> Result<Self> {
        let class = match (wanted, CLASSES.iter().find(|(_, kind, _)| *kind == ty.kind)) {
            (Some(name), _) => Self::named(name),
            _ if ty.kind == Kind::Bytes && !ty.class.is_empty() => Self::named(&ty.class),
            (_, Some((usual, ..))) => Self::named(&format!("{PACKAGE}{usual}")),
            _ => bail!("Hadoop has no Writable for {ty}; emit bytes, and set `key-class` or `value-class`"),
        };
        if class.kind != ty.kind {
            bail!("{} holds {}, not {ty}", class.name, Type::from(class.kind));
        }
        Ok(class)
    }

    /// The type that it reads as.
    pub fn ty(&self) -> Type {
        let class = if self.form == Form::Custom { self.name.clone() } else { String::new() };
        Type { class, ..self.kind.into() }
    }

    /// Adds the value that `bytes` holds.
    #[inline]
    pub fn read(&self, bytes: &[u8], to: &mut Builder) -> Result {
        let mut from = Reader(bytes);
        match (self.kind, self.form) {
            (Kind::Text, Form::Usual) => to.push_bytes(from.text()?),
            (Kind::Text, _) => to.push_bytes(&from.utf8()?),
            (Kind::Bytes, Form::Usual) => to.push_bytes(from.bytes()?),
            (Kind::Bytes, _) => to.push_bytes(from.raw(bytes.len())?),
            (Kind::I32, Form::Other) => to.push_fixed(from.vint()?.to_le_bytes()),
            (Kind::I64, Form::Other) => to.push_fixed(from.vlong()?.to_le_bytes()),
            (Kind::I32 | Kind::F32, _) => to.push_fixed(from.i32()?.to_le_bytes()),
            (Kind::I64 | Kind::F64, _) => to.push_fixed(from.i64()?.to_le_bytes()),
            (Kind::Bool, _) => to.push_fixed([u8::from(from.bool()?)]),
            _ => to.end_row(),
        }
        if !from.0.is_empty() {
            bail!("{} bytes do not hold just one {}", bytes.len(), self.name);
        }
        Ok(())
    }

    /// Appends a value of the class's type.
    #[inline]
    pub fn write(&self, value: Value<'_>, to: &mut Vec<u8>) -> Result {
        let to = &mut Writer(to);
        match (value, self.form) {
            (Value::Text(text), Form::Usual) => to.text(text),
            (Value::Text(text), _) => to.utf8(str::from_utf8(text)?)?,
            (Value::Bytes(bytes), Form::Usual) => to.bytes(bytes),
            (Value::Bytes(bytes), _) => to.raw(bytes),
            (Value::I32(number), Form::Other) => to.vlong(number.into()),
            (Value::I64(number), Form::Other) => to.vlong(number),
            (Value::I32(number), _) => to.i32(number),
            (Value::I64(number), _) => to.i64(number),
            (Value::F32(number), _) => to.f32(number),
            (Value::F64(number), _) => to.f64(number),
            (Value::Bool(flag), _) => to.bool(flag),
            _ => to,
        };
        Ok(())
    }
}
