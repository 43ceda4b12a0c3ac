//! A batch as one run of bytes, for files that last no longer than a build of the host.
//!
//! Little-endian u32: the numbers of columns and buffers, each column's slot and each buffer's length.
//! Then the buffers.

use crate::{Batch, RecordType, Slot};

impl<'a> Batch<'a> {
    /// Appends its frame. Bytes of its heaps that no row uses go too.
    pub fn write_frame(&self, to: &mut Vec<u8>) {
        let (slots, buffers) = self.flatten();
        let lengths = buffers.iter().map(|buffer| buffer.len() as u32);
        let numbers =
            [slots.len() as u32, buffers.len() as u32].into_iter().chain(slots.into_iter().flatten()).chain(lengths);
        to.extend(numbers.flat_map(u32::to_le_bytes));
        buffers.iter().for_each(|buffer| to.extend_from_slice(buffer));
    }

    /// The batch in a frame, as [`assemble`](Self::assemble) gives it.
    pub fn from_frame(types: &'a RecordType, mut frame: &'a [u8]) -> Result<Self, &'static str> {
        let mut take = |length: usize| frame.split_off(..length).ok_or("a frame is cut short");
        let mut numbers = |count: usize| {
            Ok(take(count.saturating_mul(4))?
                .as_chunks()
                .0
                .iter()
                .map(|number| u32::from_le_bytes(*number))
                .collect::<Vec<_>>())
        };
        let counts: Vec<_> = numbers(2)?;
        let (slots, lengths) = (numbers((counts[0] as usize).saturating_mul(3))?, numbers(counts[1] as usize)?);
        let slots: &[Slot] = slots.as_chunks().0;
        Self::assemble(
            types,
            slots,
            &lengths.iter().map(|length| take(*length as usize)).collect::<Result<Vec<_>, _>>()?,
        )
    }
}
