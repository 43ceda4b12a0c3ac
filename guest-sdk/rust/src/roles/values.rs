//! The sorted records that a reducer pulls.

use crate::context::POSITION;
use crate::data::{prepared, read};
use crate::{Data, KeyOf, Record, RecordType, Result, ValueOf, host};
use millrace_records::{Batch, Slot};
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

/// The batches of one `reduce` call, pulled as they are asked for.
pub struct Groups {
    pub(crate) types: &'static RecordType,
    pub(crate) tags: &'static [String],
}

impl Iterator for Groups {
    type Item = GroupBatch;

    fn next(&mut self) -> Option<GroupBatch> {
        let Pulled { slots, buffers, starts, inputs } = host::next_groups()?;
        // SAFETY: the buffers move into the same struct, where they are never changed, and their bytes
        // stay in place until it drops. The batch is only lent out for as long as the struct is.
        let lent: Vec<&'static [u8]> =
            buffers.iter().map(|bytes| unsafe { &*std::ptr::from_ref(&bytes[..]) }).collect();
        let batch = Batch::assemble(self.types, &slots, &lent).expect("the host's batches are valid");
        Some(GroupBatch { batch, _buffers: buffers, starts, inputs, tags: self.tags })
    }
}

/// The WIT record `group-batch`.
pub(crate) struct Pulled {
    pub slots: Vec<Slot>,
    pub buffers: Vec<Vec<u8>>,
    pub starts: Vec<u32>,
    pub inputs: Vec<u16>,
}

/// Sorted records, each with its whole key. A group may go on in the next batch.
pub struct GroupBatch {
    batch: Batch<'static>,
    _buffers: Vec<Vec<u8>>,
    starts: Vec<u32>,
    inputs: Vec<u16>,
    tags: &'static [String],
}

impl GroupBatch {
    /// The records.
    #[inline]
    pub fn batch(&self) -> &Batch<'_> {
        &self.batch
    }

    /// The rows of each group here, and whether they start it: the first may go on from the last batch.
    pub fn groups(&self) -> impl Iterator<Item = (Range<usize>, bool)> {
        let pieces = (0..=self.starts.len()).map(|index| (index.checked_sub(1).map_or(0, |at| self.start(at)), index));
        pieces.map(|(start, index)| (start..self.start(index), index > 0)).filter(|(rows, _)| !rows.is_empty())
    }

    /// The tag of a row's input.
    #[inline]
    pub fn tag(&self, row: usize) -> &'static str {
        &self.tags[self.input(row)]
    }

    /// The number of a row's input, from 0.
    #[inline]
    pub fn input(&self, row: usize) -> usize {
        self.inputs[row].into()
    }

    #[inline]
    fn start(&self, index: usize) -> usize {
        self.starts.get(index).map_or(self.batch.rows(), |row| *row as usize)
    }
}

/// One key's values in input order, streamed: there may be more than fit in memory.
pub struct Values<R> {
    source: Groups,
    loaded: Rc<GroupBatch>,
    /// The rows of the current group that are left in `loaded`.
    rows: Range<usize>,
    /// The index in `starts` of the next group.
    next_group: usize,
    exhausted: bool,
    record: PhantomData<R>,
}

/// One of a key's values. It may be kept while later ones are read.
pub struct Entry<R> {
    loaded: Rc<GroupBatch>,
    row: usize,
    record: PhantomData<R>,
}

impl<R: Record> Entry<R> {
    /// The value.
    #[inline(always)]
    pub fn value(&self) -> ValueOf<'_, R> {
        self.read::<R::Value>(&self.loaded.batch.values)
    }

    /// Its whole key, which with `group-by` differs within a group.
    #[inline(always)]
    pub fn key(&self) -> KeyOf<'_, R> {
        self.read::<R::Key>(&self.loaded.batch.keys)
    }

    /// The `tag` of the input that it came from.
    #[inline(always)]
    pub fn tag(&self) -> &'static str {
        self.loaded.tag(self.row)
    }

    #[inline(always)]
    fn read<'a, D: Data>(&self, column: &'a millrace_records::Column<'a>) -> D::Ref<'a> {
        read::<D>(column, self.row).unwrap_or_else(|reason| panic!("{reason}"))
    }
}

impl<R: Record> Iterator for Values<R> {
    type Item = Entry<R>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<R>> {
        if self.rows.is_empty() && (self.next_group < self.loaded.starts.len() || !self.pull()) {
            return None;
        }
        self.rows.start += 1;
        Some(Entry { loaded: self.loaded.clone(), row: self.rows.start - 1, record: PhantomData })
    }

    fn count(mut self) -> usize {
        self.skip_rest() as usize
    }
}

impl<R: Record> Values<R> {
    /// The types of the keys and values.
    pub fn types(&self) -> &'static RecordType {
        self.source.types
    }

    /// Skips the values that are left, and says how many there were.
    #[inline]
    pub fn skip_rest(&mut self) -> u64 {
        let mut count = 0;
        loop {
            count += self.rows.len() as u64;
            self.rows.start = self.rows.end;
            if self.next_group < self.loaded.starts.len() || !self.pull() {
                return count;
            }
        }
    }

    /// Loads the next batch, and says whether the current group goes on in it.
    #[inline(never)]
    fn pull(&mut self) -> bool {
        match Self::load(&mut self.source, self.exhausted) {
            Some(loaded) => {
                (self.rows, self.next_group, self.loaded) = (0..loaded.start(0), 0, loaded);
                POSITION.set(0);
            }
            None => self.exhausted = true,
        }
        !self.rows.is_empty()
    }

    fn load(source: &mut Groups, exhausted: bool) -> Option<Rc<GroupBatch>> {
        let mut loaded = if exhausted { None } else { source.next() }?;
        loaded.batch = prepared::<R>(&loaded.batch);
        Some(Rc::new(loaded))
    }

    /// Calls `each` for every group, with its first key.
    #[inline(never)]
    pub(crate) fn each_group(
        mut source: Groups,
        mut each: impl for<'a> FnMut(KeyOf<'a, R>, &mut Self, &'a ()) -> Result,
    ) -> Result {
        let Some(loaded) = Self::load(&mut source, false) else { return Ok(()) };
        let mut values = Self { source, loaded, rows: 0..0, next_group: 0, exhausted: false, record: PhantomData };
        while values.next_group < values.loaded.starts.len() {
            let first = values.loaded.clone();
            values.rows = first.start(values.next_group)..first.start(values.next_group + 1);
            values.next_group += 1;
            let row = values.rows.start;
            POSITION.set(row as u64);
            if let Err(error) = read::<R::Key>(&first.batch.keys, row).and_then(|key| each(key, &mut values, &())) {
                // The host knows only its latest batch, which may have none of this group's rows.
                let same_batch = Rc::ptr_eq(&first, &values.loaded);
                let key = first.batch.keys.get(row);
                return Err(if same_batch {
                    error.at(row as u64)
                } else {
                    crate::Error::new(format_args!("key `{key}`: {error}"))
                });
            }
            values.skip_rest();
        }
        Ok(())
    }
}
