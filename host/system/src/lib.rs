//! The bottom layer: memory, threads, files and measurements.
//!
//! - [`MemoryPool`] counts a job's memory in [`MemoryReservation`]s, and spills when it is over its limit.
//! - [`TaskScheduler`] runs indexed tasks on several threads, and [`ThreadPools`] has the pools for parallel loops.
//! - [`Appender`] writes a large file past the page cache, and [`AtomicFile`] replaces a small one in one step.
//! - [`Stats`] and [`profile`] measure a running job.
//!
//! It imports no other crate of the workspace, and knows nothing of jobs or WebAssembly.

mod allocator;
mod appender;
mod files;
mod machine;
mod memory_pool;
mod pages;
pub mod profile;
mod scheduler;
mod stats;
mod text;
mod thread_pools;

pub use allocator::{Allocator, keep_freed_memory};
pub use appender::{Appender, BLOCK_ALIGN, bypass_cache};
pub use files::{AtomicFile, get_cache_directory, is_private, write_atomically};
pub use machine::{get_address_space_limit, get_machine_memory};
pub use memory_pool::{MemoryPool, MemoryReservation, Reclaim};
pub use pages::Pages;
pub use scheduler::{STACK_BYTES, TaskScheduler, WorkerHandle};
pub use stats::{Count, CounterLimitExceeded, Phase, Stats};
pub use text::{excerpt, format_bytes, format_count, format_limit, printable};
pub use thread_pools::ThreadPools;
