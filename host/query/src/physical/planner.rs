//! Cuts a relation into stages, computing only the columns that are used.

use super::fragment::{ColumnUsage, Fragment};
use super::{
    AggregateCall, AggregatePlan, OperatorKind, ReducePhase, ReducerPlan, SortPlan, Source, Stage, StageInput,
};
use crate::aggregate::{Aggregate, SortKey};
use crate::bind::BoundQuery;
use crate::expr::Expr;
use crate::logical::{ColumnId, Relation, RowRange};
use crate::row::SortOrder;
use crate::table::{Table, TableScan};
use crate::types::{DataType, Field};
use std::sync::Arc;

pub(super) struct Planner<'a> {
    pub tables: &'a [Table],
    /// By `ColumnId`.
    pub fields: &'a [Field],
    /// By stage index, for the stages that have run.
    pub broadcast_sizes: &'a [u64],
    pub stages: Vec<Stage>,
    /// The size of the broadcast tables that unfinished stages use.
    pub pending_broadcast_bytes: u64,
}

/// A stage depends only on the sizes of earlier stages, so planning again with more sizes keeps those that have run.
pub fn plan_stages(query: &BoundQuery, tables: &[Table], broadcast_sizes: &[u64]) -> Vec<Stage> {
    let mut planner =
        Planner { tables, fields: &query.fields, broadcast_sizes, stages: Vec::new(), pending_broadcast_bytes: 0 };
    let outputs = Vec::from_iter(query.outputs.iter().map(|(_, output)| output.clone()));
    let mut fragment = planner.plan_relation(&query.relation, &ColumnUsage::default().with_expressions(&outputs));
    fragment.append_evaluation(&[], &outputs, Vec::new());
    planner.finish_stage(fragment, query.outputs.iter().map(|(name, output)| output.to_field(name)).collect());
    planner.stages
}

fn get_sort_order(key: &SortKey) -> SortOrder {
    SortOrder { is_descending: key.descending, is_null_first: key.nulls_first }
}

fn has_at_most_one_row(relation: &Relation) -> bool {
    match relation {
        Relation::SingleRow => true,
        Relation::Aggregate { keys, .. } => keys.is_empty(),
        Relation::Filter { input, .. } | Relation::Extend { input, .. } => has_at_most_one_row(input),
        Relation::Sort { row_range, .. } => row_range.limit.is_some_and(|limit| limit <= 1),
        _ => false,
    }
}

impl Planner<'_> {
    pub fn format_expression(&self, expression: &Expr) -> String {
        expression.format_with(&|id| self.fields[id].name.clone())
    }

    /// Whether a column can be null depends on the joins below it, so these say that it can.
    pub fn create_column_expressions(&self, ids: &[ColumnId]) -> Vec<Expr> {
        ids.iter().map(|id| Expr::new_column(*id, &Field::new("", self.fields[*id].data_type.clone(), true))).collect()
    }

    pub fn get_types(&self, ids: &[ColumnId]) -> Vec<DataType> {
        ids.iter().map(|id| self.fields[*id].data_type.clone()).collect()
    }

    /// Returns the stage's index.
    pub fn finish_stage(&mut self, fragment: Fragment, fields: Vec<Field>) -> usize {
        let stage = Stage { inputs: fragment.inputs, reduce: fragment.reduce, fields, is_broadcast_candidate: false };
        self.pending_broadcast_bytes -=
            stage.get_broadcast_stages().iter().filter_map(|index| self.broadcast_sizes.get(*index)).sum::<u64>();
        self.stages.push(stage);
        self.stages.len() - 1
    }

    /// Returns inputs that give the rows of `fragment`, which are of `types`, in a map phase.
    fn convert_to_inputs(&mut self, fragment: Fragment, types: Vec<DataType>, is_nullable: bool) -> Vec<StageInput> {
        if fragment.reduce.is_none() {
            return fragment.inputs;
        }
        let stage_index = self.finish_stage(fragment, create_anonymous_fields(types, is_nullable));
        Fragment::new(Source::Stage(stage_index), Vec::new()).inputs
    }

    /// Ends `fragment` with the operator that makes shuffle records. After a reducer, that operator still runs in the
    /// reduce task, so that only partial aggregates or top rows are handed to the next stage.
    pub fn append_shuffle(
        &mut self,
        mut fragment: Fragment,
        kind: OperatorKind,
        description: String,
    ) -> Vec<StageInput> {
        fragment.append(kind, vec![description]);
        self.convert_to_inputs(fragment, vec![DataType::Bytes; 2], false)
    }

    /// Makes the rows of `fragment` `leading` and then the columns in `usage`, which it returns.
    pub fn prepend_columns(&self, fragment: &mut Fragment, leading: &[Expr], usage: &ColumnUsage) -> Vec<ColumnId> {
        let columns = fragment.get_used_columns(usage);
        fragment.append_evaluation(&[], &[leading, &self.create_column_expressions(&columns)].concat(), Vec::new());
        columns
    }

    /// The result has every column of `relation` that is in `usage`, and perhaps others.
    pub fn plan_relation(&mut self, relation: &Relation, usage: &ColumnUsage) -> Fragment {
        match relation {
            Relation::Scan { table_index, columns } => self.plan_scan(*table_index, columns, &[], usage),
            Relation::SingleRow => {
                let plan = AggregatePlan { key_count: 0, input_types: Vec::new(), calls: Vec::new() };
                create_reduce_fragment(Vec::new(), ReducerPlan::Aggregate(plan.into()), "one row".into(), Vec::new())
            }
            Relation::Filter { input, predicates } => {
                let input_usage = usage.clone().with_expressions(predicates);
                let mut fragment = match &**input {
                    Relation::Scan { table_index, columns } => {
                        self.plan_scan(*table_index, columns, predicates, &input_usage)
                    }
                    other => self.plan_relation(other, &input_usage),
                };
                let columns = fragment.get_used_columns(usage);
                let descriptions =
                    predicates.iter().map(|predicate| format!("filter {}", self.format_expression(predicate)));
                fragment.append_evaluation(
                    predicates,
                    &self.create_column_expressions(&columns),
                    descriptions.collect(),
                );
                Fragment { layout: columns, ..fragment }
            }
            Relation::Extend { input, columns } => {
                let (ids, values): (Vec<_>, Vec<_>) =
                    columns.iter().filter(|(id, _)| usage.contains(*id)).cloned().unzip();
                let mut fragment = self.plan_relation(input, &usage.clone().with_expressions(&values));
                let kept = fragment.get_used_columns(usage);
                let descriptions =
                    values.iter().map(|value| format!("compute {}", self.format_expression(value))).collect();
                fragment.append_evaluation(
                    &[],
                    &[values, self.create_column_expressions(&kept)].concat(),
                    descriptions,
                );
                Fragment { layout: [ids, kept].concat(), ..fragment }
            }
            Relation::Unnest { input, lists } => {
                let (ids, lists): (Vec<_>, Vec<_>) = lists.iter().cloned().unzip();
                let mut fragment = self.plan_relation(input, &usage.clone().with_expressions(&lists));
                let kept = self.prepend_columns(&mut fragment, &lists, usage);
                let descriptions =
                    lists.iter().map(|list| format!("unnest {}", self.format_expression(list))).collect();
                fragment.append(OperatorKind::Unnest { list_count: lists.len() }, descriptions);
                Fragment { layout: [ids, kept].concat(), ..fragment }
            }
            Relation::Join { kind, left, right, conditions } => self.plan_join(*kind, left, right, conditions, usage),
            Relation::Aggregate { input, keys, aggregates } => self.plan_aggregate(input, keys, aggregates, usage),
            Relation::Sort { input, row_range, .. }
                if row_range.offset == 0 && row_range.limit != Some(0) && has_at_most_one_row(input) =>
            {
                self.plan_relation(input, usage)
            }
            Relation::Sort { input, keys, row_range } => self.plan_sort(input, keys, *row_range, usage),
            Relation::Union { branches, columns } => {
                let (indexes, layout): (Vec<_>, Vec<_>) =
                    columns.iter().copied().enumerate().filter(|(_, id)| usage.contains(*id)).unzip();
                let mut inputs = Vec::new();
                for (branch, ids) in branches {
                    let outputs =
                        self.create_column_expressions(&Vec::from_iter(indexes.iter().map(|index| ids[*index])));
                    let mut fragment = self.plan_relation(branch, &ColumnUsage::default().with_expressions(&outputs));
                    fragment.append_evaluation(&[], &outputs, Vec::new());
                    inputs.extend(self.convert_to_inputs(fragment, self.get_types(&layout), true));
                }
                Fragment { inputs, reduce: None, layout }
            }
        }
    }

    fn plan_scan(&self, table_index: usize, ids: &[ColumnId], predicates: &[Expr], usage: &ColumnUsage) -> Fragment {
        let table = &self.tables[table_index];
        let (columns, layout): (Vec<_>, Vec<_>) =
            ids.iter().copied().enumerate().filter(|(_, id)| usage.contains(*id)).unzip();
        let mut field_paths = Vec::new();
        for &column in columns.iter().filter(|column| table.filename_index != Some(**column)) {
            for path in &usage.0[&ids[column]] {
                let root = &table.fields[column];
                let descendants = path.iter().scan(root, |field, index| {
                    *field = &field.data_type.get_children()[*index];
                    Some(*field).filter(|field| !field.name.is_empty())
                });
                field_paths.push([root].into_iter().chain(descendants).map(|field| field.name.clone()).collect());
            }
        }
        let predicates = super::fragment::resolve_positions(predicates, ids);
        Fragment::new(Source::Table(TableScan { table_index, columns, field_paths, predicates }), layout)
    }

    fn plan_aggregate(
        &mut self,
        input: &Relation,
        keys: &[(ColumnId, Expr)],
        aggregates: &[(ColumnId, Aggregate)],
        usage: &ColumnUsage,
    ) -> Fragment {
        let (mut layout, mut inputs): (Vec<_>, Vec<_>) = keys.iter().cloned().unzip();
        let mut calls = Vec::new();
        for (id, aggregate) in aggregates.iter().filter(|(id, _)| usage.contains(*id)) {
            let mut add_input = |expression: &Expr| {
                let known = inputs[keys.len()..].iter().position(|known| known == expression);
                known.map_or_else(|| (inputs.len(), inputs.push(expression.clone())).0, |index| keys.len() + index)
            };
            calls.push(AggregateCall {
                aggregate: aggregate.clone(),
                argument_columns: aggregate.arguments.iter().map(&mut add_input).collect(),
                order_columns: aggregate.order_by.iter().map(|key| add_input(&key.expr)).collect(),
                orders: aggregate.order_by.iter().map(get_sort_order).collect(),
            });
            layout.push(*id);
        }
        let mut fragment = self.plan_relation(input, &ColumnUsage::default().with_expressions(&inputs));
        fragment.append_evaluation(&[], &inputs, Vec::new());
        let names = Vec::from_iter(layout.iter().map(|id| self.fields[*id].name.as_str()));
        let (key_names, call_names) = names.split_at(keys.len());
        let description = match (key_names, call_names) {
            ([], _) => format!("aggregate {}", call_names.join(", ")),
            (_, []) => format!("distinct {}", key_names.join(", ")),
            _ => format!("aggregate {} by {}", call_names.join(", "), key_names.join(", ")),
        };
        let input_types = inputs.into_iter().map(|input| input.data_type).collect();
        let plan = Arc::new(AggregatePlan { key_count: keys.len(), input_types, calls });
        let inputs = self.append_shuffle(
            fragment,
            OperatorKind::PartialAggregate(plan.clone()),
            format!("partial {description}"),
        );
        create_reduce_fragment(inputs, ReducerPlan::Aggregate(plan), format!("final {description}"), layout)
    }

    fn plan_sort(&mut self, input: &Relation, keys: &[SortKey], row_range: RowRange, usage: &ColumnUsage) -> Fragment {
        let key_values = Vec::from_iter(keys.iter().map(|key| key.expr.clone()));
        let mut fragment = self.plan_relation(input, &usage.clone().with_expressions(&key_values));
        let layout = self.prepend_columns(&mut fragment, &key_values, usage);
        let format_key = |key: &SortKey| {
            let suffixes = [(key.descending, " desc"), (key.nulls_first, " nulls first")];
            self.format_expression(&key.expr)
                + &String::from_iter(suffixes.iter().filter(|suffix| suffix.0).map(|suffix| suffix.1))
        };
        let clauses = [
            (!keys.is_empty()).then(|| format!("sort by {}", Vec::from_iter(keys.iter().map(format_key)).join(", "))),
            row_range.limit.map(|limit| format!("limit {limit}")),
            (row_range.offset > 0).then(|| format!("offset {}", row_range.offset)),
        ];
        let description = Vec::from_iter(clauses.into_iter().flatten()).join(" ");
        let partial_description = match row_range.get_end() {
            Some(end) => format!("keep the {} {end} rows", if keys.is_empty() { "first" } else { "top" }),
            None => "shuffle".into(),
        };
        let plan = Arc::new(SortPlan {
            orders: keys.iter().map(get_sort_order).collect(),
            value_types: self.get_types(&layout),
            row_range,
        });
        let inputs = self.append_shuffle(fragment, OperatorKind::PartialSort(plan.clone()), partial_description);
        create_reduce_fragment(inputs, ReducerPlan::Sort(plan), description, layout)
    }
}

pub(super) fn create_anonymous_fields(types: Vec<DataType>, is_nullable: bool) -> Vec<Field> {
    types
        .into_iter()
        .enumerate()
        .map(|(index, data_type)| Field::new(format!("column{index}"), data_type, is_nullable))
        .collect()
}

pub(super) fn create_reduce_fragment(
    inputs: Vec<StageInput>,
    reducer: ReducerPlan,
    description: String,
    layout: Vec<ColumnId>,
) -> Fragment {
    Fragment { inputs, reduce: Some(ReducePhase { reducer, description, operators: Vec::new() }), layout }
}
