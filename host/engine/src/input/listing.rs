//! From an input's paths to its files.

use super::entry::{Entry, InputFile};
use super::glob::{Glob, Part};
use super::hidden::{is_bookkeeping, is_hidden};
use super::{standard, table_logs};
use anyhow::{Context, Result, bail, ensure};
use millrace_job::{self as job, STANDARD};
use millrace_stores::{FileKind, Metadata, canonicalize_url, get_metadata, is_url, list, or_current_directory};
use millrace_system::ThreadPools;
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MAX_DEPTH: usize = 256;
/// Links can lead to one directory by more paths than could ever be listed.
const MAX_VISITS: usize = 1000;

/// What an input's formats ask of the listing.
pub struct Rules {
    pub by_directory: bool,
    /// See `bundle` in the WIT.
    pub bundles: Vec<Vec<String>>,
}

/// An input's entries, in byte order of their paths.
#[derive(Clone, Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    pub globs: Vec<Glob>,
    /// The hidden files and directories that it left out.
    pub skipped: BTreeSet<PathBuf>,
}

struct Found {
    path: PathBuf,
    status: Metadata,
}

impl Found {
    fn is_directory(&self) -> bool {
        self.status.kind == FileKind::Directory
    }
}

/// One glob's way through the directories.
struct Walk<'a> {
    input: &'a job::Input,
    rules: &'a Rules,
    skipped: &'a Mutex<BTreeSet<PathBuf>>,
    visits: Mutex<HashMap<(u64, u64), usize>>,
    matched: &'a AtomicUsize,
}

impl Listing {
    pub fn new(input: &job::Input, directory: &Path, rules: &Rules, pools: &ThreadPools) -> Result<Self> {
        let mut listing = Self::default();
        let mut base_directories = Vec::new();
        for path in &input.paths {
            let (root, rest) = match path.as_str() {
                STANDARD => (None, standard::PATH.into()),
                _ => job::split_root(path)?,
            };
            let whole = root.as_deref().map_or(directory, Path::new).join(&rest);
            // A name such as `photos [old]` means itself where it exists.
            let exists = || match root {
                Some(_) => {
                    get_metadata(&whole).map(|found| found.is_some()).map_err(|reason| path.location.failure(reason))
                }
                None => Ok(whole.symlink_metadata().is_ok()),
            };
            let alternatives = match rest.contains(['*', '?', '[', '{', '\\']) && !exists()? {
                true => Glob::parse(&rest).map_err(|reason| path.location.usage_error(reason))?,
                false => vec![Glob::literal(&rest)],
            };
            let matched = AtomicUsize::new(0);
            let skipped = Mutex::default();
            let first_index = listing.entries.len();
            let pool = if root.is_some() { pools.get_network_pool()? } else { pools.get_cpu_pool()? };
            for glob in alternatives.into_iter().map(|glob| glob.under(root.as_ref())) {
                let walk = Walk { input, rules, skipped: &skipped, visits: Mutex::default(), matched: &matched };
                let found = pool.install(|| walk.list_entries(&glob, directory));
                let (entries, base_directory) = found.map_err(|reason| path.location.failure(reason))?;
                listing.entries.extend(entries);
                listing.globs.push(glob);
                base_directories.push(base_directory);
            }
            let skipped = skipped.into_inner();
            let has_files = listing.entries[first_index..].iter().any(|entry| !entry.files.is_empty());
            if let Some(hidden) = skipped.iter().find(|hidden| !has_files && may_hold_data(hidden)) {
                return Err(path.location.failure(format_args!(
                    "the input {} has only hidden files, such as {}; to read them, set `hidden-files = true`",
                    whole.display(),
                    hidden.display()
                )));
            } else if matched.into_inner() == 0 {
                return Err(path
                    .location
                    .failure(format_args!("the input {} matches no file or directory", whole.display())));
            }
            listing.skipped.extend(skipped);
        }
        let sort = || listing.entries.par_sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        pools.get_cpu_pool()?.install(sort);
        if listing.globs.len() > 1 {
            drop_repeats(&mut listing.entries);
        }
        set_relative_paths(&mut listing.entries, &base_directories, directory);
        Ok(listing)
    }

    /// The skipped paths that the user should hear of.
    pub fn get_skipped_data(&self) -> impl Iterator<Item = &PathBuf> {
        self.skipped.iter().filter(|path| may_hold_data(path))
    }
}

fn may_hold_data(hidden: &Path) -> bool {
    hidden
        .file_name()
        .is_some_and(|name| !is_bookkeeping(name.as_bytes()) && !name.as_bytes().starts_with(b".millrace-"))
}

/// Gives each entry its path from the common ancestor of `base_directories`, whatever `job_directory` is spelled as.
fn set_relative_paths(entries: &mut [Entry], base_directories: &[PathBuf], job_directory: &Path) {
    let bases: Vec<_> = base_directories.iter().map(|base| base.strip_prefix(job_directory).unwrap_or(base)).collect();
    let is_common = |ancestor: &&Path| bases.iter().all(|base| base.starts_with(ancestor));
    let common = bases.first().and_then(|first| first.ancestors().find(is_common)).unwrap_or(Path::new(""));
    for entry in entries {
        let relative = entry.path.strip_prefix(job_directory).unwrap_or(&entry.path).strip_prefix(common);
        entry.relative_length = relative.map_or(0, |relative| relative.as_os_str().len()).max(entry.relative_length);
    }
}

/// Keeps one of the entries that have the same name in the same directory, however that was spelled.
fn drop_repeats(entries: &mut Vec<Entry>) {
    let (mut directories, mut seen, mut urls) = (HashMap::new(), HashSet::new(), HashSet::new());
    entries.retain(|entry| {
        if is_url(&entry.path) {
            return canonicalize_url(&entry.path).map_or(true, |real| urls.insert(real));
        }
        let parent = entry.path.parent().unwrap_or(&entry.path);
        let directory =
            *directories.entry(parent.to_owned()).or_insert_with(|| get_metadata(parent).ok().flatten()?.identity);
        directory.is_none() || seen.insert((directory, entry.path.file_name().map(OsString::from)))
    });
}

/// Joins each item's entries, in parallel. The error is the first item's that has one.
fn each<T: Send>(items: Vec<T>, work: impl Fn(T) -> Result<Vec<Entry>> + Sync + Send) -> Result<Vec<Entry>> {
    let failed = AtomicUsize::new(usize::MAX);
    let attempt = |(index, item)| match index < failed.load(Relaxed) {
        true => work(item).inspect_err(|_| _ = failed.fetch_min(index, Relaxed)),
        false => Ok(Vec::new()),
    };
    let results: Vec<_> = items.into_par_iter().enumerate().map(attempt).collect();
    Ok(results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

impl Walk<'_> {
    /// The entries that `glob` matches, and the deepest directory that it names above all of them.
    fn list_entries(&self, glob: &Glob, job_directory: &Path) -> Result<(Vec<Entry>, PathBuf)> {
        let entries = self.descend(glob.start(job_directory).into(), &glob.parts)?;
        let mut base = glob.start(job_directory).to_owned();
        base.extend(glob.parts.iter().map_while(Part::literal));
        let is_literal = glob.parts.iter().all(|part| part.literal().is_some());
        match &entries[..] {
            [only] if is_literal && (self.rules.by_directory || only.path == base) => {
                base = only.path.parent().unwrap_or(&only.path).into();
            }
            [_, ..] => table_logs::check_start(&base)?,
            _ => {}
        }
        Ok((entries, base))
    }

    fn descend(&self, path: PathBuf, parts: &[Part]) -> Result<Vec<Entry>> {
        ensure!(parts.len() <= MAX_DEPTH, "the path is over {MAX_DEPTH} directories deep");
        if let Some(name) = parts.first().and_then(|part| part.literal()) {
            return self.descend(path.join(name), &parts[1..]);
        }
        let Some(found) = get_metadata(&path)?.map(|status| Found { path, status }) else { return Ok(Vec::new()) };
        match parts {
            [] => self.matched(found),
            _ if !found.is_directory() => Ok(Vec::new()),
            [part, rest @ ..] => each(self.children(&found, Some(part))?, |child| match rest {
                [] => self.matched(child),
                _ => self.descend(child.path, rest),
            }),
        }
    }

    /// What is in a directory, matches `part` and is not hidden, in order.
    fn children(&self, directory: &Found, part: Option<&Part>) -> Result<Vec<Found>> {
        let visit = |identity| *self.visits.lock().entry(identity).and_modify(|count| *count += 1).or_insert(1);
        ensure!(
            directory.status.identity.is_none_or(|identity| visit(identity) <= MAX_VISITS),
            "over {MAX_VISITS} paths lead to {}; look for a symlink loop",
            directory.path.display()
        );
        let mut table_check = Ok(());
        let listed = list(&directory.path, &part.map(Part::prefix).unwrap_or_default(), |name| {
            let is_match = part.is_none_or(|part| part.matches(name));
            if !is_hidden(name) {
                return is_match;
            }
            let path = directory.path.join(OsStr::from_bytes(name));
            if table_check.is_ok() {
                table_check = table_logs::check_child(&directory.path, name);
            }
            if self.input.hidden_files && may_hold_data(&path) {
                return is_match;
            } else if is_match {
                self.skipped.lock().insert(path);
            }
            false
        })?;
        table_check?;
        Ok(listed.into_iter().map(|(path, status)| Found { path, status }).collect())
    }

    /// What a path that the glob matches stands for.
    fn matched(&self, found: Found) -> Result<Vec<Entry>> {
        self.matched.fetch_add(1, Relaxed);
        if !self.rules.by_directory {
            return self.files_in(found, 0);
        }
        ensure!(found.is_directory(), "{} is a file, and this format reads whole directories", found.path.display());
        let mut files = Vec::new();
        for child in self.children(&found, None)? {
            if !child.is_directory() {
                files.push(self.file(child)?);
                continue;
            }
            ensure!(
                self.input.recursive,
                "{} is a subdirectory; set `recursive = true` to read it into the record of {directory}, or use `{directory}/*` for a record for each",
                child.path.display(),
                directory = or_current_directory(&found.path).display(),
            );
            files.extend(self.files_in(child, 1)?.into_iter().flat_map(|entry| entry.files));
        }
        files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        // The record is named for its directory, which `.` and `..` are not names of.
        let path = if found.path.file_name().is_some() {
            found.path
        } else {
            or_current_directory(&found.path).canonicalize()?
        };
        Ok(vec![Entry::new(path, files)])
    }

    fn files_in(&self, found: Found, depth: usize) -> Result<Vec<Entry>> {
        if !found.is_directory() {
            return Ok(vec![Entry::new(found.path.clone(), vec![self.file(found)?])]);
        }
        let mut children = self.children(&found, None)?;
        let named = |child: &Found, name: &String| {
            child.status.kind == FileKind::File && child.path.file_name() == Some(name.as_ref())
        };
        let is_bundle = |names: &&Vec<String>| children.iter().all(|child| names.iter().any(|name| named(child, name)));
        let stands_in = |names: &Vec<String>| {
            children.iter().position(|child| names.first().is_some_and(|name| named(child, name)))
        };
        if let Some(table) = self.rules.bundles.iter().filter(is_bundle).find_map(stands_in) {
            return self.files_in(children.swap_remove(table), depth);
        }
        if depth > 0 && !self.input.recursive {
            bail!("{} is a subdirectory; set `recursive = true` on the input to read it too", found.path.display());
        }
        ensure!(depth < MAX_DEPTH, "{} is over {MAX_DEPTH} directories deep", found.path.display());
        each(children, |child| self.files_in(child, depth + 1))
    }

    fn file(&self, Found { path, status }: Found) -> Result<InputFile> {
        ensure!(status.kind == FileKind::File, "{} is a pipe, socket or device, not a file", path.display());
        let by_name = || millrace_codecs::Codec::of_file_name(path.as_os_str().as_bytes());
        let codec = self
            .input
            .compression
            .map_or_else(by_name, Ok)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(InputFile::new(path, status, codec))
    }
}
