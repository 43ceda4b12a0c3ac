//! A file's footer, and its pages with the compression taken off.

use bytes::Bytes;
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;
use parquet::basic::CompressionCodec;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy::{KeepAll, SkipAll};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

const MAGIC: &[u8] = b"PAR1";

/// Column statistics are decoded only if `keeps_statistics`.
pub fn read_footer(split: &Split, keeps_statistics: bool) -> Result<ParquetMetaData> {
    let Some(size) = split.files[0].size else {
        bail!(
            "its name says that it is compressed as a whole; unpack it, or if it is not, set `compression = \"none\"`"
        );
    };
    let length = match &split.read_at(0, size.saturating_sub(8), 8)[..] {
        [a, b, c, d, magic @ ..] if magic == MAGIC => u32::from_le_bytes([*a, *b, *c, *d]),
        [.., b'P', b'A', b'R', b'E'] => bail!("it is encrypted, which cannot be read"),
        _ if split.open(0).peek(4).starts_with(MAGIC) => {
            return Err(Error::new("the file is cut short: it does not end in Parquet's footer").at(size));
        }
        _ => bail!("it is not a Parquet file: it neither starts nor ends with `PAR1`"),
    };
    let start =
        size.checked_sub(u64::from(length) + 12).ok_or("the file is corrupt: its footer is longer than it")? + 4;
    let mut file = split.open(0);
    file.go_to(start);
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(if keeps_statistics { KeepAll } else { SkipAll })
        .with_encoding_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll);
    let corrupt =
        |reason: &dyn std::fmt::Display| Error::new(format_args!("the footer is corrupt: {reason}")).at(start);
    let footer = ParquetMetaDataReader::decode_metadata_with_options(file.take_bytes(length as usize)?, Some(&options));
    let footer = footer.map_err(|reason| corrupt(&reason))?;
    for group in footer.row_groups() {
        if group.columns().iter().any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty())) {
            bail!("it only lists other files; read those");
        }
        let inside = |chunk: &ColumnChunkMetaData| {
            chunk.compressed_size() >= 0 && self::start(chunk).saturating_add(chunk.compressed_size() as u64) <= start
        };
        let columns = footer.file_metadata().schema_descr().num_columns();
        if group.num_rows() < 0 || group.num_columns() != columns || !group.columns().iter().all(inside) {
            return Err(corrupt(&"a row group does not fit the file"));
        }
    }
    Ok(footer)
}

/// Where a column chunk's first page is. Some writers give 0 for a dictionary that is not there.
pub fn start(chunk: &ColumnChunkMetaData) -> u64 {
    let data = chunk.data_page_offset();
    chunk.dictionary_page_offset().filter(|at| (1..data).contains(at)).unwrap_or(data).cast_unsigned()
}

/// The pages of one column chunk.
pub struct Pages {
    reader: SerializedPageReader<Source>,
    codec: CompressionCodec,
}

impl Pages {
    pub fn open(split: &Split, chunk: &ColumnChunkMetaData) -> Result<Self> {
        // Told that nothing is compressed, the crate hands over each page as it is stored.
        let stored = ColumnChunkMetaData::builder(chunk.column_descr_ptr())
            .set_data_page_offset(start(chunk).cast_signed())
            .set_total_compressed_size(chunk.compressed_size());
        let source = Source::new(split, start(chunk) + chunk.compressed_size().cast_unsigned());
        let reader = SerializedPageReader::new(Arc::new(source), &stored.build()?, 0, None)?;
        Ok(Self { reader, codec: chunk.compression_codec() })
    }

    /// The next page, whose bytes are still to be [unpacked](Self::unpack).
    pub fn next(&mut self) -> Result<Option<Page>> {
        Ok(self.reader.get_next_page().map_err(|reason| format!("the file is corrupt: {reason}"))?)
    }

    pub fn unpack(&self, packed: Bytes) -> Result<Bytes> {
        let (codec, framing) = match self.codec {
            _ if packed.is_empty() => return Ok(packed),
            CompressionCodec::UNCOMPRESSED => return Ok(packed),
            CompressionCodec::SNAPPY => (Codec::Snappy, Framing::Raw),
            CompressionCodec::GZIP => (Codec::Gzip, Framing::Raw),
            CompressionCodec::ZSTD => (Codec::Zstd, Framing::Raw),
            // Writers disagree on what LZ4 means. Hadoop's framing starts with a length's high byte, and
            // a bare block with a token whose high half counts at least one literal.
            CompressionCodec::LZ4 if packed[0] < 0x10 && packed.len() > 1 => (Codec::Lz4, Framing::Hadoop),
            CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => (Codec::Lz4, Framing::Raw),
            CompressionCodec::BROTLI => return brotli(&packed),
            CompressionCodec::LZO => bail!("it is compressed with LZO, which cannot be read"),
        };
        Ok(codec.decompress(framing, &packed)?.into())
    }
}

/// The one codec that the host lacks.
fn brotli(packed: &[u8]) -> Result<Bytes> {
    let (mut decoder, mut plain) = (brotli_decompressor::Decompressor::new(packed, 1 << 16), Vec::new());
    while (&mut decoder).take(1 << 20).read_to_end(&mut plain).map_err(|_| "the brotli data is corrupt")? > 0 {
        millrace::record_size(plain.len().saturating_sub(64 << 20) as u64)?;
    }
    Ok(plain.into())
}

/// One column chunk, as the `parquet` crate reads it. No byte outside the chunk is read.
#[derive(Clone)]
struct Source {
    split: Arc<Split>,
    /// The offset of the chunk's end.
    end: u64,
    /// The offset of the next byte for `Read`.
    position: u64,
    /// The result of the last read, and its offset. Pages are slices of it.
    buffer: Arc<Mutex<(u64, Bytes)>>,
}

impl Source {
    /// Each read takes this much more than it needs: the next page's header, and whole pages if they are small.
    const READ_AHEAD_BYTES: usize = 16 << 10;

    fn new(split: &Split, end: u64) -> Self {
        Self { split: Arc::new(split.clone()), end, position: 0, buffer: Arc::default() }
    }

    /// Passes `length` bytes from `start` to `use_bytes`, as a range of a buffer; fewer if the chunk ends first.
    fn with_bytes<T>(
        &self,
        start: u64,
        length: usize,
        use_bytes: impl FnOnce(&Bytes, std::ops::Range<usize>) -> T,
    ) -> T {
        let limit_length = |length: usize| self.end.saturating_sub(start).min(length as u64) as usize;
        let length = limit_length(length);
        let (offset, buffer) = &mut *self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        if start < *offset || start + length as u64 > *offset + buffer.len() as u64 {
            *offset = start;
            *buffer = self.split.read_at(0, start, limit_length(length.saturating_add(Self::READ_AHEAD_BYTES))).into();
        }
        let index = (start - *offset) as usize;
        use_bytes(buffer, index..buffer.len().min(index + length))
    }
}

impl Read for Source {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.with_bytes(self.position, into.len(), |buffer, range| (&buffer[range]).read(into))?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for Source {
    type T = Self;

    fn get_read(&self, start: u64) -> Result<Self, ParquetError> {
        Ok(Self { position: start, ..self.clone() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = Some(self.with_bytes(start, length, |buffer, range| buffer.slice(range)))
            .filter(|bytes| bytes.len() == length);
        bytes.ok_or_else(|| ParquetError::EOF("a page is cut short".into()))
    }
}
