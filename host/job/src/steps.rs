//! Finds the jobs that a job's inputs name, and puts them in an order that they can run in.

use super::params::Params;
use super::parse::{JOB_KEYS, LAST_JOB_KEYS, STEP_KEYS, read_source};
use super::tree::{self, Item, Node};
use super::{Job, Source, Spanned, UsageError, suggestion};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAX_DEPTH: usize = 100;
const MAX_STEPS: usize = 1000;

/// A file, and a `[jobs.NAME]` table in it or else its own job.
type Identity = (PathBuf, Option<String>);

struct Reader<'a> {
    defines: &'a [(String, String)],
    steps: Vec<Job>,
    numbers: HashMap<Identity, usize>,
    /// The jobs being read, each an input of the one before.
    open: Vec<(Identity, String)>,
    /// The names that `${}` has asked for.
    used: BTreeSet<String>,
}

impl Job {
    /// Reads a job file and its steps, with the values given by `-D`.
    pub fn read(path: &Path, defines: &[(String, String)]) -> Result<Self> {
        let mut reader =
            Reader { defines, steps: Vec::new(), numbers: HashMap::new(), open: Vec::new(), used: BTreeSet::new() };
        let root = tree::parse(&Arc::new(read_source(path)?))?;
        let mut job = reader.read(&root, None, (path.canonicalize().unwrap_or(path.into()), None))?;
        for (name, _) in defines.iter().filter(|(name, _)| !reader.used.contains(name)) {
            let unused = format!("`-D {name}=…` does nothing, as the job has no `${{{name}}}`");
            let unset = reader.used.iter().filter(|used| defines.iter().all(|(set, _)| set != *used));
            match { unset }.find(|used| name.len() > 3 && strsim::damerau_levenshtein(used, name) == 1) {
                Some(meant) => {
                    return Err(UsageError(format!("{unused}; {}", suggestion(name, [meant.as_str()]))).into());
                }
                None => job.warnings.push(unused),
            }
        }
        Ok(Self { steps: reader.steps, ..job })
    }
}

impl Reader<'_> {
    /// `inline` is one of the file's `[jobs]`, if not its own job.
    fn read(&mut self, root: &Node, inline: Option<&Node>, identity: Identity) -> Result<Job> {
        let (source, is_step): (&Source, _) = (&root.location.source, !self.open.is_empty());
        let mut params = Params::new(self.defines, root.table(JOB_KEYS)?.node("params"))?;
        let mut own = inline.unwrap_or(root).clone();
        own.table(if inline.is_some() { STEP_KEYS } else { JOB_KEYS })?;
        let mut query_parameters = Default::default();
        if let Item::Table(entries) = &mut own.value {
            // A step's records go to the next job, and the last job's limits hold for all.
            let kept_keys = if is_step { STEP_KEYS } else { LAST_JOB_KEYS };
            entries.retain(|(key, _)| kept_keys.contains(&key.as_str()));
            for (key, node) in entries {
                match key.as_str() {
                    "query" => query_parameters = params.get_values(&node.text()?)?,
                    _ => params.fill(node)?,
                }
            }
        }
        self.used.extend(params.used);
        let mut job = Job::from_tree(&own, is_step)?.with_query_parameters(query_parameters);
        job.name = identity.1.clone().unwrap_or_else(|| source.path.display().to_string());

        self.open.push((identity, job.name.clone()));
        for input in &mut job.inputs {
            input.step = input.job.as_ref().map(|name| self.step(root, name, &job.directory)).transpose()?;
            if let Some(step) = input.step {
                self.steps[step].discarded_outputs.extend_from_slice(&input.discard_outputs);
            }
        }
        self.open.pop();
        Ok(job)
    }

    /// The number of the step that an input of a job in `root` names.
    fn step(&mut self, root: &Node, name: &Spanned<String>, directory: &Path) -> Result<usize> {
        let jobs = root.table(JOB_KEYS)?.get("jobs", Node::entries)?.unwrap_or_default();
        let (inline, path) =
            (jobs.iter().find(|(key, _)| key.value == name.value).map(|(_, node)| node), directory.join(&name.value));
        let identity = match (inline, self.open.last()) {
            (Some(_), Some(((file, _), _))) => (file.clone(), Some(name.value.clone())),
            _ => (
                path.canonicalize().map_err(|reason| {
                    name.location.usage_error(format_args!("cannot read the job file {}: {reason}", path.display()))
                })?,
                None,
            ),
        };
        if let Some(first) = self.open.iter().position(|(open, _)| *open == identity) {
            let names: Vec<_> =
                self.open[first..].iter().chain([&self.open[first]]).map(|(_, name)| name.as_str()).collect();
            return Err(name.location.usage_error(format_args!(
                "these jobs form a cycle, each an input of the one before: {}",
                names.join(" ← ")
            )));
        }
        if let Some(known) = self.numbers.get(&identity) {
            return Ok(*known);
        }
        if self.open.len() > MAX_DEPTH || self.steps.len() == MAX_STEPS {
            return Err(name
                .location
                .usage_error(format_args!("a pipeline can have {MAX_STEPS} steps, and be {MAX_DEPTH} deep")));
        }
        let step = match inline {
            Some(_) => self.read(root, inline, identity.clone())?,
            None => self.read(&tree::parse(&Arc::new(read_source(&path)?))?, None, identity.clone())?,
        };
        self.steps.push(step);
        self.numbers.insert(identity, self.steps.len() - 1);
        Ok(self.steps.len() - 1)
    }
}
