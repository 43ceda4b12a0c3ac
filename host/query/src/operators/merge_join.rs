//! Joins through the shuffle. Each key's build rows arrive first and are buffered, and its probe rows are streamed.

use super::join_matcher::{JoinInputs, JoinMatcher};
use super::spill::SpillFile;
use super::{Chunk, Downstream, MAX_CHUNK_BYTES, Operator, Reducer, StageResources, get_chunk_rows, get_max_row_bytes};
use crate::logical::JoinKind;
use crate::physical::{JoinPlan, JoinSide};
use crate::row::{RowEncoder, RowFormat, decode_rows, write_shuffle_key};
use crate::vector::NULL_INDEX;
use anyhow::Result;
use millrace_records::{Span, append, span_range};
use millrace_shuffle::{Encoded, Scratch, corrupt};
use millrace_system::profile;
use std::ops::Range;

/// What a buffered row takes besides its bytes, for its span and each decoded column.
const BYTES_PER_VALUE: usize = 8;

/// Makes shuffle records of one side's rows. A key's suffix is the side.
pub struct ShuffleJoinSide<'r> {
    plan: &'r JoinPlan,
    side: JoinSide,
    encoders: [RowEncoder; 2],
    shuffle_keys: Scratch,
    value_spans: Vec<Span>,
}

impl<'r> ShuffleJoinSide<'r> {
    pub fn new(plan: &'r JoinPlan, side: JoinSide) -> Self {
        Self { plan, side, encoders: Default::default(), shuffle_keys: Scratch::default(), value_spans: Vec::new() }
    }
}

impl Operator for ShuffleJoinSide<'_> {
    fn push(&mut self, chunk: Chunk<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: encode join rows");
        let (key_columns, value_columns) = chunk.columns.split_at(self.plan.matches_null.len());
        let [key_encoder, value_encoder] = &mut self.encoders;
        let keys = key_encoder.encode(key_columns, chunk.row_count, RowFormat::Key);
        let values = value_encoder.encode(value_columns, chunk.row_count, RowFormat::Value);
        let is_unmatchable = self.plan.find_unmatchable_rows(key_columns);
        self.shuffle_keys.clear();
        self.value_spans.clear();
        for row in 0..chunk.row_count {
            let key = match self.side {
                _ if is_unmatchable.as_ref().is_none_or(|flags| !flags[row]) => keys.get(row),
                // No build row has a key with this null in it: those of a full join get the empty key.
                JoinSide::Probe if self.plan.keeps_unmatched_probe_rows() => keys.get(row),
                JoinSide::Build if self.plan.kind == JoinKind::Full => &[],
                _ => continue,
            };
            self.shuffle_keys.push_with(|output| {
                write_shuffle_key(key, output);
                output.push(self.side as u8);
            });
            self.value_spans.push(values.spans[row]);
        }
        next.push_records(self.shuffle_keys.encoded(), Encoded { heap: values.heap, spans: &self.value_spans })
    }
}

pub struct MergeJoin<'r> {
    plan: &'r JoinPlan,
    resources: &'r StageResources,
    matcher: JoinMatcher<'r>,
    /// Without its suffix.
    current_key: Vec<u8>,
    /// The build rows that `pending` refers to, and from `current_start` on those of the current key.
    build: Scratch,
    current_start: usize,
    /// For a full join, one for each row of `build`.
    is_build_matched: Vec<bool>,
    /// Probe rows and their build rows. A null probe row ends a key of a full join.
    pending: Vec<(u32, Range<u32>)>,
    /// The pending probe rows, in the heap of the current `push`.
    probe_spans: Vec<Span>,
    /// The current key's build rows, if they outgrew `build`.
    spill: Option<SpillFile>,
}

impl<'r> MergeJoin<'r> {
    pub fn new(plan: &'r JoinPlan, resources: &'r StageResources) -> Self {
        Self {
            plan,
            resources,
            matcher: JoinMatcher::new(plan),
            current_key: Vec::new(),
            build: Scratch::default(),
            current_start: 0,
            is_build_matched: Vec::new(),
            pending: Vec::new(),
            probe_spans: Vec::new(),
            spill: None,
        }
    }

    fn get_current_rows(&self) -> Range<u32> {
        self.current_start as u32..self.build.spans.len() as u32
    }

    /// Returns the offset in `build.heap` of the current key's rows.
    fn get_current_offset(&self) -> usize {
        self.build.spans.get(self.current_start).map_or(self.build.heap.len(), |span| span_range(*span).start)
    }

    fn add_build_row(&mut self, row: &[u8], probe_heap: &[u8], next: &mut Downstream<'_, '_>) -> Result<()> {
        if self.plan.needs_only_first_match() && !self.get_current_rows().is_empty() {
            return Ok(());
        }
        self.build.push_with(|output| append(output, row));
        if self.plan.kind == JoinKind::Full {
            self.is_build_matched.push(false);
        }
        let overhead = self.get_current_rows().len() * BYTES_PER_VALUE * (1 + self.plan.build_types.len());
        if self.build.heap.len() - self.get_current_offset() + overhead > MAX_CHUNK_BYTES {
            self.join_pending(probe_heap, next)?;
            self.spill_build_rows()?;
        }
        Ok(())
    }

    /// Nothing may be pending.
    fn spill_build_rows(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(SpillFile::create(&self.resources.temp_directory)?),
        };
        if !self.build.spans.is_empty() {
            spill.write_block(&self.build, std::mem::take(&mut self.is_build_matched))?;
        }
        self.build.clear();
        Ok(())
    }

    /// Joins one probe row, or for `None` finds the unmatched build rows, a spilled block at a time.
    fn join_spilled(&mut self, probe: Option<Encoded<'_>>, next: &mut Downstream<'_, '_>) -> Result<()> {
        self.spill_build_rows()?;
        let Some(spill) = &mut self.spill else { return Ok(()) };
        let probe_row = if probe.is_some() { 0 } else { NULL_INDEX };
        let probe = probe.unwrap_or(Encoded { heap: &[], spans: &[] });
        let probe = Chunk::new(probe.spans.len(), decode_rows(probe, &self.plan.probe_types));
        for block_index in 0..spill.blocks.len() {
            spill.read_block(block_index, &mut self.build)?;
            let is_last_block = block_index + 1 == spill.blocks.len();
            let build = decode_rows(self.build.encoded(), &self.plan.build_types);
            let max_chunk_rows = get_chunk_rows(get_max_row_bytes(&probe.columns) + get_max_row_bytes(&build));
            let mut inputs = JoinInputs {
                probe: &probe,
                build: &build,
                is_build_matched: &mut spill.blocks[block_index].is_matched,
                max_chunk_rows,
            };
            self.matcher.add_candidates(probe_row, 0..self.build.spans.len() as u32, &mut inputs, next)?;
            self.matcher.flush(&mut inputs, next)?;
            if probe_row != NULL_INDEX && (is_last_block || !self.matcher.needs_more_candidates()) {
                self.matcher.end_probe_row(probe_row);
                self.matcher.flush(&mut inputs, next)?;
                break;
            }
        }
        self.build.clear();
        Ok(())
    }

    fn end_key(&mut self, next: &mut Downstream<'_, '_>) -> Result<()> {
        let rows = self.get_current_rows();
        if self.plan.kind == JoinKind::Full {
            match self.spill {
                Some(_) => self.join_spilled(None, next)?,
                None => self.pending.push((NULL_INDEX, rows)),
            }
        } else if self.pending.last().is_none_or(|(_, last_rows)| *last_rows != rows) {
            self.build.heap.truncate(self.get_current_offset());
            self.build.spans.truncate(self.current_start);
        }
        self.spill = None;
        self.current_start = self.build.spans.len();
        Ok(())
    }

    /// Joins what is pending, and keeps only the current key's build rows.
    fn join_pending(&mut self, probe_heap: &[u8], next: &mut Downstream<'_, '_>) -> Result<()> {
        if !self.pending.is_empty() {
            let probe = decode_rows(Encoded { heap: probe_heap, spans: &self.probe_spans }, &self.plan.probe_types);
            let probe = Chunk::new(self.probe_spans.len(), probe);
            let build = decode_rows(self.build.encoded(), &self.plan.build_types);
            let max_chunk_rows = get_chunk_rows(get_max_row_bytes(&probe.columns) + get_max_row_bytes(&build));
            let mut inputs = JoinInputs {
                probe: &probe,
                build: &build,
                is_build_matched: &mut self.is_build_matched,
                max_chunk_rows,
            };
            for (probe_row, build_rows) in self.pending.drain(..) {
                self.matcher.add_candidates(probe_row, build_rows, &mut inputs, next)?;
                if probe_row != NULL_INDEX {
                    self.matcher.end_probe_row(probe_row);
                }
            }
            self.matcher.flush(&mut inputs, next)?;
        }
        self.probe_spans.clear();
        let offset = self.get_current_offset();
        let finished_rows = ..std::mem::take(&mut self.current_start);
        if finished_rows.end > 0 {
            self.build.heap.drain(..offset);
            self.build.spans.drain(finished_rows);
            self.is_build_matched.drain(..finished_rows.end.min(self.is_build_matched.len()));
            for span in &mut self.build.spans {
                let range = span_range(*span);
                *span = millrace_records::span(range.start - offset, range.end - offset);
            }
        }
        Ok(())
    }
}

impl Reducer for MergeJoin<'_> {
    fn push(&mut self, keys: Encoded<'_>, values: Encoded<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: merge join");
        for row in 0..keys.spans.len() {
            let (side, key) = keys.get(row).split_last().ok_or_else(corrupt)?;
            if key != self.current_key {
                self.end_key(next)?;
                self.current_key.clear();
                append(&mut self.current_key, key);
            }
            if *side == JoinSide::Build as u8 {
                self.add_build_row(values.get(row), values.heap, next)?;
            } else if self.spill.is_some() {
                self.join_spilled(Some(values.rows(row..row + 1)), next)?;
            } else if !self.get_current_rows().is_empty() || self.plan.keeps_unmatched_probe_rows() {
                self.pending.push((self.probe_spans.len() as u32, self.get_current_rows()));
                self.probe_spans.push(values.spans[row]);
            }
        }
        self.join_pending(values.heap, next)
    }

    fn finish(&mut self, next: &mut Downstream<'_, '_>) -> Result<()> {
        let _activity = profile::during("query: merge join");
        self.end_key(next)?;
        self.current_key.clear();
        self.join_pending(&[], next)
    }
}
