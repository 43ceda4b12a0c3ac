//! The optional `pushdown` export of an input format. Every call here has a neutral result for a format without it.

use crate::bindings::{self, from_wit, to_nodes, to_wit, types};
use crate::instance::Instance;
use anyhow::Result;
use millrace_records::{Column, RecordType};
use std::collections::HashSet;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

pub use bindings::{Comparison, Filter, Scan};

/// The interface's name in the WIT.
const INTERFACE: &str = "pushdown";

impl Scan {
    /// Every column and every row.
    pub fn all() -> Self {
        Self { columns: None, filters: Vec::new(), narrow_decimals: false }
    }
}

impl Filter {
    /// A filter that passes if `comparison` holds between `column` and any row of `constants`, whose type has no
    /// children. The null tests take no constants.
    pub fn new(column: Vec<String>, comparison: Comparison, constants: &Column<'_>) -> Self {
        let kind = constants.ty.kind;
        let get_bytes = |row: usize| match kind.has_heap() {
            true => constants.bytes(row).to_vec(),
            false => constants.values[row * kind.width()..][..kind.width()].to_vec(),
        };
        let constants_bytes = (0..constants.rows).map(get_bytes).collect();
        Self { column, comparison, constant_type: to_nodes(constants.ty), constants: constants_bytes }
    }
}

impl Instance {
    /// Calls `function` of the interface, or returns none if the plugin does not export the interface.
    fn call_pushdown<P, R>(&mut self, function: &str, params: P) -> Result<Option<R>>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift,
    {
        if !self.has_interface(INTERFACE) {
            return Ok(None);
        }
        let function = self.export(INTERFACE, function)?;
        self.call(&function, params, &mut ()).map(Some)
    }

    fn convert_types(&mut self, records: types::RecordType) -> Result<RecordType> {
        from_wit(records).map_err(|reason| self.state().stopped(reason))
    }

    pub(crate) fn begin_query(&mut self, scan: &Scan) -> Result<()> {
        self.call_pushdown::<_, ()>("begin-query", (scan,)).map(drop)
    }

    /// One type that an input format can read all of an input's `files` as, given what `probe` returned for each.
    /// None if there is no such type, or there are no files.
    pub fn merge_types<'a>(&mut self, files: impl IntoIterator<Item = &'a RecordType>) -> Result<Option<RecordType>> {
        let mut seen = HashSet::new();
        let distinct: Vec<_> = files.into_iter().filter(|file| seen.insert(*file)).collect();
        match self.call_pushdown("merge-types", (Vec::from_iter(distinct.iter().copied().map(to_wit)),))? {
            Some((merged,)) => Option::map(merged, |merged| self.convert_types(merged)).transpose(),
            None => Ok((distinct.len() == 1).then(|| distinct[0].clone())),
        }
    }

    /// The types that an input format will emit for its scan: `records`, less some or all of the unused fields.
    pub fn project(&mut self, records: &RecordType) -> Result<RecordType> {
        match self.call_pushdown("project", (to_wit(records),))? {
            Some((projected,)) => self.convert_types(projected),
            None => Ok(records.clone()),
        }
    }

    /// False if an input format can tell from `path` alone that no row of the file passes its scan's filters.
    pub fn may_match(&mut self, path: &[u8]) -> Result<bool> {
        Ok(self.call_pushdown("may-match", (path,))?.is_none_or(|(may_match,)| may_match))
    }
}
