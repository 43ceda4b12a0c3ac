//! Checks a job's options for a plugin against those that the plugin describes.

use super::bindings::{OptionInfo, OptionKind, OptionValue};
use anyhow::Result;
use millrace_job::{Node, PluginSpec, suggestion};

pub fn check(spec: &PluginSpec, label: &str, known: &[OptionInfo]) -> Result<Vec<(String, OptionValue)>> {
    let mut settings = Vec::new();
    for (name, node) in &spec.options {
        let Some(info) = known.iter().find(|info| info.name == name.value) else {
            let nearest = suggestion(name, known.iter().map(|info| info.name.as_str()));
            return Err(name
                .location
                .usage_error(format_args!("unknown option `{}` of {label}; {nearest}", name.value)));
        };
        settings.push((name.value.clone(), value(node, info.kind)?));
    }
    match known.iter().find(|info| info.required && settings.iter().all(|(name, _)| *name != info.name)) {
        Some(OptionInfo { name, about, .. }) => {
            let example = format!("{{ plugin = {:?}, {name} = … }}", spec.name.value);
            Err(spec
                .name
                .location
                .usage_error(format_args!("{label} needs the option `{name}`, as in `{example}`. {about}")))
        }
        None => Ok(settings),
    }
}

fn value(node: &Node, kind: OptionKind) -> Result<OptionValue> {
    let text = |node: &Node| node.with(|text| Ok(text.to_owned()));
    Ok(match kind {
        OptionKind::Boolean => OptionValue::Boolean(node.boolean()?),
        OptionKind::Integer => OptionValue::Integer(node.parsed("a whole number")?),
        OptionKind::Number => OptionValue::Number(node.parsed("a number")?),
        OptionKind::Text => OptionValue::Text(text(node)?),
        OptionKind::TextList => OptionValue::TextList(node.one_or_many().iter().map(text).collect::<Result<_>>()?),
        OptionKind::TextTable => {
            let pairs = node.entries()?.iter().map(|(key, node)| Ok((key.value.clone(), text(node)?)));
            OptionValue::TextTable(pairs.collect::<Result<_>>()?)
        }
    })
}
