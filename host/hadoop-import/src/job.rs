//! A job in the job file's terms. `None` leaves a key at its default.

use std::collections::HashSet;

use crate::hadoop::Location;
use crate::plugin::Plugin;
use crate::problems::Place;

/// The last job of a job file, or a step before it.
pub struct Job {
    /// The name of its action.
    pub name: String,
    /// Where it was defined.
    pub place: Place,
    /// Each `delete` and `mkdir` in `<prepare>` that is not about its own output.
    pub preparations: Vec<Preparation>,
    /// The classes that `--class` replaced in it.
    pub replaced: HashSet<String>,
    /// What the reader should know about the translation.
    pub notes: Vec<Note>,
    /// The `[[input]]` tables.
    pub inputs: Vec<Input>,
    /// The `[reduce]` table, which a map-only job lacks.
    pub reduce: Option<Reduce>,
    /// The `[output]` table.
    pub output: Output,
}

/// `delete` or `mkdir`, its path, and where it was written.
pub type Preparation = (&'static str, Location, Place);

/// A comment at the head of the job file.
pub struct Note {
    /// One line.
    pub text: String,
    /// A list to go under it.
    pub items: Vec<String>,
}

/// An `[[input]]` table.
pub struct Input {
    /// A path, glob or URL.
    pub path: Location,
    /// What takes the place of the path and format, if an earlier job wrote there.
    pub handover: Option<Handover>,
    /// The input format.
    pub format: Plugin,
    /// The mapper.
    pub mapper: Plugin,
    /// Whether subdirectories are read.
    pub recursive: bool,
    /// The size of a split in bytes.
    pub split_size: Option<i64>,
}

/// An earlier job's records as an input.
pub struct Handover {
    /// The job's name.
    pub job: String,
    /// Its output's checks, which a step has no table for.
    pub types: Types,
    /// As in [`Output`].
    pub counted: Counted,
}

/// Whether the key, and the value, is a stock plugin's count: an i64 even where Hadoop's was an i32.
pub type Counted = [bool; 2];

/// The `[reduce]` table.
pub struct Reduce {
    /// The reducer.
    pub reducer: Plugin,
    /// The combiner.
    pub combiner: Option<Plugin>,
    /// The partitioner.
    pub partitioner: Option<Plugin>,
    /// The number of reduce tasks.
    pub tasks: i64,
    /// Whether keys are sorted from the greatest down.
    pub descending: bool,
    /// What the mappers must emit.
    pub types: Types,
}

/// The `[output]` table.
pub struct Output {
    /// A path or URL.
    pub path: Location,
    /// The output format.
    pub format: Plugin,
    /// The codec's name.
    pub compression: Option<&'static str>,
    /// Whether an existing output is replaced.
    pub overwrite: bool,
    /// Which sides of its records are counts.
    pub counted: Counted,
    /// What must reach the output.
    pub types: Types,
}

/// The type checks of a table.
#[derive(Clone, Copy, Default)]
pub struct Types {
    /// `key-type`.
    pub key: Option<&'static str>,
    /// `value-type`.
    pub value: Option<&'static str>,
}

impl Job {
    /// Whether a path or glob may reach into this job's output.
    pub fn is_read_by(&self, path: &Location) -> bool {
        path.may_overlap(&self.output.path)
    }

    /// Whether this job is handed the records of `step`.
    pub fn reads(&self, step: &Job) -> bool {
        self.inputs.iter().filter_map(|input| input.handover.as_ref()).any(|handover| handover.job == step.name)
    }

    /// Every plugin in the job.
    pub fn plugins_mut(&mut self) -> Vec<&mut Plugin> {
        let mut plugins = vec![&mut self.output.format];
        for input in &mut self.inputs {
            plugins.extend([&mut input.format, &mut input.mapper]);
        }
        if let Some(reduce) = &mut self.reduce {
            plugins.push(&mut reduce.reducer);
            plugins.extend(reduce.combiner.iter_mut().chain(&mut reduce.partitioner));
        }
        plugins
    }
}
