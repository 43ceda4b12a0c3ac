//! Chooses between broadcasting a join's right side and shuffling both.

use super::fragment::{ColumnUsage, Fragment, resolve_positions};
use super::planner::{Planner, create_anonymous_fields, create_reduce_fragment};
use super::{JoinPlan, JoinSide, MAX_BROADCAST_BYTES, OperatorKind, ReducerPlan, Source};
use crate::expr::{Comparison, Expr, ExprKind};
use crate::logical::{JoinKind, Relation};
use crate::optimize::estimate_bytes;
use std::sync::Arc;

/// A right side that is this many times smaller than the left costs little to write out and measure.
const MIN_PROBE_TO_BUILD_RATIO: f64 = 4.0;

/// A join's conditions, divided into equalities between its sides and the rest.
#[derive(Default)]
struct JoinKeys {
    probe: Vec<Expr>,
    build: Vec<Expr>,
    matches_null: Vec<bool>,
    residuals: Vec<Expr>,
}

fn extract_keys(conditions: &[Expr], right: &Relation) -> JoinKeys {
    let right_columns = right.get_columns();
    let get_side = |operand: &Expr| match operand.get_columns() {
        columns if columns.is_empty() => None,
        columns if columns.is_subset(&right_columns) => Some(JoinSide::Build),
        columns => columns.is_disjoint(&right_columns).then_some(JoinSide::Probe),
    };
    let mut keys = JoinKeys::default();
    for condition in conditions {
        let is_equality = matches!(condition.kind, ExprKind::Compare(Comparison::Equal | Comparison::NotDistinct));
        let probe_index = match Vec::from_iter(condition.arguments.iter().filter(|_| is_equality).map(get_side))[..] {
            [Some(JoinSide::Probe), Some(JoinSide::Build)] => 0,
            [Some(JoinSide::Build), Some(JoinSide::Probe)] => 1,
            _ => {
                keys.residuals.push(condition.clone());
                continue;
            }
        };
        keys.probe.push(condition.arguments[probe_index].clone());
        keys.build.push(condition.arguments[1 - probe_index].clone());
        keys.matches_null.push(matches!(condition.kind, ExprKind::Compare(Comparison::NotDistinct)));
    }
    keys
}

impl Planner<'_> {
    pub fn plan_join(
        &mut self,
        kind: JoinKind,
        left: &Relation,
        right: &Relation,
        conditions: &[Expr],
        usage: &ColumnUsage,
    ) -> Fragment {
        let keys = extract_keys(conditions, right);
        let value_usage = usage.clone().with_expressions(&keys.residuals);
        let mut build = self.plan_relation(right, &value_usage.clone().with_expressions(&keys.build));
        let build_columns = self.prepend_columns(&mut build, &keys.build, &value_usage);

        // Unmatched rows of a broadcast side would be known only once every task had ended.
        let max_build_estimate =
            (estimate_bytes(left, self.tables) / MIN_PROBE_TO_BUILD_RATIO).max(MAX_BROADCAST_BYTES as f64);
        let is_candidate = kind != JoinKind::Full
            && (keys.build.is_empty() || estimate_bytes(right, self.tables) <= max_build_estimate);
        let mut broadcast_stage = None;
        if is_candidate {
            let types =
                keys.build.iter().map(|key| key.data_type.clone()).chain(self.get_types(&build_columns)).collect();
            let stage_index = self.finish_stage(build, create_anonymous_fields(types, true));
            self.stages[stage_index].is_broadcast_candidate = true;
            build = Fragment::new(Source::Stage(stage_index), Vec::new());
            broadcast_stage = Some(stage_index);
        }

        let mut probe = self.plan_relation(left, &value_usage.clone().with_expressions(&keys.probe));
        let probe_columns = self.prepend_columns(&mut probe, &keys.probe, &value_usage);
        let columns = [&probe_columns[..], &build_columns].concat();
        let (outputs, layout) = columns.iter().copied().enumerate().filter(|(_, id)| usage.contains(*id)).unzip();
        let join = Arc::new(JoinPlan {
            kind,
            matches_null: keys.matches_null,
            probe_types: self.get_types(&probe_columns),
            build_types: self.get_types(&build_columns),
            residuals: resolve_positions(&keys.residuals, &columns),
            outputs,
        });
        let description = self.describe_join(kind, conditions);

        if let Some(stage_index) = broadcast_stage {
            let total_bytes = self.pending_broadcast_bytes + self.broadcast_sizes.get(stage_index).unwrap_or(&0);
            if total_bytes <= MAX_BROADCAST_BYTES {
                self.pending_broadcast_bytes = total_bytes;
                let description = format!("broadcast {description}, with stage {}", stage_index + 1);
                probe.append(OperatorKind::Probe { join, stage_index }, vec![description]);
                return Fragment { layout, ..probe };
            }
        }
        let sides = [
            (build, JoinSide::Build, "shuffle as the buffered side"),
            (probe, JoinSide::Probe, "shuffle as the streamed side"),
        ];
        let inputs = sides.into_iter().flat_map(|(fragment, side, description)| {
            self.append_shuffle(
                fragment,
                OperatorKind::ShuffleJoinSide { join: join.clone(), side },
                description.into(),
            )
        });
        create_reduce_fragment(inputs.collect(), ReducerPlan::Join(join), format!("merge {description}"), layout)
    }

    fn describe_join(&self, kind: JoinKind, conditions: &[Expr]) -> String {
        let name = match kind {
            JoinKind::Inner if conditions.is_empty() => "cross",
            JoinKind::Inner => "inner",
            JoinKind::Left => "left",
            JoinKind::Full => "full",
            JoinKind::Semi => "semi",
            JoinKind::Anti => "anti",
            JoinKind::Single => "scalar",
        };
        let conditions = Vec::from_iter(conditions.iter().map(|condition| self.format_expression(condition)));
        format!("{name} join{}{}", if conditions.is_empty() { "" } else { " on " }, conditions.join(" and "))
    }
}
