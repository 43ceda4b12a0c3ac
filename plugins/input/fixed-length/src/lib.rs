//! The `fixed-length` input format: Hadoop's FixedLengthInputFormat and TeraInputFormat.

use millrace::batch::{Batch, Column, span};
use millrace::prelude::*;
use std::io::BufRead;

#[derive(Options)]
struct FixedLengthOptions {
    /// The bytes in a record.
    length: u32,
    /// How many of them are its key; without it, the key is the record's offset.
    key_length: Option<u32>,
}

struct FixedLength(FixedLengthOptions);

impl Plugin for FixedLength {
    type Options = FixedLengthOptions;

    fn new(options: FixedLengthOptions) -> Result<Self> {
        if options.length == 0 || options.key_length > Some(options.length) {
            bail!("`length` must be at least 1, and at least `key-length`");
        }
        millrace::record_size(options.length.into())?;
        Ok(Self(options))
    }
}

impl InputFormat for FixedLength {
    type Out = (Any, Bytes);

    fn splitting(&self) -> Splitting {
        Splitting::AnyByte
    }

    fn types(&self) -> Option<RecordType> {
        Some(RecordType::new(if self.0.key_length.is_some() { Kind::Bytes } else { Kind::I64 }, Kind::Bytes))
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let (length, key_length) = (self.0.length as usize, self.0.key_length.map(|length| length as usize));
        let (types, mut file) = (out.types(), split.open(0));
        file.go_to(split.start.next_multiple_of(length as u64));
        while file.position() < split.end {
            let base = file.position();
            let bytes = file.peek(length);
            let count = (bytes.len() as u64 / length as u64).min((split.end - base).div_ceil(length as u64)) as usize;
            if count == 0 {
                if !bytes.is_empty() {
                    out.reject(base, format_args!("the file ends {} bytes into a record of {length}", bytes.len()));
                }
                break;
            }
            let starts = || (0..count).map(|record| record * length);
            let offsets: Vec<_> = starts().map(|at| base + at as u64).collect();
            let keys: Vec<_> = match key_length {
                Some(key_length) => starts().map(|at| span(at, at + key_length)).collect(),
                None => offsets.iter().map(|offset| offset.to_le_bytes()).collect(),
            };
            let values: Vec<_> = starts().map(|at| span(at + key_length.unwrap_or(0), at + length)).collect();
            let heap = &bytes[..count * length];
            let keys = Column::flat(&types.key, keys.as_flattened(), heap);
            out.emit_batch(&Batch { keys, values: Column::flat(&types.value, values.as_flattened(), heap) }, &offsets);
            file.consume(count * length);
        }
        Ok(())
    }
}

export!(FixedLength: InputFormat);
