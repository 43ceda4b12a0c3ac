//! From a definition to a job: a file for each table of the job file, and for what spans them.
//!
//! Translation never stops at a problem. It records it and goes on with a default, so a job means
//! something only if no problem was recorded.

mod files;
mod handover;
mod input;
mod leftovers;
mod output;
mod reduce;
mod translator;
mod types;

use std::collections::HashSet;

use crate::definition::Definition;
use crate::hadoop::names;
use crate::job::Job;
use crate::plugin::Replacements;
use crate::problems::Problems;
use translator::Translator;

/// Translates `definition`, adding whatever has no counterpart to `problems`. It runs after the
/// `earlier` jobs, and `is_step` unless it is the last.
pub fn job(
    definition: Definition,
    earlier: &[Job],
    is_step: bool,
    replacements: &Replacements,
    problems: &mut Problems,
) -> Job {
    let (name, place) = (definition.name.clone(), definition.place.clone());
    let mut translator = Translator::new(definition, replacements, problems);
    let tasks = translator.number(names::REDUCES, 0).unwrap_or(1);
    let inputs = input::inputs(&mut translator);
    let reduce = reduce::reduce(&mut translator, tasks);
    let mut preparations = Vec::new();
    let output = output::output(&mut translator, reduce.is_some(), &mut preparations);
    let mut job =
        Job { name, place, preparations, replaced: HashSet::new(), notes: Vec::new(), inputs, reduce, output };
    handover::link(&mut translator, &mut job, earlier);
    types::add_checks(&mut translator, &mut job, is_step);
    files::attach(&mut translator, &mut job, earlier);
    job.replaced = std::mem::take(&mut translator.replaced);
    job.notes = leftovers::settle(translator);
    job
}
