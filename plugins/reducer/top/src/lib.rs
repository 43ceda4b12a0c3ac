//! The `top` reducer.

use millrace::batch::{self, Batch, BatchBuilder, BatchReducer, Groups};
use millrace::prelude::*;
use millrace::{CombinedValues, Combining};
use ranking::Ranking;
use std::cmp::Ordering;
use std::ops::Range;

#[derive(Options)]
struct TopOptions {
    /// How many records to keep.
    #[option(default = 10)]
    n: u32,
    /// The fields of a row to rank by; by default the whole value.
    by: Vec<String>,
    /// Keeps the least values, not the greatest.
    least: bool,
    /// Keeps `n` for each key, not `n` of all that the task is given.
    per_key: bool,
}

struct Top {
    options: TopOptions,
    leaders: Option<TopKBuffer>,
}

/// The best records so far, among some that may yet prove not to be.
struct TopKBuffer {
    ranking: Ranking,
    n: usize,
    records: BatchBuilder,
    /// Whether the first `n` records are in rank order, so that the last of them is the one to beat.
    full: bool,
    /// What has been decided, and waits to fill a batch.
    out: BatchBuilder,
}

impl TopKBuffer {
    #[inline(never)]
    fn offer(&mut self, batch: &Batch<'_>, rows: Range<usize>) {
        if self.full {
            let values = self.records.values.column();
            let ahead = |row: &usize| self.ranking.order((&batch.values, *row), (&values, self.n - 1)).is_lt();
            for row in rows.filter(ahead).collect::<Vec<_>>() {
                self.records.extend(batch, row..row + 1);
            }
        } else {
            self.records.extend(batch, rows);
        }
        if self.records.keys.rows() / 2 > self.n {
            let (best, all) = (self.best(), self.records.clone());
            let all = all.batch();
            self.records.truncate(0);
            best.into_iter().for_each(|row| self.records.extend(&all, row..row + 1));
            self.full = true;
        }
    }

    /// The sort is stable, so of records that tie the one that came first is ahead.
    fn best(&self) -> Vec<usize> {
        let values = self.records.values.column();
        let mut rows: Vec<_> = (0..values.rows).collect();
        rows.sort_by(|a, b| self.ranking.order((&values, *a), (&values, *b)));
        rows.truncate(self.n);
        rows
    }

    fn decide(&mut self) {
        let (records, batch_size) = (self.records.batch(), batch::batch_size());
        for row in self.best() {
            self.out.extend(&records, row..row + 1);
            if self.out.bytes() + self.out.keys.rows() >= batch_size {
                batch::emit(&self.out.batch());
                self.out.truncate(0);
            }
        }
        self.records.truncate(0);
        self.full = false;
    }
}

impl Plugin for Top {
    type Options = TopOptions;

    fn new(options: TopOptions) -> Result<Self> {
        if options.n == 0 {
            bail!("`n` must be at least 1");
        }
        Ok(Self { options, leaders: None })
    }
}

impl BatchReducer for Top {
    const STATELESS: bool = false;

    fn open(&mut self, input: &RecordType, _: &[String]) -> Result<RecordType> {
        let ahead = if self.options.least { Ordering::Less } else { Ordering::Greater };
        let (ranking, records) = (Ranking::new(&input.value, &self.options.by, ahead)?, BatchBuilder::new(input));
        self.leaders =
            Some(TopKBuffer { ranking, n: self.options.n as usize, full: false, out: records.clone(), records });
        Ok(input.clone())
    }

    fn reduce(&mut self, batches: Groups) -> Result {
        let leaders = self.leaders.as_mut().ok_or("it is not open")?;
        for groups in batches {
            if !self.options.per_key {
                leaders.offer(groups.batch(), 0..groups.batch().rows());
                continue;
            }
            for (rows, starts) in groups.groups() {
                if starts {
                    leaders.decide();
                }
                leaders.offer(groups.batch(), rows);
            }
        }
        leaders.ranking.check_comparisons()
    }

    fn finish(&mut self) -> Result {
        let leaders = self.leaders.as_mut().ok_or("it is not open")?;
        leaders.decide();
        leaders.ranking.check_comparisons()?;
        batch::emit(&leaders.out.batch());
        Ok(())
    }
}

impl Combining for Top {
    fn get_combined_values(&self) -> CombinedValues {
        if self.options.per_key { CombinedValues::Unsupported } else { CombinedValues::PerKey }
    }
}

export!(Top: BatchReducer + Combining);
