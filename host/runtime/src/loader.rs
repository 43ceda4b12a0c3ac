//! Compiles and links components.

use crate::bindings::{PACKAGE, VERSION};
use crate::compile_cache::CompileCache;
use crate::component::{Component, Wasm};
use crate::imports::link_imports;
use crate::state::State;
use anyhow::{Context, Result, anyhow, bail, ensure};
use millrace_job::Role;
use millrace_system::profile;
use sha2::{Digest, Sha256};
use std::sync::{Arc, OnceLock};
use wasmtime::component::Linker;
use wasmtime::{Config, Engine};

/// Compiles components for the sandbox.
pub struct Loader {
    engine: Engine,
    linker: Linker<State>,
    cache: CompileCache,
}

impl Loader {
    /// Starts Wasmtime. Compiled code can be sampled only if the profile is enabled by now.
    pub fn new() -> Result<Self> {
        let mut config = Config::new();
        config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true).native_unwind_info(false);
        // Compiled code has no checks for a timeout, which `Watchdog` enforces from outside.
        config.epoch_interruption(profile::enabled());
        if millrace_system::get_address_space_limit().is_some() {
            // Checks every access, where otherwise each memory would reserve 4 GiB for guard pages to do it.
            config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
        } else {
            config.with_host_memory(Arc::new(super::memory::HugePages)).memory_init_cow(false).wasm_memory64(false);
        }
        let engine = Engine::new(&config)?;
        let mut linker = Linker::new(&engine);
        link_imports(&mut linker)?;
        Ok(Self { cache: CompileCache::new(&engine), engine, linker })
    }

    /// Has each running plugin add a sample of its stack to the profile.
    pub fn sample_stacks(&self) {
        self.engine.increment_epoch();
    }

    /// Compiles `wasm`, or takes it from the cache. Fails unless it is a plugin for this host.
    pub fn compile(&self, wasm: &Wasm) -> Result<Arc<Component>> {
        self.link(wasm).map(Arc::new).with_context(|| format!("cannot load the plugin `{}`", wasm.name))
    }

    fn link(&self, Wasm { name, path, bytes }: &Wasm) -> Result<Component> {
        let wasm = &bytes[..];
        let _compiling = profile::during("load plugins");
        match wasm {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {}
            [0, b'a', b's', b'm', ..] => {
                bail!("it is a core WebAssembly module, not a component; build it with `host build`")
            }
            _ => bail!("it is not a WebAssembly component; build one with `host build`"),
        }
        let digest = hex::encode(Sha256::digest(wasm));
        let compiled = self.cache.compile(&self.engine, wasm, &digest);
        let compiled =
            compiled.map_err(|reason| anyhow!("it is not a valid WebAssembly component: {}", reason.root_cause()))?;
        let ty = compiled.component_type();
        let imports: Vec<_> = ty.imports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        let exports: Vec<_> = ty.exports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        let mut interfaces = Vec::new();
        for name in &exports {
            if let Some((interface, version)) =
                name.strip_prefix(PACKAGE).and_then(|rest| rest.strip_prefix('/')?.split_once('@'))
            {
                let series = &VERSION[..=VERSION.rfind('.').unwrap_or(0)];
                ensure!(
                    version.starts_with(series),
                    "it was built for {PACKAGE}@{version}, and this host has {PACKAGE}@{VERSION}; rebuild it, or use a host of its version"
                );
                interfaces.push(interface);
            }
        }
        let roles: Vec<_> = Role::all().iter().copied().filter(|role| interfaces.contains(&role.interface())).collect();
        ensure!(
            interfaces.contains(&"plugin") && !roles.is_empty(),
            "it is a component, but exports no role of {PACKAGE}@{VERSION}"
        );
        let ready = self.linker.instantiate_pre(&compiled);
        let ready = ready.map_err(|reason| {
            anyhow!("it needs something that this host ({PACKAGE}@{VERSION}) does not offer: {reason}")
        })?;
        Ok(Component {
            name: name.clone(),
            digest,
            size: wasm.len(),
            roles,
            imports,
            exports,
            path: path.clone(),
            ready,
            description: OnceLock::new(),
        })
    }
}
