//! A stage on a file system of this machine.
//!
//! A run holds a lock on its stage for as long as it lives, however it ends. So a stage that can be
//! locked is a dead run's, and the next run in the same directory clears it.

use super::access::copy_access;
use super::cleanup::CleanupRegistry;
use super::lock::{acquire_lock, try_acquire_lock};
use super::replacing::{OutputGuard, Replacement};
use super::swap::{self, Move};
use crate::output::target::{Target, Written, named_twice, shown_in};
use anyhow::{Context, Result};
use millrace_stores::{STAGE_PREFIX, SUCCESS, write_stamp};
use millrace_system::Appender;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, mkdirat, openat};
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// In a stage: the file that its run holds locked.
const STAGE_LOCK: &str = "lock";
/// Beside an output: the file that a run holds locked while it commits.
const COMMIT_LOCK: &str = ".millrace-commit";
/// Up to this many files are synced one by one; for more, one sync of the file system is far quicker.
const FEW_FILES: usize = 8;

pub struct LocalStage {
    pub(super) guard: OutputGuard,
    cleanup: Arc<CleanupRegistry>,
    /// It holds `new`, which becomes the output.
    pub directory: PathBuf,
    lock: Option<File>,
    /// Files are made through this, so none can appear once it has been removed.
    new: File,
    written: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// Those that hold the job's records.
    directories: BTreeSet<PathBuf>,
    /// All of them, if they are few.
    files: Vec<File>,
}

impl LocalStage {
    pub fn new(guard: OutputGuard, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        let output = guard.directory.path.clone();
        let parent = output.parent().context("the output cannot be the root directory")?;
        let mut live = cleanup.0.lock();
        let missing: Vec<_> = parent.ancestors().take_while(|directory| !directory.exists()).collect();
        live.created_directories.extend(missing.into_iter().rev().map(PathBuf::from));
        let created = fs::create_dir_all(parent).and_then(|()| {
            let (directory, lock) = create_locked_stage(parent)?;
            live.local.push(directory.clone());
            fs::create_dir(directory.join("new"))?;
            Ok((File::open(directory.join("new"))?, directory, lock))
        });
        drop(live);
        let (new, directory, lock) =
            created.with_context(|| format!("cannot write in {}, the directory of the output", parent.display()))?;
        let stage =
            Self { guard, cleanup: cleanup.clone(), directory, lock: Some(lock), new, written: Mutex::default() };
        clear_dead_stages(parent, &stage.directory);
        // From the start, so that no record is ever more readable than the old ones, and files inherit the group.
        copy_access(&output, &stage.directory, 0o700).and_then(|()| copy_access(&output, &stage.files(), 0o700))?;
        Ok(stage)
    }

    /// A stage in `directory` that only this user can read.
    pub fn scratch(directory: &Path, cleanup: &Arc<CleanupRegistry>) -> Result<Self> {
        let stage = Self::new(OutputGuard::for_scratch(directory)?, cleanup)?;
        // A file system with no modes has none to keep. The setgid bit stays, so that files get the directory's group.
        let mode = stage.directory.metadata()?.mode() & 0o2700;
        _ = fs::set_permissions(&stage.directory, std::os::unix::fs::PermissionsExt::from_mode(mode));
        Ok(stage)
    }

    /// Where its files are.
    pub fn files(&self) -> PathBuf {
        self.directory.join("new")
    }

    /// Makes a file, and its directories. It never replaces one.
    fn make_file(&self, name: &[u8]) -> Result<File> {
        let path = Path::new(OsStr::from_bytes(name));
        let directory = path.parent().unwrap_or(Path::new(""));
        let is_new = !crate::input::is_hidden(name.rsplit(|byte| *byte == b'/').next().unwrap_or(name))
            && self.written.lock().directories.insert(directory.into());
        let open = || {
            openat(&self.new, path, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, Mode::from(0o666))
        };
        let opened = match if is_new { Err(Errno::NOENT) } else { open() } {
            Err(Errno::NOENT) => self.make_directory(directory).and_then(|()| open()),
            opened => opened,
        };
        let file = match opened {
            Err(Errno::EXIST | Errno::NOTDIR) => return Err(named_twice(&self.shown(name))),
            opened => File::from(opened.with_context(|| format!("cannot create {}", self.shown(name)))?),
        };
        write_stamp(&file, name).with_context(|| format!("cannot create {}", self.shown(name)))?;
        let files = &mut self.written.lock().files;
        if files.len() <= FEW_FILES {
            files.push(file.try_clone().with_context(|| format!("cannot create {}", self.shown(name)))?);
        }
        Ok(file)
    }

    /// Moves a synced file in.
    pub fn adopt(&self, name: &[u8], from: &Path) -> Result<()> {
        self.make_file(name)?;
        let stamped = File::open(from).and_then(|file| write_stamp(&file, name));
        stamped
            .and_then(|()| fs::rename(from, self.files().join(OsStr::from_bytes(name))))
            .with_context(|| format!("cannot create {}", self.shown(name)))
    }

    fn make_directory(&self, path: &Path) -> Result<(), Errno> {
        let Some(parent) = path.parent() else { return Ok(()) };
        let make = || {
            mkdirat(&self.new, path, Mode::from(0o777))
                .or_else(|reason| if reason == Errno::EXIST { Ok(()) } else { Err(reason) })
        };
        match make() {
            Err(Errno::NOENT) => self.make_directory(parent).and_then(|()| make()),
            made => made,
        }
    }

    fn sync(&self) -> io::Result<()> {
        let written = self.written.lock();
        if written.files.len() > FEW_FILES {
            return Ok(rustix::fs::syncfs(&self.new)?);
        }
        written.files.iter().try_for_each(File::sync_all)?;
        let directories: BTreeSet<_> =
            written.directories.iter().flat_map(|directory| directory.ancestors()).chain([Path::new("")]).collect();
        directories.into_iter().try_for_each(|directory| File::open(self.files().join(directory))?.sync_all())
    }

    pub fn commit(self, directories: &[String]) -> Result<()> {
        for name in directories {
            self.make_directory(name.as_ref())
                .with_context(|| format!("cannot create {}", self.shown(name.as_bytes())))?;
        }
        self.make_file(SUCCESS.as_bytes())?;
        let shown = self.guard.directory.display_path.display();
        self.sync().with_context(|| format!("cannot sync {shown} to disk"))?;
        // Runs take turns, so that each sees the output either before or after another's commit.
        let lock_path = self.directory.with_file_name(COMMIT_LOCK);
        let _lock = acquire_lock(&lock_path).with_context(|| format!("cannot lock {}", lock_path.display()))?;
        let committed = self.cleanup.run_commit(|created_directories| {
            let replacement = self.guard.check_commit(&self.written.lock().directories)?;
            self.publish(&replacement, created_directories).with_context(|| format!("cannot commit the output {shown}"))
        });
        _ = fs::remove_file(lock_path);
        committed
    }

    fn publish(&self, replacement: &Replacement<'_>, created_directories: &[PathBuf]) -> Result<()> {
        let Replacement { paths, removed, ownership } = replacement;
        let output = &self.guard.directory;
        let staged = self.files();
        let join = |root: &Path, path: &Path| root.join(path).components().collect::<PathBuf>();
        for path in removed.files.iter().chain(removed.directories.iter().rev()) {
            copy_access(&join(&output.path, path), &join(&staged, path), 0)?;
        }
        let to_move = |(path, may_replace): (&PathBuf, &bool)| Move {
            staged: join(&staged, path),
            public: join(&output.path, path),
            may_replace: *may_replace,
        };
        // The old files are now in the stage, where nobody can add to them, so this catches one that came after the check.
        let verify = || {
            let roots = paths.iter().filter(|(path, was_there)| **was_there && staged.join(path).is_dir());
            let roots: Vec<_> = roots.map(|(path, _)| path.clone()).collect();
            ownership
                .iter()
                .try_for_each(|rules| rules.check_directories(&staged, &roots, &output.display_path).map(drop))
        };
        swap::publish(&Vec::from_iter(paths.iter().map(to_move)), &self.directory, created_directories, verify)
    }
}

impl Target for LocalStage {
    fn create(&self, name: &[u8]) -> Result<Box<dyn Written>> {
        Ok(Box::new(Appender::new(Arc::new(self.make_file(name)?), 0)))
    }

    fn shown(&self, name: &[u8]) -> String {
        shown_in(&self.guard.directory.display_path, name)
    }
}

impl Drop for LocalStage {
    fn drop(&mut self) {
        remove_stage(&self.directory, self.lock.take());
        let mut live = self.cleanup.0.lock();
        live.local.retain(|directory| *directory != self.directory);
        if live.local.is_empty() {
            live.created_directories.drain(..).rev().for_each(|directory| _ = fs::remove_dir(directory));
        }
    }
}

fn create_locked_stage(parent: &Path) -> io::Result<(PathBuf, File)> {
    loop {
        let directory = tempfile::Builder::new().prefix(STAGE_PREFIX).tempdir_in(parent)?.keep();
        match acquire_lock(&directory.join(STAGE_LOCK)) {
            // Another run took it for a dead one's before it was locked.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Ok(lock) => return Ok((directory, lock)),
            Err(error) => return fs::remove_dir_all(&directory).and(Err(error)),
        }
    }
}

fn remove_stage(directory: &Path, lock: Option<File>) {
    swap::restore(directory);
    if fs::remove_dir_all(directory).is_err() {
        // NFS keeps a removed file under another name until it is closed.
        drop(lock);
        _ = fs::remove_dir(directory);
    }
}

/// Where the file system has no locks, no stage can be locked, and none is cleared.
fn clear_dead_stages(parent: &Path, own_stage: &Path) {
    let is_ours = |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_bytes().starts_with(STAGE_PREFIX.as_bytes())
            && entry.path() != own_stage
            && entry.metadata().is_ok_and(is_ours)
            && let Some(lock) = try_acquire_lock(&entry.path().join(STAGE_LOCK))
        {
            remove_stage(&entry.path(), Some(lock));
        }
    }
}
