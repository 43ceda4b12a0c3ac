//! The `host` binary: the command line, with the stock plugins embedded. Nothing else depends on them, so editing
//! one recompiles only this file.

use millrace_job::{COPY_ROWS, HANDOVER, Role, StockPlugin};

#[global_allocator]
static ALLOCATOR: millrace_system::Allocator = millrace_system::Allocator;

static STOCK: &[StockPlugin] = include!(concat!(env!("OUT_DIR"), "/stock.rs"));

fn main() -> std::process::ExitCode {
    millrace_cli::main(STOCK)
}
