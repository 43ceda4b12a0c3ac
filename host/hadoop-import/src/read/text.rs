//! Decodes a definition file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// A job's whole configuration, as Hadoop's history server saves it, is about 300 KiB.
const MAX_FILE_MIB: usize = 4;

/// Reads UTF-8, or the UTF-16 that a byte order mark announces, with every line ending as LF.
pub fn read_text(path: &Path) -> Result<String> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= limit,
        "{} is larger than {MAX_FILE_MIB} MiB, the limit for a job definition",
        path.display()
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if malformed || text.contains('\0') {
        let good = text.split(['\0', char::REPLACEMENT_CHARACTER]).next().unwrap_or_default();
        let line = good.split('\n').count();
        bail!("{}:{line}: this is not UTF-8 text; save the file as UTF-8", path.display());
    }
    Ok(text)
}
