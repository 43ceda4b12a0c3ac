//! WASI with nothing granted. Language runtimes import all of it, so all of it is linked: but there are
//! no files, sockets, arguments or variables, time stands still, and random bytes are always the same.

use crate::context::PluginContext;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{Deterministic, HostMonotonicClock, HostWallClock, WasiCtx};

/// Streams and timers live in the host's memory, which a plugin must not be able to fill.
const MAX_RESOURCES: usize = 1000;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
/// A longer line is shown in pieces.
const MAX_LINE_BYTES: usize = 4096;

pub struct Wasi {
    pub context: WasiCtx,
    pub resources: ResourceTable,
    pub printed: Printed,
}

impl Wasi {
    pub fn new(plugin: &Arc<PluginContext>) -> Self {
        let printed =
            Printed(Arc::new(Mutex::new(Lines { plugin: plugin.clone(), open: Vec::new(), last: Vec::new() })));
        let noise = || {
            Deterministic::new((0..1021u64).map(|at| twox_hash::XxHash3_64::oneshot(&at.to_le_bytes()) as u8).collect())
        };
        let mut context = WasiCtx::builder();
        context.stdout(printed.clone()).stderr(printed.clone()).allow_blocking_current_thread(true);
        context
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .wall_clock(Stopped)
            .monotonic_clock(Stopped);
        context
            .secure_random(noise())
            .insecure_random(noise())
            .insecure_random_seed(0)
            .max_random_size(MAX_RANDOM_BYTES);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self { context: context.build(), resources, printed }
    }
}

struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for Stopped {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

/// An instance's standard output and error, passed to its plugin's log a line at a time.
#[derive(Clone)]
pub struct Printed(Arc<Mutex<Lines>>);

struct Lines {
    plugin: Arc<PluginContext>,
    open: Vec<u8>,
    last: Vec<u8>,
}

impl Printed {
    /// The last line, which may say why a plugin in another language is about to trap.
    pub fn last_line(&self) -> Vec<u8> {
        let mut lines = self.0.lock();
        lines.end_line();
        lines.last.clone()
    }
}

impl Lines {
    fn end_line(&mut self) {
        if !self.open.is_empty() {
            self.last = std::mem::take(&mut self.open);
            self.plugin.log.line(self.last.trim_ascii_end());
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.end_line();
    }
}

impl IsTerminal for Printed {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printed {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only later versions of WASI use this, and they are not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::empty())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Printed {
    async fn ready(&mut self) {}
}

impl OutputStream for Printed {
    fn write(&mut self, bytes: bytes::Bytes) -> StreamResult<()> {
        let mut lines = self.0.lock();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n').flat_map(|line| line.chunks(MAX_LINE_BYTES)) {
            lines.open.extend(piece);
            if piece.ends_with(b"\n") || lines.open.len() >= MAX_LINE_BYTES {
                lines.end_line();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}
