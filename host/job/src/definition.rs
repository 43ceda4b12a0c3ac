//! A job in a form that another process can read, with its parameters filled and no file to point at.

use super::{Item, Job, Node, PluginSpec, SourceLocation};
use crate::role::HANDOVER;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;

/// A job's tables, for a task in another process.
#[derive(Serialize, Deserialize)]
pub struct Definition {
    tables: Node,
    directory: OsString,
    discarded_outputs: Vec<String>,
    query_parameters: BTreeMap<String, String>,
    /// Whether its records go to another job.
    pub is_step: bool,
}

/// Puts other paths in place of every plugin's lookup files.
fn move_lookups(node: &mut Node, moved: &dyn Fn(&str) -> Option<String>) {
    match &mut node.value {
        Item::List(items) => items.iter_mut().for_each(|item| move_lookups(item, moved)),
        Item::Table(entries) if entries.iter().any(|(key, name)| key.value == "plugin" && name.scalar().is_some()) => {
            for (_, files) in entries.iter_mut().filter(|(key, _)| key.value == "files") {
                let Item::Table(files) = &mut files.value else { continue };
                for (_, path) in files {
                    path.value = path.scalar().and_then(moved).map_or(path.value.clone(), Item::Text);
                }
            }
        }
        Item::Table(entries) => entries.iter_mut().for_each(|(_, value)| move_lookups(value, moved)),
        _ => {}
    }
}

impl Job {
    /// Its tables, less the limits and any output that it does not write.
    pub fn definition(&self) -> Definition {
        let (mut tables, is_step) = (self.tables.clone(), self.output.files.format.name.value == HANDOVER);
        if let Item::Table(entries) = &mut tables.value {
            // The output that a step does not write may have a password.
            entries.retain(|(key, _)| key.value != "limits" && !(is_step && key.value == "output"));
        }
        Definition {
            tables,
            directory: self.directory.clone().into(),
            discarded_outputs: self.discarded_outputs.clone(),
            query_parameters: self.query.iter().flat_map(|query| query.parameters.clone()).collect(),
            is_step,
        }
    }

    /// `moved` says where each lookup file is here.
    pub fn defined(definition: &Definition, moved: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut tables = definition.tables.clone();
        move_lookups(&mut tables, &moved);
        Ok(Self {
            directory: definition.directory.clone().into(),
            discarded_outputs: definition.discarded_outputs.clone(),
            ..Self::from_tree(&tables, definition.is_step)?.with_query_parameters(definition.query_parameters.clone())
        })
    }

    pub(crate) fn with_query_parameters(mut self, parameters: BTreeMap<String, String>) -> Self {
        self.query = self.query.map(|query| crate::Query { parameters, ..query });
        self
    }

    /// Makes it the last step of a job that only passes its records on to its output.
    pub fn relayed(mut self) -> Self {
        let (location, mut steps) = (SourceLocation::command_line(), std::mem::take(&mut self.steps));
        let mut relay =
            Self { path: self.path.clone(), name: self.name.clone(), is_relay: true, ..Self::blank(&location) };
        let input = &mut relay.inputs[0];
        (input.step, input.choices[0].format) = (Some(steps.len()), PluginSpec::named(HANDOVER, &location));
        relay.directory.clone_from(&self.directory);
        relay.output.files.format = PluginSpec::named(HANDOVER, &location);
        std::mem::swap(&mut relay.output, &mut self.output);
        steps.push(self);
        Self { steps, ..relay }
    }
}
