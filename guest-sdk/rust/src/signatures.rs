//! Recognises, from its first bytes, a file that is not text in the expected encoding.

use crate::codecs::Encoding;
use crate::{Result, bail};

/// Hadoop's block framings have no signature.
const CODECS: [(&[u8], &str); 6] = [
    (b"\x1f\x8b\x08", "gzip"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"\xff\x06\0\0sNaPpY", "snappy"),
    (b"\x82SNAPPY\0", "snappy"),
];

const UNPACK: &str = "unpack it first";
const CONVERT: &str = "convert it to Parquet or CSV, or read it with a format plugin";

/// Fails if `head` has the signature of a compressed or binary file. `encoding` is the expected encoding's name.
pub fn check_file_type(head: &[u8], encoding: &str) -> Result {
    let codec = match head {
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Some("bzip2"),
        [0x78, 0x9c, ..] if encoding == "UTF-8" => Some("deflate"),
        _ => CODECS.iter().find(|(signature, _)| head.starts_with(signature)).map(|(_, codec)| *codec),
    };
    if let Some(codec) = codec {
        bail!("it holds {codec}-compressed bytes under a plain name; set `compression = \"{codec}\"` on the input");
    }
    // Text may start with the same letters as these signatures, but no control character follows them.
    let is_binary = |signature: &[u8]| head.starts_with(signature) && head.iter().take(64).any(|byte| *byte < 9);
    let (file_type, remedy) = match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => bail!("it is UTF-32; save it as UTF-8 or UTF-16"),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", UNPACK),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => ("a 7z archive", UNPACK),
        [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => ("a RAR archive", UNPACK),
        _ if is_tar_header(head) => ("a tar archive", UNPACK),
        [b'S', b'E', b'Q', 1..=6, ..] => ("a SequenceFile", "set `format = \"sequence-file\"`"),
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet file", "set `format = \"parquet\"`"),
        _ if is_binary(b"PAR1") || is_binary(b"PARE") => ("a Parquet file", "set `format = \"parquet\"`"),
        [b'O', b'b', b'j', 1, ..] => ("an Avro file", "set `format = \"avro\"`"),
        _ if is_binary(b"ORC") => ("an ORC file", CONVERT),
        [b'R', b'C', b'F', 1, ..] => ("an RCFile", CONVERT),
        [0xff, 0xff, 0xff, 0xff, _, _, _, 0, ..] => ("an Arrow stream", CONVERT),
        _ if is_binary(b"ARROW1") || is_binary(b"FEA1") => ("an Arrow file", CONVERT),
        _ if head.starts_with(b"SQLite format 3\0") => ("an SQLite database", CONVERT),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, ..] => ("an Office file", CONVERT),
        _ => return Ok(()),
    };
    bail!("it is {file_type}, not text; {remedy}")
}

/// Every tar dialect stores, in octal, the sum of the header's bytes with that field counted as spaces.
fn is_tar_header(head: &[u8]) -> bool {
    let Some(header) = head.first_chunk::<512>().filter(|header| header.contains(&0)) else { return false };
    let checksum = str::from_utf8(&header[148..156]).unwrap_or_default().trim_matches([' ', '\0']);
    let sum: u32 = header[..148].iter().chain(&[b' '; 8]).chain(&header[156..]).map(|byte| u32::from(*byte)).sum();
    u32::from_str_radix(checksum, 8) == Ok(sum)
}

/// Fails if `head`, which has no byte order mark, is UTF-16 or UTF-32 and `encoding` names something else.
pub fn check_code_units(head: &[u8], encoding: &str) -> Result {
    let head = &head[..head.len().min(Encoding::HEAD)];
    if head.len() < 4 || !head.contains(&0) {
        return Ok(());
    }
    let is_utf32 = |read_unit: fn([u8; 4]) -> u32| {
        head.len() >= 8 && head.as_chunks().0.iter().all(|unit| (9..0x2_0000).contains(&read_unit(*unit)))
    };
    if is_utf32(u32::from_le_bytes) || is_utf32(u32::from_be_bytes) {
        bail!("it is UTF-32; save it as UTF-8 or UTF-16");
    }
    let counts = [u16::from_le_bytes, u16::from_be_bytes].map(|read_unit| count_utf16_ascii(head, read_unit));
    let actual = if counts[0] >= counts[1] { "UTF-16LE" } else { "UTF-16BE" };
    let is_mostly_ascii = counts[0].max(counts[1]) * 4 > head.len();
    let is_mismatch = match encoding {
        "UTF-16LE" | "UTF-16BE" => actual != encoding && is_mostly_ascii && counts[0] != counts[1],
        _ => counts != [0, 0],
    };
    if is_mismatch {
        let label = actual.to_ascii_lowercase();
        bail!("it is {actual} with no byte order mark, not {encoding}; set `encoding = \"{label}\"`");
    }
    Ok(())
}

/// The number of ASCII characters in `head` as UTF-16, or 0 if it is more likely text that has stray NUL bytes.
fn count_utf16_ascii(head: &[u8], read_unit: fn([u8; 2]) -> u16) -> usize {
    let count_units = |test: fn(u16) -> bool| head.as_chunks().0.iter().filter(|unit| test(read_unit(**unit))).count();
    let ascii_count = count_units(|unit| unit < 0x80);
    let has_control = count_units(|unit| matches!(unit, 0..9 | 0x0e..0x1a)) > 0;
    // A line end in a byte encoding shares its code unit with a neighbour, as few characters of UTF-16 do.
    let split_line_ends = count_units(|unit| unit != 0x0a && unit.to_le_bytes().contains(&0x0a));
    let is_mostly_ascii = ascii_count * 4 > head.len() && split_line_ends * 8 < ascii_count;
    // Other scripts have ASCII only as spaces and line ends, and their bytes are not plausible as UTF-8.
    let is_other_script = count_units(|unit| matches!(unit, 0x0a | 0x20)) > 0
        && (str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
            || count_units(|unit| (0x100..0x1000).contains(&unit) && unit >> 8 != 0x0a) * 4 > head.len());
    if !has_control && (is_mostly_ascii || is_other_script) { ascii_count } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_without_a_byte_order_mark_is_refused_in_any_script() {
        for text in ["ERROR disk full\r\n", "ошибка диска\nповтор\n", "磁盘上已满\n请重试\n"] {
            let little_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for (bytes, name) in [(little_endian, "UTF-16LE"), (big_endian, "UTF-16BE")] {
                assert!(check_code_units(&bytes, "UTF-8").unwrap_err().to_string().contains(name), "{text} in {name}");
                assert_eq!(check_code_units(&bytes, name), Ok(()));
            }
        }
    }

    #[test]
    fn text_that_resembles_a_binary_file_is_accepted() {
        for text in
            ["ORCHID\n", "ARROW1 is a name\n", "PARENT,child\n", "a\0b\n", "a\0b\0c\n", "line one\0\nline two\n"]
        {
            assert_eq!(Encoding::Utf8.of_file(text.as_bytes()), Ok((Encoding::Utf8, 0)), "{text:?}");
        }
    }
}
