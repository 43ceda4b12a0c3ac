//! The state of one run, none of which is process-wide.

use crate::output::CleanupRegistry;
use crate::plugins::{DownloadPolicy, PluginResolver};
use millrace_job::{Limits, StockPlugin};
use millrace_runtime::{Env, MessageSink};
use std::sync::Arc;

/// What a command's jobs share.
pub struct Session {
    /// The limits, memory pool, thread pools and statistics.
    pub env: Arc<Env>,
    /// Finds, downloads and compiles plugins.
    pub plugins: PluginResolver,
    /// The stages to remove if the run is interrupted.
    pub cleanup: Arc<CleanupRegistry>,
}

impl Session {
    /// `stock` is the embedded plugins, `policy` governs remote ones, and `print_message` takes lines for the user.
    pub fn new(
        limits: Limits,
        stock: &'static [StockPlugin],
        policy: DownloadPolicy,
        print_message: MessageSink,
    ) -> Arc<Self> {
        let env = Env::new(limits, print_message);
        Arc::new(Self { plugins: PluginResolver::new(stock, policy, env.clone()), env, cleanup: Arc::default() })
    }
}
