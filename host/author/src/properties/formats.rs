//! The laws of the roles that read files.

use super::report::{Report, differ};
use anyhow::Result;
use millrace_records::{Batch, BatchBuilder, RecordType};
use millrace_runtime::{Dispatcher, FileInfo, HostCallbacks, InputFormat, Plugin, PluginError, SplitInfo, Splitting};
use millrace_system::excerpt;
use std::sync::Arc;

const SPLIT_SIZES: [usize; 9] = [1, 2, 3, 5, 7, 16, 61, 256, 4099];
/// The most splits or cuts that are tried on one file at one size.
const MOST_PIECES: usize = 300;

pub struct Sample {
    pub path: Vec<u8>,
    /// Decompressed.
    pub bytes: Vec<u8>,
}

/// A file in memory, and what was read from it.
struct InputFormatContext<'a> {
    name: Vec<u8>,
    bytes: &'a [u8],
    records: BatchBuilder,
    rejected: Vec<String>,
}

impl HostCallbacks for InputFormatContext<'_> {
    fn read(&mut self, _: usize, offset: u64, length: usize) -> Result<&[u8]> {
        let rest = self.bytes.get(offset as usize..).unwrap_or_default();
        Ok(&rest[..length.min(rest.len())])
    }

    fn get_relative_path(&self) -> Result<&[u8]> {
        Ok(&self.name)
    }

    /// So that a format which reads for ever meets `plugin-timeout`.
    fn is_rereading(&self) -> bool {
        true
    }

    fn emit(&mut self, _: Option<&str>, batch: &Batch<'_>, _: &[u64]) -> Result<()> {
        self.records.extend(batch, 0..batch.rows());
        Ok(())
    }

    fn reject(&mut self, at: u64, reason: &str) -> Result<()> {
        self.rejected.push(format!("rejected at byte {at}: {reason}"));
        Ok(())
    }
}

/// Reads a file in splits of about `size`, or whole.
fn read<'a>(
    format: &mut InputFormat,
    path: &[u8],
    bytes: &'a [u8],
    size: Option<usize>,
) -> Result<InputFormatContext<'a>> {
    let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path).into();
    let whole = SplitInfo {
        path: path.into(),
        files: vec![FileInfo { name, size: Some(bytes.len() as u64) }],
        start: 0,
        end: u64::MAX,
    };
    let mut reading = InputFormatContext {
        name: whole.files[0].name.clone(),
        bytes,
        records: BatchBuilder::new(&RecordType::default()),
        rejected: Vec::new(),
    };
    let types = format.types.clone().map_or_else(|| format.probe(&whole, &mut reading).map(Arc::new), Ok)?;
    reading.records = BatchBuilder::new(&types);
    let cuts = match (size, format.splitting) {
        (Some(size), Splitting::AnyByte) => (size as u64..bytes.len() as u64).step_by(size).collect(),
        (Some(size), Splitting::Listed) => format.list_splits(&whole, size as u64, &mut reading)?,
        _ => Vec::new(),
    };
    for bounds in [&[0], &cuts[..], &[u64::MAX]].concat().windows(2) {
        format.begin_task("on a sample");
        format.read(&SplitInfo { start: bounds[0], end: bounds[1], ..whole.clone() }, &types, &mut reading)?;
    }
    Ok(reading)
}

pub fn read_whole(format: &mut InputFormat, sample: &Sample) -> Result<BatchBuilder> {
    Ok(read(format, &sample.path, &sample.bytes, None)?.records)
}

/// Everything that a reading gave, as lines. All failures look alike, as any of them fails a job.
fn outcome(reading: Result<InputFormatContext<'_>>) -> Vec<String> {
    let Ok(InputFormatContext { records, rejected, .. }) = reading else { return vec!["it fails".into()] };
    let batch = records.batch();
    (0..batch.rows()).map(|row| format!("{}\t{}", batch.keys.get(row), batch.values.get(row))).chain(rejected).collect()
}

fn show(bytes: &[u8]) -> String {
    format!("the {} bytes \"{}\"", bytes.len(), excerpt(bytes.escape_ascii().to_string().as_bytes(), 600))
}

pub fn test_format(plugin: &Arc<Plugin>, samples: &[Sample], report: &mut Report) -> Result<()> {
    let (path, cases) = (&samples[0].path[..], Vec::from_iter(samples.iter().map(|sample| sample.bytes.clone())));
    for sample in samples {
        let location =
            |fault: &mut PluginError| fault.location = Some(format!("on the sample {}", excerpt(&sample.path, 200)));
        read_whole(&mut InputFormat::open(plugin)?, sample)
            .map_err(|error| millrace_runtime::locate(error, None, location))?;
    }
    report.check_property("the same file gives the same records", &cases, show, |bytes| {
        let mut format = InputFormat::open(plugin)?;
        let Ok(first) = read(&mut format, path, bytes, None) else { return Ok(None) };
        Ok(differ(("at first", &outcome(Ok(first))), ("read again", &outcome(read(&mut format, path, bytes, None)))))
    })?;
    report.check_property("every split size gives the same records", &cases, show, |bytes| {
        let Ok(whole) = read(&mut InputFormat::open(plugin)?, path, bytes, None) else { return Ok(None) };
        let (whole, mut format) = (outcome(Ok(whole)), InputFormat::open(plugin)?);
        Ok(SPLIT_SIZES.iter().map(|size| size + bytes.len() / MOST_PIECES).find_map(|size| {
            differ(
                ("read whole", &whole),
                (&format!("in splits of {size} bytes"), &outcome(read(&mut format, path, bytes, Some(size)))),
            )
        }))
    })?;

    // Shrinking would change more than the cut, so each cut is one item.
    let cuts = samples.iter().flat_map(|sample| {
        let length = sample.bytes.len();
        (0..length)
            .filter(move |cut| *cut < 64 || length - cut < 64 || cut % (length / MOST_PIECES + 1) == 0)
            .map(move |cut| vec![&sample.bytes[..cut]])
    });
    report.check_property(
        "a file that is cut short gives records or an error, not a crash",
        &cuts.collect::<Vec<_>>(),
        |cut| show(cut[0]),
        |cut| {
            let error = read(&mut InputFormat::open(plugin)?, path, cut[0], None).err();
            Ok(error
                .filter(|error| error.downcast_ref::<PluginError>().is_none_or(|fault| fault.verb != "failed"))
                .map(|error| error.to_string()))
        },
    )
}

pub fn test_dispatcher(plugin: &Arc<Plugin>, samples: &[Sample], report: &mut Report) -> Result<()> {
    let choose = |dispatcher: &mut Dispatcher, sample: &Sample| {
        dispatcher
            .choose(&sample.path, &sample.bytes[..sample.bytes.len().min(4096)], &[])
            .map(|choice| choice.unwrap_or("skip it".into()))
    };
    let paths =
        |samples: &[&Sample]| samples.iter().map(|sample| excerpt(&sample.path, 200)).collect::<Vec<_>>().join(", ");
    report.check_property(
        "a file's choice does not depend on the files before it",
        &[samples.iter().chain(samples).collect()],
        paths,
        |samples| {
            let mut shared = Dispatcher::open(plugin)?;
            let together: Vec<_> = samples.iter().map(|sample| choose(&mut shared, sample)).collect::<Result<_>>()?;
            let alone: Vec<_> =
                samples.iter().map(|sample| choose(&mut Dispatcher::open(plugin)?, sample)).collect::<Result<_>>()?;
            Ok(differ(("each alone", &alone), ("one after another", &together)))
        },
    )
}
