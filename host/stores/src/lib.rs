//! Local files, HDFS and S3 behind one blocking interface.
//!
//! - [`get_metadata`], [`list`], [`read_stamps`] and [`ReadAhead`] take a local path or a URL.
//! - A [`Stage`] is where an output on a server is built, by any number of processes, each with its own [`Uploads`].
//! - A [`Replacement`] is what the commit of a stage may delete.
//!
//! Nothing connects, and no thread starts, until a URL is used. It imports no other crate of the workspace.

mod address;
mod backend;
mod clients;
mod commit;
mod files;
mod hdfs;
mod local;
mod lock;
mod metadata;
mod read_ahead;
mod record;
mod s3;
mod stage;
mod stamp;
mod uploads;

pub use address::{is_url, normalize_url};
pub use clients::{canonicalize_url, get_environment};
pub use commit::Replacement;
pub use files::{get_all_metadata, get_metadata, list, read_stamps};
pub use local::or_current_directory;
pub use metadata::{FileKind, Metadata};
pub use read_ahead::{File, OpenFile, ReadAhead};
pub use record::{INCOMPLETE, STAGE_PREFIX, SUCCESS, StagedFile};
pub use stage::Stage;
pub use stamp::{get_stamp, write_stamp};
pub use uploads::{Upload, Uploads};
