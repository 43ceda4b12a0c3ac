//! The errors that all codecs share, worded once.

use std::fmt::Display;
use std::io::{Error, ErrorKind};

use crate::Codec;

impl Codec {
    pub(crate) fn cut_short(self) -> Error {
        Error::new(ErrorKind::UnexpectedEof, format!("the {} data is cut short", self.name()))
    }

    pub(crate) fn corrupt(self, reason: impl Display) -> Error {
        Error::new(ErrorKind::InvalidData, format!("the {} data is corrupt: {reason}", self.name()))
    }

    pub(crate) fn wrong_header(self) -> Error {
        Error::new(ErrorKind::InvalidData, format!("the data does not start as {} does", self.name()))
    }

    pub(crate) fn trailing_garbage(self) -> Error {
        Error::new(ErrorKind::InvalidData, format!("the {} data is followed by other bytes", self.name()))
    }

    /// The data may be sound, but asks for more than `most` bytes of memory for `what`.
    pub(crate) fn needs_memory(self, what: &str, most: usize) -> Error {
        let (name, most) = (self.name(), most >> 20);
        Error::new(ErrorKind::InvalidData, format!("the {name} data has {what} over the limit of {most} MiB"))
    }

    pub(crate) fn too_large(self, limit: usize) -> Error {
        Error::new(ErrorKind::FileTooLarge, format!("the {} data expands to more than {limit} bytes", self.name()))
    }

    pub(crate) fn read_only(self) -> Error {
        Error::new(ErrorKind::Unsupported, format!("{} can be read but not written", self.name()))
    }
}

/// Makes a failure permanent, so that a retry cannot pass over lost data.
#[derive(Default)]
pub(crate) struct Latch(Option<(ErrorKind, String)>);

impl Latch {
    /// Repeats the recorded failure, if there is one.
    pub fn check(&self) -> Result<(), Error> {
        match &self.0 {
            Some((kind, message)) => Err(Error::new(*kind, message.clone())),
            None => Ok(()),
        }
    }

    /// Passes `result` through, remembering a failure.
    pub fn record<T>(&mut self, result: Result<T, Error>) -> Result<T, Error> {
        result.inspect_err(|error| self.0 = Some((error.kind(), error.to_string())))
    }
}
