//! Java's patterns in the `regex` crate's syntax. What the two would match differently is rewritten or refused.

use millrace::{Result, bail};

/// Java's POSIX classes, which like its `\d`, `\s` and `\w` are ASCII alone.
const POSIX: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
    "Space",
];

pub fn translate(pattern: &str) -> Result<String> {
    // The flags in force in each open group, and how many classes are open.
    let (mut out, mut rest, mut flags, mut classes) = (String::new(), pattern, vec![String::new()], 0);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        let has = |flag: char| flags.last().is_some_and(|flags| flags.contains(flag));
        match letter {
            '\\' => out += &escape(&mut rest)?,
            '[' => {
                classes += 1;
                out.push(letter);
            }
            ']' if classes > 0 => {
                classes -= usize::from(
                    !out.ends_with('[') && !out.ends_with("[^") || out.ends_with("\\[") || out.ends_with("\\[^"),
                );
                out.push(letter);
            }
            ':' | '~' if classes > 0 => out.extend(['\\', letter]),
            _ if has('i') && !has('u') && !letter.is_ascii() && (letter.is_lowercase() || letter.is_uppercase()) => {
                match classes {
                    0 => out += &format!("(?-i:{letter})"),
                    _ => bail!(
                        "`(?i)` alone ignores the case of ASCII only; write `(?iu)` for a class that has `{letter}`"
                    ),
                }
            }
            _ if classes > 0 => out.push(letter),
            '.' if !has('s') => out += if has('d') { "[^\\n]" } else { "[^\\n\\r\\x85\\u2028\\u2029]" },
            '^' | '$' if has('m') && !has('d') => out += &format!("(?R:{letter})"),
            '*' | '+' | '?' | '}' if rest.starts_with('+') => {
                bail!("possessive quantifiers such as `{letter}+` are not supported")
            }
            '(' => open_group(&mut rest, &mut flags, &mut out)?,
            ')' => {
                flags.truncate(flags.len().saturating_sub(1).max(1));
                out.push(letter);
            }
            _ => out.push(letter),
        }
    }
    Ok(out)
}

/// After a `(`. Java's `u` and `d` flags are kept here, as the crate has no such flags.
fn open_group(rest: &mut &str, flags: &mut Vec<String>, out: &mut String) -> Result {
    let mut current = flags.last().cloned().unwrap_or_default();
    let given = rest
        .strip_prefix('?')
        .map(|after| after.split_at(after.find(|next: char| !"idmsuxU-".contains(next)).unwrap_or(0)));
    let Some((given, after)) = given.filter(|(_, after)| after.starts_with([':', ')'])) else {
        flags.push(current);
        out.push('(');
        return Ok(());
    };
    if given.contains('U') {
        bail!("the flag `(?U)` is not supported; use Unicode classes such as `\\p{{L}}`");
    }
    let (on, off) = given.split_once('-').unwrap_or((given, ""));
    current = (current + on).replace(|flag| off.contains(flag), "");
    let kept = given.replace(['u', 'd'], "");
    let (kept, is_group) = (kept.trim_end_matches('-'), after.starts_with(':'));
    if is_group || !kept.is_empty() {
        *out += &format!("(?{kept}{}", &after[..1]);
    }
    flags.truncate(flags.len() - usize::from(!is_group));
    flags.push(current);
    *rest = &after[1..];
    Ok(())
}

/// After a backslash.
fn escape(rest: &mut &str) -> Result<String> {
    let mut letters = rest.chars();
    let Some(letter) = letters.next() else { bail!("the pattern ends in a backslash") };
    *rest = letters.as_str();
    let class = |name: &str| format!("[[:{}{name}:]]", if letter.is_uppercase() { "^" } else { "" });
    let braced = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
    Ok(match letter {
        'd' | 'D' => class("digit"),
        's' | 'S' => class("space"),
        'w' | 'W' => class("word"),
        'b' | 'B' => format!("(?-u:\\{letter})"),
        'p' | 'P' | 'x' if let Some((name, after)) = braced => {
            *rest = after;
            if POSIX.contains(&name) { class(&name.to_ascii_lowercase()) } else { format!("\\{letter}{{{name}}}") }
        }
        'Q' => {
            let quoted;
            (quoted, *rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            regex::escape(quoted)
        }
        'h' => "[\\t\\p{Zs}]".into(),
        'v' => "[\\n-\\r\\x85\\u2028\\u2029]".into(),
        'e' => "\\x1b".into(),
        '<' | '>' => letter.into(),
        _ => format!("\\{letter}"),
    })
}
