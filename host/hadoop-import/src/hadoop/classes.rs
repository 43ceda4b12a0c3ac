//! Hadoop's own classes, and what stands for each.

use super::names::{COMBINER, INPUT_FORMAT, MAPPER, OUTPUT_FORMAT, PARTITIONER, REDUCER, Role};
use crate::plugin::Plugin;

/// A class's name without its package, if it comes with Hadoop's MapReduce or its examples.
fn simple_name(class: &str) -> Option<&str> {
    let (package, name) = class.strip_prefix("org.apache.hadoop.")?.rsplit_once('.')?;
    let known = matches!(
        package,
        "mapred"
            | "mapred.lib"
            | "mapreduce"
            | "mapreduce.lib.input"
            | "mapreduce.lib.map"
            | "mapreduce.lib.output"
            | "mapreduce.lib.partition"
            | "mapreduce.lib.reduce"
            | "examples"
            | "examples.terasort"
    );
    known.then_some(name)
}

/// The stock plugin that does what `class` does in `role`.
pub fn stock(role: Role, class: &str) -> Option<Plugin> {
    let name = match (role, simple_name(class)?) {
        (INPUT_FORMAT, "TextInputFormat" | "CombineTextInputFormat") => "text",
        (INPUT_FORMAT, "KeyValueTextInputFormat") => "key-value-text",
        (INPUT_FORMAT, "NLineInputFormat") => "n-line",
        (INPUT_FORMAT, "FixedLengthInputFormat") => "fixed-length",
        (INPUT_FORMAT, "TeraInputFormat") => {
            let mut plugin = Plugin::named("fixed-length");
            plugin.suggest("length", 100);
            plugin.suggest("key-length", 10);
            return Some(plugin);
        }
        (INPUT_FORMAT, "SequenceFileInputFormat" | "CombineSequenceFileInputFormat") => "sequence-file",
        (MAPPER, "Mapper" | "IdentityMapper") => "identity",
        (MAPPER, "InverseMapper") => "swap",
        (MAPPER, "TokenCounterMapper" | "TokenCountMapper" | "WordCount$TokenizerMapper") => "words",
        (MAPPER, "RegexMapper") => "grep",
        (COMBINER | REDUCER, "Reducer" | "IdentityReducer") => "identity",
        (COMBINER | REDUCER, "IntSumReducer" | "LongSumReducer" | "WordCount$IntSumReducer") => "sum",
        (PARTITIONER, "HashPartitioner") => "hash",
        (PARTITIONER, "TotalOrderPartitioner" | "TeraSort$TotalOrderPartitioner") => "range",
        (OUTPUT_FORMAT, "TextOutputFormat") => "text",
        (OUTPUT_FORMAT, "SequenceFileOutputFormat") => "sequence-file",
        (OUTPUT_FORMAT, "TeraOutputFormat") => "fixed-length",
        _ => return None,
    };
    Some(Plugin::named(name))
}

/// Whether `class` only hands over to the classes that MultipleInputs lists.
pub fn delegates(class: &str) -> bool {
    matches!(simple_name(class), Some("DelegatingInputFormat" | "DelegatingMapper"))
}

/// Whether `class` belongs to the `mapred` API.
pub fn is_old_api(class: &str) -> bool {
    class.starts_with("org.apache.hadoop.mapred.")
}

/// The job file's name for a codec.
pub fn codec(class: &str) -> Option<&'static str> {
    Some(match class.strip_prefix("org.apache.hadoop.io.compress.")? {
        "DefaultCodec" | "DeflateCodec" => "deflate",
        "GzipCodec" => "gzip",
        "BZip2Codec" => "bzip2",
        "ZStandardCodec" => "zstd",
        "SnappyCodec" => "snappy",
        "Lz4Codec" => "lz4",
        _ => return None,
    })
}

/// How a Writable class relates to the job file's types.
pub enum Writable {
    /// The type is read and written as this class.
    Exact(&'static str),
    /// The class is read as the type, and written only if the output names it.
    Named(&'static str),
    /// The class's serialised form is carried as bytes.
    Custom,
}

impl Writable {
    /// Classifies a key or value class.
    pub fn of(class: &str) -> Self {
        match class.strip_prefix("org.apache.hadoop.io.") {
            Some("NullWritable") => Self::Exact("null"),
            Some("BooleanWritable") => Self::Exact("bool"),
            Some("IntWritable") => Self::Exact("i32"),
            Some("LongWritable") => Self::Exact("i64"),
            Some("FloatWritable") => Self::Exact("f32"),
            Some("DoubleWritable") => Self::Exact("f64"),
            Some("Text") => Self::Exact("text"),
            Some("BytesWritable") => Self::Exact("bytes"),
            Some("UTF8") => Self::Named("text"),
            Some("VIntWritable") => Self::Named("i32"),
            Some("VLongWritable") => Self::Named("i64"),
            _ => Self::Custom,
        }
    }

    /// The job file's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Exact(name) | Self::Named(name) => name,
            Self::Custom => "bytes",
        }
    }
}

/// The one comparator that comes with Hadoop and reverses a type's order.
pub const DECREASING: &str = "org.apache.hadoop.io.LongWritable$DecreasingComparator";

/// Whether `class` is the comparator that one of the built-in types uses anyway.
pub fn is_natural_order(class: &str) -> bool {
    matches!(class.strip_suffix("$Comparator").map(Writable::of), Some(Writable::Exact(_)))
}
