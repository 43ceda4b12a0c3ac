//! One field that the job names: where it lies in a record, and what it becomes.

use millrace::batch::{Builder, Column};
use millrace::prelude::*;
use table::strip_optional;

pub struct Field {
    /// A column, then a field of each row on the way down.
    path: Vec<usize>,
    /// Its type where it lies; optional if any row on the way is.
    found: Type,
    /// What it is emitted as, with its name.
    pub ty: Type,
    /// Whether the job gave it a name with `as`.
    pub renamed: bool,
}

/// What a field needs for one batch, beyond the batch.
#[derive(Default)]
pub struct Made {
    present: Vec<u8>,
    converted: Option<Builder>,
}

/// The path to `name`. A field whose own name has dots comes before a path that is spelled the same.
fn find(fields: &[Type], name: &str) -> Option<Vec<usize>> {
    let whole = fields.iter().position(|field| field.name == name).map(|index| vec![index]);
    whole.or_else(|| {
        fields.iter().enumerate().filter(|(_, field)| strip_optional(field).kind == Kind::Row).find_map(
            |(index, field)| {
                let rest = name.strip_prefix(&field.name)?.strip_prefix('.')?;
                Some([vec![index], find(&strip_optional(field).children, rest)?].concat())
            },
        )
    })
}

/// The name of each of `fields`, followed by `outer.inner` for the fields of rows.
fn list_paths(fields: &[Type]) -> Vec<String> {
    let rows = fields.iter().filter(|field| strip_optional(field).kind == Kind::Row);
    let nested = rows.flat_map(|row| {
        list_paths(&strip_optional(row).children).into_iter().map(|path| format!("{}.{path}", row.name))
    });
    fields.iter().map(|field| field.name.clone()).chain(nested).collect()
}

/// A copy of `values` with 0.0 for each -0.0, if it has one at any depth.
fn normalize_zeros(values: &Column<'_>) -> Option<Builder> {
    fn copy_normalized(from: &Column<'_>, to: &mut Builder) {
        match from.ty.kind {
            _ if !table::has_negative_zero(from) => return to.extend(from, 0..from.rows),
            // Adding 0.0 changes only -0.0.
            Kind::F32 => {
                from.fixed().iter().for_each(|bytes| to.push_fixed((f32::from_le_bytes(*bytes) + 0.0).to_le_bytes()))
            }
            Kind::F64 => {
                from.fixed().iter().for_each(|bytes| to.push_fixed((f64::from_le_bytes(*bytes) + 0.0).to_le_bytes()))
            }
            Kind::Row | Kind::Tuple => (0..from.rows).for_each(|_| to.end_row()),
            _ => to.push_values(from.values),
        }
        from.children.iter().zip(&mut to.children).for_each(|(from, to)| copy_normalized(from, to));
    }
    table::has_negative_zero(values).then(|| {
        let mut normalized = Builder::new(values.ty);
        copy_normalized(values, &mut normalized);
        normalized
    })
}

impl Field {
    /// From an entry of `option`: `name`, `outer.inner` or either with ` as NEW`.
    pub fn parse(option: &str, columns: &[Type], text: &str) -> Result<Self> {
        if let Some(path) = find(columns, text) {
            Ok(Self::at(columns, path))
        } else if let Some((name, new)) = text.rsplit_once(" as ") {
            Self::parse(option, columns, name).map(|field| Self { ty: field.ty.named(new), renamed: true, ..field })
        } else {
            Err(table::report_unknown_column(option, text, list_paths(columns).iter().map(String::as_str)))
        }
    }

    pub fn at(columns: &[Type], path: Vec<usize>) -> Self {
        let (mut ty, mut optional) = (&columns[path[0]], false);
        for index in &path[1..] {
            (optional, ty) = (optional || ty.kind == Kind::Optional, &strip_optional(ty).children[*index]);
        }
        let found =
            if optional { Type::nested(Kind::Optional, [strip_optional(ty).clone().named("")]) } else { ty.clone() };
        Self { path, ty: found.clone().named(&ty.name), found: found.named(""), renamed: false }
    }

    pub fn is_column(&self, index: usize) -> bool {
        self.path == [index]
    }

    pub fn convert_to(&mut self, ty: Type) -> Result {
        if !strip_optional(&self.found).satisfies(strip_optional(&ty)) && !table::parses(&ty) {
            bail!("`{}` cannot be converted from {} to {ty}", self.ty.name, self.found);
        }
        self.ty = ty.named(&self.ty.name);
        Ok(())
    }

    /// The field's values, and the flags of each optional on the way to them.
    fn descend<'a, 'b>(&self, columns: &'b [Column<'a>]) -> (&'b Column<'a>, Vec<&'a [u8]>) {
        let (mut fields, mut column, mut flags) = (columns, &columns[self.path[0]], Vec::new());
        for index in &self.path {
            column = &fields[*index];
            if column.ty.kind == Kind::Optional {
                flags.push(column.values);
                column = &column.children[0];
            }
            fields = &column.children;
        }
        (column, flags)
    }

    /// Rows that cannot be converted are added to `bad`, and hold anything.
    pub fn make(&self, columns: &[Column<'_>], bad: &mut Vec<(usize, String)>) -> Made {
        let ((values, flags), mut made) = (self.descend(columns), Made::default());
        let needs_flags = self.ty.kind == Kind::Optional;
        // As in `schema`, an empty untyped field is absent in an optional column.
        let gains_type = needs_flags && table::is_untyped(&self.found) && !table::is_untyped(&self.ty);
        let converts = !strip_optional(&self.found).satisfies(strip_optional(&self.ty))
            || !needs_flags && !flags.is_empty()
            || gains_type;
        if converts || needs_flags && flags.len() != 1 {
            made.present = vec![1; values.rows];
            for flags in flags {
                made.present.iter_mut().zip(flags).for_each(|(present, flag)| *present &= u8::from(*flag != 0));
            }
        }
        made.converted = converts.then(|| self.convert(values, &made.present, bad));
        made
    }

    /// Makes 0.0 and -0.0 one key, as they are in SQL. The shuffle keeps them apart, as Hadoop does.
    pub fn normalize_key(&self, columns: &[Column<'_>], made: &mut Made) {
        if let Some(normalized) = normalize_zeros(&self.column(columns, made)) {
            made.converted = Some(normalized);
        }
    }

    #[inline(never)]
    fn convert(&self, values: &Column<'_>, present: &[u8], bad: &mut Vec<(usize, String)>) -> Builder {
        let (mut to, mut text, same) = (Builder::new(&self.ty), Vec::new(), values.ty.satisfies(&self.ty));
        for (row, present) in present.iter().enumerate() {
            let converted = match (*present != 0, self.ty.kind) {
                (false, Kind::Optional) => to.push(Value::Null),
                (false, _) => Err(format!("it is absent, which {} cannot be", self.ty)),
                _ if same => to.push(values.get(row)),
                _ => {
                    let value = values.get(row);
                    let text = value.as_bytes().unwrap_or_else(|| {
                        text.clear();
                        value.print(b"\t", &mut text);
                        &text
                    });
                    table::parse_into(text, &mut to).map_err(|reason| reason.to_string())
                }
            };
            if let Err(reason) = converted {
                bad.push((row, format!("field `{}`: {reason}", self.ty.name)));
                to.truncate(row);
                to.push_default();
            }
        }
        to
    }

    pub fn column<'a>(&'a self, columns: &[Column<'a>], made: &'a Made) -> Column<'a> {
        let (values, flags) = self.descend(columns);
        match &made.converted {
            Some(converted) => converted.column(),
            None if self.ty.kind != Kind::Optional => values.clone(),
            None => {
                let present = if let [only] = flags[..] { only } else { &made.present };
                Column { children: vec![values.clone()], ..Column::flat(&self.ty, present, &[]) }
            }
        }
    }
}
