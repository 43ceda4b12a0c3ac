//! Offers a format the columns and simple predicates of a table scan.

use millrace_query::expr::{Comparison as SqlComparison, Expr, ExprKind};
use millrace_query::types::{DataType, Field};
use millrace_query::vector::Vector;
use millrace_query::{Table, TableScan};
use millrace_records::Column;
use millrace_runtime::{Comparison, Filter, Scan};

/// A format compares each constant with each row group's statistics.
const MAX_FILTER_CONSTANTS: usize = 1000;

pub fn create_scan(table: &Table, scan: &TableScan) -> Scan {
    let mut record_fields = table.fields.iter().enumerate().filter(|(index, _)| table.filename_index != Some(*index));
    let reads_all =
        record_fields.all(|(_, field)| scan.field_paths.iter().any(|path| path[..] == [field.name.as_str()]));
    let filters = scan.predicates.iter().filter_map(|predicate| convert_predicate(table, predicate)).collect();
    Scan { columns: (!reads_all).then(|| scan.field_paths.clone()), filters, narrow_decimals: true }
}

/// Returns the names that lead to `operand`, if it is a record column or a field of one.
fn get_column_path(table: &Table, operand: &Expr) -> Option<Vec<String>> {
    match operand.kind {
        ExprKind::Column(index) if table.filename_index != Some(index) => Some(vec![table.fields[index].name.clone()]),
        ExprKind::Field(index) => {
            let parent = &operand.arguments[0];
            let name = Some(&parent.data_type.get_children()[index].name).filter(|name| !name.is_empty())?;
            Some([get_column_path(table, parent)?, vec![name.clone()]].concat())
        }
        _ => None,
    }
}

fn convert_predicate(table: &Table, predicate: &Expr) -> Option<Filter> {
    let (comparison, arguments) = match (&predicate.kind, &predicate.arguments[..]) {
        (ExprKind::IsNull, arguments) => (Comparison::IsNull, arguments),
        (ExprKind::Not, [inner]) if matches!(inner.kind, ExprKind::IsNull) => {
            (Comparison::IsNotNull, &inner.arguments[..])
        }
        (ExprKind::InList | ExprKind::Compare(SqlComparison::Equal), arguments) => (Comparison::Equal, arguments),
        (ExprKind::Compare(SqlComparison::NotEqual), arguments) => (Comparison::NotEqual, arguments),
        (ExprKind::Compare(SqlComparison::Less), arguments) => (Comparison::Less, arguments),
        (ExprKind::Compare(SqlComparison::LessOrEqual), arguments) => (Comparison::LessOrEqual, arguments),
        (ExprKind::Compare(SqlComparison::Greater), arguments) => (Comparison::Greater, arguments),
        (ExprKind::Compare(SqlComparison::GreaterOrEqual), arguments) => (Comparison::GreaterOrEqual, arguments),
        _ => return None,
    };
    let (operand, constants) = arguments.split_first()?;
    let path = get_column_path(table, operand)?;
    if constants.is_empty() {
        return matches!(comparison, Comparison::IsNull | Comparison::IsNotNull)
            .then(|| Filter::new(path, comparison, &Column::nulls(0)));
    }
    let is_supported =
        !operand.data_type.is_nested() && !matches!(operand.data_type, DataType::Null | DataType::Interval);
    let get_value = |constant: &Expr| {
        constant.as_literal().filter(|value| value.is_valid(0) && constant.data_type == operand.data_type).cloned()
    };
    let values: Vec<_> = constants
        .iter()
        .map(get_value)
        .collect::<Option<_>>()
        .filter(|_| is_supported && constants.len() <= MAX_FILTER_CONSTANTS)?;
    let record_type = Field::new("", operand.data_type.clone(), false).to_record_type();
    Some(Filter::new(path, comparison, &Vector::concat(&values).to_buffers(&record_type).as_column()))
}
