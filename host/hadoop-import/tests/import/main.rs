//! Imports of whole files, compared with what a user would see.

mod bad_input;
mod chain;
mod configuration;
mod workflow;

use millrace_hadoop_import::{Request, import};
use tempfile::TempDir;

/// A directory with `job.xml` in it, and the request to import that.
struct Case {
    directory: TempDir,
    request: Request,
}

impl Case {
    fn new(xml: impl AsRef<[u8]>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let request = Request { file: directory.path().join("job.xml"), ..Request::default() };
        Self { directory, request }.file("job.xml", xml).define("user.name", "ann")
    }

    /// A Hadoop configuration that reads `in` and writes `out`, unless `lines` say otherwise.
    fn job(lines: &str) -> Self {
        Self::new(configuration(&format!("mapred.input.dir=in\nmapred.output.dir=out\n{lines}")))
    }

    fn file(mut self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.directory.path().join(name);
        std::fs::write(&path, contents).unwrap();
        if name == "job.properties" {
            self.request.properties = Some(path);
        }
        self
    }

    fn class(mut self, class: &str, plugin: &str) -> Self {
        self.request.classes.push((class.into(), plugin.into()));
        self
    }

    fn define(mut self, name: &str, value: &str) -> Self {
        self.request.defines.push((name.into(), value.into()));
        self
    }

    /// The job file, which must be valid TOML.
    fn text(&self) -> String {
        let text = import(&self.request).unwrap();
        text.parse::<toml::Table>().unwrap();
        text
    }

    /// The lines of the first table with this header.
    fn table(&self, header: &str) -> Vec<String> {
        let text = self.text();
        let lines = text.lines().skip_while(|line| *line != header).skip(1);
        lines.take_while(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// The whole error, with paths relative to the directory.
    fn error(&self) -> String {
        let directory = self.directory.path().join("");
        format!("{:#}", import(&self.request).unwrap_err()).replace(directory.to_str().unwrap(), "")
    }

    /// What each problem says, without its place or advice.
    fn problems(&self) -> Vec<String> {
        let what = |line: &str| line.split_once(": ").unwrap().1.to_owned();
        self.error().lines().skip(1).step_by(2).map(what).collect()
    }
}

/// A `<configuration>` from lines of `name=value`, in which `@` is short for Hadoop's package.
fn configuration(lines: &str) -> String {
    let mut xml = String::from("<configuration>\n");
    for (name, value) in lines.lines().filter_map(|line| line.trim_start().split_once('=')) {
        let value = value.replace('@', "org.apache.hadoop.");
        xml += &format!("<property><name>{name}</name><value>{value}</value></property>\n");
    }
    xml + "</configuration>"
}
