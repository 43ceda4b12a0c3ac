//! Functions of lists. Most compute the indexes of their result's items, and gather those once.

use super::call::{Call, FunctionTable};
use crate::error::{Result, bail};
use crate::expr::exact::{OUT_OF_RANGE, map_exact_rows};
use crate::expr::kernel::{KernelContext, NoValue, RowResult};
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Boolean, Decimal, Float64, Int32, Int64, Int128, List, Map, Null, Text};
use crate::types::{Field, MAX_PRECISION};
use crate::vector::{NULL_INDEX, Vector};
use millrace_records::{ExactSum, append, span, span_range};
use std::ops::Range;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("list_value list_pack", bind_constructor),
    ("array_length cardinality", bind_length),
    ("list_contains list_has array_contains array_has list_position list_indexof array_position", bind_search),
    ("list_has_any list_has_all", bind_overlap),
    ("list_concat list_cat array_concat", |call| bind_concat(call.accept_null_arguments())),
    ("list_append array_append", |call| bind_insertion(call, 1)),
    ("list_prepend array_prepend", |call| bind_insertion(call, 0)),
    ("list_reverse array_reverse", |call| bind_rearrangement(call, |_, rows| rows.reverse())),
    ("list_sort array_sort list_reverse_sort", bind_sort),
    ("list_distinct array_distinct", |call| bind_rearrangement(call, remove_duplicates)),
    ("list_unique", |call| bind_length(Call::new("len", vec![bind_rearrangement(call, remove_duplicates)?]))),
    ("list_min list_max", bind_extreme),
    ("list_count", |call| {
        bind_length(Call::new(
            "len",
            vec![bind_rearrangement(call, |items, rows| rows.retain(|row| items.is_valid(*row)))?],
        ))
    }),
    ("list_sum list_avg", bind_sum),
    ("flatten", bind_flatten),
    ("array_to_string", bind_join),
    ("range generate_series", bind_range),
];

/// Returns the item field of argument `index`, which must be a list.
pub(super) fn get_item_field(call: &Call, index: usize) -> Result<Field> {
    match call.get_type(index) {
        List(item) => Ok((*item).clone()),
        _ => call.reject_arguments(&format!("a list as argument {}", index + 1)),
    }
}

#[inline]
pub(super) fn get_item_rows(lists: &Vector<'_>, row: usize) -> Range<usize> {
    span_range(lists.get_spans_and_items().0[row])
}

/// Creates lists of the rows of `items` whose indexes `select_items` appends.
pub(super) fn gather_lists<'a>(
    context: &mut KernelContext<'_>,
    items: &Vector<'a>,
    select_items: &mut dyn FnMut(usize, &mut Vec<u32>) -> RowResult<()>,
) -> Vector<'a> {
    let (spans, item_rows) = context.append_rows(select_items);
    Vector::new_list(spans, items.take(&item_rows))
}

/// Returns for each list the item at the index that `select_item` returns, or null.
pub(super) fn gather_items<'a>(
    context: &mut KernelContext<'_>,
    items: &Vector<'a>,
    mut select_item: impl FnMut(usize) -> Option<usize>,
) -> Vector<'a> {
    let item_rows = context.collect_rows(|row| Ok(select_item(row)));
    items.take_or_null(&Vec::from_iter(item_rows.iter().map(|item| item.map_or(NULL_INDEX, |item| item as u32))))
}

fn bind_constructor(mut call: Call) -> Result<Expr> {
    let item_type;
    (call.arguments, item_type) = Expr::coerce_to_common_type(call.arguments)?;
    call.accept_null_arguments().build_expr(DataType::new_list(item_type, true), |arguments, context| {
        let row_count = context.row_count;
        let items = if arguments.is_empty() { Vector::new_null(&Null, 0) } else { Vector::concat(arguments) };
        gather_lists(context, &items, &mut |row, item_rows| {
            item_rows.extend((0..arguments.len()).map(|index| (index * row_count + row) as u32));
            Ok(())
        })
    })
}

pub(super) fn bind_length(call: Call) -> Result<Expr> {
    if call.arguments.len() != 1 || !matches!(call.get_type(0), List(_) | Map(_)) {
        return call.reject_arguments("a list or a map");
    }
    call.build_expr(Int64, |arguments, _| arguments[0].get_item_ranges().map(|items| items.len() as i64).collect())
}

/// Returns the type to which the items of the list at `list_index` and the other of two arguments convert.
fn find_item_type(call: &Call, list_index: usize) -> Result<DataType> {
    if call.arguments.len() != 2 {
        return call.reject_arguments("a list and an item");
    }
    let item =
        if call.get_type(list_index) == Null { Field::new("", Null, true) } else { get_item_field(call, list_index)? };
    Ok(Expr::coerce_to_common_type(vec![Expr::new_column(0, &item), call.arguments[1 - list_index].clone()])?.1)
}

pub(super) fn bind_search(call: Call) -> Result<Expr> {
    let item_type = find_item_type(&call, 0)?;
    let call = call.coerce_to(&[DataType::new_list(item_type.clone(), true), item_type])?;
    let find_index = |arguments: &[Vector<'_>], row| {
        let items = arguments[0].get_spans_and_items().1;
        get_item_rows(&arguments[0], row).position(|item| items.compare_rows(item, &arguments[1], row).is_eq())
    };
    let call = call.accept_null_arguments().allow_null_result();
    if call.name.ends_with("contains") || call.name.ends_with("has") {
        return call.build_expr(Boolean, move |arguments, context| {
            context.map_rows(|row| {
                // As with `in`, an empty list does not contain even an unknown value.
                let is_known = arguments[1].is_valid(row) || get_item_rows(&arguments[0], row).is_empty();
                (is_known && arguments[0].is_valid(row))
                    .then(|| find_index(arguments, row).is_some())
                    .ok_or(NoValue::Null)
            })
        });
    }
    call.build_expr(Int32, move |arguments, context| {
        context.map_rows(|row| {
            Ok(find_index(arguments, row).filter(|_| arguments[0].is_valid(row)).ok_or(NoValue::Null)? as i32 + 1)
        })
    })
}

fn coerce_lists(mut call: Call) -> Result<Call> {
    call.arguments = Expr::coerce_to_common_type(call.arguments)?.0;
    get_item_field(&call, 0).map(|_| call)
}

fn bind_overlap(call: Call) -> Result<Expr> {
    let needs_all = call.name == "list_has_all";
    let call = coerce_lists(call)?;
    let list_type = call.get_type(0);
    call.coerce_to(&[list_type.clone(), list_type])?.build_expr(Boolean, move |arguments, context| {
        let [items, sought_items] = [0, 1].map(|index| arguments[index].get_spans_and_items().1);
        let mut sorted_rows = Vec::new();
        context.map_rows(|row| {
            sorted_rows.clear();
            sorted_rows.extend(get_item_rows(&arguments[0], row));
            sorted_rows.sort_unstable_by(|left, right| items.compare_rows(*left, items, *right));
            let is_present =
                |sought| sorted_rows.binary_search_by(|item| items.compare_rows(*item, sought_items, sought)).is_ok();
            let mut sought_rows = get_item_rows(&arguments[1], row).filter(|sought| sought_items.is_valid(*sought));
            Ok(if needs_all { sought_rows.all(is_present) } else { sought_rows.any(is_present) })
        })
    })
}

pub(super) fn bind_concat(call: Call) -> Result<Expr> {
    let call = coerce_lists(call)?;
    let list_type = call.get_type(0);
    call.build_expr(list_type, |arguments, context| {
        let (parent_rows, items): (Vec<_>, Vec<_>) = arguments.iter().map(Vector::unnest).unzip();
        let parent_rows = parent_rows.concat();
        let mut item_rows = Vec::from_iter(0..parent_rows.len() as u32);
        item_rows.sort_by_key(|item| parent_rows[*item as usize]);
        let find_start = |row: usize| item_rows.partition_point(|item| (parent_rows[*item as usize] as usize) < row);
        let spans = (0..context.row_count).map(|row| span(find_start(row), find_start(row + 1))).collect();
        Vector::new_list(spans, Vector::concat(&items).take(&item_rows))
    })
}

fn bind_insertion(mut call: Call, item_index: usize) -> Result<Expr> {
    let item_type = find_item_type(&call, 1 - item_index)?;
    let item = call.arguments.remove(item_index).coerce_to(&item_type)?;
    call.arguments.insert(item_index, bind_constructor(Call::new("list_value", vec![item]))?);
    bind_concat(call.accept_null_arguments())
}

/// Binds a function whose result is the items that `rearrange` leaves, given the indexes of one list's items.
fn build_rearrangement(
    call: Call,
    rearrange: impl Fn(&Vector<'_>, &mut Vec<usize>) + Send + Sync + 'static,
) -> Result<Expr> {
    get_item_field(&call, 0)?;
    let list_type = call.get_type(0);
    call.build_expr(list_type, move |arguments, context| {
        let items = arguments[0].get_spans_and_items().1;
        let mut rows = Vec::new();
        gather_lists(context, items, &mut |row, item_rows| {
            rows.extend(get_item_rows(&arguments[0], row));
            rearrange(items, &mut rows);
            item_rows.extend(rows.drain(..).map(|item| item as u32));
            Ok(())
        })
    })
}

fn bind_rearrangement(call: Call, rearrange: fn(&Vector<'_>, &mut Vec<usize>)) -> Result<Expr> {
    if call.arguments.len() == 1 { build_rearrangement(call, rearrange) } else { call.reject_arguments("one list") }
}

/// Keeps the first occurrence of each item that is not null.
fn remove_duplicates(items: &Vector<'_>, rows: &mut Vec<usize>) {
    rows.retain(|row| items.is_valid(*row));
    rows.sort_by(|left, right| items.compare_rows(*left, items, *right));
    rows.dedup_by(|left, right| items.compare_rows(*left, items, *right).is_eq());
    rows.sort_unstable();
}

fn bind_sort(call: Call) -> Result<Expr> {
    let mut is_descending = call.name == "list_reverse_sort";
    let mut nulls_first = false;
    let parameter_types = [vec![call.get_type(0)], vec![Text; call.arguments.len().saturating_sub(1)]].concat();
    let call = call.coerce_to(&parameter_types)?;
    for index in 1..call.arguments.len() {
        match &*call.get_constant_text(index)?.to_lowercase() {
            order @ ("asc" | "desc") => is_descending = order == "desc",
            order @ ("nulls first" | "nulls last") => nulls_first = order == "nulls first",
            order => bail!(
                "the order of `{}` is '{order}'; expected 'asc', 'desc', 'nulls first' or 'nulls last'",
                call.name
            ),
        }
    }
    let sort_rows = move |items: &Vector<'_>, rows: &mut Vec<usize>| {
        rows.sort_by(|left, right| {
            let is_reversed = if items.is_valid(*left) && items.is_valid(*right) { is_descending } else { nulls_first };
            if is_reversed {
                items.compare_rows(*right, items, *left)
            } else {
                items.compare_rows(*left, items, *right)
            }
        });
    };
    build_rearrangement(call, sort_rows)
}

fn bind_extreme(call: Call) -> Result<Expr> {
    let item_type = get_item_field(&call, 0)?.data_type;
    let is_max = call.name == "list_max";
    let call = call.coerce_to(&[DataType::new_list(item_type.clone(), true)])?.allow_null_result();
    call.build_expr(item_type, move |arguments, context| {
        let items = arguments[0].get_spans_and_items().1;
        gather_items(context, items, |row| {
            let rows = get_item_rows(&arguments[0], row).filter(|item| items.is_valid(*item));
            let compare = |left: &usize, right: &usize| items.compare_exactly(*left, items, *right);
            if is_max { rows.max_by(compare) } else { rows.min_by(compare) }
        })
    })
}

fn bind_sum(call: Call) -> Result<Expr> {
    let is_average = call.name == "list_avg";
    let item_type = match get_item_field(&call, 0)?.data_type {
        Decimal { scale, .. } if !is_average => Decimal { precision: MAX_PRECISION, scale },
        item_type if item_type.is_integer() && !is_average => Int128,
        _ => Float64,
    };
    let call = call.coerce_to(&[DataType::new_list(item_type.clone(), true)])?.allow_null_result().allow_failure();
    call.build_expr(item_type.clone(), move |arguments, context| {
        let items = arguments[0].get_spans_and_items().1;
        let add_items = |row| {
            let mut sum = ExactSum::default();
            let rows = get_item_rows(&arguments[0], row).filter(|item| items.is_valid(*item));
            let count = rows
                .inspect(|item| match item_type {
                    Float64 => sum.add_float(items.get_values()[*item]),
                    _ => sum.add_scaled(items.get_integer(*item), 0),
                })
                .count();
            if count > 0 { Ok((sum, if is_average { count } else { 1 })) } else { Err(NoValue::Null) }
        };
        match item_type {
            Float64 => context.map_rows(|row| add_items(row).map(|(sum, divisor)| sum.to_f64() / divisor as f64)),
            _ => map_exact_rows(context, &item_type, |row| Ok(add_items(row)?.0.to_integer().ok_or(OUT_OF_RANGE)?)),
        }
    })
}

fn bind_flatten(call: Call) -> Result<Expr> {
    let inner_type = get_item_field(&call, 0)?.data_type;
    if call.arguments.len() != 1 || !matches!(inner_type, List(_)) {
        return call.reject_arguments("a list of lists");
    }
    call.build_expr(inner_type, |arguments, context| {
        let inner_lists = arguments[0].get_spans_and_items().1;
        gather_lists(context, inner_lists.get_spans_and_items().1, &mut |row, item_rows| {
            let inner_rows = get_item_rows(&arguments[0], row).filter(|inner| inner_lists.is_valid(*inner));
            item_rows.extend(inner_rows.flat_map(|inner| get_item_rows(inner_lists, inner)).map(|item| item as u32));
            Ok(())
        })
    })
}

fn bind_join(mut call: Call) -> Result<Expr> {
    get_item_field(&call, 0)?;
    let list_type = DataType::new_list(Text, true);
    call.arguments[0] = call.arguments[0].clone().cast_to(&list_type)?;
    call.coerce_to(&[list_type, Text])?.allow_null_result().build_expr(Text, |arguments, context| {
        let items = arguments[0].get_spans_and_items().1;
        context.write_rows(|row, output| {
            let mut rows = get_item_rows(&arguments[0], row);
            if !rows.is_empty() && !rows.any(|item| items.is_valid(item)) {
                return Err(NoValue::Null);
            }
            for (index, item) in get_item_rows(&arguments[0], row).filter(|item| items.is_valid(*item)).enumerate() {
                append(output, if index > 0 { arguments[1].get_bytes(row) } else { &[] });
                append(output, items.get_bytes(item));
            }
            Ok(())
        })
    })
}

fn bind_range(mut call: Call) -> Result<Expr> {
    const MAX_ITEM_COUNT: i128 = 1 << 23;
    let includes_end = call.name == "generate_series";
    if call.arguments.len() == 1 {
        call.arguments.insert(0, Expr::new_integer(0));
    }
    let call = call.with_default(2, Expr::new_integer(1)).coerce_to(&[Int64, Int64, Int64])?.allow_failure();
    call.build_expr(DataType::new_list(Int64, false), move |arguments, context| {
        let (spans, items) = context.append_rows(|row, items| {
            let [start, end, step] = [0, 1, 2].map(|index| arguments[index].get_integer(row));
            let distance = (end - start) * step.signum() - i128::from(!includes_end);
            let count = if distance < 0 || step == 0 { 0 } else { distance / step.abs() + 1 };
            if count > MAX_ITEM_COUNT {
                return Err("the list has more than 8,388,608 items".into());
            }
            items.extend((0..count).map(|index| (start + index * step) as i64));
            Ok(())
        });
        Vector::new_list(spans, items.into())
    })
}
