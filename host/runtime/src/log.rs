//! Labels and rate-limits what plugins print.

use crate::env::MessageSink;
use millrace_system::excerpt;
use parking_lot::Mutex;
use std::time::Instant;

/// The lines that a plugin may show at once, and then each second.
const BURST: f64 = 100.0;
const LINES_PER_SECOND: f64 = 5.0;
const MAX_LINE_BYTES: usize = 2000;

/// One plugin's messages, from all its instances.
pub struct Log {
    label: String,
    print_message: MessageSink,
    state: Mutex<LogState>,
}

struct LogState {
    allowed: f64,
    since: Instant,
    dropped: u64,
}

impl Log {
    pub(crate) fn new(label: String, print_message: MessageSink) -> Self {
        Self { label, print_message, state: Mutex::new(LogState { allowed: BURST, since: Instant::now(), dropped: 0 }) }
    }

    /// Shows `line`, unless the plugin is over its rate limit.
    pub fn line(&self, line: &[u8]) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.allowed = BURST.min(state.allowed + (now - state.since).as_secs_f64() * LINES_PER_SECOND);
        state.since = now;
        if state.allowed < 1.0 {
            state.dropped += 1;
        } else {
            state.allowed -= 1.0;
            (self.print_message)(&format!("[{}] {}", self.label, excerpt(line, MAX_LINE_BYTES)));
        }
    }

    /// What the plugin said, if this is one of its lines as they are shown.
    pub fn own_line<'a>(&self, shown: &'a str) -> Option<&'a str> {
        shown.strip_prefix('[')?.strip_prefix(&self.label)?.strip_prefix("] ")
    }

    /// Says how many lines were held back.
    pub fn close(&self) {
        let dropped = std::mem::take(&mut self.state.lock().dropped);
        if dropped > 0 {
            (self.print_message)(&format!("[{}] … and {dropped} more lines, not shown", self.label));
        }
    }
}
