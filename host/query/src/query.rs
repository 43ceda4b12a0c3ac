//! A query from its text to its stages.

use crate::bind::{BoundQuery, bind_query};
use crate::error::Result;
use crate::expr::PluginSignature;
use crate::optimize::optimize;
use crate::parse::{QuerySource, run_with_large_stack};
use crate::physical::{Source, Stage, plan_stages};
use crate::table::Table;
use std::fmt::Write;

/// A query that is bound to its tables and optimised.
pub struct Query {
    /// What it was compiled with.
    pub tables: Vec<Table>,
    bound: BoundQuery,
}

impl Query {
    /// Checks every name and type in `source`.
    pub fn compile(source: QuerySource<'_>, tables: Vec<Table>, functions: &[PluginSignature]) -> Result<Self> {
        run_with_large_stack(|| {
            let bound = bind_query(&*source.parse()?, &tables, functions)?;
            Ok(Self { bound: BoundQuery { relation: optimize(bound.relation, &tables), ..bound }, tables })
        })
    }

    /// Returns the stages in an order that they can run in; the last gives the result.
    ///
    /// `broadcast_sizes` has an entry for each stage that has run: for a broadcast candidate the sum of
    /// `measure_broadcast_bytes` over its output, and otherwise 0. Those stages are the same as when they ran. Later ones
    /// assume that each candidate is small enough.
    pub fn plan_stages(&self, broadcast_sizes: &[u64]) -> Vec<Stage> {
        plan_stages(&self.bound, &self.tables, broadcast_sizes)
    }

    /// Returns `stages` as indented lines.
    pub fn describe_stages(&self, stages: &[Stage]) -> String {
        let mut text = String::new();
        for (stage_index, stage) in stages.iter().enumerate() {
            _ = writeln!(text, "  stage {}", stage_index + 1);
            let inputs = stage.inputs.iter().map(|input| (self.describe_source(&input.source), &input.operators));
            for (heading, operators) in
                inputs.chain(stage.reduce.iter().map(|reduce| (reduce.description.clone(), &reduce.operators)))
            {
                _ = writeln!(text, "    {heading}");
                operators
                    .iter()
                    .flat_map(|operator| &operator.descriptions)
                    .for_each(|line| _ = writeln!(text, "      {line}"));
            }
        }
        text
    }

    fn describe_source(&self, source: &Source) -> String {
        match source {
            Source::Stage(stage_index) => format!("read stage {}", stage_index + 1),
            Source::Table(scan) => {
                let table = &self.tables[scan.table_index];
                let mut names = Vec::from_iter(scan.field_paths.iter().map(|path| path.join(".")));
                names.extend(
                    table.filename_index.filter(|index| scan.columns.contains(index)).map(|_| "filename".into()),
                );
                format!(
                    "scan `{}`: {}",
                    table.name,
                    if names.is_empty() { "no columns".into() } else { names.join(", ") }
                )
            }
        }
    }
}
