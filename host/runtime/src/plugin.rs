//! A component as one location in a job uses it.

use crate::bindings::Description;
use crate::component::Component;
use crate::context::{LookupFile, PluginContext};
use crate::env::Env;
use crate::instance::Instance;
use crate::options;
use anyhow::Result;
use millrace_job::{PluginSpec, Role};
use std::ops::Deref;
use std::sync::Arc;

/// Compiled code, and the [`PluginContext`] that it dereferences to.
pub struct Plugin {
    /// Its code.
    pub component: Arc<Component>,
    context: Arc<PluginContext>,
}

impl Deref for Plugin {
    type Target = PluginContext;

    fn deref(&self) -> &PluginContext {
        &self.context
    }
}

impl Plugin {
    /// Checks the options in `spec` against those that `component` describes. `files` are those of `spec`, resolved.
    pub fn new(
        spec: &PluginSpec,
        role: Role,
        component: Arc<Component>,
        files: Vec<LookupFile>,
        env: &Arc<Env>,
    ) -> Result<Arc<Self>> {
        let mut context = PluginContext::new(spec, role, create_label(&component, role), env);
        context.settings = options::check(spec, context.label, &describe_component(&component, role, env)?.options)?;
        context.files = files;
        Ok(Arc::new(Self { component, context: Arc::new(context) }))
    }

    /// A new instance with the job's options.
    pub(crate) fn instantiate(&self) -> Result<Instance> {
        let mut instance = Instance::new(&self.component, &self.context)?;
        instance.configure().map(|()| instance)
    }
}

fn create_label(component: &Component, role: Role) -> &'static str {
    format!("{role} `{}`", component.name).leak()
}

/// Calls `describe` on `component`, the first time. `role` labels its errors.
pub fn describe_component<'a>(component: &'a Component, role: Role, env: &Arc<Env>) -> Result<&'a Description> {
    if let Some(description) = component.description.get() {
        return Ok(description);
    }
    let spec = PluginSpec::named(&component.name, &millrace_job::SourceLocation::command_line());
    let context = Arc::new(PluginContext::new(&spec, role, create_label(component, role), env));
    let mut instance = Instance::new(component, &context)?;
    let describe = instance.export("plugin", "describe")?;
    let (description,) = instance.call(&describe, (), &mut ())?;
    Ok(component.description.get_or_init(|| description))
}
