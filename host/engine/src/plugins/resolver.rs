//! Finds a plugin's bytes by its name, and compiles them.

use super::download::{DownloadPolicy, fetch_plugin, parse_reference};
use super::lookup::open_lookup_file;
use anyhow::{Context, Result, anyhow, bail, ensure};
use millrace_job::{PluginSpec, Role, SourceLocation, StockPlugin, format_roles, suggestion};
use millrace_registry::{MAX_WASM_BYTES, is_remote};
use millrace_runtime::{Component, Env, Loader, Plugin, Wasm};
use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// One session's loader, stock plugins and download policy.
pub struct PluginResolver {
    /// The plugins that the binary embeds.
    pub stock: &'static [StockPlugin],
    /// What may be done to get a remote plugin.
    pub policy: DownloadPolicy,
    /// The run that the plugins are for.
    pub env: Arc<Env>,
    loader: OnceLock<Result<Loader>>,
}

impl PluginResolver {
    pub(crate) fn new(stock: &'static [StockPlugin], policy: DownloadPolicy, env: Arc<Env>) -> Self {
        Self { stock, policy, env, loader: OnceLock::new() }
    }

    /// Starts the sandbox on first use.
    pub fn get_loader(&self) -> Result<&Loader> {
        self.loader.get_or_init(Loader::new).as_ref().map_err(|reason| anyhow!("cannot start the sandbox: {reason:#}"))
    }

    /// The bytes of the plugin `name`: a stock one that has `role`, a remote one whatever any lock file says, or a
    /// file relative to `directory`.
    pub fn find(&self, name: &str, role: Option<Role>, directory: &Path) -> Result<Wasm> {
        if is_remote(name) {
            let reference = parse_reference(name, &SourceLocation::command_line())?;
            return Ok(fetch_plugin(&self.policy.create_client(), name, &reference, None)?.1);
        }
        ensure!(
            !millrace_stores::is_url(name.as_ref()),
            "a plugin is a stock name, a local file, or an oci:// or https:// reference; copy this one to a local file"
        );
        let path = (name.contains('/') || name.to_ascii_lowercase().ends_with(".wasm")).then(|| directory.join(name));
        let bytes = match &path {
            Some(path) => Cow::Owned(read_wasm(path)?),
            None => Cow::Borrowed(self.find_stock(name, role)?),
        };
        Ok(Wasm { name: name.into(), path, bytes })
    }

    /// Compiles `wasm` on the session's threads.
    pub fn compile(&self, wasm: &Wasm) -> Result<Arc<Component>> {
        let loader = self.get_loader()?;
        self.env.thread_pools.get_cpu_pool()?.install(|| loader.compile(wasm))
    }

    /// [Finds](Self::find) and compiles a plugin, which must export `role` if that is given.
    pub fn load(&self, name: &str, role: Option<Role>, directory: &Path) -> Result<Arc<Component>> {
        let component = self.compile(&self.find(name, role, directory)?)?;
        role.map(|role| component.check_role(role)).transpose()?;
        Ok(component)
    }

    /// Gives `component` the options and lookup files of `spec`, whose relative paths start at `directory`.
    pub fn configure(
        &self,
        spec: &PluginSpec,
        role: Role,
        component: Arc<Component>,
        directory: &Path,
    ) -> Result<Arc<Plugin>> {
        let files = spec.files.iter().map(|(name, path)| open_lookup_file(name, path, directory));
        Plugin::new(spec, role, component, files.collect::<Result<_>>()?, &self.env)
    }

    fn find_stock(&self, name: &str, role: Option<Role>) -> Result<&'static [u8]> {
        let has_role = |stock: &&StockPlugin| role.is_none_or(|role| stock.has_role(role));
        let with_name = || self.stock.iter().filter(|stock| stock.name == name);
        if let Some(stock) = with_name().find(|stock| stock.role.is_none() || has_role(stock)) {
            return Ok(stock.wasm);
        }
        let other_roles = format_roles(with_name().filter_map(|stock| stock.role));
        let candidates = self.stock.iter().filter(|stock| stock.role.is_some()).filter(has_role);
        let names: Vec<_> = candidates.map(|stock| stock.name).collect();
        let noun = role.map_or("plugin".into(), |role| role.to_string());
        match role {
            Some(role) if !other_roles.is_empty() => bail!("`{name}` is {other_roles}, not {}", role.with_article()),
            Some(Role::Partitioner) => bail!("unknown {noun} `{name}`; {}", suggestion(name, ["hash", "range"])),
            _ if names.is_empty() => bail!("there is no stock {noun} `{name}`; give the path of a `.wasm` file"),
            _ => bail!("unknown {noun} `{name}`; {}", suggestion(name, names)),
        }
    }
}

fn read_wasm(path: &Path) -> Result<Vec<u8>> {
    let found = std::fs::metadata(path).map_err(|reason| match reason.kind() {
        std::io::ErrorKind::NotFound => {
            anyhow!("the plugin {} does not exist; run `host build` in its project's directory", path.display())
        }
        _ => anyhow!("cannot read the plugin {}: {reason}", path.display()),
    })?;
    ensure!(found.is_file(), "the plugin {} is not a file; name the `.wasm` that `host build` prints", path.display());
    ensure!(found.len() <= MAX_WASM_BYTES, "the plugin {} is over 256 MiB", path.display());
    std::fs::read(path).with_context(|| format!("cannot read the plugin {}", path.display()))
}
