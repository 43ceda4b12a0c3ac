//! `host test`: checks a built plugin against its role's laws, and shrinks any case that breaks one.

mod formats;
mod records;
mod report;
mod samples;

use crate::subject::PluginUnderTest;
use anyhow::{Result, ensure};
use millrace_engine::Session;
use millrace_job::Role;
use report::Report;
use std::path::PathBuf;

/// `format` reads the samples for roles that take records.
pub fn test(subject: &PluginUnderTest, samples: &[PathBuf], format: Option<&str>, session: &Session) -> Result<Report> {
    let (mut report, samples) = (Report::default(), samples::read(samples, &session.env)?);
    for (component, roles) in subject.components(session)? {
        for role in roles {
            let plugin = subject.configure(&component, role, session)?;
            report.text += &format!("{}\n", plugin.label);
            let reads_files = matches!(role, Role::InputFormat | Role::Dispatcher);
            ensure!(
                !reads_files || !samples.is_empty(),
                millrace_job::UsageError(format!(
                    "{} needs sample files: host test {} FILE...",
                    plugin.label, subject.plugin
                ))
            );
            match role {
                Role::InputFormat => formats::test_format(&plugin, &samples, &mut report)?,
                Role::Dispatcher => formats::test_dispatcher(&plugin, &samples, &mut report)?,
                _ => records::test(
                    &plugin,
                    &samples::records(subject, &plugin, &samples, format, session)?,
                    &mut report,
                )?,
            }
        }
    }
    Ok(report)
}
