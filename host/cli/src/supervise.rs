//! The main thread's job: draws progress, and ends a run on Ctrl-C or a plugin's timeout.

use crate::console;
use anyhow::{Result, anyhow};
use millrace_engine::Session;
use millrace_engine::plugins::DownloadPolicy;
use millrace_job::{Limits, StockPlugin};
use millrace_system::STACK_BYTES;
use millrace_system::profile;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(20);
/// With `--profile`, each tick samples the plugins' stacks.
const PROFILE_TICK: Duration = Duration::from_millis(1);
/// A job that is over by then needs no bar.
const BAR_DELAY: Duration = Duration::from_millis(100);

/// A session whose messages go to standard error.
pub fn create_session(limits: Limits, stock: &'static [StockPlugin], policy: DownloadPolicy) -> Arc<Session> {
    Session::new(limits, stock, policy, Arc::new(console::print_message))
}

/// Runs `work`, which may call plugins, on a thread of its own. After an error that thread may still be
/// running a plugin, so the process must end.
pub fn supervise<T: Send + 'static>(
    session: &Arc<Session>,
    work: impl FnOnce(&Arc<Session>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let signal = Arc::new(AtomicUsize::new(0));
    for caught in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal)) {
        signal_hook::flag::register_usize(caught, signal.clone(), caught as usize)?;
    }
    // A write past `ulimit -f` then fails as any other does.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;

    let env = &session.env;
    let (sender, done) = channel();
    let own_session = session.clone();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work(&own_session)))?;
    let (tick, started) = (if profile::enabled() { PROFILE_TICK } else { TICK }, Instant::now());
    let result = loop {
        match done.recv_timeout(tick) {
            Ok(result) => break result,
            Err(RecvTimeoutError::Disconnected) => break Err(anyhow!("the job's thread panicked")),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let caught = signal.load(Relaxed) as i32;
        if caught != 0 && session.cleanup.abandon_stages() {
            console::hide_progress();
            console::print_message("error: interrupted; the output is as it was");
            signal_hook::low_level::emulate_default_handler(caught)?;
        }
        if let Err(fault) = env.watchdog.tick(tick) {
            session.cleanup.abandon_stages();
            break Err((*fault).into());
        }
        if profile::enabled() {
            session.plugins.get_loader()?.sample_stacks();
        }
        match env.stats.phase().filter(|phase| phase.bytes > 0 && started.elapsed() > BAR_DELAY) {
            Some(phase) => console::show_progress(phase.name, env.stats.progress.get(), phase.bytes),
            None => console::hide_progress(),
        }
    };
    console::hide_progress();
    result
}

/// Under `nohup`, a hang-up must go on being ignored.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action this only reads the current one, into a struct that may be all zeros.
    signal == SIGHUP
        && unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
}
