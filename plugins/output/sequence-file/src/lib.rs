//! The `sequence-file` output format: Hadoop's SequenceFileOutputFormat.

use millrace::batch::{self, Batch, BatchOutputFormat, Cutting};
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;
use millrace::writable::Writer;
use sequence_file::{Class, SYNC_ESCAPE, class_of};

/// Hadoop's `io.seqfile.compress.blocksize`.
const BLOCK_BYTES: u32 = 1_000_000;
/// Hadoop's `SequenceFile.SYNC_INTERVAL`.
const SYNC_INTERVAL: u32 = 102_400;

#[derive(Options)]
struct SequenceOptions {
    /// `none`, `record` or `block`; by default `block` if the output has a `compression`.
    compression_type: Option<String>,
    /// The Java class of keys that are bytes of a custom Writable.
    key_class: Option<String>,
    /// The same for values.
    value_class: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Record(Codec),
    Block(Codec),
}

struct SequenceFile {
    options: SequenceOptions,
    compression: Compression,
    classes: [Class; 2],
    /// A block's key lengths, keys, value lengths and values. Without blocks, the last holds whole records.
    buffers: [Vec<u8>; 4],
    records: i64,
}

impl Plugin for SequenceFile {
    type Options = SequenceOptions;

    fn new(options: SequenceOptions) -> Result<Self> {
        let classes = [Class::named("null"), Class::named("null")];
        Ok(Self { options, compression: Compression::None, classes, buffers: Default::default(), records: 0 })
    }
}

/// Hadoop's is random. This is the same in every run, yet differs from that of any file of ours
/// which the job stores whole in a record, where it would be taken for a real mark.
fn sync() -> Vec<u8> {
    [*b"\x9dmillrce", millrace::seed().to_be_bytes()].concat()
}

impl BatchOutputFormat for SequenceFile {
    const COMPRESSES: bool = true;

    fn cutting(&self) -> Cutting {
        Cutting::Blocks(if matches!(self.compression, Compression::Block(_)) { BLOCK_BYTES } else { SYNC_INTERVAL })
    }

    fn open(&mut self, input: &RecordType, codec: Option<Codec>) -> Result {
        self.compression = match (self.options.compression_type.as_deref(), codec) {
            (None | Some("none"), None) => Compression::None,
            (Some("record"), _) => Compression::Record(codec.unwrap_or(Codec::Deflate)),
            (None | Some("block"), _) => Compression::Block(codec.unwrap_or(Codec::Deflate)),
            (Some("none"), Some(_)) => bail!("`compression-type` is `none`, yet the output has a `compression`"),
            (Some(other), _) => bail!("`compression-type` is `{other}`, not `none`, `record` or `block`"),
        };
        let key = Class::storing(&input.key, self.options.key_class.as_deref())?;
        self.classes = [key, Class::storing(&input.value, self.options.value_class.as_deref())?];
        Ok(())
    }

    fn begin(&mut self) -> Result {
        let mut bytes = b"SEQ\x06".to_vec();
        let mut header = Writer(&mut bytes);
        header.text(self.classes[0].name.as_bytes()).text(self.classes[1].name.as_bytes());
        match self.compression {
            Compression::None => header.bool(false).bool(false),
            Compression::Record(codec) => header.bool(true).bool(false).text(class_of(codec).as_bytes()),
            Compression::Block(codec) => header.bool(true).bool(true).text(class_of(codec).as_bytes()),
        };
        let metadata_entries = 0;
        batch::write(header.i32(metadata_entries).raw(&sync()).0);
        Ok(())
    }

    fn begin_block(&mut self, number: u64) -> Result {
        if number > 0 || matches!(self.compression, Compression::Block(_)) {
            batch::write(&[&SYNC_ESCAPE[..], &sync()].concat());
        }
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let ([key_class, value_class], [key_lengths, keys, value_lengths, values]) = (&self.classes, &mut self.buffers);
        if let Compression::Block(_) = self.compression {
            for (class, column, lengths, bytes) in
                [(key_class, &batch.keys, key_lengths, keys), (value_class, &batch.values, value_lengths, values)]
            {
                for row in 0..batch.rows() {
                    let start = bytes.len();
                    class.write(column.get(row), bytes)?;
                    Writer(lengths).vlong((bytes.len() - start) as i64);
                }
            }
            self.records += batch.rows() as i64;
            return Ok(());
        }
        let bytes = values;
        bytes.clear();
        for row in 0..batch.rows() {
            bytes.extend_from_slice(&[0; 8]);
            let start = bytes.len();
            key_class.write(batch.keys.get(row), bytes)?;
            let key_end = bytes.len();
            value_class.write(batch.values.get(row), bytes)?;
            if let Compression::Record(codec) = self.compression {
                let packed = codec.compress(Framing::Hadoop, &bytes[key_end..])?;
                bytes.truncate(key_end);
                bytes.extend(packed);
            }
            let lengths = ((bytes.len() - start) as u64) << 32 | (key_end - start) as u64;
            bytes[start - 8..start].copy_from_slice(&lengths.to_be_bytes());
        }
        batch::write(bytes);
        Ok(())
    }

    fn end_block(&mut self) -> Result<Vec<u8>> {
        if let Compression::Block(codec) = self.compression {
            let mut block = Vec::new();
            Writer(&mut block).vlong(std::mem::take(&mut self.records));
            for buffer in &mut self.buffers {
                Writer(&mut block).text(&codec.compress(Framing::Hadoop, buffer)?);
                buffer.clear();
            }
            batch::write(&block);
        }
        Ok(Vec::new())
    }
}

export!(SequenceFile: BatchOutputFormat);
