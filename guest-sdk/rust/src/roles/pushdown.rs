//! Input formats that read only the columns and rows that a query needs.

use crate::{InputFormat, Kind, RecordType, Type, Value};
use millrace_records::Builder;
use std::cmp::Ordering;

/// Lets a query push its columns and filters into an input format: `export!(MyFormat: InputFormat + Pushdown)`.
///
/// [`InputFormat::read`] must then emit the types in [`Records::types`](crate::Records::types), which are the
/// result of [`project`](Self::project).
///
/// ```
/// use millrace::pushdown::Scan;
/// use millrace::{Kind, RecordType, Type};
///
/// let scan = Scan { columns: Some(vec![vec!["user".into(), "name".into()]]), ..Scan::default() };
/// let row: Type = "row<id: i64, user: optional<row<name: text, age: i32>>>".parse()?;
/// let projected = scan.project(&RecordType::new(Kind::Null, row));
/// assert_eq!(projected.value.to_string(), "row<user: optional<row<name: text>>>");
/// # Ok::<(), millrace::Error>(())
/// ```
pub trait Pushdown: InputFormat {
    /// Called once, before any other method, if a query is reading. `probe` must still return every column.
    fn begin_query(&mut self, scan: Scan);

    /// One type that `read` can emit for all of `files`, the distinct results of `probe`. By default they must be equal.
    fn merge_types(&self, files: &[RecordType]) -> Option<RecordType> {
        files.first().filter(|first| files.iter().all(|file| file == *first)).cloned()
    }

    /// The types to emit for the scan: usually [`Scan::project`]. By default all of `records`.
    fn project(&self, records: &RecordType) -> RecordType {
        records.clone()
    }

    /// False if `path` alone shows that no row of the file passes the scan's filters.
    fn may_match(&self, _path: &[u8]) -> bool {
        true
    }
}

/// What a query needs of one input.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// The columns that it uses, each a name followed by the names of nested fields. None for all.
    pub columns: Option<Vec<Vec<String>>>,
    /// A format may omit any row that fails one of these. The host applies them again.
    pub filters: Vec<Filter>,
    /// Whether `project` may replace a decimal of up to 18 digits with an i64 of its units.
    pub narrow_decimals: bool,
}

impl Scan {
    /// `records` without the fields of its value that the scan does not use.
    pub fn project(&self, records: &RecordType) -> RecordType {
        let mut projected = records.clone();
        if let Some(columns) = &self.columns {
            retain_fields(&mut projected.value, &Vec::from_iter(columns.iter().map(Vec::as_slice)));
        }
        projected
    }

    /// Whether the scan uses everything below `path`. The empty path stands for the whole record.
    pub fn uses_all_of(&self, path: &[&str]) -> bool {
        let is_prefix = |column: &Vec<String>| path.get(..column.len()).is_some_and(|prefix| prefix == column);
        self.columns.as_ref().is_none_or(|columns| columns.iter().any(is_prefix))
    }
}

/// Removes the fields of `ty` that none of `paths` leads to.
fn retain_fields(ty: &mut Type, paths: &[&[String]]) {
    match ty.kind {
        _ if paths.iter().any(|path| path.is_empty()) => {}
        Kind::Optional => retain_fields(&mut ty.children[0], paths),
        Kind::Row => ty.children.retain_mut(|field| {
            let suffixes: Vec<_> = paths.iter().filter(|path| path[0] == field.name).map(|path| &path[1..]).collect();
            retain_fields(field, &suffixes);
            !suffixes.is_empty()
        }),
        _ => {}
    }
}

/// How a [`Filter`] compares a column, on the left, with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// The value is absent.
    IsNull,
    /// The value is present.
    IsNotNull,
}

/// A condition that every row of a query's result satisfies.
#[derive(Clone, Debug)]
pub struct Filter {
    /// A column's name, followed by the names of nested fields.
    pub column: Vec<String>,
    /// The operator.
    pub comparison: Comparison,
    /// The comparison must hold for at least one of these. The null tests have none.
    pub constants: Builder,
}

impl Filter {
    /// Whether a present value in `min..=max` could pass. A bound of none is unknown.
    pub fn may_match_range(&self, min: Option<Value<'_>>, max: Option<Value<'_>>) -> bool {
        let constants = self.constants.column();
        let may_match = |constant| {
            let [low, high] = [min, max].map(|bound| compare_values(bound?, constant));
            match self.comparison {
                Comparison::Equal => low.is_none_or(Ordering::is_le) && high.is_none_or(Ordering::is_ge),
                Comparison::NotEqual => low.is_none_or(Ordering::is_ne) || high.is_none_or(Ordering::is_ne),
                Comparison::Less => low.is_none_or(Ordering::is_lt),
                Comparison::LessOrEqual => low.is_none_or(Ordering::is_le),
                Comparison::Greater => high.is_none_or(Ordering::is_gt),
                Comparison::GreaterOrEqual => high.is_none_or(Ordering::is_ge),
                Comparison::IsNull | Comparison::IsNotNull => false,
            }
        };
        self.comparison == Comparison::IsNotNull || (0..constants.rows).any(|row| may_match(constants.get(row)))
    }

    /// Whether `value`, which may be absent, could pass.
    pub fn may_match_value(&self, value: Value<'_>) -> bool {
        match value {
            Value::Null => self.comparison == Comparison::IsNull,
            _ => self.may_match_range(Some(value), Some(value)),
        }
    }
}

/// The SQL order of two values. None if their types have no exact comparison, or one is NaN.
fn compare_values(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    use Value::{Bool, Bytes, Date, Decimal, F32, F64, I32, I64, Text, Timestamp};
    let get_units = |value| match value {
        I32(units) => Some((i128::from(units), 0)),
        I64(units) => Some((units.into(), 0)),
        Decimal { units, scale } => Some((i128::from_le_bytes(units), scale)),
        _ => None,
    };
    let compare_units = |(left, left_scale): (i128, u8), (right, right_scale): (i128, u8)| {
        let rescale = |units: i128, digits: u8| units.checked_mul(10i128.checked_pow(digits.into())?);
        let left = rescale(left, right_scale.saturating_sub(left_scale))?;
        Some(left.cmp(&rescale(right, left_scale.saturating_sub(right_scale))?))
    };
    match (left, right) {
        (Bool(left), Bool(right)) => Some(left.cmp(&right)),
        (Date(left), Date(right)) => Some(left.cmp(&right)),
        (Text(left), Text(right)) | (Bytes(left), Bytes(right)) => Some(left.cmp(right)),
        (F32(left), F32(right)) => left.partial_cmp(&right),
        (F64(left), F64(right)) => left.partial_cmp(&right),
        (Timestamp { units: left, scale: left_scale, .. }, Timestamp { units: right, scale: right_scale, .. }) => {
            compare_units((left.into(), left_scale), (right.into(), right_scale))
        }
        _ => compare_units(get_units(left)?, get_units(right)?),
    }
}

#[cfg(test)]
mod tests {
    use super::{Comparison::*, *};

    #[test]
    fn a_range_may_match_exactly_when_one_of_its_values_passes() {
        let mut constants = Builder::new(&"decimal(3, 1)".parse().unwrap());
        constants.push_fixed(20i128.to_le_bytes());
        type Operator = fn(&i32, &i32) -> bool;
        let cases: [(_, Operator); 6] = [
            (Equal, i32::eq),
            (NotEqual, i32::ne),
            (Less, i32::lt),
            (LessOrEqual, i32::le),
            (Greater, i32::gt),
            (GreaterOrEqual, i32::ge),
        ];
        for (comparison, passes) in cases {
            let filter = Filter { column: Vec::new(), comparison, constants: constants.clone() };
            for (min, max) in (0..5).flat_map(|min| (min..5).map(move |max| (min, max))) {
                let actual = filter.may_match_range(Some(Value::I32(min)), Some(Value::I32(max)));
                assert_eq!(actual, (min..=max).any(|value| passes(&value, &2)), "{comparison:?} on {min}..={max}");
            }
            assert!(filter.may_match_value(Value::Text(b"2")));
            assert!(!filter.may_match_value(Value::Null));
        }
    }
}
