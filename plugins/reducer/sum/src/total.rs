//! Running sums of each kind of number.

use millrace::batch::{Builder, Column, ExactSum};
use millrace::{Kind, Type, Value};

/// A sum in progress. Only reading it can overflow.
pub trait Total: Clone + Default {
    /// The type that `save` writes.
    fn saved() -> Type;
    fn add(&mut self, value: Value<'_>);
    fn save(&self, to: &mut Builder);
    fn add_saved(&mut self, from: &Column<'_>, row: usize);
    /// The sum as `ty`, if it fits.
    fn read(&self, ty: &Type) -> Option<Value<'static>>;
}

/// For i32 and i64.
impl Total for i128 {
    fn saved() -> Type {
        Type { precision: 38, ..Kind::Decimal.into() }
    }

    #[inline(always)]
    fn add(&mut self, value: Value<'_>) {
        match value {
            Value::I64(number) => *self += i128::from(number),
            Value::I32(number) => *self += i128::from(number),
            _ => {}
        }
    }

    fn save(&self, to: &mut Builder) {
        to.push_fixed(self.to_le_bytes());
    }

    fn add_saved(&mut self, from: &Column<'_>, row: usize) {
        *self += i128::from_le_bytes(from.fixed()[row]);
    }

    #[inline]
    fn read(&self, ty: &Type) -> Option<Value<'static>> {
        match ty.kind {
            Kind::I32 => (*self).try_into().ok().map(Value::I32),
            _ => (*self).try_into().ok().map(Value::I64),
        }
    }
}

/// For floats and decimals.
impl Total for ExactSum {
    fn saved() -> Type {
        Kind::Bytes.into()
    }

    fn add(&mut self, value: Value<'_>) {
        match value {
            Value::F32(number) => self.add_float(number.into()),
            Value::F64(number) => self.add_float(number),
            Value::Decimal { units, .. } => self.add_scaled(i128::from_le_bytes(units), 0),
            _ => {}
        }
    }

    fn save(&self, to: &mut Builder) {
        to.push_with(|bytes| self.serialize_into(bytes));
    }

    fn add_saved(&mut self, from: &Column<'_>, row: usize) {
        self.add_serialized(from.bytes(row));
    }

    fn read(&self, ty: &Type) -> Option<Value<'static>> {
        match ty.kind {
            Kind::F32 => Some(self.to_f32()).filter(|sum| sum.is_finite() || !self.has_finite_terms()).map(Value::F32),
            Kind::F64 => Some(self.to_f64()).filter(|sum| sum.is_finite() || !self.has_finite_terms()).map(Value::F64),
            _ => (self.to_integer().filter(|units| units.unsigned_abs() < 10u128.pow(ty.precision.into())))
                .map(|units| Value::Decimal { units: units.to_le_bytes(), scale: ty.scale }),
        }
    }
}

/// For optional numbers: absent ones are left out, and a sum of none is absent.
impl<T: Total> Total for Option<T> {
    fn saved() -> Type {
        Type::nested(Kind::Optional, [T::saved()])
    }

    fn add(&mut self, value: Value<'_>) {
        if !matches!(value, Value::Null) {
            self.get_or_insert_default().add(value);
        }
    }

    fn save(&self, to: &mut Builder) {
        let Some(total) = self else { return to.push_default() };
        total.save(&mut to.children[0]);
        to.end_row();
    }

    fn add_saved(&mut self, from: &Column<'_>, row: usize) {
        if from.values[row] != 0 {
            self.get_or_insert_default().add_saved(&from.children[0], row);
        }
    }

    fn read(&self, ty: &Type) -> Option<Value<'static>> {
        self.as_ref().map_or(Some(Value::Null), |total| total.read(&ty.children[0]))
    }
}
