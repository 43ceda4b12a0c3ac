//! Functions of values of any type: conditionals, struct constructors, subscripts and maps.

use super::call::{Call, FunctionTable};
use super::lists::{gather_items, get_item_field, get_item_rows};
use super::utf8::{count_chars, get_byte_range};
use crate::error::{Result, bail, suggest_name};
use crate::expr::compare::Comparison;
use crate::expr::kernel::KernelContext;
use crate::expr::tree::Expr;
use crate::types::DataType::{self, Int64, List, Map, Struct, Text};
use crate::types::Field;
use crate::vector::{Values, Vector};
use millrace_records::span;
use std::ops::Range;

pub(super) const FUNCTIONS: FunctionTable = &[
    ("coalesce ifnull", |call| match call.arguments.len() {
        0 => call.reject_arguments("at least one argument"),
        _ => Expr::new_coalesce(call.arguments),
    }),
    ("if", |call| match call.arguments.len() {
        3 => Expr::new_case(call.arguments),
        _ => call.reject_arguments("a condition and two values"),
    }),
    ("nullif", bind_null_if),
    ("greatest least", bind_extreme),
    ("typeof", |call| match &call.arguments[..] {
        [value] => Ok(Expr::new_text(&value.data_type.to_string().to_uppercase().replace("TZ", " WITH TIME ZONE"))),
        _ => call.reject_arguments("one value"),
    }),
    ("row", |call| bind_struct(vec![String::new(); call.arguments.len()], call.arguments)),
    ("array_extract list_extract list_element struct_extract", bind_subscript),
    ("list_first", |call| bind_subscript(call.with_default(1, Expr::new_integer(1)))),
    ("list_last", |call| bind_subscript(call.with_default(1, Expr::new_integer(-1)))),
    ("array_slice list_slice", bind_slice),
    ("map_keys map_values", bind_map_side),
];

fn bind_null_if(call: Call) -> Result<Expr> {
    let [value, other] = &call.arguments[..] else { return call.reject_arguments("two values") };
    let is_equal = Expr::new_comparison(Comparison::Equal, value.clone(), other.clone())?;
    Expr::new_case(vec![is_equal, Expr::new_null(value.data_type.clone()), value.clone()])
}

fn bind_extreme(mut call: Call) -> Result<Expr> {
    let data_type;
    (call.arguments, data_type) = Expr::coerce_to_common_type(call.arguments)?;
    if call.arguments.is_empty() || data_type == DataType::Interval {
        return call.reject_arguments("at least one value, of any type but interval");
    }
    let comparison = if call.name == "greatest" { Comparison::Greater } else { Comparison::Less };
    call.accept_null_arguments().allow_null_result().build_expr(data_type, move |arguments, context| {
        let row_count = context.row_count;
        arguments[1..].iter().fold(arguments[0].clone(), |best, next| {
            let is_better = comparison.compare_vectors(next, &best).to_flags(true);
            let rows =
                (0..row_count).map(|row| (row + row_count * usize::from(is_better[row] | !best.is_valid(row))) as u32);
            Vector::concat(&[best.clone(), next.clone()]).take(&Vec::from_iter(rows))
        })
    })
}

/// Binds a struct literal, or a tuple if `names` are empty strings.
pub(crate) fn bind_struct(names: Vec<String>, values: Vec<Expr>) -> Result<Expr> {
    let mut seen_names = std::collections::HashSet::new();
    if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen_names.insert(name.to_lowercase())) {
        bail!("a struct has two fields named `{name}`");
    }
    fn create_structs<'a>(arguments: &[Vector<'a>], context: &mut KernelContext<'_>) -> Vector<'a> {
        Vector::new_struct(context.row_count, arguments.to_vec())
    }
    // The fields stay nullable, because an outer join may later make any argument null.
    let fields = names.into_iter().zip(&values).map(|(name, value)| Field { nullable: true, ..value.to_field(name) });
    let data_type = Struct(fields.collect());
    Call::new("row", values).accept_null_arguments().build_expr(data_type, create_structs)
}

/// Converts a 1-based `position`, which counts from the end if it is negative, to an index.
#[inline]
fn resolve_position(position: i64, len: usize) -> i64 {
    position + if position < 0 { len as i64 } else { -1 }
}

fn bind_subscript(call: Call) -> Result<Expr> {
    match call.get_type(0) {
        Struct(_) => bind_struct_subscript(call),
        Text => call.coerce_to(&[Text, Int64])?.build_expr(Text, |arguments, context| {
            context.slice_rows(&arguments[0], |row, text| {
                let index = resolve_position(arguments[1].get_values()[row], count_chars(text));
                Ok(get_byte_range(text, index..index + 1))
            })
        }),
        Map(entry) => {
            let [key_type, value_type] = [0, 1].map(|index| entry.data_type.get_children()[index].data_type.clone());
            call.coerce_to(&[Map(entry), key_type])?.allow_null_result().build_expr(value_type, |arguments, context| {
                let entries = arguments[0].get_spans_and_items().1.get_fields();
                gather_items(context, &entries[1], |row| {
                    get_item_rows(&arguments[0], row)
                        .find(|entry| entries[0].compare_rows(*entry, &arguments[1], row).is_eq())
                })
            })
        }
        list_type => {
            let item_type = get_item_field(&call, 0)?.data_type;
            call.coerce_to(&[list_type, Int64])?.allow_null_result().build_expr(item_type, |arguments, context| {
                let positions = arguments[1].get_values::<i64>();
                gather_items(context, arguments[0].get_spans_and_items().1, |row| {
                    let mut items = get_item_rows(&arguments[0], row);
                    items.nth(resolve_position(positions[row], items.len()).try_into().ok()?)
                })
            })
        }
    }
}

fn bind_struct_subscript(mut call: Call) -> Result<Expr> {
    let struct_type = call.get_type(0);
    let fields = struct_type.get_children();
    let index = match call.get_type(1) {
        _ if call.arguments.len() != 2 => return call.reject_arguments("a struct and the name of a field"),
        Text => {
            let name = call.get_constant_text(1)?;
            let exact_index = fields.iter().position(|field| field.name == name);
            let Some(index) =
                exact_index.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(&name)))
            else {
                bail!(
                    "{struct_type} has no field `{name}`{}",
                    suggest_name(&name, fields.iter().map(|field| &field.name))
                );
            };
            index
        }
        index_type if index_type.is_integer() => match call.get_constant(1)?.get_integer(0) {
            position if (1..=fields.len() as i128).contains(&position) => position as usize - 1,
            position => bail!("{struct_type} has no field {position}; expected 1 to {}", fields.len()),
        },
        _ => return call.reject_arguments("a struct and the name of a field"),
    };
    Ok(Expr::new_field(call.arguments.swap_remove(0), index))
}

/// Returns the indexes from the position in the second argument to that in the third, clamped to `len`.
fn resolve_slice(arguments: &[Vector<'_>], row: usize, len: usize) -> Range<i64> {
    let [first, last] = [1, 2].map(|index| resolve_position(arguments[index].get_values()[row], len));
    let start = first.clamp(0, len as i64);
    start..(last + 1).clamp(start, len as i64)
}

fn bind_slice(call: Call) -> Result<Expr> {
    let input_type = Some(call.get_type(0)).filter(|data_type| matches!(data_type, List(_))).unwrap_or(Text);
    call.coerce_to(&[input_type.clone(), Int64, Int64])?.build_expr(input_type, |arguments, context| {
        let Values::List { items, .. } = &arguments[0].values else {
            return context.slice_rows(&arguments[0], |row, text| {
                Ok(get_byte_range(text, resolve_slice(arguments, row, count_chars(text))))
            });
        };
        let spans = context.collect_rows(|row| {
            let item_rows = get_item_rows(&arguments[0], row);
            let indexes = resolve_slice(arguments, row, item_rows.len());
            Ok(span(item_rows.start + indexes.start as usize, item_rows.start + indexes.end as usize))
        });
        Vector::new_list(spans, (**items).clone())
    })
}

fn bind_map_side(call: Call) -> Result<Expr> {
    let (Map(entry), 1) = (call.get_type(0), call.arguments.len()) else { return call.reject_arguments("a map") };
    let index = usize::from(call.name == "map_values");
    let side = &entry.data_type.get_children()[index];
    call.build_expr(DataType::new_list(side.data_type.clone(), side.nullable), move |arguments, _| {
        let (spans, entries) = arguments[0].get_spans_and_items();
        Vector::new_list(spans.to_vec(), entries.get_field(index))
    })
}
