//! Compiled plugins, kept between runs.
//!
//! Compiled code is trusted code, so it comes only from a directory that nobody else can write to. The
//! cache is only ever a saving: without it, or with a damaged entry, a plugin is compiled again.

use millrace_system::{AtomicFile, get_cache_directory, is_private};
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::Duration;
use twox_hash::{XxHash3_64, XxHash3_128};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Older entries are removed whenever one is added.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct CompileCache {
    directory: Option<PathBuf>,
    /// Stands for the compiler's version and settings, and the processor's features.
    engine: u64,
}

impl CompileCache {
    pub fn new(engine: &Engine) -> Self {
        let mut hasher = XxHash3_64::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { directory: get_cache_directory("compiled"), engine: hasher.finish() }
    }

    /// `digest` is the SHA-256 of `wasm`.
    pub fn compile(&self, engine: &Engine, wasm: &[u8], digest: &str) -> wasmtime::Result<Component> {
        let name = format!("{digest}-{:016x}", self.engine);
        self.load(engine, &name)
            .map_or_else(|| Component::from_binary(engine, wasm).inspect(|new| _ = self.store(new, &name)), Ok)
    }

    fn load(&self, engine: &Engine, name: &str) -> Option<Component> {
        let file = fs::File::open(self.directory.as_ref()?.join(name))
            .ok()
            .filter(|file| file.metadata().is_ok_and(|found| is_private(&found)))?;
        // SAFETY: entries are replaced by renaming, and never changed in place.
        let entry = unsafe { memmap2::MmapOptions::new().populate().map(&file) }.ok()?;
        let (code, _) = entry.split_last_chunk().filter(|(code, sum)| **sum == checksum(name, code))?;
        // SAFETY: only this user could have written the file, and the checksum shows that it is whole.
        // Mapping it as code saves a copy, where the file system allows that.
        unsafe {
            Component::deserialize_file(engine, format!("/proc/self/fd/{}", file.as_raw_fd()))
                .or_else(|_| Component::deserialize(engine, code))
        }
        .ok()
    }

    fn store(&self, component: &Component, name: &str) -> Option<()> {
        let (directory, code) = (self.directory.as_ref()?, component.serialize().ok()?);
        for entry in fs::read_dir(directory).ok()?.flatten() {
            if entry
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
            {
                _ = fs::remove_file(entry.path());
            }
        }
        let mut file = AtomicFile::create(&directory.join(name), 0o600).ok()?;
        file.write_all(&code).and_then(|()| file.write_all(&checksum(name, &code))).ok()?;
        file.commit().ok()
    }
}

/// Covers the name too, so that one plugin's entry cannot pass for another's.
fn checksum(name: &str, code: &[u8]) -> [u8; 16] {
    (XxHash3_128::oneshot(code) ^ XxHash3_128::oneshot(name.as_bytes())).to_le_bytes()
}
