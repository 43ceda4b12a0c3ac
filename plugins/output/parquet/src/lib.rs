//! The `parquet` output format.
//!
//! Each of the host's blocks is a row group. A [`Leaf`] flattens one column into levels and values and
//! writes its pages; the `parquet` crate writes their headers and the footer.

mod dictionary;
mod leaf;
mod note;
mod runs;
mod schema;
mod values;

use leaf::Leaf;
use millrace::batch::{self, Batch, BatchOutputFormat, Block, Cutting};
use millrace::codecs::Codec;
use millrace::prelude::*;
use millrace::writable::{Reader, Writer};
use note::Note;
use parquet::basic::CompressionCodec;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};
use parquet::schema::types::SchemaDescPtr;

#[derive(Options)]
struct ParquetOptions {
    /// About how many bytes of records go in a row group, before encoding.
    #[option(default = 16_777_216)]
    row_group_bytes: u32,
}

struct Parquet {
    options: ParquetOptions,
    codec: Option<Codec>,
    stored_codec: CompressionCodec,
    schema: Option<SchemaDescPtr>,
    leaves: Vec<Leaf>,
    /// In the current row group.
    rows: i64,
}

impl Plugin for Parquet {
    type Options = ParquetOptions;

    fn new(options: ParquetOptions) -> Result<Self> {
        if !(1..=256 << 20).contains(&options.row_group_bytes) {
            bail!("`row-group-bytes` must be from 1 to 268435456");
        }
        let stored_codec = CompressionCodec::UNCOMPRESSED;
        Ok(Self { options, codec: None, stored_codec, schema: None, leaves: Vec::new(), rows: 0 })
    }
}

impl Parquet {
    fn row_group(&self, schema: &SchemaDescPtr, block: &Block) -> Result<RowGroupMetaData> {
        let (mut notes, mut offset, mut plain) = (Reader(&block.note), block.offset as i64, 0);
        let mut group = RowGroupMetaData::builder(schema.clone()).set_num_rows(notes.vlong()?).set_file_offset(offset);
        for column in schema.columns() {
            let note = Note::read(&mut notes)?;
            group = group.add_column_metadata(note.describe(column, offset, self.stored_codec)?);
            (offset, plain) = (offset + note.stored_bytes, plain + note.plain_bytes);
        }
        Ok(group.set_total_byte_size(plain).build()?)
    }
}

impl BatchOutputFormat for Parquet {
    const COMPRESSES: bool = true;

    fn cutting(&self) -> Cutting {
        Cutting::Blocks(self.options.row_group_bytes)
    }

    fn open(&mut self, input: &RecordType, codec: Option<Codec>) -> Result {
        self.stored_codec = match codec {
            None => CompressionCodec::UNCOMPRESSED,
            Some(Codec::Snappy) => CompressionCodec::SNAPPY,
            Some(Codec::Gzip) => CompressionCodec::GZIP,
            Some(Codec::Zstd) => CompressionCodec::ZSTD,
            Some(Codec::Lz4) => CompressionCodec::LZ4_RAW,
            Some(_) => bail!("Parquet's `compression` is snappy, zstd, gzip or lz4"),
        };
        let (schema, leaves) = schema::of(&table::columns(input)?)?;
        (self.codec, self.schema, self.leaves) = (codec, Some(schema), leaves);
        Ok(())
    }

    fn begin(&mut self) -> Result {
        batch::write(b"PAR1");
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        self.rows += batch.rows() as i64;
        self.leaves.iter_mut().try_for_each(|leaf| leaf.add(&columns).map_err(|reason| leaf.blame(reason)))
    }

    fn end_block(&mut self) -> Result<Vec<u8>> {
        let mut notes = Vec::new();
        Writer(&mut notes).vlong(std::mem::take(&mut self.rows));
        for leaf in &mut self.leaves {
            leaf.write(self.codec).map_err(|reason| leaf.blame(reason))?.write(&mut notes);
        }
        Ok(notes)
    }

    fn end(&mut self, blocks: &[Block]) -> Result {
        let schema = self.schema.clone().ok_or("it is not open")?;
        let groups = blocks.iter().map(|block| self.row_group(&schema, block)).collect::<Result<Vec<_>>>()?;
        let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
        let writer = concat!("millrace version ", env!("CARGO_PKG_VERSION"), " (build stock)");
        let (file, mut footer) = (FileMetaData::new(1, rows, Some(writer.into()), None, schema, None), Vec::new());
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(file, groups)).finish()?;
        batch::write(&footer);
        Ok(())
    }
}

export!(Parquet: BatchOutputFormat);
