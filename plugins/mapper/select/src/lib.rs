//! The `select` mapper. It passes on its input's columns without copying them.

mod field;

use field::Field;
use millrace::batch::{self, Batch, BatchBuilder, BatchMapper, Column};
use millrace::prelude::*;

#[derive(Options)]
struct SelectOptions {
    /// The key's fields, each `name`, `outer.inner` or `name as new`; by default the key is null.
    key: Vec<String>,
    /// The value's fields; by default all that are not in the key.
    value: Option<Vec<String>>,
    /// Makes every value the i64 1, for `sum` to add up.
    count: bool,
    /// Types to convert fields to, by their new names, as in `{ price = "f64" }`.
    types: Vec<(String, String)>,
}

struct Select {
    options: SelectOptions,
    /// The key's, then the value's.
    fields: Vec<Field>,
    /// Whether the value is its one field, not a row of it.
    bare: bool,
    emits: RecordType,
    ones: Vec<[u8; 8]>,
}

impl Plugin for Select {
    type Options = SelectOptions;

    fn new(options: SelectOptions) -> Result<Self> {
        if options.count && options.value.is_some() {
            bail!("`count` makes the value 1, so it cannot go with `value`");
        }
        Ok(Self { options, fields: Vec::new(), bare: false, emits: RecordType::default(), ones: Vec::new() })
    }
}

fn row_of(fields: &[Field]) -> Result<Type> {
    if let Some(name) = table::repeated(fields.iter().map(|field| field.ty.name.as_str())) {
        bail!("two fields would be named `{name}`; rename one, as in \"{name} as other\"");
    }
    let types: Vec<_> = fields.iter().map(|field| field.ty.clone()).collect();
    Ok(Type::nested(if fields.is_empty() { Kind::Null } else { Kind::Row }, types))
}

impl BatchMapper for Select {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        let (SelectOptions { key, value, count, types }, columns) = (&self.options, table::columns(input)?);
        let named = key.iter().map(|name| ("key", name)).chain(value.iter().flatten().map(|name| ("value", name)));
        self.fields = named.map(|(option, name)| Field::parse(option, &columns, name)).collect::<Result<_>>()?;
        self.bare = matches!(&self.fields[key.len()..], [only] if !only.renamed);
        if value.is_none() && !count {
            for index in 0..columns.len() {
                if !self.fields[..key.len()].iter().any(|field| field.is_column(index)) {
                    self.fields.push(Field::at(&columns, vec![index]));
                }
            }
        }
        for (name, ty) in types {
            if self.fields.iter().all(|field| field.ty.name != *name) {
                return Err(table::report_unknown_column(
                    "types",
                    name,
                    self.fields.iter().map(|field| &*field.ty.name),
                ));
            }
            let mut fields = self.fields.iter_mut().filter(|field| field.ty.name == *name);
            fields.try_for_each(|field| field.convert_to(ty.parse()?))?;
        }
        let (keys, values) = self.fields.split_at(key.len());
        let value = match values {
            _ if *count => Kind::I64.into(),
            [only] if self.bare => only.ty.clone().named(""),
            _ => row_of(values)?,
        };
        self.emits = RecordType::new(row_of(keys)?, value);
        Ok(self.emits.clone())
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        let (columns, rows, mut bad) = (table::flatten(batch), batch.rows(), Vec::new());
        let mut made: Vec<_> = self.fields.iter().map(|field| field.make(&columns, &mut bad)).collect();
        let key_fields = self.fields[..self.options.key.len()].iter().zip(&mut made);
        key_fields.for_each(|(field, made)| field.normalize_key(&columns, made));
        let mut keys: Vec<_> =
            self.fields.iter().zip(&made).map(|(field, made)| field.column(&columns, made)).collect();
        let mut values = keys.split_off(self.options.key.len());
        let values = if self.options.count {
            self.ones.resize(self.ones.len().max(rows), 1i64.to_le_bytes());
            Column::flat(&self.emits.value, self.ones[..rows].as_flattened(), &[])
        } else if self.bare {
            values.remove(0)
        } else {
            Column { ty: &self.emits.value, children: values, ..Column::nulls(rows) }
        };
        let selected = Batch { keys: Column { ty: &self.emits.key, children: keys, ..Column::nulls(rows) }, values };
        if bad.is_empty() {
            batch::emit(&selected);
            return Ok(());
        }
        bad.sort_by_key(|(row, _)| *row);
        bad.dedup_by_key(|(row, _)| *row);
        let (mut good, mut next) = (BatchBuilder::new(&self.emits), 0);
        for (row, reason) in bad {
            batch::reject(row, reason);
            good.extend(&selected, std::mem::replace(&mut next, row + 1)..row);
        }
        good.extend(&selected, next..rows);
        batch::emit(&good.batch());
        Ok(())
    }
}

export!(Select: BatchMapper);
