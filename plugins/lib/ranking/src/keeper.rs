//! One value for each key, as a combiner and as a reducer.

use crate::Ranking;
use millrace::batch::{self, Batch, BatchCombiner, Builder, Column, CombinerInfo};
use millrace::prelude::*;
use millrace::{CombinedValues, Combining};

/// Marks a place as a row of the batch being folded, not of the values kept from earlier ones.
const IN_BATCH: u32 = 1 << 31;

/// Which of a key's values a [`BestValueAggregator`] keeps. The rule is the plugin's options.
pub trait Rule: Options + Sync + 'static {
    /// How values of this type rank; the earliest of the best is kept. None keeps the first.
    fn ranking(&self, ty: &Type) -> Result<Option<Ranking>>;
}

/// The plugin for a [`Rule`].
pub struct BestValueAggregator<R> {
    rule: R,
    ranking: std::sync::OnceLock<Option<Ranking>>,
    /// Each group's row in `kept`.
    places: Vec<u32>,
    /// Values that are the best of their group, or once were.
    kept: Builder,
}

impl<R: Rule> Plugin for BestValueAggregator<R> {
    type Options = R;

    fn new(rule: R) -> Result<Self> {
        let kept = Builder::new(&Type::default());
        Ok(Self { rule, ranking: Default::default(), places: Vec::new(), kept })
    }
}

impl<R: Rule> BestValueAggregator<R> {
    fn take(&self, ty: &Type) -> Result<Option<&Ranking>> {
        let ranking = self.rule.ranking(ty)?;
        Ok(self.ranking.get_or_init(|| ranking).as_ref())
    }

    /// The best values of these groups, in order.
    fn gather(&self, places: &[u32]) -> Builder {
        let (mut best, kept) = (Builder::new(self.kept.ty()), self.kept.column());
        places.iter().for_each(|place| best.extend(&kept, *place as usize..*place as usize + 1));
        best
    }
}

/// Points each group at its best row, and returns the groups whose best is now in `values`.
#[inline(never)]
fn contest(ranking: Option<&Ranking>, places: &mut Vec<u32>, groups: &[u32], both: [&Column<'_>; 2]) -> Vec<u32> {
    let mut changed = Vec::new();
    for (row, &group) in groups.iter().enumerate() {
        let Some(place) = places.get_mut(group as usize) else {
            places.push(row as u32 | IN_BATCH);
            changed.push(group);
            continue;
        };
        let best = (both[usize::from(*place >= IN_BATCH)], (*place & !IN_BATCH) as usize);
        if ranking.is_some_and(|ranking| ranking.order((both[1], row), best).is_lt()) {
            changed.extend((*place < IN_BATCH).then_some(group));
            *place = row as u32 | IN_BATCH;
        }
    }
    changed
}

impl<R: Rule> BatchCombiner for BestValueAggregator<R> {
    fn open(&mut self, input: &RecordType) -> Result<CombinerInfo> {
        // Values that tie on all their fields are the same, so it cannot matter which came first.
        let any_order = self.take(&input.value)?.is_some_and(|ranking| ranking.is_total);
        self.kept = Builder::new(&input.value);
        Ok(CombinerInfo { partial: input.value.clone(), any_order, wants_keys: false })
    }

    fn fold(&mut self, groups: &[u32], _: bool, values: &Column<'_>) -> Result {
        let ranking = self.ranking.get().and_then(Option::as_ref);
        for group in contest(ranking, &mut self.places, groups, [&self.kept.column(), values]) {
            let row = std::mem::replace(&mut self.places[group as usize], self.kept.rows() as u32) & !IN_BATCH;
            self.kept.extend(values, row as usize..row as usize + 1);
        }
        ranking.map_or(Ok(()), Ranking::check_comparisons)?;
        if self.kept.rows() > 2 * self.places.len() {
            self.kept = self.gather(&self.places);
            self.places = (0..self.places.len() as u32).collect();
        }
        Ok(())
    }

    fn drain(&mut self, _: bool) -> Result {
        for places in self.places.chunks(1024) {
            batch::emit(&Batch { keys: Column::nulls(places.len()), values: self.gather(places).column() });
        }
        self.places.clear();
        self.kept.truncate(0);
        Ok(())
    }
}

impl<R: Rule> Combining for BestValueAggregator<R> {
    fn get_combined_values(&self) -> CombinedValues {
        CombinedValues::PerKey
    }
}

impl<R: Rule> Reducer for BestValueAggregator<R> {
    type In = (Any, Any);
    type Out = (Any, Any);

    fn output(&self, input: &RecordType) -> Result<RecordType> {
        self.take(&input.value).map(|_| input.clone())
    }

    fn reduce(&self, _: Value<'_>, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let best = match self.ranking.get() {
            Some(Some(ranking)) => {
                let best = values.min_by(|a, b| ranking.order_values(a.value(), b.value()));
                ranking.check_comparisons()?;
                best
            }
            _ => values.next(),
        };
        best.iter().for_each(|best| out.emit(best.key(), best.value()));
        Ok(())
    }
}
