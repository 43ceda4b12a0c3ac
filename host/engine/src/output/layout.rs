//! An output's format, opened for one type of record.

use anyhow::Result;
use millrace_codecs::Codec;
use millrace_records::RecordType;
use millrace_runtime::{Cutting, HostCallbacks, OutputFormat, Plugin};
use millrace_shuffle::Encoding;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Layout {
    /// Its index among its output's.
    pub number: usize,
    pub types: RecordType,
    pub cutting: Cutting,
    /// For keys and values on their way to a file that is named by record.
    pub encodings: [Encoding; 2],
    format: Arc<Plugin>,
    codec: Option<Codec>,
    idle: Mutex<Vec<OutputFormat>>,
}

/// Takes what a format writes.
pub struct Bytes<F>(pub F);

impl<F: FnMut(&[u8]) -> Result<()>> HostCallbacks for Bytes<F> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0(bytes)
    }
}

/// What a format writes in some calls, and their result.
pub fn collect<T>(calls: impl FnOnce(&mut dyn HostCallbacks) -> Result<T>) -> Result<(Vec<u8>, T)> {
    let mut all = Vec::new();
    let result = calls(&mut Bytes(|bytes: &[u8]| {
        all.extend_from_slice(bytes);
        Ok(())
    }))?;
    Ok((all, result))
}

impl Layout {
    /// `codec` is the one that `format` applies inside its files.
    pub fn new(format: &Arc<Plugin>, codec: Option<Codec>, number: usize, types: &RecordType) -> Result<Arc<Self>> {
        let first = OutputFormat::open(format, types, codec)?;
        Ok(Arc::new(Self {
            number,
            types: types.clone(),
            cutting: first.cutting,
            encodings: [&types.key, &types.value].map(Encoding::of_values),
            format: format.clone(),
            codec,
            idle: Mutex::new(vec![first]),
        }))
    }

    /// An instance for the caller alone, which `location` is being written with.
    pub fn take(&self, location: &str) -> Result<OutputFormat> {
        let idle = self.idle.lock().pop();
        let mut format = idle.map_or_else(|| OutputFormat::open(&self.format, &self.types, self.codec), Ok)?;
        format.begin_task(location);
        Ok(format)
    }

    /// Keeps an instance for the next caller, unless each file must have a new one.
    pub fn give_back(&self, format: OutputFormat) {
        if !matches!(self.cutting, Cutting::Never) {
            self.idle.lock().push(format);
        }
    }

    pub fn cut_anywhere(&self) -> bool {
        matches!(self.cutting, Cutting::Anywhere)
    }

    /// Whether a file begun for `self` can hold `other`'s records too.
    pub fn can_join(&self, other: &Self) -> Result<bool> {
        let header = |layout: &Self| {
            let mut format = layout.take("")?;
            collect(|sink| format.begin(sink)).inspect(|_| layout.give_back(format))
        };
        Ok(self.cut_anywhere() && other.cut_anywhere() && header(self)? == header(other)?)
    }
}
