//! The terminal: results on standard output, and the progress bar and messages on standard error.

use indicatif::{ProgressBar, ProgressStyle};
use millrace_system::printable;
use parking_lot::Mutex;
use std::io::{IsTerminal, Write};

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows a message above the progress bar. A closed standard error is no reason to fail a job.
pub fn print_message(message: &str) {
    let write = || _ = std::io::stderr().write_all((printable(message) + "\n").as_bytes());
    match &*BAR.lock() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Draws the progress bar, if standard error is a terminal.
pub fn show_progress(phase: &'static str, done: u64, total: u64) {
    let mut bar = BAR.lock();
    if bar.as_ref().is_none_or(|bar| bar.prefix() != phase) && std::io::stderr().is_terminal() {
        let template = "{prefix:>6} [{wide_bar}] {percent:>3}%  {decimal_bytes_per_sec:>12}  {eta:>3} left";
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        bar.take().inspect(|old| old.finish_and_clear());
        let new = bar.insert(
            ProgressBar::new(total).with_style(style.progress_chars("=> ")).with_prefix(phase).with_position(done),
        );
        new.reset_eta();
    }
    if let Some(bar) = &*bar {
        bar.set_position(done.min(total));
    }
}

pub fn hide_progress() {
    BAR.lock().take().inspect(|bar| bar.finish_and_clear());
}

/// Writes to standard output, where a closed pipe is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()) {
        Err(reason) if reason.kind() != std::io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write to standard output: {reason}")
        }
        _ => Ok(()),
    }
}
