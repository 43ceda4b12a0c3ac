//! `host import`.

use crate::console::print;
use anyhow::Result;
use millrace_job::parse_name_value;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Import {
    /// A workflow.xml, a bare map-reduce <action>, or a Hadoop configuration
    file: PathBuf,
    /// The workflow's job.properties
    #[arg(long, value_name = "FILE")]
    properties: Option<PathBuf>,
    /// The plugin that stands for a Java class
    #[arg(long = "class", value_name = "JAVA_CLASS=PLUGIN", value_parser = parse_name_value)]
    classes: Vec<(String, String)>,
    /// Set a property; an empty value drops it
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = parse_name_value)]
    defines: Vec<(String, String)>,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let Self { file, properties, classes, defines } = self;
        print(&millrace_hadoop_import::import(&millrace_hadoop_import::Request { file, properties, classes, defines })?)
    }
}
