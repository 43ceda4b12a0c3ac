//! Loads each component that a job names, once and all at the same time.

use super::resolver::PluginResolver;
use anyhow::Result;
use millrace_job::{Job, PluginSpec, Role};
use millrace_runtime::{Component, Plugin, Wasm};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

/// One job's components, and the plugins that have been configured from them.
pub struct PluginSet<'a> {
    resolver: &'a PluginResolver,
    components: HashMap<(String, Role), Arc<Component>>,
    directory: PathBuf,
    /// Every result of [`configure`](Self::configure).
    pub configured: Vec<Arc<Plugin>>,
}

impl<'a> PluginSet<'a> {
    /// `fetched` has the plugins that are not to be looked up, by their names in `job`.
    pub fn load(job: &Job, resolver: &'a PluginResolver, fetched: &HashMap<String, Wasm>) -> Result<Self> {
        let mut specs = job.plugins();
        let mut seen = HashSet::new();
        specs.retain(|(spec, role)| seen.insert((&spec.name.value, *role)));
        let found = specs.iter().map(|(spec, role)| match fetched.get(&spec.name.value) {
            Some(wasm) => Ok(wasm.clone()),
            None => resolver
                .find(&spec.name, Some(*role), &job.directory)
                .map_err(|reason| spec.name.location.usage_error(reason)),
        });
        let found = found.collect::<Result<Vec<_>>>()?;
        // One `.wasm` in two roles is compiled once.
        let find_first = |index: usize| found.iter().position(|other| *other == found[index]).unwrap_or(index);
        let compile_first = |index| (find_first(index) == index).then(|| resolver.compile(&found[index]));
        let compile_all = || (0..found.len()).into_par_iter().map(compile_first).collect();
        let compiled: Vec<_> = resolver.env.thread_pools.get_cpu_pool()?.install(compile_all);

        let mut components = HashMap::new();
        for (index, (spec, role)) in specs.iter().enumerate() {
            let locate = |reason: &anyhow::Error| spec.name.location.usage_error(reason);
            let component = compiled[find_first(index)].as_ref().expect("each first one is compiled");
            let component = component.as_ref().map_err(locate)?;
            component.check_role(*role).map_err(|reason| locate(&reason))?;
            components.insert((spec.name.value.clone(), *role), component.clone());
        }
        Ok(Self { resolver, components, directory: job.directory.clone(), configured: Vec::new() })
    }

    /// The plugin that `spec` names, in `role`, with its options checked.
    pub fn configure(&mut self, spec: &PluginSpec, role: Role) -> Result<Arc<Plugin>> {
        let component = match self.components.get(&(spec.name.value.clone(), role)) {
            Some(loaded) => loaded.clone(),
            None => self.resolver.load(&spec.name, Some(role), &self.directory)?,
        };
        let plugin = self.resolver.configure(spec, role, component, &self.directory)?;
        self.configured.push(plugin.clone());
        Ok(plugin)
    }
}
