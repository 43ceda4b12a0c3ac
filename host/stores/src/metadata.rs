//! The metadata of a file or directory on any store.

/// The metadata of a path, after following any symlink.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// A file, a directory or neither.
    pub kind: FileKind,
    /// In bytes, for a file.
    pub size: u64,
    /// Whether the path itself is a symlink.
    pub is_link: bool,
    /// For a local path: its device and inode.
    pub identity: Option<(u64, u64)>,
    /// For a file on a server: what changes whenever it is written.
    pub version: Option<Box<str>>,
    /// The modification time of a file.
    pub modified: Option<std::time::SystemTime>,
}

/// The type of a directory entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    /// A plain file, or an object.
    File,
    /// A directory, or a prefix that objects have.
    #[default]
    Directory,
    /// A pipe, socket or device.
    Other,
}
