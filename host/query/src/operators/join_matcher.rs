//! What broadcast and merge joins share: from pairs of rows with equal keys to the join's output.
//!
//! The output follows the order of the probe rows, and for each the order of its build rows, wherever chunks are cut.

use super::{Chunk, Downstream};
use crate::expr::Evaluator;
use crate::logical::JoinKind;
use crate::physical::JoinPlan;
use crate::vector::{NULL_INDEX, Vector};
use anyhow::{Result, ensure};
use std::ops::Range;

/// The rows that candidate pairs refer to.
pub struct JoinInputs<'a> {
    pub probe: &'a Chunk<'a>,
    pub build: &'a [Vector<'a>],
    /// For a full join, whether each build row has had a match.
    pub is_build_matched: &'a mut [bool],
    pub max_chunk_rows: usize,
}

pub struct JoinMatcher<'r> {
    plan: &'r JoinPlan,
    residual: Option<Evaluator>,
    /// Candidate pairs. A null build row ends a probe row, and a null probe row asks whether a build row is unmatched.
    probe_rows: Vec<u32>,
    build_rows: Vec<u32>,
    /// Whether the current probe row has had a match.
    is_probe_matched: bool,
}

impl JoinPlan {
    /// Whether only one build row of each key matters.
    pub fn needs_only_first_match(&self) -> bool {
        matches!(self.kind, JoinKind::Semi | JoinKind::Anti) && self.residuals.is_empty()
    }

    pub fn keeps_unmatched_probe_rows(&self) -> bool {
        !matches!(self.kind, JoinKind::Inner | JoinKind::Semi)
    }

    /// Returns whether each row has a null in a key that nulls do not match; `None` if no row has.
    pub fn find_unmatchable_rows(&self, keys: &[Vector<'_>]) -> Option<Vec<bool>> {
        let validities = keys
            .iter()
            .zip(&self.matches_null)
            .filter_map(|(key, matches_null)| key.validity.as_ref().filter(|_| !matches_null));
        validities.fold(None, |flags: Option<Vec<bool>>, validity| {
            let mut flags = flags.unwrap_or_else(|| vec![false; validity.len()]);
            flags.iter_mut().zip(validity.iter()).for_each(|(flag, is_valid)| *flag |= !is_valid);
            Some(flags)
        })
    }

    /// Emits the given pairs of rows. `probe_rows` is `None` for every row of `probe` in order.
    pub(super) fn emit_pairs(
        &self,
        probe: &Chunk<'_>,
        probe_rows: Option<&[u32]>,
        build: &[Vector<'_>],
        build_rows: &[u32],
        next: &mut Downstream<'_, '_>,
    ) -> Result<()> {
        let gather_column = |position: &usize| match (probe.columns.get(*position), probe_rows) {
            (Some(column), Some(rows)) => column.take_or_null(rows),
            (Some(column), None) => column.clone(),
            (None, _) => build[position - probe.columns.len()].as_borrowed().take_or_null(build_rows),
        };
        let origins = probe_rows.map_or_else(|| probe.origins.clone(), |rows| probe.take_origins(rows));
        next.push(Chunk {
            row_count: build_rows.len(),
            columns: self.outputs.iter().map(gather_column).collect(),
            origins,
        })
    }
}

impl<'r> JoinMatcher<'r> {
    pub fn new(plan: &'r JoinPlan) -> Self {
        let residual = (!plan.residuals.is_empty()).then(|| Evaluator::new(&plan.residuals, &[]));
        Self { plan, residual, probe_rows: Vec::new(), build_rows: Vec::new(), is_probe_matched: false }
    }

    /// Whether further build rows can change the current probe row's result. Only meaningful after `flush`.
    pub fn needs_more_candidates(&self) -> bool {
        !(self.is_probe_matched && matches!(self.plan.kind, JoinKind::Semi | JoinKind::Anti))
    }

    /// Pairs `probe_row` with each of `build_rows`.
    #[inline(always)]
    pub fn add_candidates(
        &mut self,
        probe_row: u32,
        build_rows: Range<u32>,
        inputs: &mut JoinInputs<'_>,
        next: &mut Downstream<'_, '_>,
    ) -> Result<()> {
        for build_row in build_rows {
            self.probe_rows.push(probe_row);
            self.build_rows.push(build_row);
            if self.probe_rows.len() >= inputs.max_chunk_rows {
                self.flush(inputs, next)?;
                if !self.needs_more_candidates() {
                    break;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn end_probe_row(&mut self, probe_row: u32) {
        if self.plan.kind != JoinKind::Inner {
            self.probe_rows.push(probe_row);
            self.build_rows.push(NULL_INDEX);
        }
    }

    /// Returns whether each candidate fails the residual conditions.
    fn find_failing_pairs(&self, inputs: &JoinInputs<'_>, next: &mut Downstream<'_, '_>) -> Result<Vec<bool>> {
        let Some(residual) = &self.residual else { return Ok(vec![false; self.probe_rows.len()]) };
        let is_pair = |index: &usize| self.probe_rows[*index] != NULL_INDEX && self.build_rows[*index] != NULL_INDEX;
        let indexes = Vec::from_iter((0..self.probe_rows.len()).filter(is_pair));
        let [probe_rows, build_rows] =
            [&self.probe_rows, &self.build_rows].map(|rows| Vec::from_iter(indexes.iter().map(|index| rows[*index])));
        let probe_columns = inputs.probe.columns.iter().map(|column| column.take(&probe_rows));
        let columns =
            probe_columns.chain(inputs.build.iter().map(|column| column.as_borrowed().take(&build_rows))).collect();
        let pairs = Chunk { row_count: indexes.len(), columns, origins: inputs.probe.take_origins(&probe_rows) };
        let result = residual.evaluate(&pairs.columns, pairs.row_count, next.context.get_plugin_caller())?;
        next.reject(&pairs, &result.errors)?;
        let mut is_failing = vec![result.selection.is_some(); self.probe_rows.len()];
        result.selection.iter().flatten().for_each(|row| is_failing[indexes[*row as usize]] = false);
        Ok(is_failing)
    }

    /// Emits the result of the candidates so far. It must be called before `inputs` changes.
    #[inline(never)]
    pub fn flush(&mut self, inputs: &mut JoinInputs<'_>, next: &mut Downstream<'_, '_>) -> Result<()> {
        let kind = self.plan.kind;
        let is_failing = self.find_failing_pairs(inputs, next)?;
        let mut output_count = 0;
        for (index, is_failing) in is_failing.into_iter().enumerate() {
            let probe_row = self.probe_rows[index];
            let build_row = self.build_rows[index];
            let is_output = if build_row == NULL_INDEX {
                std::mem::take(&mut self.is_probe_matched) == (kind == JoinKind::Semi)
            } else if probe_row == NULL_INDEX {
                !inputs.is_build_matched[build_row as usize]
            } else if is_failing {
                false
            } else {
                let was_matched = std::mem::replace(&mut self.is_probe_matched, true);
                ensure!(
                    !(was_matched && kind == JoinKind::Single),
                    "a scalar subquery returned more than one row; add `limit 1` or an aggregate"
                );
                if kind == JoinKind::Full {
                    inputs.is_build_matched[build_row as usize] = true;
                }
                !matches!(kind, JoinKind::Semi | JoinKind::Anti)
            };
            self.probe_rows[output_count] = probe_row;
            self.build_rows[output_count] = build_row;
            output_count += usize::from(is_output);
        }
        let [probe_rows, build_rows] = [&self.probe_rows, &self.build_rows].map(|rows| &rows[..output_count]);
        self.plan.emit_pairs(inputs.probe, Some(probe_rows), inputs.build, build_rows, next)?;
        self.probe_rows.clear();
        self.build_rows.clear();
        Ok(())
    }
}
