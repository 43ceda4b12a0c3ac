//! From emitted records to committed files.
//!
//! Most files are written as their tasks run: several threads format pieces of one, and a `Part` puts
//! the pieces in order. Records of files that are named by record go through a shuffle of their own, keyed
//! by name, so that each file is then written once from start to end. All go to a `Target`: a `Stage`, a table or
//! standard output.

mod destination;
mod file;
mod layout;
mod names;
mod parts;
mod paths;
mod routed;
mod spec;
mod stage;
mod table;
mod target;
mod writer;

pub use destination::{Destination, OutputDirectory, Preview};
pub use file::OutputLimitReached;
pub use names::TaskName;
pub use parts::Piece;
pub use paths::resolve;
pub use spec::Output;
pub use stage::{
    Attempt, Attempted, BAD_RECORDS, CleanupRegistry, FileStage, OutputGuard, Stage, StageAddress, check_output_file,
};
pub use table::{TableLoader, choose_columns};
pub use target::{Stdout, Target};
pub use writer::{OutputSpec, Outputs, Writer};
