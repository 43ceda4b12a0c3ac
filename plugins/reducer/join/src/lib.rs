//! The `join` reducer. A key's records from the first input are held, and those from the second streamed.

use millrace::batch::{self, Batch, BatchBuilder, BatchReducer, Builder, Column, Groups};
use millrace::prelude::*;
use std::ops::Range;

#[derive(Options)]
struct JoinOptions {
    /// `inner`, `left` or `outer`.
    #[option(default = "inner")]
    kind: String,
    /// The `tag` of the left input; by default the first input is.
    left: Option<String>,
}

struct Join {
    options: JoinOptions,
    /// By input.
    sides: [Side; 2],
    emits: RecordType,
}

#[derive(Default)]
struct Side {
    types: RecordType,
    /// Its fields in the joined row.
    fields: Range<usize>,
    /// Whether its records are emitted when they match nothing.
    kept: bool,
}

/// One record of a side: its columns, and its row in them.
type Place<'a> = (&'a [Column<'a>], usize);

impl Plugin for Join {
    type Options = JoinOptions;

    fn new(options: JoinOptions) -> Result<Self> {
        if !["inner", "left", "outer"].contains(&options.kind.as_str()) {
            bail!("`kind` is `{}`, not `inner`, `left` or `outer`", options.kind);
        }
        Ok(Self { options, sides: Default::default(), emits: RecordType::default() })
    }
}

fn fields_of<'a>(values: &Column<'a>) -> Vec<Column<'a>> {
    table::flatten(&Batch { keys: Column::nulls(values.rows), values: values.clone() })
}

/// Whether a key of type `ty` is absent or has an absent field. As in SQL, such a key equals no other.
fn is_absent(key: Value<'_>, ty: &Type) -> bool {
    let is_missing = |value, ty| match value {
        Value::Null => true,
        Value::Text([]) => table::is_untyped(ty),
        _ => false,
    };
    match key {
        Value::Tuple(fields) | Value::Row(fields) => {
            fields.iter().zip(&table::strip_optional(ty).children).any(|((_, field), ty)| is_missing(field, ty))
        }
        _ => is_missing(key, ty),
    }
}

/// The state of one `reduce` call.
struct Joining<'a> {
    sides: &'a [Side; 2],
    out: BatchBuilder,
    batch_size: usize,
}

impl Joining<'_> {
    #[inline(never)]
    fn emit(&mut self, keys: &Column<'_>, row: usize, places: [Option<Place<'_>>; 2]) {
        self.out.keys.extend(keys, row..row + 1);
        for (side, place) in self.sides.iter().zip(places) {
            let fields = &mut self.out.values.children[side.fields.clone()];
            let Some((columns, row)) = place else {
                fields.iter_mut().for_each(Builder::push_default);
                continue;
            };
            for (mut field, column) in fields.iter_mut().zip(columns) {
                if field.ty().kind != column.ty.kind {
                    field.end_row();
                    field = &mut field.children[0];
                }
                field.extend(column, row..row + 1);
            }
        }
        self.out.values.end_row();
        if self.out.bytes() >= self.batch_size {
            batch::emit(&self.out.batch());
            self.out.truncate(0);
        }
    }

    /// Ends a key, whose records from the first input are `held`.
    fn end_key(&mut self, held: &mut BatchBuilder, matched: bool) {
        if !matched && self.sides[0].kept && held.keys.rows() > 0 {
            let records = held.batch();
            let fields = fields_of(&records.values);
            (0..records.rows()).for_each(|row| self.emit(&records.keys, row, [Some((&fields, row)), None]));
        }
        held.truncate(0);
    }
}

impl BatchReducer for Join {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType, tags: &[String]) -> Result<RecordType> {
        let [first, second] = tags else {
            bail!("it joins two inputs, and the job has {}; join more in further steps", tags.len());
        };
        let left = match &self.options.left {
            Some(tag) if tag == second => 1,
            Some(tag) if tag != first => bail!("`left` is `{tag}`, and the inputs' tags are `{first}` and `{second}`"),
            _ => 0,
        };
        let values = match (input.value.kind, &input.value.children[..]) {
            (Kind::OneOf, [first, second]) => [first, second],
            (Kind::OneOf, _) => bail!("each input must have values of one type, and they are {}", input.value),
            _ => [&input.value; 2],
        };
        if input.key.kind == Kind::Null {
            bail!("the keys are null; give each input a mapper such as `{{ plugin = \"select\", key = \"id\" }}`");
        }
        let kept = |input| self.options.kind == "outer" || self.options.kind == "left" && input == left;
        let columns = |key: &Type, value: &Type| table::columns(&RecordType::new(key.clone(), value.clone()));
        let null = Type::default();
        let (keys, tables) = (columns(&input.key, &null)?, [columns(&null, values[0])?, columns(&null, values[1])?]);
        let mut fields = Vec::new();
        for side in [left, 1 - left] {
            let start = fields.len();
            for field in &tables[side] {
                let clashes = keys.iter().chain(&tables[1 - side]).any(|other| other.name == field.name);
                let name = if clashes { format!("{}_{}", tags[side], field.name) } else { field.name.clone() };
                let ty = field.clone().named("");
                let wraps = kept(1 - side) && ty.kind != Kind::Optional;
                fields.push(if wraps { Type::nested(Kind::Optional, [ty]) } else { ty }.named(name));
            }
            let types = RecordType::new(input.key.clone(), values[side].clone());
            self.sides[side] = Side { types, fields: start..fields.len(), kept: kept(side) };
        }
        self.emits = RecordType::new(input.key.clone(), Type::nested(Kind::Row, fields));
        table::columns(&self.emits).map(|_| self.emits.clone())
    }

    fn reduce(&mut self, batches: Groups) -> Result {
        let out = BatchBuilder::new(&self.emits);
        let mut joining = Joining { sides: &self.sides, out, batch_size: batch::batch_size() };
        let (mut held, mut matched, mut streaming) = (BatchBuilder::new(&self.sides[0].types), false, false);
        for groups in batches {
            let Batch { keys, values } = groups.batch();
            if table::has_negative_zero(keys) {
                bail!(
                    "a key is -0.0, which the shuffle keeps apart from 0.0; make the mapper emit 0.0, as `select` does"
                );
            }
            let mixed = values.ty.kind == Kind::OneOf;
            let columns = [0, 1].map(|input| if mixed { &values.children[input] } else { values });
            let fields = columns.map(fields_of);
            let locate = |row: usize| match (groups.input(row), mixed.then(|| values.variant(row))) {
                (input, Some((variant, at))) if variant == input => Ok((input, at)),
                (input, None) => Ok((input, row)),
                _ => Err(Error::new("each input must have values of one type").at(row as u64)),
            };
            for (mut rows, starts) in groups.groups() {
                if starts {
                    joining.end_key(&mut held, matched);
                    (matched, streaming) = (false, false);
                }
                let absent = is_absent(keys.get(rows.start), keys.ty);
                while !rows.is_empty()
                    && let (row, (0, at)) = (rows.start, locate(rows.start)?)
                {
                    if streaming {
                        return Err(Error::new(MINGLED).at(row as u64));
                    } else if !absent {
                        held.keys.extend(keys, row..row + 1);
                        held.values.extend(columns[0], at..at + 1);
                    } else if self.sides[0].kept {
                        joining.emit(keys, row, [Some((&fields[0], at)), None]);
                    }
                    rows.start += 1;
                }
                if rows.is_empty() {
                    continue;
                }
                let (count, firsts) = (held.keys.rows(), fields_of(&held.values.column()));
                (matched, streaming) = (true, true);
                for row in rows {
                    let (1, at) = locate(row)? else { return Err(Error::new(MINGLED).at(row as u64)) };
                    let second = Some((&fields[1][..], at));
                    (0..count).for_each(|first| joining.emit(keys, row, [Some((&firsts, first)), second]));
                    if count == 0 && self.sides[1].kept {
                        joining.emit(keys, row, [None, second]);
                    }
                }
            }
        }
        joining.end_key(&mut held, matched);
        batch::emit(&joining.out.batch());
        Ok(())
    }
}

const MINGLED: &str = "`group-by` has sorted a record of the second input before one of the first; leave it out";

export!(Join: BatchReducer);
