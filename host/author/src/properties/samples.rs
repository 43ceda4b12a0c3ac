//! What plugins are tested on: the user's files, or made-up records.

use super::formats::{Sample, read_whole};
use crate::subject::{PluginUnderTest, spec};
use anyhow::{Result, ensure};
use millrace_engine::Session;
use millrace_engine::input::{Listing, Rules, Source};
use millrace_job::{self as job, Role, SourceLocation};
use millrace_records::{BatchBuilder, Builder, Kind, RecordType};
use millrace_runtime::{Env, HostCallbacks, InputFormat, Plugin};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Each law reads a sample hundreds of times.
const MAX_SAMPLE_BYTES: usize = 1 << 20;
const MAX_SAMPLES: usize = 100;
const MAX_RECORDS: usize = 200;

pub fn read(paths: &[PathBuf], env: &Arc<Env>) -> Result<Vec<Sample>> {
    let paths =
        paths.iter().map(|path| SourceLocation::command_line().holding(path.to_string_lossy().into())).collect();
    let input = job::Input { paths, recursive: true, ..job::Input::default() };
    let entries =
        Listing::new(&input, Path::new(""), &Rules { by_directory: false, bundles: Vec::new() }, &env.thread_pools)?
            .entries;
    ensure!(entries.len() <= MAX_SAMPLES, "there are over {MAX_SAMPLES} samples; name a few");
    let read = |entry: &millrace_engine::input::Entry| {
        let bytes = Source::new(entry, env, &mut Vec::new(), false).read(0, 0, MAX_SAMPLE_BYTES + 1)?.to_vec();
        ensure!(
            bytes.len() <= MAX_SAMPLE_BYTES,
            "the sample {} is over 1 MiB; use a smaller one",
            entry.path.display()
        );
        Ok(Sample { path: entry.shown(Path::new("")).into(), bytes })
    };
    entries.iter().map(read).collect()
}

/// The samples' records, if the plugin takes what a text format makes of them; otherwise made-up ones.
pub fn records(
    subject: &PluginUnderTest,
    plugin: &Arc<Plugin>,
    samples: &[Sample],
    format: Option<&str>,
    session: &Session,
) -> Result<BatchBuilder> {
    let (types, _) = subject.types(plugin)?;
    for name in
        format.map_or(vec!["text", "key-value-text"], |name| vec![name]).into_iter().filter(|_| !samples.is_empty())
    {
        let component = session.plugins.load(name, Some(Role::InputFormat), Path::new(""))?;
        let format_plugin = session.plugins.configure(&spec(name, &[]), Role::InputFormat, component, Path::new(""))?;
        let mut reader = InputFormat::open(&format_plugin)?;
        let is_text =
            |sample| InputFormat::open(&format_plugin).and_then(|mut trial| read_whole(&mut trial, sample)).is_ok();
        if format.is_some() || reader.types.as_deref() == Some(&types) && samples.iter().all(is_text) {
            let mut all = read_whole(&mut reader, &samples[0])?;
            for more in &samples[1..] {
                let more = read_whole(&mut reader, more)?;
                ensure!(
                    (more.keys.ty(), more.values.ty()) == (all.keys.ty(), all.values.ty()),
                    "the samples' types differ"
                );
                all.extend(&more.batch(), 0..more.keys.rows());
            }
            all.truncate(all.keys.rows().min(MAX_RECORDS));
            return Ok(all);
        }
    }
    Ok(made_up(&types))
}

/// The same every time: a few keys that repeat, with values that are small, odd and large.
fn made_up(types: &RecordType) -> BatchBuilder {
    let (mut records, mut state) = (BatchBuilder::new(types), 0u64);
    let mut next = |below: usize| {
        state += 1;
        twox_hash::XxHash3_64::oneshot(&state.to_le_bytes()) as usize % below
    };
    for _ in 0..MAX_RECORDS / 4 {
        make_up(&mut records.keys, &mut |below| next(below.min(3)));
        make_up(&mut records.values, &mut next);
    }
    records
}

fn make_up(to: &mut Builder, next: &mut dyn FnMut(usize) -> usize) {
    const TEXTS: [&str; 8] = ["a", "b", "mill race", "", "7", "Größe, 2", "a\tb", "a a b"];
    let (whole, float) =
        ([1i64, 2, 3, 0, -1, 10, 1000, 1_700_000_000][next(8)], [1.0, 0.1, 2.5, 0.0, -0.3, 1e16, 1e-3, 7.0][next(8)]);
    match to.ty().kind {
        Kind::Text | Kind::Bytes => to.push_bytes(TEXTS[next(TEXTS.len())].as_bytes()),
        Kind::Bool => to.push_fixed([next(2) as u8]),
        Kind::F32 => to.push_fixed((float as f32).to_le_bytes()),
        Kind::F64 => to.push_fixed(f64::to_le_bytes(float)),
        Kind::Optional if next(3) == 0 => to.push_default(),
        Kind::OneOf => make_up(to.push_variant(next(to.children.len())), next),
        Kind::I32 | Kind::Date | Kind::Decimal => {
            to.push_values(&i128::from(whole % 9).to_le_bytes()[..to.ty().kind.width()])
        }
        Kind::I64 | Kind::Timestamp | Kind::LocalTimestamp => to.push_fixed(whole.to_le_bytes()),
        kind => {
            for _ in 0..if matches!(kind, Kind::List | Kind::Map) { next(3) } else { 1 } {
                to.children.iter_mut().for_each(|child| make_up(child, next));
            }
            to.end_row();
        }
    }
}
