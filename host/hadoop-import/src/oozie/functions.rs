//! The functions of Oozie's expression language that need no running workflow.

use std::fmt::Write;

use regex_lite::{Captures, RegexBuilder};

use super::syntax::Scalar;
use crate::problems::{Fault, excerpt};
use crate::variables::{Variables, check_length};

/// The parameter that says where a workflow is deployed.
pub const APPLICATION_PATH: &str = "oozie.wf.application.path";

/// The size of a compiled pattern, in bytes; the time of a search grows with it.
const MAX_REGEX_SIZE: usize = 16 << 10;

/// The way out of any expression that cannot be evaluated.
pub const REWRITE: &str = "replace the expression with its value, or with a parameter";

/// The value of a parameter that must exist. Oozie's DagELFunctions trims it.
pub fn get_variable(variables: &Variables, name: &str) -> Result<Scalar, Fault> {
    if let Some(value) = variables.get(name)? {
        return Ok(Scalar::Text(value.trim_ascii().to_owned()));
    }
    let unit = ["KB", "MB", "GB", "TB", "PB"].iter().position(|unit| *unit == name);
    let size = unit.map(|power| Scalar::Number(1024 << (10 * power)));
    size.ok_or_else(|| Fault::undefined(name))
}

/// Calls the function `name`. One without arguments takes its value from `-D name=` if there is one.
pub fn call(
    variables: &Variables,
    workflow_name: Option<&str>,
    name: &str,
    arguments: &[Scalar],
) -> Result<Scalar, Fault> {
    if arguments.is_empty()
        && let Some(value) = variables.get(name)?
    {
        return Ok(Scalar::Text(value));
    }
    let texts: Vec<_> = arguments.iter().map(Scalar::to_string).collect();
    let text = match (name, texts.as_slice(), workflow_name) {
        ("firstNotNull", [_, _], _) => {
            return Ok(arguments[usize::from(arguments[0] == Scalar::Null)].clone());
        }
        ("wf:conf", [name], _) => return Ok(variables.get(name)?.map_or(Scalar::Null, Scalar::Text)),
        ("wf:user", [], _) => return get_variable(variables, "user.name"),
        ("wf:appPath", [], _) => return get_variable(variables, APPLICATION_PATH),
        ("wf:name", [], Some(name)) => variables.expand(name, |name| variables.raw(name))?,
        ("concat", [left, right], _) => format!("{left}{right}"),
        ("trim", [text], _) => text.trim_ascii().to_owned(),
        ("urlEncode", [text], _) => url_encode(text),
        ("appendAll", [list, suffix, delimiter], _) => append_all(list, suffix, delimiter)?,
        ("replaceAll", [text, pattern, replacement], _) => {
            // Finding every match can take quadratic time.
            variables.spend(text.len().saturating_mul(text.len() + replacement.len()))?;
            variables.spend(MAX_REGEX_SIZE)?;
            replace_all(text, pattern, replacement)?
        }
        (_, [], _) => {
            return Err(Fault::new(
                format!("`{name}()` has no value outside a running workflow"),
                format!("add -D {name}=VALUE"),
            ));
        }
        _ => {
            let count = arguments.len();
            let what = format!("function `{name}` with {count} argument(s) has no counterpart");
            return Err(Fault::new(what, REWRITE));
        }
    };
    Ok(Scalar::Text(text))
}

/// Encodes as `java.net.URLEncoder` does.
fn url_encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => encoded.push(byte.into()),
            _ => _ = write!(encoded, "%{byte:02X}"),
        }
    }
    encoded
}

/// Oozie splits at `delimiter` as a pattern but joins with it as text, so only plain text is taken.
fn append_all(list: &str, suffix: &str, delimiter: &str) -> Result<String, Fault> {
    if delimiter.is_empty() || delimiter.contains(|c| r"\.+*?()|[{^$".contains(c)) {
        let what = format!("`appendAll` cannot split at the pattern `{}`", excerpt(delimiter));
        return Err(Fault::new(what, REWRITE));
    }
    let mut joined = String::new();
    for (index, item) in list.trim_end_matches(delimiter).split(delimiter).enumerate() {
        joined.extend([if index == 0 { "" } else { delimiter }, item, suffix]);
        check_length(&joined)?;
    }
    Ok(joined)
}

fn replace_all(text: &str, pattern: &str, replacement: &str) -> Result<String, Fault> {
    let regex = RegexBuilder::new(pattern)
        .size_limit(MAX_REGEX_SIZE)
        .build()
        .map_err(|error| Fault::new(format!("`replaceAll` cannot use `{}`: {error}", excerpt(pattern)), REWRITE))?;
    let mut output = String::new();
    let mut copied = 0;
    for captures in regex.captures_iter(text) {
        let Some(whole) = captures.get(0) else { continue };
        output.push_str(&text[copied..whole.start()]);
        copied = whole.end();
        push_replacement(&mut output, replacement, &captures)?;
    }
    Ok(output + &text[copied..])
}

/// Follows Java's `Matcher`: `\` escapes, and `$` takes as many digits as still name a group.
fn push_replacement(output: &mut String, replacement: &str, captures: &Captures) -> Result<(), Fault> {
    let digit = |c: &char| c.to_digit(10).map(|digit| digit as usize);
    let mut chars = replacement.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => output.extend(chars.next()),
            '$' => {
                let first = chars.next().as_ref().and_then(digit).filter(|&n| n < captures.len());
                let mut group = first.ok_or_else(|| {
                    let what = format!("`{}` has a `$` that numbers no group", excerpt(replacement));
                    Fault::new(what, REWRITE)
                })?;
                while let Some(longer) = chars.peek().and_then(digit).map(|next| group * 10 + next)
                    && longer < captures.len()
                {
                    group = longer;
                    chars.next();
                }
                output.push_str(captures.get(group).map_or("", |found| found.as_str()));
            }
            _ => output.push(c),
        }
        check_length(output)?;
    }
    Ok(())
}
