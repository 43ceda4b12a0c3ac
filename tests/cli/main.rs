//! Tests of the real binary, a module for each topic.

mod author;
mod bad_records;
mod cache;
mod commit;
mod examples;
mod faults;
mod formats;
mod fuzz;
mod import;
mod inputs;
mod job_file;
mod limits;
mod model;
mod named_files;
mod no_code;
mod pipelines;
mod pipes;
mod reduce;
mod sandbox;
mod scaffold;
mod sharing;
mod tables;
mod text_formats;
