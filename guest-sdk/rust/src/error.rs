//! What a plugin returns when it cannot go on.

use std::fmt;

/// A plugin's result; plain `Result` carries nothing on success.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A message for the user. Any standard error converts to it with `?`, and [`bail!`](crate::bail) makes one.
///
/// The host adds the plugin, the file and the record.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(pub(crate) Box<(String, Option<u64>)>);

impl Error {
    /// From anything that prints.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new((message.to_string(), None)))
    }

    /// Says where, unless that is already said: a byte offset for an input format, a row for a
    /// batch plugin, a group for a combiner's `drain`.
    #[cold]
    pub fn at(mut self, position: u64) -> Self {
        self.0.1.get_or_insert(position);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.0)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        Self::new(error.into())
    }
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)*) => {
        return ::core::result::Result::Err($crate::Error::new(format_args!($($message)*)))
    };
}
