//! What the reducers that compare values share: the order of values, the field to rank by, and
//! keeping one value for each key.

mod keeper;
mod untyped;

pub use keeper::{BestValueAggregator, Rule};

use millrace::batch::Column;
use millrace::{Error, Kind, Result, Type, Value, bail};
use std::cmp::Ordering;
use std::sync::OnceLock;
use table::strip_optional;

/// Which values rank ahead, and by which of their fields.
pub struct Ranking {
    /// How a value that ranks ahead compares to one behind it.
    ahead: Ordering,
    ty: Type,
    /// The fields that are compared, in turn; none for a value that is not a row or tuple.
    fields: Vec<usize>,
    /// Whether fields that tie imply values that are identical.
    is_total: bool,
    /// The first comparison of untyped text that had no certain result.
    ambiguity: OnceLock<String>,
}

impl Ranking {
    /// For values of type `ty`, where `by` names fields of a row.
    pub fn new(ty: &Type, by: &[String], ahead: Ordering) -> Result<Self> {
        if ty.nodes().iter().any(|node| node.kind == Kind::OneOf) {
            bail!("it compares values that are all of one type, and these are {ty}");
        }
        let ty = strip_optional(ty).clone();
        let columns = if ty.kind == Kind::Row { &ty.children[..] } else { &[] };
        let find_field = |name: &String| {
            let index = columns.iter().position(|field| field.name == *name);
            index.ok_or_else(|| table::report_unknown_column("by", name, columns.iter().map(|field| &*field.name)))
        };
        let fields = match by {
            [] if ty.kind.has_fields() => (0..ty.children.len()).collect(),
            _ => by.iter().map(find_field).collect::<Result<_>>()?,
        };
        Ok(Self { ahead, ty, fields, is_total: by.is_empty(), ambiguity: OnceLock::new() })
    }

    /// `Less` if the first row ranks ahead of the second. An absent value is behind every other.
    /// Call [`check_comparisons`](Self::check_comparisons) before relying on the results.
    #[inline]
    pub fn order(&self, (ours, row): (&Column<'_>, usize), (theirs, other): (&Column<'_>, usize)) -> Ordering {
        self.order_values(ours.get(row), theirs.get(other))
    }

    /// Fails if the order of two untyped values so far depended on a type that the job did not give.
    pub fn check_comparisons(&self) -> Result {
        self.ambiguity.get().map_or(Ok(()), |reason| Err(Error::new(reason)))
    }

    #[inline]
    fn order_values(&self, a: Value<'_>, b: Value<'_>) -> Ordering {
        match (a, b) {
            (Value::Row(left), Value::Row(right)) | (Value::Tuple(left), Value::Tuple(right)) => {
                let order_field = |index: &usize| {
                    Some(self.order_field(left.at(*index)?, right.at(*index)?, &self.ty.children[*index]))
                };
                let order = first_difference(self.fields.iter().filter_map(order_field));
                order.then_with(|| self.break_tie(a, b))
            }
            _ => self.order_field(a, b, &self.ty).then_with(|| self.break_tie(a, b)),
        }
    }

    /// Separates untyped values that are equal but spelled differently, such as `7` and `7.0`.
    fn break_tie(&self, a: Value<'_>, b: Value<'_>) -> Ordering {
        if self.is_total { compare(a, b) } else { Ordering::Equal }
    }

    #[inline]
    fn order_field(&self, a: Value<'_>, b: Value<'_>, ty: &Type) -> Ordering {
        let is_absent =
            |value| matches!(value, Value::Null) || matches!(value, Value::Text([])) && table::is_untyped(ty);
        let order = match (a, b) {
            _ if is_absent(a) || is_absent(b) => return is_absent(a).cmp(&is_absent(b)),
            (Value::Text(a), Value::Text(b)) if !strip_optional(ty).class.is_empty() => {
                let (order, is_certain) = untyped::compare_untyped(a, b);
                if !is_certain {
                    self.ambiguity.get_or_init(|| untyped::describe_ambiguity(a, b, &ty.name));
                }
                order
            }
            _ => compare(a, b),
        };
        if self.ahead.is_lt() { order } else { order.reverse() }
    }
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Two values of one type, in the order that the shuffle gives keys.
fn compare(a: Value<'_>, b: Value<'_>) -> Ordering {
    use Value::*;
    // As Java's Double.compare: every NaN is the same, and greatest.
    let floats = |a: f64, b: f64| if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { a.total_cmp(&b) };
    match (a, b) {
        (I64(a), I64(b)) | (Timestamp { units: a, .. }, Timestamp { units: b, .. }) => a.cmp(&b),
        (F64(a), F64(b)) => floats(a, b),
        (Text(a), Text(b)) | (Bytes(a), Bytes(b)) => a.cmp(b),
        (I32(a), I32(b)) | (Date(a), Date(b)) => a.cmp(&b),
        (F32(a), F32(b)) => floats(a.into(), b.into()),
        (Bool(a), Bool(b)) => a.cmp(&b),
        (Decimal { units: a, .. }, Decimal { units: b, .. }) => i128::from_le_bytes(a).cmp(&i128::from_le_bytes(b)),
        (Tuple(a), Tuple(b)) | (Row(a), Row(b)) => {
            first_difference(a.iter().zip(b.iter()).map(|((_, a), (_, b))| compare(a, b)))
        }
        (List(a), List(b)) => first_difference(a.iter().zip(b.iter()).map(|(a, b)| compare(a, b)))
            .then(a.iter().len().cmp(&b.iter().len())),
        (Map(a), Map(b)) => {
            let entries = a.iter().zip(a.values()).zip(b.iter().zip(b.values()));
            first_difference(entries.map(|(a, b)| compare(a.0, b.0).then_with(|| compare(a.1, b.1))))
                .then(a.iter().len().cmp(&b.iter().len()))
        }
        _ => matches!(b, Null).cmp(&matches!(a, Null)),
    }
}
