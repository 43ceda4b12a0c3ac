//! The syntax of `java.util.Properties`.

use std::path::Path;

use anyhow::{Context, Result};

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Reads the names and values in the file at `path`, in order.
pub fn properties(path: &Path) -> Result<Vec<(String, String)>> {
    let text = super::text::read_text(path)?;
    let mut lines = text.lines().map(|line| line.trim_start_matches(BLANKS)).zip(1..);
    let mut entries = Vec::new();
    while let Some((mut line, number)) = lines.next() {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut entry = String::new();
        while is_continued(line) {
            entry.push_str(&line[..line.len() - 1]);
            line = lines.next().map_or("", |(next, _)| next);
        }
        entry.push_str(line);
        let (name, value) = split(&entry);
        entries.push(unescape(name).zip(unescape(value)).with_context(|| {
            format!(
                "{}:{number}: `\\u` must be followed by a character's four hex digits; write \
                 `\\\\` for a backslash",
                path.display()
            )
        })?);
    }
    Ok(entries)
}

fn is_continued(line: &str) -> bool {
    line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// Parts an entry at its first unescaped `=`, `:` or blank.
fn split(entry: &str) -> (&str, &str) {
    let mut chars = entry.char_indices();
    while let Some((offset, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if c == '=' || c == ':' || BLANKS.contains(&c) {
            let rest = entry[offset..].trim_start_matches(BLANKS);
            let value = rest.strip_prefix(['=', ':']).unwrap_or(rest);
            return (&entry[..offset], value.trim_start_matches(BLANKS));
        }
    }
    (entry, "")
}

/// Works in UTF-16, since two `\u` escapes may make one character.
fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next()? {
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\x0c',
                'u' => {
                    let unit = (0..4).try_fold(0, |n, _| Some(n * 16 + chars.next()?.to_digit(16)?));
                    units.push(unit? as u16);
                    continue;
                }
                other => other,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

#[cfg(test)]
mod tests {
    fn read(text: &str) -> Vec<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let entries = super::properties(file.path()).unwrap();
        entries.iter().map(|(name, value)| format!("{name}|{value}")).collect()
    }

    #[test]
    fn a_name_ends_at_an_equals_sign_a_colon_or_a_blank() {
        assert_eq!(read("a=1\n b : 2\rc 3\r\nd\ne = =5 "), ["a|1", "b|2", "c|3", "d|", "e|=5 "]);
    }

    #[test]
    fn a_backslash_continues_any_line_but_a_comment() {
        assert_eq!(read("# x\\\na=1,\\\n  #2\n!y\nb=\\\\\nc=3\\"), ["a|1,#2", "b|\\", "c|3"]);
    }

    #[test]
    fn escapes_are_decoded() {
        assert_eq!(read(r"a\:\ b=\t\u00e9\uD83D\uDE00\q"), ["a: b|\té😀q"]);
    }
}
