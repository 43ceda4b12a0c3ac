//! The `sequence-file` input format: Hadoop's SequenceFileInputFormat.

mod header;

use header::{Header, length, sized};
use millrace::File;
use millrace::codecs::{Codec, Framing};
use millrace::prelude::*;
use millrace::writable::Reader;
use sequence_file::SYNC_ESCAPE;
use std::io::BufRead;

type Out = Records<(Any, Any)>;

#[derive(Options)]
struct SequenceFile;

impl InputFormat for SequenceFile {
    type Out = (Any, Any);

    fn splitting(&self) -> Splitting {
        Splitting::AnyByte
    }

    fn bundle(&self) -> Vec<String> {
        ["data", "index", "bloom"].map(String::from).into()
    }

    fn probe(&self, whole: &Split) -> Result<RecordType> {
        let header = Header::read(&mut whole.open(0)).map_err(|error| error.at(0))?;
        Ok(RecordType::new(header.key.ty(), header.value.ty()))
    }

    /// The records after a sync mark, or after the header, belong to the split that holds that place.
    fn read(&self, split: &Split, out: &mut Out) -> Result {
        let mut file = split.open(0);
        let header = Header::read(&mut file).map_err(|error| error.at(0))?;
        let mark = [&SYNC_ESCAPE[..], &header.sync].concat();
        if split.start > file.position() {
            file.go_to(split.start);
            file.skip_to(&mark, split.end);
        }
        if file.position() >= split.end {
            return Ok(());
        }
        loop {
            let offset = file.position();
            let next = file.peek(mark.len());
            let step = match next.first_chunk() {
                None if next.is_empty() => return Ok(()),
                Some(&SYNC_ESCAPE) if next.starts_with(&mark) => {
                    if offset >= split.end {
                        return Ok(());
                    }
                    file.consume(mark.len());
                    match header.codec {
                        Some(codec) if header.blocks && !file.peek(1).is_empty() => {
                            block(&header, codec, &mut file, offset, out)
                        }
                        _ => Ok(()),
                    }
                }
                Some(escape) if header.blocks || *escape == SYNC_ESCAPE => {
                    Err(Error::new("the file is cut short or corrupt: a sync mark is wrong"))
                }
                _ => record(&header, &mut file, offset, out),
            };
            step.map_err(|error| error.at(offset))?;
        }
    }
}

fn record(header: &Header, file: &mut File, offset: u64, out: &mut Out) -> Result {
    let mut lengths = Reader(file.take_bytes(8)?);
    let (length, key_length) = (lengths.i32()?, lengths.i32()?);
    if !(0..=length).contains(&key_length) {
        bail!("the file is corrupt: a record of {length} bytes has a key of {key_length}");
    }
    let (key, value) = file.take_bytes(length as usize)?.split_at(key_length as usize);
    match header.codec.map(|codec| codec.decompress(Framing::Hadoop, value)) {
        None => emit(header, offset, key, value, out),
        Some(Ok(value)) => emit(header, offset, key, &value, out),
        Some(Err(reason)) => out.reject(offset, reason),
    }
    Ok(())
}

fn block(header: &Header, codec: Codec, file: &mut File, offset: u64, out: &mut Out) -> Result {
    let records = length(file)?;
    let mut next = || codec.decompress(Framing::Hadoop, sized(file)?);
    let buffers = [next()?, next()?, next()?, next()?];
    let [mut key_lengths, mut keys, mut value_lengths, mut values] = buffers.each_ref().map(|buffer| Reader(buffer));
    for _ in 0..records {
        let key = keys.raw(key_lengths.vint()? as usize)?;
        emit(header, offset, key, values.raw(value_lengths.vint()? as usize)?, out);
    }
    if [key_lengths, keys, value_lengths, values].iter().any(|rest| !rest.0.is_empty()) {
        bail!("the file is corrupt: a block holds more than its {records} records");
    }
    Ok(())
}

#[inline]
fn emit(header: &Header, offset: u64, key: &[u8], value: &[u8], out: &mut Out) {
    let read = out.emit_with(offset, |to| {
        header.key.read(key, &mut to.keys)?;
        header.value.read(value, &mut to.values)
    });
    if let Err(reason) = read {
        out.reject(offset, reason);
    }
}

export!(SequenceFile: InputFormat);
