//! The `sum` combiner and reducer: Hadoop's LongSumReducer, for every kind of number.

mod pending;
mod total;

use millrace::batch::{self, Batch, BatchCombiner, Builder, Column, CombinerInfo, ExactSum};
use millrace::prelude::*;
use millrace::{CombinedValues, Combining};
use pending::Pending;
use total::Total;

/// How many groups are emitted at a time.
const DRAINED: usize = 4096;

struct Sum {
    ty: Type,
    totals: Totals,
    pending: Pending,
}

/// A total for each group.
enum Totals {
    Whole(Vec<i128>),
    Exact(Vec<ExactSum>),
    OptionalWhole(Vec<Option<i128>>),
    OptionalExact(Vec<Option<ExactSum>>),
}

/// Runs the same code on whichever kind of totals there are.
macro_rules! with {
    ($totals:expr, |$name:ident| $body:expr) => {
        match $totals {
            Totals::Whole($name) => $body,
            Totals::Exact($name) => $body,
            Totals::OptionalWhole($name) => $body,
            Totals::OptionalExact($name) => $body,
        }
    };
}

impl Totals {
    fn of(ty: &Type) -> Result<Self> {
        let optional = ty.kind == Kind::Optional;
        Ok(match (if optional { ty.children[0].kind } else { ty.kind }, optional) {
            (Kind::I32 | Kind::I64, false) => Self::Whole(Vec::new()),
            (Kind::I32 | Kind::I64, true) => Self::OptionalWhole(Vec::new()),
            (Kind::F32 | Kind::F64 | Kind::Decimal, false) => Self::Exact(Vec::new()),
            (Kind::F32 | Kind::F64 | Kind::Decimal, true) => Self::OptionalExact(Vec::new()),
            (Kind::Text, _) => {
                bail!("it adds numbers, and these are text; give the column a numeric type in the format's `schema`")
            }
            _ => bail!("it adds values that are all of one type: i32, i64, f32, f64 or decimal"),
        })
    }
}

impl Plugin for Sum {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self { ty: Type::default(), totals: Totals::Whole(Vec::new()), pending: Pending::default() })
    }
}

#[inline(always)]
fn finished(total: &impl Total, ty: &Type) -> Result<Value<'static>> {
    total.read(ty).ok_or_else(|| Error::new(format_args!("the sum overflows {ty}")))
}

fn saved_type<T: Total>(_: &[T]) -> Type {
    T::saved()
}

#[inline(always)]
fn total_of<T: Total>(totals: &mut Vec<T>, group: u32) -> &mut T {
    while totals.len() <= group as usize {
        totals.push(T::default());
    }
    &mut totals[group as usize]
}

#[inline(never)]
fn fold<T: Total>(totals: &mut Vec<T>, groups: &[u32], partial: bool, values: &Column<'_>) {
    for (row, group) in groups.iter().enumerate() {
        let total = total_of(totals, *group);
        if partial { total.add_saved(values, row) } else { total.add(values.get(row)) }
    }
}

fn drain<T: Total>(totals: &mut Vec<T>, pending: &mut Pending, partial: bool, ty: &Type) -> Result {
    let (mut values, count) =
        (Builder::new(&if partial { T::saved() } else { ty.clone() }), totals.len().max(pending.groups()));
    let (mut totals, mut pending) = (totals.drain(..), pending.drain());
    for first in (0..count).step_by(DRAINED) {
        for group in first..count.min(first + DRAINED) {
            let mut total = totals.next().unwrap_or_default();
            pending.next().into_iter().for_each(|part| total.add(Value::I64(part)));
            match partial {
                true => total.save(&mut values),
                false => values.push(finished(&total, ty).map_err(|error| error.at(group as u64))?)?,
            }
        }
        batch::emit(&Batch { keys: Column::nulls(values.rows()), values: values.column() });
        values.truncate(0);
    }
    Ok(())
}

impl BatchCombiner for Sum {
    fn open(&mut self, input: &RecordType) -> Result<CombinerInfo> {
        (self.ty, self.totals) = (input.value.clone(), Totals::of(&input.value)?);
        Ok(CombinerInfo {
            partial: with!(&self.totals, |totals| saved_type(totals)),
            any_order: true,
            wants_keys: false,
        })
    }

    fn fold(&mut self, groups: &[u32], partial: bool, values: &Column<'_>) -> Result {
        match &mut self.totals {
            Totals::Whole(totals) if values.ty.kind == Kind::I64 => {
                self.pending.fold(groups, values.fixed(), |group, part| *total_of(totals, group) += part)
            }
            any => with!(any, |totals| fold(totals, groups, partial, values)),
        }
        Ok(())
    }

    fn drain(&mut self, partial: bool) -> Result {
        with!(&mut self.totals, |totals| drain(totals, &mut self.pending, partial, &self.ty))
    }
}

fn sum<T: Total>(_: &[T], values: &mut Values<(Any, Any)>, ty: &Type) -> Result<Value<'static>> {
    let mut total = T::default();
    values.for_each(|entry| total.add(entry.value()));
    finished(&total, ty)
}

impl Reducer for Sum {
    type In = (Any, Any);
    type Out = (Any, Any);

    fn output(&self, input: &RecordType) -> Result<RecordType> {
        Totals::of(&input.value).map(|_| input.clone())
    }

    fn reduce(&self, key: Value<'_>, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let ty = &values.types().value;
        out.emit(key, with!(&Totals::of(ty)?, |totals| sum(totals, values, ty))?);
        Ok(())
    }
}

impl Combining for Sum {
    fn get_combined_values(&self) -> CombinedValues {
        CombinedValues::PerKey
    }
}

export!(Sum: BatchCombiner + Reducer + Combining);
