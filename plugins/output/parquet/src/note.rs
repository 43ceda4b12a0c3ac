//! What the footer says of a column chunk, carried from the instance that wrote it to the one that ends the file.

use millrace::prelude::*;
use millrace::writable::{Reader, Writer};
use parquet::basic::{CompressionCodec, Encoding, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

#[derive(Default)]
pub struct Note {
    pub levels: i64,
    pub nulls: i64,
    /// The dictionary page's size in the file; 0 if there is none.
    pub dictionary_bytes: i64,
    pub stored_bytes: i64,
    /// Before compression.
    pub plain_bytes: i64,
    /// The least and greatest values, as plain pages hold them but with no length.
    pub bounds: Option<[Vec<u8>; 2]>,
}

impl Note {
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = Writer(out);
        for number in [self.levels, self.nulls, self.dictionary_bytes, self.stored_bytes, self.plain_bytes] {
            out.vlong(number);
        }
        out.bool(self.bounds.is_some());
        self.bounds.iter().flatten().for_each(|bound| _ = out.text(bound));
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            levels: from.vlong()?,
            nulls: from.vlong()?,
            dictionary_bytes: from.vlong()?,
            stored_bytes: from.vlong()?,
            plain_bytes: from.vlong()?,
            bounds: if from.bool()? { Some([from.text()?.into(), from.text()?.into()]) } else { None },
        })
    }

    fn statistics(&self, physical: Physical) -> Statistics {
        macro_rules! of {
            ($kind:ident, $read:expr) => {{
                let bound = |index: usize| self.bounds.as_ref().map(|bounds| bounds[index].clone()).and_then($read);
                Statistics::$kind(bound(0), bound(1), None, Some(self.nulls as u64), false)
            }};
        }
        match physical {
            Physical::INT32 => of!(int32, |bytes| bytes.try_into().ok().map(i32::from_le_bytes)),
            Physical::INT64 => of!(int64, |bytes| bytes.try_into().ok().map(i64::from_le_bytes)),
            Physical::BYTE_ARRAY => of!(byte_array, |bytes| Some(bytes.into())),
            Physical::BOOLEAN => of!(boolean, |_| None),
            Physical::FLOAT => of!(float, |_| None),
            Physical::DOUBLE => of!(double, |_| None),
            Physical::INT96 | Physical::FIXED_LEN_BYTE_ARRAY => of!(fixed_len_byte_array, |_| None),
        }
    }

    /// For a chunk that starts at `offset`.
    pub fn describe(
        &self,
        column: &ColumnDescPtr,
        offset: i64,
        codec: CompressionCodec,
    ) -> Result<ColumnChunkMetaData> {
        let dictionary = self.dictionary_bytes > 0;
        let encodings =
            [Encoding::PLAIN, Encoding::RLE].into_iter().chain(dictionary.then_some(Encoding::RLE_DICTIONARY));
        let chunk = ColumnChunkMetaData::builder(column.clone())
            .set_encodings(encodings.collect())
            .set_compression_codec(codec)
            .set_num_values(self.levels)
            .set_total_compressed_size(self.stored_bytes)
            .set_total_uncompressed_size(self.plain_bytes)
            .set_dictionary_page_offset(dictionary.then_some(offset))
            .set_data_page_offset(offset + self.dictionary_bytes)
            .set_statistics(self.statistics(column.physical_type()));
        Ok(chunk.build()?)
    }
}
