//! From the plugin names in a job to configured plugins.

mod download;
mod locking;
mod lookup;
mod resolver;
mod set;

pub use download::{DownloadPolicy, Locking, get_download_cache, parse_reference};
pub use locking::fetch_job_plugins;
pub use resolver::PluginResolver;
pub use set::PluginSet;
