//! Carries typed records from one job of a pipeline to the next: batches as they are in memory, each behind
//! its length. The files hold no types, which the host knows from its plans, and last only for the run.

use millrace::batch::{self, Batch, BatchBuilder, BatchOutputFormat, Cutting};
use millrace::codecs::Codec;
use millrace::prelude::*;

const BLOCK_BYTES: u32 = 256 << 10;

struct Handover(BatchBuilder);

impl Plugin for Handover {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self(BatchBuilder::new(&RecordType::default())))
    }
}

impl BatchOutputFormat for Handover {
    fn cutting(&self) -> Cutting {
        Cutting::Blocks(BLOCK_BYTES)
    }

    fn open(&mut self, input: &RecordType, _: Option<Codec>) -> Result {
        self.0 = BatchBuilder::new(input);
        Ok(())
    }

    fn write(&mut self, batch: &Batch<'_>) -> Result {
        self.0.extend(batch, 0..batch.rows());
        Ok(())
    }

    fn end_block(&mut self) -> Result<Vec<u8>> {
        let mut frame = Vec::with_capacity(self.0.bytes() + 1024);
        self.0.batch().write_frame(&mut frame);
        self.0.truncate(0);
        batch::write(&(frame.len() as u32).to_le_bytes());
        batch::write(&frame);
        Ok(Vec::new())
    }
}

/// None at the end of the file.
fn next_length(file: &mut millrace::File) -> Result<Option<usize>> {
    if file.peek(1).is_empty() {
        return Ok(None);
    }
    Ok(Some(u32::from_le_bytes(file.take_bytes(4)?.try_into()?) as usize))
}

impl InputFormat for Handover {
    type Out = (Any, Any);

    fn splitting(&self) -> Splitting {
        Splitting::Listed
    }

    fn list_splits(&self, whole: &Split, split_size: u64) -> Result<Vec<u64>> {
        let (mut file, mut starts) = (whole.open(0), Vec::new());
        while let (start, Some(length)) = (file.position(), next_length(&mut file)?) {
            if start - starts.last().unwrap_or(&0) >= split_size {
                starts.push(start);
            }
            file.go_to(file.position() + length as u64);
        }
        Ok(starts)
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let (types, mut file) = (out.types(), split.open(0));
        file.go_to(split.start);
        while file.position() < split.end
            && let Some(length) = next_length(&mut file)?
        {
            let frame = file.peek(length).get(..length).ok_or("the file is cut short")?;
            out.emit_batch(&Batch::from_frame(&types, frame)?, &[]);
            file.go_to(file.position() + length as u64);
        }
        Ok(())
    }
}

export!(Handover: InputFormat + BatchOutputFormat);
