//! Holds a job's remote plugins to its lock file.

use super::download::{Locking, fetch_plugin, parse_reference, redact_location};
use super::resolver::PluginResolver;
use anyhow::Result;
use millrace_job::{Job, Spanned};
use millrace_registry::{LockFile, is_remote, redact_url_query};
use millrace_runtime::Wasm;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

/// The remote plugins that `job` names, by those names, as its lock file has them.
pub fn fetch_job_plugins(job: &Job, resolver: &PluginResolver) -> Result<HashMap<String, Wasm>> {
    let names: Vec<&Spanned<String>> = job.plugins().into_iter().map(|(spec, _)| &spec.name).collect();
    let mut wanted = BTreeMap::new();
    for &name in names.iter().filter(|name| is_remote(name)) {
        wanted.entry(&name.value).or_insert((parse_reference(name, &name.location)?, &name.location));
    }
    let locking = resolver.policy.locking;
    if wanted.is_empty() && locking != Locking::Update {
        return Ok(HashMap::new());
    }
    let path = lock_path(job);
    let old = path.as_deref().map(LockFile::read).transpose()?.unwrap_or_default();
    let (client, mut used, mut found) = (resolver.policy.create_client(), BTreeMap::new(), HashMap::new());
    for (name, (reference, location)) in &wanted {
        let key = reference.to_string();
        let pin = used.get(&key).or(old.pins.get(&key).filter(|_| locking != Locking::Update));
        let (pin, wasm) = match pin {
            None if locking == Locking::Require => Err(anyhow::anyhow!(
                "`{}` is not in the job's lock file, and `--locked` forbids adding it; run `host pull {}`",
                redact_url_query(name),
                job.path.display()
            )),
            // What is no plugin, such as a login page, must not be locked.
            None => fetch_plugin(&client, name, reference, None).and_then(|new| resolver.compile(&new.1).map(|_| new)),
            Some(pin) => fetch_plugin(&client, name, reference, Some(pin)).map_err(|reason| {
                let update = format!("`host update {}` takes what it means now", job.path.display());
                anyhow::anyhow!("{reason:#}\n  it is locked to {}; {update}", pin.wasm)
            }),
        }
        .map_err(|reason| redact_location(name, location).failure(reason))?;
        used.insert(key, pin);
        found.insert((*name).clone(), wasm);
    }
    let is_news = |(key, _): (&String, _)| !old.pins.contains_key(key);
    let writes = locking == Locking::Update || (locking == Locking::Extend && used.iter().any(is_news));
    let Some(path) = path.filter(|_| writes) else { return Ok(found) };

    let new = LockFile::edit(&path, |lock| {
        if locking == Locking::Update {
            // Where a parameter names a plugin, the other entries may be those of another `-D`.
            let varies = names.iter().any(|name| name.location.source.text[name.location.span.clone()].contains('$'));
            lock.pins.retain(|key, _| varies && !used.contains_key(key));
        }
        used.iter().for_each(|(key, pin)| _ = lock.pins.entry(key.clone()).or_insert_with(|| pin.clone()));
    })?;
    if used.iter().any(|(key, pin)| new.pins[key] != *pin) {
        // Another run locked a tag first, and the tag moved in between. Its word stands.
        return fetch_job_plugins(job, resolver);
    }
    report_changes(&old, &new, locking, &*resolver.env.print_message);
    Ok(found)
}

fn report_changes(old: &LockFile, new: &LockFile, locking: Locking, print_message: &dyn Fn(&str)) {
    for (key, pin) in &new.pins {
        match old.pins.get(key) {
            None => print_message(&format!("locked {key} to {}", pin.wasm)),
            Some(was) if was != pin => print_message(&format!("updated {key} from {} to {}", was.wasm, pin.wasm)),
            Some(_) => {}
        }
    }
    old.pins.keys().filter(|key| !new.pins.contains_key(*key)).for_each(|key| print_message(&format!("removed {key}")));
    if locking == Locking::Update && old == new {
        print_message("nothing to update");
    }
}

/// A job from a pipe, or one that a command made up, has no directory to keep a lock file in.
fn lock_path(job: &Job) -> Option<PathBuf> {
    let is_stream = ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|streams| job.path.starts_with(streams));
    (job.path.is_file() && !is_stream).then(|| LockFile::path_for(&job.path))
}
