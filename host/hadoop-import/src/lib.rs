//! Turns Oozie workflows and Hadoop configurations into job files.
//!
//! Each map-reduce action of a workflow, or a whole configuration file, is read into a
//! *definition*: Hadoop's properties and the few things that Oozie adds. A definition is translated
//! into a *job*, and the jobs are printed as one pipeline. Whatever has no counterpart on the way is
//! kept as a *problem*, so that one error can list them all.
//!
//! [`import`] takes a [`Request`] and returns the job file. Of the workspace it may import only `millrace-system`.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let file = directory.path().join("job.xml");
//! std::fs::write(
//!     &file,
//!     r#"<configuration>
//!          <property name="mapred.input.dir" value="pages"/>
//!          <property name="mapred.output.dir" value="counts"/>
//!          <property name="mapred.mapper.class" value="com.example.Tokenizer"/>
//!        </configuration>"#,
//! )?;
//! let job = millrace_hadoop_import::import(&millrace_hadoop_import::Request {
//!     file,
//!     classes: vec![("com.example.Tokenizer".into(), "words".into())],
//!     ..Default::default()
//! })?;
//! assert!(job.contains(r#"mapper = "words""#));
//! # anyhow::Ok(())
//! ```

mod definition;
mod hadoop;
mod job;
mod oozie;
mod pipeline;
mod plugin;
mod print;
mod problems;
mod read;
mod translate;
mod value;
mod variables;

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::definition::Definition;
use crate::problems::Problems;
use crate::variables::Variables;

/// What to import, and what the user adds to it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// An Oozie workflow, a bare map-reduce `<action>` or a Hadoop configuration.
    pub file: PathBuf,
    /// A Java properties file with values for `${name}`.
    pub properties: Option<PathBuf>,
    /// Java classes, each with the plugin that replaces it: a stock name, a `.wasm` path or an
    /// inline TOML table.
    pub classes: Vec<(String, String)>,
    /// Values for `${name}`, which win over `properties`. A Hadoop property named here is also
    /// set, and an empty value drops any property.
    pub defines: Vec<(String, String)>,
}

/// Returns the text of the job file that does what `request.file` describes.
///
/// # Errors
///
/// Input that cannot be read gives an error with its file and line. Otherwise one error lists
/// everything that has no counterpart, each with what to do next.
pub fn import(request: &Request) -> Result<String> {
    let replacements = plugin::replacements(&request.classes)?;
    let root = read::xml(&request.file)?;
    let mut variables = Variables::default();
    if let Some(path) = &request.properties {
        variables.extend(read::properties(path)?);
    }
    variables.extend(request.defines.iter().cloned());

    let mut problems = Problems::default();
    let definitions = match root.name.as_str() {
        "configuration" => vec![Definition::from_configuration(&root, variables, &mut problems)?],
        "workflow-app" | "action" | "map-reduce" => oozie::definitions(&root, &request.file, variables, &mut problems)?,
        other => bail!(
            "{}: cannot import <{other}>; give a file that holds a <workflow-app>, an <action> or \
             a <configuration>",
            root.place
        ),
    };
    let mut jobs = Vec::new();
    let count = definitions.len();
    for mut definition in definitions {
        definition.configuration.define(&request.defines);
        let is_step = jobs.len() + 1 < count;
        jobs.push(translate::job(definition, &jobs, is_step, &replacements, &mut problems));
    }
    pipeline::settle(&mut jobs, &replacements, &mut problems);
    problems.into_result(&request.file)?;
    match jobs.split_last() {
        Some((last, steps)) => Ok(print::job_file(steps, last)),
        None => bail!("{}: there is no map-reduce action to import", root.place),
    }
}
