//! `host push`, `host pull` and `host update`: the only commands that run Docker's credential helpers.

use crate::console::print;
use crate::supervise::create_session;
use anyhow::{Context, Result, ensure};
use millrace_engine::Session;
use millrace_engine::plugins::{DownloadPolicy, Locking, fetch_job_plugins, get_download_cache, parse_reference};
use millrace_job::parse_name_value;
use millrace_job::{Job, LimitSettings, SourceLocation, StockPlugin, UsageError};
use millrace_registry::{CredentialHelpers, Network, Reference, World, is_remote};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How `run` and `check` treat remote plugins.
#[derive(clap::Args)]
pub struct LockFlags {
    /// Fail if the job names a remote plugin that its lock file lacks
    #[arg(long)]
    locked: bool,
    /// Take remote plugins from the cache, and never download one
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
}

#[derive(clap::Args)]
pub struct Push {
    /// A .wasm file, a stock name or a reference
    plugin: String,
    /// Where to publish it
    #[arg(value_name = "oci://REGISTRY/NAME:TAG")]
    target: String,
}

#[derive(clap::Args)]
pub struct Pull {
    /// An oci:// or https:// reference to save, or a job file whose plugins to lock and cache
    #[arg(value_name = "REFERENCE|JOB")]
    source: String,
    /// Where to save a reference [default: NAME.wasm]
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["defines", "locked"])]
    output: Option<PathBuf>,
    /// A value for ${NAME} in the job file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_name_value)]
    defines: Vec<(String, String)>,
    /// Fail if the job names a remote plugin that its lock file lacks
    #[arg(long)]
    locked: bool,
}

#[derive(clap::Args)]
pub struct Update {
    /// The job file
    job: PathBuf,
    /// A value for ${NAME} in the job file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_name_value)]
    defines: Vec<(String, String)>,
}

impl LockFlags {
    /// `usual` is what the command does to the lock file without `--locked`.
    pub fn get_policy(&self, usual: Locking) -> DownloadPolicy {
        let locking = if self.locked || self.frozen { Locking::Require } else { usual };
        let network = if self.offline || self.frozen { Network::Offline } else { Network::Online };
        DownloadPolicy { locking, network, ..DownloadPolicy::DEFAULT }
    }
}

fn create_session_with_helpers(stock: &'static [StockPlugin], locking: Locking) -> Arc<Session> {
    let policy = DownloadPolicy { locking, helpers: CredentialHelpers::Run, ..DownloadPolicy::DEFAULT };
    create_session(LimitSettings::default().over(&LimitSettings::default()), stock, policy)
}

impl Push {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session_with_helpers(stock, Locking::Read);
        let target = parse_reference(&self.target, &SourceLocation::command_line())?;
        let Reference::Oci(artifact) = &target else {
            return Err(UsageError("a plugin can be pushed only to `oci://registry/name:tag`".into()).into());
        };
        let wasm = session.plugins.find(&self.plugin, None, Path::new(""))?;
        let component = session.plugins.compile(&wasm)?;
        let world = World { imports: component.imports.clone(), exports: component.exports.clone() };
        let pushed = session.plugins.policy.create_client().push(artifact, &wasm.bytes, &world);
        print(&format!("{}\n", artifact.at(pushed.with_context(|| format!("cannot push to {target}"))?)))
    }
}

impl Pull {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session_with_helpers(stock, if self.locked { Locking::Require } else { Locking::Extend });
        if !is_remote(&self.source) && self.output.is_none() {
            get_download_cache()
                .context("there is nowhere to keep plugins; set MILLRACE_CACHE to a directory of your own")?;
            return fetch_job_plugins(&Job::read(Path::new(&self.source), &self.defines)?, &session.plugins).map(drop);
        }
        let reference = parse_reference(&self.source, &SourceLocation::command_line())?;
        ensure!(!self.locked && self.defines.is_empty(), UsageError("`--locked` and `-D` are for a job file".into()));
        let wasm = session.plugins.find(&self.source, None, Path::new(""))?;
        session.plugins.compile(&wasm)?;
        let path = self.output.clone().unwrap_or_else(|| reference.file_name().into());
        let shown = path.display();
        ensure!(
            self.output.is_some() || !path.exists() || std::fs::read(&path).is_ok_and(|old| old == *wasm.bytes),
            "{shown} exists and is different; to replace it, pass `-o {shown}`"
        );
        millrace_system::write_atomically(&path, &wasm.bytes).with_context(|| format!("cannot write {shown}"))?;
        print(&format!("{shown}\n"))
    }
}

impl Update {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session_with_helpers(stock, Locking::Update);
        fetch_job_plugins(&Job::read(&self.job, &self.defines)?, &session.plugins).map(drop)
    }
}
