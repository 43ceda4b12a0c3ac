//! Moves a local stage's files into place, each directory in one step.

use anyhow::Result;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// One path of the output, and what is staged for it.
pub struct Move {
    pub staged: PathBuf,
    pub public: PathBuf,
    /// Whether the check found something at `public`, and allowed it to be replaced.
    pub may_replace: bool,
}

/// Makes `moves`, and undoes them all unless `verify` then accepts what they took out of the output. `stage` is the
/// stage's directory, and `created_directories` those above the output that must be synced too.
pub fn publish(
    moves: &[Move],
    stage: &Path,
    created_directories: &[PathBuf],
    verify: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut done_count = 0;
    let published = (|| {
        for Move { staged, public, may_replace } in moves {
            match may_replace {
                true => exchange(staged, public, stage)?,
                false if exists(staged) => rename_without_replacing(staged, public)?,
                false => {}
            }
            done_count += 1;
        }
        verify()?;
        let changed = moves.iter().map(|one| &one.public).chain(created_directories);
        let parents: BTreeSet<_> = changed.filter_map(|path| path.parent()).collect();
        Ok(parents.into_iter().try_for_each(|directory| File::open(directory)?.sync_all())?)
    })();
    if published.is_err() {
        moves[..done_count].iter().rev().for_each(|one| _ = exchange(&one.staged, &one.public, stage));
    }
    published
}

fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub fn rename_without_replacing(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has no flags. A plain rename still replaces no directory that has files.
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) if !exists(to) => fs::rename(from, to),
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP | Errno::EXIST) => {
            Err(io::Error::other(format!("{} appeared during the commit; run the job again", to.display())))
        }
        renamed => Ok(renamed?),
    }
}

/// Exchanges two paths, either or both of which may be absent. Doing it again undoes it.
fn exchange(staged: &Path, public: &Path, stage: &Path) -> io::Result<()> {
    match (exists(staged), exists(public)) {
        (false, false) => Ok(()),
        (true, false) => rename_without_replacing(staged, public),
        (false, true) => fs::rename(public, staged),
        (true, true) => match renameat_with(CWD, staged, CWD, public, RenameFlags::EXCHANGE) {
            // NFS has no exchange. The link lets `restore` put the old one back if the run dies halfway.
            Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => {
                std::os::unix::fs::symlink(public, stage.join("home"))?;
                fs::rename(public, stage.join("aside"))?;
                fs::rename(staged, public)?;
                fs::rename(stage.join("aside"), staged)?;
                fs::remove_file(stage.join("home"))
            }
            exchanged => Ok(exchanged?),
        },
    }
}

/// Puts back an old output that `stage` had moved aside and not yet replaced.
pub fn restore(stage: &Path) {
    if let Ok(home) = fs::read_link(stage.join("home"))
        && !exists(&home)
    {
        _ = fs::rename(stage.join("aside"), home);
    }
}
