//! A plugin named on the command line, outside any job.

use anyhow::Result;
use millrace_engine::Session;
use millrace_job::{Item, PluginSpec, Role, SourceLocation, Spanned, UsageError};
use millrace_records::{Kind, RecordType, Type};
use millrace_runtime::{Combiner, Component, Function, Mapper, OutputFormat, Partitioner, Plugin, Reducer, Router};
use std::path::Path;
use std::sync::Arc;

/// Which plugin, and what a job would say of it.
#[derive(Clone, clap::Args)]
pub struct PluginUnderTest {
    /// A .wasm file, a stock name or a reference
    pub plugin: String,
    /// Only this role, of a plugin or name that has several
    #[arg(long)]
    role: Option<Role>,
    /// An option of the plugin
    #[arg(short, long = "option", value_name = "NAME=VALUE", value_parser = millrace_job::parse_name_value)]
    options: Vec<(String, String)>,
    /// A lookup file to grant it
    #[arg(long = "file", value_name = "NAME=PATH", value_parser = millrace_job::parse_name_value)]
    files: Vec<(String, String)>,
    /// The type of the keys to give it [default: one that it takes]
    #[arg(long, value_name = "TYPE")]
    key_type: Option<Type>,
    /// The same for values
    #[arg(long, value_name = "TYPE")]
    value_type: Option<Type>,
}

/// A plugin and its options as a command line gives them. A value in TOML's brackets is a list or table.
pub fn spec(name: &str, options: &[(String, String)]) -> PluginSpec {
    let location = SourceLocation::command_line();
    let option = |(name, value): &(String, String)| {
        let nested = value.starts_with(['[', '{']).then(|| millrace_job::parse_value(value).ok()).flatten();
        (
            location.holding(name.clone()),
            nested.unwrap_or_else(|| Spanned { value: Item::Text(value.clone()), location: location.clone() }),
        )
    };
    PluginSpec { options: options.iter().map(option).collect(), ..PluginSpec::named(name, &location) }
}

impl PluginUnderTest {
    /// Each component that the name stands for, with its wanted roles: a stock name may be several.
    pub fn components(&self, session: &Session) -> Result<Vec<(Arc<Component>, Vec<Role>)>> {
        let stock: Vec<_> =
            session.plugins.stock.iter().filter(|stock| stock.name == self.plugin).map(|stock| stock.role).collect();
        let load = |role: Option<Role>| {
            let component = session
                .plugins
                .load(&self.plugin, role, Path::new(""))
                .map_err(|reason| UsageError(format!("{reason:#}")))?;
            let roles =
                component.roles.iter().copied().filter(|role| self.role.is_none_or(|only| only == *role)).collect();
            Ok((component, roles))
        };
        if self.role.is_some() || stock.is_empty() { vec![self.role] } else { stock }.into_iter().map(load).collect()
    }

    /// `component` in `role`, with the options and files from the command line.
    pub fn configure(&self, component: &Arc<Component>, role: Role, session: &Session) -> Result<Arc<Plugin>> {
        let mut spec = spec(&self.plugin, &self.options);
        spec.files =
            self.files.iter().map(|(name, path)| (name.clone(), spec.name.location.holding(path.clone()))).collect();
        session.plugins.configure(&spec, role, component.clone(), Path::new(""))
    }

    /// Some types that a plugin takes, and what it then emits if its role does. Plugins only say whether
    /// they take given types, so this tries the usual ones, and those that a refusal names.
    pub fn types(&self, plugin: &Arc<Plugin>) -> Result<(RecordType, Option<Arc<RecordType>>)> {
        if plugin.role == Role::Function {
            return Ok((RecordType::new(Kind::Null, Function::open(plugin)?.parameters), None));
        }
        let values = [Kind::Text, Kind::I64, Kind::Bytes, Kind::I32, Kind::F64, Kind::F32, Kind::Bool, Kind::Null];
        let keys = if plugin.role == Role::Mapper {
            [Kind::I64, Kind::Text, Kind::Null]
        } else {
            [Kind::Text, Kind::I64, Kind::Null]
        };
        let mut candidates: Vec<_> =
            keys.iter().flat_map(|key| values.map(|value| RecordType::new(*key, value))).rev().collect();
        let (mut refusal, mut hinted) = (None, false);
        while let Some(RecordType { key, value }) = candidates.pop() {
            let value = if plugin.role == Role::Partitioner {
                Kind::Null.into()
            } else {
                self.value_type.clone().unwrap_or(value)
            };
            let types = RecordType::new(self.key_type.clone().unwrap_or(key), value);
            match open(plugin, &types) {
                Ok(emits) => return Ok((types, emits)),
                Err(error) if error.is::<UsageError>() => {
                    let hint = error
                        .to_string()
                        .rsplit_once("it takes (")
                        .and_then(|(_, rest)| format!("tuple<{}>", rest.strip_suffix(')')?).parse::<Type>().ok());
                    if let (Some([key, value]), false) =
                        (hint.as_ref().map(|pair| &pair.children[..]), std::mem::replace(&mut hinted, true))
                    {
                        candidates.push(RecordType::new(key.clone(), value.clone()));
                    }
                    refusal.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        let refusal = refusal.map(|error| error.to_string()).unwrap_or_default();
        Err(UsageError(format!("{refusal}\n  give it what it needs with -o, --file, --key-type or --value-type"))
            .into())
    }
}

fn open(plugin: &Arc<Plugin>, types: &RecordType) -> Result<Option<Arc<RecordType>>> {
    match plugin.role {
        Role::Mapper => Mapper::open(plugin, types).map(|mapper| Some(mapper.output)),
        Role::Reducer => Reducer::open(plugin, types, &["0".into()]).map(|reducer| Some(reducer.output)),
        Role::Combiner => Combiner::open(plugin, types).map(|_| None),
        Role::Partitioner => Partitioner::open(plugin, types).map(|_| None),
        Role::Router => Router::open(plugin, types).map(|_| None),
        Role::OutputFormat => OutputFormat::open(plugin, types, None).map(|_| None),
        Role::InputFormat | Role::Dispatcher | Role::Function => Ok(None),
    }
}
