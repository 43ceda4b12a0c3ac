//! The lock file. Every later release must read version 1 as this one writes it.

use crate::digest::Digest;
use crate::files;
use anyhow::{Context, Result, anyhow, ensure};
use millrace_system::write_atomically;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;

/// What a job's references meant when they were first used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LockFile {
    /// By each reference as it displays.
    pub pins: BTreeMap<String, Pin>,
}

/// What one reference meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// For a plugin in a registry: what `@sha256:…` would name.
    pub manifest: Option<Digest>,
    /// Of the `.wasm` itself.
    pub wasm: Digest,
}

/// All that every version has in common.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    plugin: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    reference: String,
    manifest: Option<Digest>,
    wasm: Digest,
}

impl LockFile {
    /// `job.lock` for `job.toml`. Any other name is kept whole, so that it cannot be its own lock file.
    pub fn path_for(job: &Path) -> PathBuf {
        match job.extension() {
            Some(extension) if extension == "toml" => job.with_extension("lock"),
            _ => job.with_added_extension("lock"),
        }
    }

    /// A file that does not exist pins nothing.
    pub fn read(path: &Path) -> Result<Self> {
        files::read_text(path)
            .and_then(|text| text.map_or_else(|| Ok(Self::default()), |text| Self::parse(&text)))
            .with_context(|| format!("cannot read the lock file {}", path.display()))
    }

    /// Changes the file as it is now, while no other process can, and returns the result. It is written only if its
    /// pins have changed.
    pub fn edit(path: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let unwritable = || format!("cannot write the lock file {}, whose directory must be writable", path.display());
        // The file itself is about to be replaced, and a second one would be litter.
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let directory = std::fs::File::open(directory).with_context(unwritable)?;
        directory.lock().with_context(unwritable)?;
        let old = Self::read(path)?;
        let mut new = old.clone();
        change(&mut new);
        if new != old {
            write_atomically(path, new.to_string().as_bytes()).with_context(unwritable)?;
        }
        Ok(new)
    }

    fn parse(text: &str) -> Result<Self> {
        const NEXT: &str = "restore it, or delete it to lock every plugin afresh";
        let damaged = |reason: toml::de::Error| {
            let before = &text[..text.floor_char_boundary(reason.span().map_or(0, |span| span.start))];
            anyhow!("line {}: {}; {NEXT}", before.matches('\n').count() + 1, reason.message())
        };
        ensure!(!text.lines().any(|line| line.starts_with("<<<<<<<")), "it has a merge conflict; settle that first");
        let Header { version } = toml::from_str(text).map_err(damaged)?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this host reads version {VERSION}; use a newer host"
        );
        let mut lock = Self::default();
        for Entry { reference, manifest, wasm } in toml::from_str::<Stored>(text).map_err(damaged)?.plugin {
            ensure!(
                manifest.is_some() == reference.starts_with("oci://"),
                "`{reference}` must have a `manifest` exactly if it is in a registry; {NEXT}"
            );
            let pin = Pin { manifest, wasm };
            let earlier = lock.pins.insert(reference.clone(), pin.clone());
            ensure!(earlier.is_none_or(|earlier| earlier == pin), "`{reference}` is locked twice; remove one entry");
        }
        Ok(lock)
    }
}

impl fmt::Display for LockFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Written by Millrace. Keep it with the job, and change it with `host update`.")?;
        writeln!(f, "version = {VERSION}")?;
        for (reference, pin) in &self.pins {
            // JSON's escapes are all TOML's too.
            writeln!(f, "\n[[plugin]]\nreference = {}", serde_json::Value::from(reference.as_str()))?;
            pin.manifest.iter().try_for_each(|digest| writeln!(f, "manifest = \"{digest}\""))?;
            writeln!(f, "wasm = \"{}\"", pin.wasm)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Never change this: users have files like it.
    const FIRST_VERSION: &str = r#"# Written by Millrace. Keep it with the job, and change it with `host update`.
version = 1

[[plugin]]
reference = "https://example.com/a.wasm"
wasm = "sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"

[[plugin]]
reference = "oci://example.com/b:1"
manifest = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
wasm = "sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
"#;

    #[test]
    fn version_1_reads_back_even_as_windows_saves_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in [FIRST_VERSION.into(), format!("\u{feff}{}", FIRST_VERSION.replace('\n', "\r\n"))] {
            std::fs::write(&file, &text).unwrap();
            let lock = LockFile::edit(file.path(), |_| {}).unwrap();
            assert_eq!(lock.pins["https://example.com/a.wasm"], Pin { manifest: None, wasm: Digest::of(b"a") });
            assert_eq!(lock.to_string(), FIRST_VERSION);
            assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
        }
    }

    #[test]
    fn a_damaged_file_is_refused_with_the_cause() {
        for (old, new, expected) in [
            ("version = 1", "version = 2\nnew = true", "it has version 2, and this host reads version 1"),
            ("version = 1", "", "missing field `version`"),
            ("version = 1", "<<<<<<< HEAD", "merge conflict"),
            ("sha256:e3", "sha256:../", "line 10: a digest is"),
            ("[[plugin]]", "[[plugins]]", "line 4: unknown field `plugins`"),
            ("manifest =", "# manifest =", "must have a `manifest`"),
        ] {
            let error = LockFile::parse(&FIRST_VERSION.replace(old, new)).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn edits_at_the_same_time_lose_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let path = &directory.path().join("job.lock");
        let pin = &Pin { manifest: None, wasm: Digest::of(b"") };
        std::thread::scope(|scope| {
            for index in 0..16 {
                let key = format!("https://example.com/{index}");
                scope.spawn(move || LockFile::edit(path, |lock| _ = lock.pins.insert(key, pin.clone())).unwrap());
            }
        });
        assert_eq!(LockFile::read(path).unwrap().pins.len(), 16);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}
