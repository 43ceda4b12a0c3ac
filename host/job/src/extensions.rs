//! The formats that file extensions stand for.

use millrace_codecs::Codec;

/// What a file extension promises.
pub struct ExtensionFormat {
    /// In lower case, without the dot.
    pub extension: &'static str,
    /// The stock plugin that reads it, if there is one.
    pub input_format: Option<&'static str>,
    /// The stock plugin that writes it, if there is one.
    pub output_format: Option<&'static str>,
    /// Whether no line of text could be such a file's contents.
    pub is_binary: bool,
}

const fn define_format(
    extension: &'static str,
    input: &'static str,
    output: &'static str,
    is_binary: bool,
) -> ExtensionFormat {
    let input_format = if input.is_empty() { None } else { Some(input) };
    let output_format = if output.is_empty() { None } else { Some(output) };
    ExtensionFormat { extension, input_format, output_format, is_binary }
}

/// Every known extension.
pub const EXTENSION_FORMATS: &[ExtensionFormat] = &[
    define_format("arrow", "", "", true),
    define_format("avro", "avro", "avro", true),
    define_format("csv", "csv", "csv", false),
    define_format("json", "jsonl", "jsonl", false),
    define_format("jsonl", "jsonl", "jsonl", false),
    define_format("ndjson", "jsonl", "jsonl", false),
    define_format("orc", "", "", true),
    define_format("parquet", "parquet", "parquet", true),
    define_format("seq", "sequence-file", "sequence-file", true),
    define_format("tsv", "csv", "csv", false),
    define_format("warc", "warc", "", false),
    define_format("xlsx", "", "xlsx", true),
    define_format("xml", "xml", "", false),
    define_format("zip", "", "", true),
];

/// `name` without the extension of a codec, if it has one.
pub fn strip_codec_extension(name: &[u8]) -> &[u8] {
    let extension_length = Codec::of_file_name(name).ok().flatten().map_or(0, |codec| codec.extension().len());
    &name[..name.len().saturating_sub(extension_length)]
}

/// What the extension of the file `name` stands for, before any codec's.
pub fn get_extension_format(name: &[u8]) -> Option<&'static ExtensionFormat> {
    let name = strip_codec_extension(name);
    let extension = &name[name.iter().rposition(|byte| *byte == b'.')? + 1..];
    EXTENSION_FORMATS.iter().find(|known| known.extension.as_bytes().eq_ignore_ascii_case(extension))
}
