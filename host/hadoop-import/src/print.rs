//! A job as the text of a job file.

use toml::{Table, Value};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use crate::hadoop::Location;
use crate::job::{Job, Types};
use crate::plugin::Plugin;
use crate::problems::one_line;

/// Prints `job` and the `steps` before it, with paths as parameters so that `host run -D` can point
/// them elsewhere.
pub fn job_file(steps: &[Job], job: &Job) -> String {
    let jobs = || steps.iter().chain([job]);
    let paths = jobs().flat_map(|job| &job.inputs).filter(|input| input.handover.is_none()).count();
    let mut printer = Printer { numbers_paths: paths > 1, ..Printer::default() };
    for step in steps {
        printer.job(&format!("jobs.{}.", step.name.to_toml_key()), step);
    }
    printer.job("", job);
    printer.table("[output]");
    printer.path("output", &job.output.path);
    printer.plugin("format", Some(&job.output.format));
    printer.key("compression", job.output.compression);
    printer.key("overwrite", job.output.overwrite.then_some(true));
    printer.types(&job.output.types);

    let mut comments = String::new();
    for job in jobs().filter(|job| !job.notes.is_empty()) {
        let indent = if steps.is_empty() { "" } else { "  " };
        if !steps.is_empty() {
            comments += &format!("# Action `{}`:\n", one_line(&job.name));
        }
        for note in &job.notes {
            comments += &format!("# {indent}{}\n", one_line(&note.text));
            comments.extend(note.items.iter().map(|item| format!("# {indent}  {}\n", one_line(item))));
        }
    }
    let gap = if comments.is_empty() { "" } else { "\n" };
    format!("{comments}{gap}[params]\n{}{}", printer.params, printer.tables)
}

#[derive(Default)]
struct Printer {
    params: String,
    tables: String,
    numbers_paths: bool,
    paths_printed: usize,
}

impl Printer {
    /// The tables that a step has too, with `prefix` before their names.
    fn job(&mut self, prefix: &str, job: &Job) {
        for input in &job.inputs {
            self.table(&format!("[[{prefix}input]]"));
            if let Some(handover) = &input.handover {
                self.key("job", Some(handover.job.as_str()));
                self.types(&handover.types);
            } else {
                self.paths_printed += 1;
                let number = if self.numbers_paths { self.paths_printed.to_string() } else { String::new() };
                self.path(&format!("input{number}"), &input.path);
                self.plugin("format", Some(&input.format));
            }
            self.plugin("mapper", Some(&input.mapper));
            self.key("recursive", (input.recursive && input.handover.is_none()).then_some(true));
            self.key("split-size", input.split_size);
        }
        if let Some(reduce) = &job.reduce {
            self.table(&format!("[{prefix}reduce]"));
            self.plugin("reducer", Some(&reduce.reducer));
            self.plugin("combiner", reduce.combiner.as_ref());
            self.plugin("partitioner", reduce.partitioner.as_ref());
            self.key("tasks", Some(reduce.tasks));
            self.key("order", reduce.descending.then_some("descending"));
            self.types(&reduce.types);
        }
    }

    fn table(&mut self, header: &str) {
        self.tables += &format!("\n{header}\n");
    }

    fn key(&mut self, key: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.tables += &format!("{key} = {}\n", inline(&value.into()));
        }
    }

    /// A path that holds `${` is written in place, where `$${` is sure to be unescaped just once.
    fn path(&mut self, param: &str, path: &Location) {
        let path = path.to_string();
        if path.contains("${") {
            return self.key("path", Some(path));
        }
        self.params += &format!("{param} = {}\n", inline(&path.into()));
        self.tables += &format!("path = \"${{{param}}}\"\n");
    }

    fn plugin(&mut self, key: &str, plugin: Option<&Plugin>) {
        let Some(plugin) = plugin else { return };
        if plugin.options.is_empty() {
            return self.key(key, Some(plugin.name.as_str()));
        }
        let mut table = Table::new();
        table.insert("plugin".into(), plugin.name.as_str().into());
        table.extend(plugin.options.clone());
        self.key(key, Some(table));
    }

    fn types(&mut self, types: &Types) {
        self.key("key-type", types.key);
        self.key("value-type", types.value);
    }
}

/// A value on one line, with no text in it taken for a parameter.
fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => TomlStringBuilder::new(&text.replace("${", "$${")).as_basic().to_toml_value(),
        Value::Integer(number) => number.to_toml_value(),
        Value::Float(number) => number.to_toml_value(),
        Value::Boolean(truth) => truth.to_toml_value(),
        Value::Datetime(time) => time.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Table(table) => {
            let entry = |(key, value): (&String, _)| format!("{} = {}", key.to_toml_key(), inline(value));
            format!("{{ {} }}", table.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}
