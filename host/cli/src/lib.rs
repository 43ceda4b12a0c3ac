//! The command line: arguments, the terminal, signals and the exit status.
//!
//! [`main`] parses a command, gives it a `Session` and supervises it. It may import every other crate of the host, and
//! only the binary imports it.

mod author;
mod cat;
mod console;
mod describe;
mod engine;
mod import;
mod new;
mod query;
mod run;
mod share;
mod supervise;
mod task;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use console::print;
use millrace_job::{StockPlugin, UsageError};
use std::process::ExitCode;

/// Millrace: MapReduce with sandboxed WebAssembly plugins
#[derive(Parser)]
#[command(name = "host", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job
    Run(run::Run),
    /// Check a job and show its inputs, splits, plugins and types, without running it
    Check(run::JobArgs),
    /// Run SQL on files
    Query(query::QueryCommand),
    /// Print any input's records as text
    Cat(cat::Cat),
    /// Show a file's format, columns, types and first rows
    Describe(describe::Describe),
    /// Print a job file for an Oozie workflow or a Hadoop configuration
    Import(import::Import),
    /// Publish a plugin to an OCI registry, and print its reference by digest
    Push(share::Push),
    /// Download a plugin, or all of a job's
    Pull(share::Pull),
    /// Lock a job's remote plugins to what their tags and URLs mean now
    Update(share::Update),
    /// Start a plugin project, with a test, sample input and a job
    New(new::New),
    /// Compile plugin projects, and print the path of each .wasm
    Build {
        #[arg(value_name = "DIR", default_value = ".")]
        directories: Vec<std::path::PathBuf>,
    },
    /// Check a built plugin against its role's properties
    Test(author::Test),
    /// Show a plugin's roles, options, types, version, digest and imports
    Inspect(millrace_author::PluginUnderTest),
    /// List the stock plugins
    Plugins,
    /// Print a JSON Schema for the job file
    Schema,
    /// Run one task for a Spark executor
    #[command(hide = true)]
    Task(task::TaskArgs),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process was started with. `stock` is the plugins that the binary embeds.
pub fn main(stock: &'static [StockPlugin]) -> ExitCode {
    millrace_system::keep_freed_memory();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // Other threads may be waiting for this one. The next run clears the stage.
        report(panic);
        std::process::exit(101);
    }));
    let result = match Cli::parse().command {
        Command::Run(command) => command.run(stock),
        Command::Check(command) => command.check(stock),
        Command::Query(command) => command.run(stock),
        Command::Task(task) => task.run(stock),
        Command::Cat(command) => command.run(stock),
        Command::Describe(command) => command.run(stock),
        Command::Test(command) => command.run(stock),
        Command::Inspect(subject) => author::inspect(subject, stock),
        Command::Plugins => print(&millrace_author::stock_plugins(stock)),
        Command::Schema => print(&format!("{:#}\n", millrace_job::get_json_schema(stock))),
        Command::Completions { shell } => completions(shell),
        Command::Import(command) => command.run(),
        Command::Push(command) => command.run(stock),
        Command::Pull(command) => command.run(stock),
        Command::Update(command) => command.run(stock),
        Command::New(command) => command.run(),
        Command::Build { directories } => directories
            .iter()
            .try_for_each(|directory| print(&format!("{}\n", millrace_author::build(directory)?.display()))),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    console::print_message(&format!("error: {error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

/// For the name that it was run by, as it may have been installed under another.
fn completions(shell: clap_complete::Shell) -> Result<()> {
    let (path, mut script) = (std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default()), Vec::new());
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("host");
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    print(&String::from_utf8_lossy(&script))
}
