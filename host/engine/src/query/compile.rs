//! Compiles a job's query against the types of its inputs.

use super::functions::FunctionSet;
use anyhow::Result;
use millrace_job::Job;
use millrace_query::error::QueryError;
use millrace_query::{Query, QuerySource, Stage, Table};
use millrace_records::RecordType;
use std::sync::Arc;

/// A job's query, with every name and type checked.
pub struct CompiledQuery {
    /// Its tables are the job's inputs, in the same order.
    pub query: Query,
    /// The stages if every broadcast candidate is small enough.
    pub expected_stages: Vec<Stage>,
    pub result_types: Arc<RecordType>,
    pub functions: Arc<FunctionSet>,
}

/// Returns `error` as a usage error with a caret in the job file or on the command line.
pub fn convert_error(query: &millrace_job::Query, error: QueryError) -> anyhow::Error {
    let source = QuerySource { text: &query.text, parameters: &query.parameters };
    query.locate(error.span.map_or(0..0, |span| source.get_byte_range(span))).usage_error(error.message)
}

impl CompiledQuery {
    /// Whether some table is scanned more than once.
    pub fn reads_a_table_twice(&self) -> bool {
        let mut table_indexes = std::collections::HashSet::new();
        let mut inputs = self.expected_stages.iter().flat_map(|stage| &stage.inputs);
        inputs.any(|input| matches!(&input.source, millrace_query::Source::Table(scan) if !table_indexes.insert(scan.table_index)))
    }

    /// Finds the errors that need no input to be listed.
    pub fn check_syntax(job: &Job, query: &millrace_job::Query) -> Result<()> {
        let source = QuerySource { text: &query.text, parameters: &query.parameters };
        source.check_syntax().map_err(|error| convert_error(query, error))?;
        // `host query` has made an input of each `read`. In a job file its options would be ignored.
        let tables = source.find_file_tables().map_err(|error| convert_error(query, error))?;
        match tables.iter().find(|table| table.is_function && !job.is_from_command_line()) {
            Some(table) => {
                let message =
                    "`read` is for `host query`; in a job file, add an [[input]] and use its `tag` as the table";
                Err(convert_error(query, QueryError::new(message).with_span(table.span)))
            }
            None => Ok(()),
        }
    }

    /// `inputs` has each input's record types and estimated size.
    pub fn new(
        job: &Job,
        query: &millrace_job::Query,
        inputs: &[(Vec<&RecordType>, u64)],
        functions: &Arc<FunctionSet>,
    ) -> Result<Self> {
        let mut tables = Vec::new();
        for (input, (types, estimated_bytes)) in job.inputs.iter().zip(inputs) {
            let location = &input.choices[0].format.name.location;
            tables.push(Table::new(&input.tag, types, *estimated_bytes).map_err(|error| location.failure(error))?);
        }
        let source = QuerySource { text: &query.text, parameters: &query.parameters };
        let compiled =
            Query::compile(source, tables, &functions.signatures).map_err(|error| convert_error(query, error))?;
        let expected_stages = compiled.plan_stages(&[]);
        let result_types = Arc::new(expected_stages[expected_stages.len() - 1].get_record_type());
        Ok(Self { query: compiled, expected_stages, result_types, functions: functions.clone() })
    }
}
