//! Skips row groups whose statistics show that no row passes a query's filter.

use crate::primitive::Conversion;
use crate::schema::Schema;
use millrace::prelude::*;
use millrace::pushdown::{Comparison, Filter};
use parquet::basic::ColumnOrder;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;

/// A filter on one leaf column of a file.
pub struct RowGroupFilter<'a> {
    filter: &'a Filter,
    ty: Type,
    leaf: usize,
    conversion: Conversion,
    /// Whether the file declares that its bounds follow the order of the logical type.
    has_type_order: bool,
}

impl<'a> RowGroupFilter<'a> {
    /// None if the filter's column is not a scalar of this file.
    pub fn new(filter: &'a Filter, schema: &mut Schema<'_>, footer: &ParquetMetaData) -> Option<Self> {
        let (name, path) = filter.column.split_first()?;
        let (column_type, node) = schema.find_column(name)?.ok()?;
        let (ty, leaf, conversion) = node.find_leaf(&column_type, path)?;
        let order = footer.file_metadata().column_orders().and_then(|orders| orders.get(leaf));
        let has_type_order = matches!(order, Some(ColumnOrder::TYPE_DEFINED_ORDER(_)));
        Some(Self { filter, ty: ty.clone(), leaf, conversion, has_type_order })
    }

    /// Whether any row of `group` could pass.
    pub fn may_match(&self, group: &RowGroupMetaData) -> bool {
        let Some(statistics) = group.column(self.leaf).statistics() else { return true };
        let null_count = statistics.null_count_opt();
        match self.filter.comparison {
            Comparison::IsNull => null_count != Some(0),
            _ if null_count == Some(group.num_rows().cast_unsigned()) => false,
            comparison => {
                let [min, max] = [statistics.min_bytes_opt(), statistics.max_bytes_opt()]
                    .map(|bound| self.decode_bound(statistics, bound?));
                // Bounds omit NaN, which SQL orders above every other number.
                let nan_may_pass = matches!(self.ty.kind, Kind::F32 | Kind::F64)
                    && statistics.nan_count_opt() != Some(0)
                    && matches!(comparison, Comparison::NotEqual | Comparison::Greater | Comparison::GreaterOrEqual);
                nan_may_pass || self.filter.may_match_range(min, max)
            }
        }
    }

    /// None if the order of the stored values is not that of the values that are read.
    fn decode_bound<'b>(&self, statistics: &Statistics, bytes: &'b [u8]) -> Option<Value<'b>> {
        let scale = self.ty.scale;
        // Old writers compared arrays as signed bytes.
        let has_array_order = self.has_type_order && !statistics.is_min_max_deprecated();
        let read_integer = || match statistics {
            Statistics::Int32(_) => Some(i32::from_le_bytes(bytes.try_into().ok()?).into()),
            Statistics::Int64(_) => Some(i64::from_le_bytes(bytes.try_into().ok()?)),
            _ => None,
        };
        Some(match (self.conversion, self.ty.kind) {
            (Conversion::None, Kind::Bool) => Value::Bool(*bytes.first()? != 0),
            (Conversion::None, Kind::I32 | Kind::I64) => Value::I64(read_integer()?),
            (Conversion::None, Kind::Date) => Value::Date(read_integer()?.try_into().ok()?),
            (Conversion::None, Kind::Timestamp | Kind::LocalTimestamp) => {
                Value::Timestamp { units: read_integer()?, scale, utc: self.ty.kind == Kind::Timestamp }
            }
            (Conversion::None, Kind::F32) => Value::F32(f32::from_le_bytes(bytes.try_into().ok()?)),
            (Conversion::None, Kind::F64) => Value::F64(f64::from_le_bytes(bytes.try_into().ok()?)),
            (Conversion::None, Kind::Text) if has_array_order => Value::Text(bytes),
            (Conversion::None, Kind::Bytes) if has_array_order && matches!(statistics, Statistics::ByteArray(_)) => {
                Value::Bytes(bytes)
            }
            (Conversion::Decimal, _) if let Some(units) = read_integer() => {
                Value::Decimal { units: i128::from(units).to_le_bytes(), scale }
            }
            (Conversion::Decimal, _) if has_array_order && statistics.min_is_exact() && statistics.max_is_exact() => {
                Value::Decimal { units: logical::decimal(bytes).ok()?, scale }
            }
            _ => return None,
        })
    }
}
