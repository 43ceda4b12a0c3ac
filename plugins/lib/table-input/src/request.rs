//! The options that choose a table's columns and their types.

use crate::directories::Directory;
use millrace::pushdown::{Filter, Scan};
use millrace::{Error, Kind, Result, Type, bail};
use std::collections::{BTreeMap, BTreeSet};
use table::{find_similar_name, report_unknown_column};

/// What a job or query asks of a table.
pub struct Request {
    /// The `schema` option, in the job file's order.
    pub declared: Vec<Type>,
    /// The `columns` option; none for all.
    pub columns: Option<Vec<String>>,
    directory_types: Vec<Type>,
    /// Set if a query is reading.
    pub(crate) scan: Option<Scan>,
}

/// A column of one file.
pub struct StoredColumn {
    /// Its name.
    pub name: String,
    /// Its type, or the reason that it cannot be read, which matters only if it is selected.
    pub ty: Result<Type>,
}

impl From<Type> for StoredColumn {
    fn from(ty: Type) -> Self {
        Self { name: ty.name.clone(), ty: Ok(ty) }
    }
}

fn parse_types(option: &str, entries: Vec<(String, String)>) -> Result<Vec<Type>> {
    let parse_entry = |(name, text): (String, String)| match text.parse::<Type>() {
        Ok(ty) => Ok(ty.named(name)),
        Err(reason) => bail!("option `{option}`: column `{name}`: {reason}"),
    };
    entries.into_iter().map(parse_entry).collect()
}

impl Request {
    /// From the options of these names. An empty `columns` stands for all.
    pub fn new(
        schema: Vec<(String, String)>,
        columns: Vec<String>,
        directory_types: Vec<(String, String)>,
    ) -> Result<Self> {
        if let Some(name) = table::repeated(columns.iter().map(String::as_str)) {
            bail!("option `columns`: `{name}` is listed twice");
        }
        let directory_types = parse_types("directory-types", directory_types)?;
        if let Some(ty) = directory_types.iter().find(|ty| !table::parses(ty)) {
            bail!("option `directory-types`: column `{}` is {ty}; expected a type that is not nested", ty.name);
        }
        let columns = Some(columns).filter(|columns| !columns.is_empty());
        Ok(Self { declared: parse_types("schema", schema)?, columns, directory_types, scan: None })
    }

    /// Whether a query is reading, so that untyped text gets inferred types.
    pub fn is_query(&self) -> bool {
        self.scan.is_some()
    }

    /// The query's filters, if any.
    pub fn get_filters(&self) -> &[Filter] {
        self.scan.as_ref().map_or(&[], |scan| &scan.filters)
    }

    /// The type that `schema` gives the column `name`.
    pub fn get_declared_type(&self, name: &str) -> Option<&Type> {
        self.declared.iter().find(|ty| ty.name == name)
    }

    /// Whether the column `name` is selected and `schema` has no type for it.
    pub fn needs_inference(&self, name: &str) -> bool {
        self.get_declared_type(name).is_none()
            && self.columns.as_ref().is_none_or(|columns| columns.iter().any(|column| column == name))
    }

    /// Whether every field of the row at `path` is read, so that a field that its type lacks is an error.
    pub fn reads_all_fields(&self, path: &[&str]) -> bool {
        let is_listed = match path {
            [] => self.columns.is_some(),
            [column, ..] => self.get_declared_type(column).is_some(),
        };
        !is_listed && self.scan.as_ref().is_none_or(|scan| scan.uses_all_of(path))
    }

    /// The selected columns, if `schema` has a type for each.
    pub fn get_fixed_columns(&self) -> Option<Vec<Type>> {
        self.columns.as_ref()?.iter().map(|name| self.get_declared_type(name).cloned()).collect()
    }

    pub(crate) fn get_directory_type(&self, name: &str) -> Option<&Type> {
        self.directory_types.iter().find(|ty| ty.name == name).or_else(|| self.get_declared_type(name))
    }

    /// The selected columns of a file that has `stored` and lies in `directories`. An empty file is given none.
    pub(crate) fn resolve_columns(
        &self,
        mut stored: Vec<StoredColumn>,
        directories: &[Directory],
        is_sampled: bool,
    ) -> Result<Vec<Type>> {
        if stored.is_empty() {
            return Ok(Vec::new());
        }
        for directory in directories {
            let index = stored.iter().position(|column| column.name == directory.name);
            if index.is_none() || self.is_query() {
                let stored_type = index.and_then(|index| stored[index].ty.as_ref().ok());
                let ty = directory.get_type(self.get_directory_type(&directory.name), stored_type, self.is_query());
                let column = StoredColumn { name: directory.name.clone(), ty };
                match index {
                    Some(index) => stored[index] = column,
                    None => stored.push(column),
                }
            }
        }
        let mut indexes = BTreeMap::new();
        for (index, column) in stored.iter().enumerate() {
            indexes.entry(column.name.clone()).or_insert(index);
        }
        let report_unknown = |option, name: &str, stored: &[StoredColumn]| {
            report_unknown_column(option, name, stored.iter().map(|column| column.name.as_str()))
        };
        if let Some(ty) = self.directory_types.iter().find(|ty| !indexes.contains_key(&ty.name)) {
            return Err(report_unknown("directory-types", &ty.name, &stored));
        }
        let stored_count = stored.len();
        for ty in &self.declared {
            match indexes.get(&ty.name) {
                Some(index) => stored[*index].ty = Ok(ty.clone()),
                None if is_sampled && !self.is_misspelled(ty, &stored[..stored_count]) => {
                    indexes.insert(ty.name.clone(), stored.len());
                    stored.push(ty.clone().into());
                }
                None => return Err(report_unknown("schema", &ty.name, &stored[..stored_count])),
            }
        }
        let get_type = |column: &StoredColumn| match &column.ty {
            Ok(ty) => Ok(ty.clone().named(&column.name)),
            Err(reason) => bail!("column `{}`: {reason}", column.name),
        };
        let select_column = |name: &String| match indexes.get(name) {
            Some(index) => get_type(&stored[*index]),
            None if is_sampled => {
                let error = report_unknown("columns", name, &stored);
                Err(Error::new(format_args!("{error} (a column that is not in the sample needs a type in `schema`)")))
            }
            None => Err(report_unknown("columns", name, &stored)),
        };
        match &self.columns {
            Some(names) => names.iter().map(select_column).collect(),
            None => stored.iter().map(get_type).collect(),
        }
    }

    /// Whether `declared`, which the sample lacks, is more likely a typing error than a column that comes later.
    /// Names that differ in a digit, such as `line1` and `line2`, are distinct columns.
    fn is_misspelled(&self, declared: &Type, sampled: &[StoredColumn]) -> bool {
        let declared_names = BTreeSet::from_iter(self.declared.iter().map(|ty| ty.name.as_str()));
        let get_digits = |name: &str| name.replace(|character: char| !character.is_ascii_digit(), "");
        let candidates = sampled
            .iter()
            .map(|column| column.name.as_str())
            .filter(|name| !declared_names.contains(name) && get_digits(name) == get_digits(&declared.name));
        let is_required = !matches!(declared.kind, Kind::Optional | Kind::List | Kind::Null);
        match is_required {
            true => find_similar_name(&declared.name, candidates).is_some(),
            false => candidates.into_iter().any(|name| table::is_typing_error(&declared.name, name)),
        }
    }
}
