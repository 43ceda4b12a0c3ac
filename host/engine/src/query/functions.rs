//! Calls from a query's expressions to function plugins.

use crate::plugins::PluginSet;
use anyhow::{Result, ensure};
use millrace_job::{Job, Role};
use millrace_query::error::RowError;
use millrace_query::expr::{PluginCaller, PluginSignature};
use millrace_query::types::{DataType, Field};
use millrace_query::vector::{NULL_INDEX, Vector};
use millrace_records::Type;
use millrace_runtime::{Function, Plugin};
use std::sync::Arc;

/// A job's `[functions]`. The three lists are parallel.
#[derive(Default)]
pub struct FunctionSet {
    pub plugins: Vec<Arc<Plugin>>,
    pub signatures: Vec<PluginSignature>,
    /// What `open` declared during planning: the tuple of parameters, and the result.
    declared_types: Vec<[Type; 2]>,
}

impl FunctionSet {
    /// Configures each function, and reads its signature.
    pub fn new(job: &Job, plugins: &mut PluginSet<'_>) -> Result<Self> {
        let mut set = Self::default();
        for (name, spec) in &job.functions {
            let is_repeated = set.signatures.iter().any(|other| other.name.eq_ignore_ascii_case(name));
            ensure!(!is_repeated, name.location.usage_error(format_args!("two functions are named `{}`", name.value)));
            let plugin = plugins.configure(spec, Role::Function)?;
            let Function { parameters, output, .. } = Function::open(&plugin)?;
            let arguments = Field::from_record_type(&parameters);
            if !arguments.to_record_type().satisfies(&parameters) {
                let message = format_args!("{} takes {parameters}, which no SQL type converts to", plugin.label);
                return Err(spec.name.location.usage_error(message));
            }
            set.signatures.push(PluginSignature {
                name: name.value.clone(),
                parameters: arguments.data_type.get_children().to_vec(),
                result: Field::from_record_type(&output),
            });
            set.declared_types.push([parameters, output]);
            set.plugins.push(plugin);
        }
        Ok(set)
    }
}

/// One thread's instances of the functions, each created when it is first called.
pub struct FunctionCaller<'a> {
    set: &'a FunctionSet,
    instances: Vec<Option<Function>>,
}

impl<'a> FunctionCaller<'a> {
    pub fn new(set: &'a FunctionSet) -> Self {
        Self { set, instances: set.plugins.iter().map(|_| None).collect() }
    }

    fn open_function(&self, index: usize) -> Result<Function> {
        let mut function = Function::open(&self.set.plugins[index])?;
        let [parameters, output] = &self.set.declared_types[index];
        function.instance.check_planned_types(&function.parameters, parameters)?;
        function.instance.check_planned_types(&function.output, output)?;
        function.instance.begin_task("in a query");
        Ok(function)
    }
}

/// Whether `row` of `values` has a null, at any depth, where `field` allows none.
fn has_excluded_null(values: &Vector<'_>, field: &Field, row: usize) -> bool {
    match &field.data_type {
        _ if !values.is_valid(row) => !field.nullable,
        DataType::Struct(fields) => {
            values.get_fields().iter().zip(&**fields).any(|(values, field)| has_excluded_null(values, field, row))
        }
        DataType::List(item) | DataType::Map(item) => {
            let (spans, items) = values.get_spans_and_items();
            millrace_records::span_range(spans[row]).any(|item_row| has_excluded_null(items, item, item_row))
        }
        _ => false,
    }
}

impl PluginCaller for FunctionCaller<'_> {
    fn call_function(
        &mut self,
        index: usize,
        arguments: &[Vector<'_>],
        row_count: usize,
        errors: &mut Vec<RowError>,
    ) -> Result<Vector<'static>> {
        let signature = &self.set.signatures[index];
        let mut called_rows = Vec::from_iter(0..row_count as u32);
        for (argument, parameter) in arguments.iter().zip(&signature.parameters) {
            if argument.validity.is_some() || parameter.data_type.is_nested() {
                called_rows.retain(|row| !has_excluded_null(argument, parameter, *row as usize));
            }
        }
        // A plugin is given only its arguments, and not the rest of the heap that they share.
        let fields = arguments.iter().map(|argument| argument.take(&called_rows).compact());
        let tuples = Vector::new_struct(called_rows.len(), fields.collect());
        let mut function = self.instances[index].take().map_or_else(|| self.open_function(index), Ok)?;
        let results = function.call_on_rows(tuples.to_buffers(&self.set.declared_types[index][0]).as_column())?;
        self.instances[index] = Some(function);

        let mut result_rows = vec![NULL_INDEX; row_count];
        let mut rejections = results.rejections.into_iter().peekable();
        let mut next_result_row = 0;
        for (position, row) in called_rows.iter().map(|row| *row as usize).enumerate() {
            if let Some((_, reason)) = rejections.next_if(|(rejected_position, _)| *rejected_position == position) {
                errors.push(RowError { row, reason: format!("plugin said: {reason}") });
            } else {
                result_rows[row] = next_result_row;
                next_result_row += 1;
            }
        }
        let values = Vector::from_column(&results.values.column(), &signature.result.data_type).compact();
        Ok(values.take_or_null(&result_rows))
    }
}
