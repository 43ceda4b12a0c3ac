//! `host inspect` and `host test`.

use crate::console::print;
use crate::supervise::{create_session, supervise};
use anyhow::{Result, ensure};
use millrace_author::{self as author, PluginUnderTest};
use millrace_engine::plugins::DownloadPolicy;
use millrace_job::{LimitSettings, StockPlugin};
use millrace_system::printable;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    subject: PluginUnderTest,
    /// Small files to try it on; without any, it gets made-up records
    #[arg(value_name = "SAMPLE")]
    samples: Vec<PathBuf>,
    /// The input format that reads the samples for it [default: text or key-value-text, if it takes their records]
    #[arg(long, value_name = "NAME")]
    format: Option<String>,
    #[command(flatten)]
    limits: LimitSettings,
}

impl Test {
    pub fn run(self, stock: &'static [StockPlugin]) -> Result<()> {
        let session = create_session(self.limits.over(&LimitSettings::default()), stock, DownloadPolicy::DEFAULT);
        let report = supervise(&session, move |session| {
            author::test(&self.subject, &self.samples, self.format.as_deref(), session)
        })?;
        print(&printable(&report.text))?;
        ensure!(report.broken == 0, "the plugin breaks {} of its laws", report.broken);
        Ok(())
    }
}

pub fn inspect(subject: PluginUnderTest, stock: &'static [StockPlugin]) -> Result<()> {
    let session =
        create_session(LimitSettings::default().over(&LimitSettings::default()), stock, DownloadPolicy::DEFAULT);
    print(&printable(&supervise(&session, move |session| author::inspect(&subject, session))?))
}
