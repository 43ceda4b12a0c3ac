//! What `host inspect` and `host plugins` show.

use crate::subject::PluginUnderTest;
use anyhow::Result;
use millrace_engine::Session;
use millrace_job::{Role, StockPlugin, UsageError};
use millrace_runtime::{
    Description, Function, InputFormat, OptionKind, OptionValue, Plugin, Splitting, describe_component,
};
use millrace_system::excerpt;
use millrace_system::format_bytes;
use std::fmt::Write;
use std::sync::Arc;

/// The text of `host inspect` for `subject`.
pub fn inspect(subject: &PluginUnderTest, session: &Session) -> Result<String> {
    let (mut text, line) = (String::new(), |said: &str| excerpt(said.as_bytes(), 500));
    for (component, roles) in subject.components(session)? {
        let Description { name, version, about, options } = describe_component(&component, roles[0], &session.env)?;
        writeln!(text, "{} {}: {}", line(name), line(version), line(about))?;
        writeln!(text, "digest   sha256:{} ({})", component.digest, format_bytes(component.size as u64))?;
        for role in roles {
            let types = match subject.configure(&component, role, session).and_then(|plugin| types(subject, &plugin)) {
                Err(error) if error.is::<UsageError>() => {
                    ", whose types depend on its options or input; give those with -o, --key-type and --value-type"
                        .into()
                }
                types => types?,
            };
            writeln!(text, "role     {role}{}", line(&types))?;
        }
        for option in options {
            let kind = match option.kind {
                OptionKind::Boolean => "true or false",
                OptionKind::Integer => "whole number",
                OptionKind::Number => "number",
                OptionKind::Text => "string",
                OptionKind::TextList => "list of strings",
                OptionKind::TextTable => "table of strings",
            };
            let default = option.default.as_ref().map(|value| format!(", default {}", shown(value)));
            let default = if option.required { ", required" } else { default.as_deref().unwrap_or_default() };
            writeln!(text, "option   {} ({kind}{}) {}", line(&option.name), line(default), line(&option.about))?;
        }
        let (ours, others): (Vec<_>, Vec<_>) =
            component.imports.iter().map(String::as_str).partition(|name| name.starts_with("millrace:"));
        writeln!(text, "imports  {}", ours.join(", "))?;
        if !others.is_empty() {
            writeln!(text, "         and, with nothing granted: {}", others.join(", "))?;
        }
    }
    Ok(text)
}

fn shown(value: &OptionValue) -> String {
    match value {
        OptionValue::Boolean(flag) => flag.to_string(),
        OptionValue::Integer(number) => number.to_string(),
        OptionValue::Number(number) => number.to_string(),
        OptionValue::Text(text) => format!("{text:?}"),
        OptionValue::TextList(items) => format!("{items:?}"),
        OptionValue::TextTable(pairs) => format!("{pairs:?}"),
    }
}

fn types(subject: &PluginUnderTest, plugin: &Arc<Plugin>) -> Result<String> {
    Ok(match plugin.role {
        Role::Dispatcher => String::new(),
        Role::Function => format!(" {}", Function::open(plugin)?.format_signature()),
        Role::InputFormat => {
            let format = InputFormat::open(plugin)?;
            let splits = match format.splitting {
                Splitting::AnyByte => "at any byte",
                Splitting::ByFile => "by file",
                Splitting::ByDirectory => "by directory",
                Splitting::Listed => "where it says",
            };
            format!(
                ", split {splits}, that gives {}",
                format.types.map_or("each file's own types".into(), |types| types.to_string())
            )
        }
        _ => {
            let (takes, emits) = subject.types(plugin)?;
            format!(
                " that takes, for one, {takes}{}",
                emits.map(|emits| format!(" and then emits {emits}")).unwrap_or_default()
            )
        }
    })
}

/// A line for each, without compiling any.
pub fn stock_plugins(stock: &[StockPlugin]) -> String {
    let mut listed: Vec<_> = stock.iter().filter_map(|plugin| Some((plugin.role?, plugin))).collect();
    listed.sort_by_key(|(role, _)| *role as usize);
    listed
        .iter()
        .map(|(role, plugin)| format!("{:14} {:15} {}\n", role.to_string(), plugin.name, plugin.description))
        .collect()
}
