//! A bound aggregate call, and the choice of its accumulator.

use super::accumulator::{Accumulator, CountAccumulator};
use super::extreme::{BestRowAccumulator, ExtremeAccumulator};
use super::float_sum::{FloatSumAccumulator, VarianceAccumulator};
use super::sorted::{SortedAccumulator, SortedResult};
use super::sum::ExactSumAccumulator;
use crate::expr::Expr;
use crate::types::{DataType, Field};

/// A call to an aggregate function. Its `filter` is part of `arguments`.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    /// The function.
    pub function: AggregateFunction,
    /// The values that the accumulator is given for each row.
    pub arguments: Vec<Expr>,
    /// Whether the caller must remove duplicates of `arguments` within each group.
    pub is_distinct: bool,
    /// The order in which [`Accumulator::update_sorted`] needs each group's rows. Empty if it needs none.
    pub order_by: Vec<SortKey>,
    /// The type of the result.
    pub data_type: DataType,
    /// Whether the result may be null.
    pub nullable: bool,
}

/// One key of an aggregate's order.
#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    /// The value to sort by.
    pub expr: Expr,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether nulls come first.
    pub nulls_first: bool,
}

/// An aggregate function, with its constant parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum AggregateFunction {
    /// `count`.
    Count,
    /// `sum`.
    Sum,
    /// `avg`.
    Average,
    /// `min` and `bool_and`.
    Min,
    /// `max` and `bool_or`.
    Max,
    /// `arg_min`. Of tied rows it takes the least value.
    ArgMin,
    /// `arg_max`. Of tied rows it takes the least value.
    ArgMax,
    /// The variance or its square root.
    Variance {
        /// Whether it divides by one less than the count.
        is_sample: bool,
        /// Whether the result is the standard deviation.
        is_root: bool,
    },
    /// `median`, `quantile_cont` and `quantile_disc`.
    Quantile {
        /// The quantiles, from 0 to 1.
        fractions: Vec<f64>,
        /// Whether it interpolates between values.
        is_continuous: bool,
        /// Whether the result is a list, with one item per fraction.
        is_list: bool,
    },
    /// `list`. A second argument, if any, is true for the rows to include.
    List,
    /// `string_agg`.
    StringAgg {
        /// The text between values.
        separator: Vec<u8>,
    },
}

impl Aggregate {
    /// Returns the name of the function.
    pub fn get_name(&self) -> &'static str {
        match self.function {
            AggregateFunction::Count => "count",
            AggregateFunction::Sum => "sum",
            AggregateFunction::Average => "avg",
            AggregateFunction::Min => "min",
            AggregateFunction::Max => "max",
            AggregateFunction::ArgMin => "arg_min",
            AggregateFunction::ArgMax => "arg_max",
            AggregateFunction::Variance { is_sample, is_root } => {
                [["var_pop", "stddev_pop"], ["var_samp", "stddev_samp"]][usize::from(is_sample)][usize::from(is_root)]
            }
            AggregateFunction::Quantile { is_continuous: true, .. } => "quantile_cont",
            AggregateFunction::Quantile { .. } => "quantile_disc",
            AggregateFunction::List => "list",
            AggregateFunction::StringAgg { .. } => "string_agg",
        }
    }

    /// Returns the columns of a partial state.
    pub fn get_state_fields(&self) -> Vec<Field> {
        let count = Field::new("count", DataType::Int64, false);
        let create_float_sum = |name| Field::new(name, DataType::Bytes, true);
        match self.function {
            AggregateFunction::Count | AggregateFunction::Quantile { .. } => vec![count],
            AggregateFunction::Sum | AggregateFunction::Average => {
                let mut fields = match &self.arguments[0].data_type {
                    DataType::Float64 => vec![create_float_sum("sum")],
                    input_type => ExactSumAccumulator::get_sum_fields(input_type),
                };
                fields.extend((self.function == AggregateFunction::Average).then_some(count));
                fields
            }
            AggregateFunction::Variance { .. } => {
                vec![create_float_sum("sum"), create_float_sum("high_squares"), create_float_sum("low_squares"), count]
            }
            AggregateFunction::List | AggregateFunction::StringAgg { .. } => Vec::new(),
            _ => (["value", "key"].iter().zip(&self.arguments))
                .map(|(name, argument)| Field::new(*name, argument.data_type.clone(), true))
                .collect(),
        }
    }

    /// Creates an accumulator that has no groups.
    pub fn create_accumulator(&self) -> Box<dyn Accumulator> {
        let input_types = Vec::from_iter(self.arguments.iter().map(|argument| argument.data_type.clone()));
        let is_average = self.function == AggregateFunction::Average;
        let is_max = matches!(self.function, AggregateFunction::Max | AggregateFunction::ArgMax);
        let sorted_result = match self.function.clone() {
            AggregateFunction::Count => return Box::new(CountAccumulator::default()),
            AggregateFunction::Sum | AggregateFunction::Average if input_types[0] == DataType::Float64 => {
                return Box::new(FloatSumAccumulator::new(is_average));
            }
            AggregateFunction::Sum | AggregateFunction::Average => {
                return Box::new(ExactSumAccumulator::new(&input_types[0], is_average));
            }
            AggregateFunction::Variance { is_sample, is_root } => {
                return Box::new(VarianceAccumulator::new(is_sample, is_root));
            }
            AggregateFunction::Min | AggregateFunction::Max if ExtremeAccumulator::supports_type(&input_types[0]) => {
                return Box::new(ExtremeAccumulator::new(&input_types[0], is_max));
            }
            AggregateFunction::Min | AggregateFunction::Max | AggregateFunction::ArgMin | AggregateFunction::ArgMax => {
                return Box::new(BestRowAccumulator::new(input_types, is_max));
            }
            AggregateFunction::Quantile { fractions, is_continuous, is_list } => {
                SortedResult::Quantiles { fractions, is_continuous, is_list }
            }
            AggregateFunction::List => SortedResult::List,
            AggregateFunction::StringAgg { separator } => SortedResult::Text { separator },
        };
        Box::new(SortedAccumulator::new(&input_types[0], sorted_result))
    }
}
