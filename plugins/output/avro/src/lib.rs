//! The `avro` output format, for object container files. Each of the host's blocks is one of Avro's.

mod schema;

use logical::put_signed;
use millrace::batch::{self, Batch, BatchOutputFormat, Column, Cutting, append};
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;

/// Of records in a block. Larger than Java's 64,000 bytes, which compresses better and still splits finely.
const BLOCK_BYTES: u32 = 1 << 20;

#[derive(Options)]
struct AvroOptions {
    /// The name of the schema's record.
    #[option(default = "Record")]
    name: String,
}

struct Avro {
    options: AvroOptions,
    codec: Option<Codec>,
    /// All but its sync marker.
    header: Vec<u8>,
    names: Vec<String>,
    block: Vec<u8>,
    records: i64,
}

impl Plugin for Avro {
    type Options = AvroOptions;

    fn new(options: AvroOptions) -> Result<Self> {
        options.name.split('.').try_for_each(schema::check_name)?;
        Ok(Self { options, codec: None, header: Vec::new(), names: Vec::new(), block: Vec::new(), records: 0 })
    }
}

/// Usually random. This is the same in every run, yet differs from that of any file of ours which the
/// job stores whole in a record, where it would be taken for a real marker.
fn sync() -> Vec<u8> {
    [*b"\xa7millavr", millrace::seed().to_le_bytes()].concat()
}

#[inline(always)]
fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_signed(bytes.len() as i64, out);
    append(out, bytes);
}

#[inline(never)]
fn put(column: &Column<'_>, row: usize, out: &mut Vec<u8>) -> Result {
    let fields = |row, out: &mut Vec<u8>| column.children.iter().try_for_each(|field| put(field, row, out));
    match column.ty.kind {
        Kind::Text => logical::check_text(column.bytes(row)).map(|()| put_bytes(column.bytes(row), out))?,
        Kind::I64 => put_signed(i64::from_le_bytes(column.fixed()[row]), out),
        Kind::Optional => {
            // A union cannot hold a union or two nulls, so only the innermost level says that it is present.
            let (present, inner) = (column.values[row] != 0, column.children[0].ty.kind);
            if !present || inner != Kind::Optional {
                put_signed((present && inner != Kind::Null).into(), out);
            }
            if present {
                return put(&column.children[0], row, out);
            }
        }
        Kind::I32 | Kind::Date => put_signed(i32::from_le_bytes(column.fixed()[row]).into(), out),
        Kind::F64 => out.extend_from_slice(&column.fixed::<8>()[row]),
        Kind::F32 => out.extend_from_slice(&column.fixed::<4>()[row]),
        Kind::Bool => out.push((column.values[row] != 0).into()),
        Kind::Bytes => put_bytes(column.bytes(row), out),
        Kind::Timestamp | Kind::LocalTimestamp => {
            put_signed(logical::stored_units(i64::from_le_bytes(column.fixed()[row]), column.ty)?, out);
        }
        Kind::Decimal => {
            let units = i128::from_le_bytes(column.fixed()[row]);
            let sign_bits = (units ^ units >> 127).leading_zeros() as usize;
            put_bytes(&units.to_be_bytes()[(sign_bits - 1) / 8..], out);
        }
        Kind::Row | Kind::Tuple => fields(row, out)?,
        Kind::List | Kind::Map => {
            let mut items = column.items(row);
            if !items.is_empty() {
                put_signed(items.len() as i64, out);
            }
            items.try_for_each(|item| fields(item, out))?;
            out.push(0);
        }
        Kind::Null | Kind::OneOf => {}
    }
    Ok(())
}

impl BatchOutputFormat for Avro {
    const COMPRESSES: bool = true;

    fn cutting(&self) -> Cutting {
        Cutting::Blocks(BLOCK_BYTES)
    }

    fn open(&mut self, input: &RecordType, codec: Option<Codec>) -> Result {
        let codec_name = match codec {
            None => "null",
            Some(Codec::Deflate) => "deflate",
            Some(Codec::Snappy) => "snappy",
            Some(Codec::Zstd) => "zstandard",
            Some(Codec::Bzip2) => "bzip2",
            Some(_) => bail!("Avro's `compression` is snappy, zstd, deflate or bzip2"),
        };
        let columns = table::columns(input)?;
        let schema = schema::of(&self.options.name, &columns)?;
        (self.codec, self.header) = (codec, b"Obj\x01".to_vec());
        self.names = columns.into_iter().map(|column| column.name).collect();
        put_signed(2, &mut self.header);
        for text in ["avro.schema", &schema, "avro.codec", codec_name] {
            put_bytes(text.as_bytes(), &mut self.header);
        }
        self.header.push(0);
        Ok(())
    }

    fn begin(&mut self) -> Result {
        batch::write(&[&self.header[..], &sync()].concat());
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        let columns = table::flatten(batch);
        for row in 0..batch.rows() {
            for (column, name) in columns.iter().zip(&self.names) {
                put(column, row, &mut self.block)
                    .map_err(|reason| Error::new(format_args!("column `{name}`: {reason}")))?;
            }
        }
        self.records += batch.rows() as i64;
        Ok(())
    }

    fn end_block(&mut self) -> Result<Vec<u8>> {
        let mut packed = self.codec.map(|codec| codec.compress(Framing::Raw, &self.block)).transpose()?;
        if let (Some(packed), Some(Codec::Snappy)) = (&mut packed, self.codec) {
            packed.extend(crc32fast::hash(&self.block).to_be_bytes());
        }
        let (stored, mut sizes) = (packed.as_ref().unwrap_or(&self.block), Vec::new());
        put_signed(std::mem::take(&mut self.records), &mut sizes);
        put_signed(stored.len() as i64, &mut sizes);
        [&sizes, stored, &sync()].into_iter().for_each(|bytes| batch::write(bytes));
        self.block.clear();
        Ok(Vec::new())
    }
}

export!(Avro: BatchOutputFormat);
