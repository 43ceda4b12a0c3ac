//! Hides secrets in the lines that messages quote.

use std::ops::Range;

/// A key that contains one of these has a secret for its value.
const SECRET_WORDS: [&str; 6] = ["pass", "pwd", "secret", "token", "credential", "api"];

/// `line` with a `*` for each character that may be part of a secret.
pub fn redact_secrets(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let mut hidden = Vec::from_iter(find_login(&lower));
    let is_key_character = |letter: char| letter.is_ascii_alphanumeric() || "_-\"'".contains(letter);
    let is_secret = |index: &usize| {
        let key = lower[..*index].trim_end().rsplit(|letter| !is_key_character(letter)).next().unwrap_or_default();
        SECRET_WORDS.iter().any(|word| key.contains(word))
    };
    hidden.extend(lower.match_indices('=').map(|(index, _)| index).find(is_secret).map(|index| index + 1..line.len()));
    mask_characters(line, |index, _| hidden.iter().any(|range| range.contains(&index)))
}

/// `line` with a `*` for each letter and digit after its key. In a line that does not parse, any value may be a secret.
pub fn redact_values(line: &str) -> String {
    let is_key = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || " \t_-.[]".contains(letter));
    let is_header = line.trim_start().starts_with('[') && is_key(line);
    let key_end =
        line.find('=').filter(|index| is_key(&line[..*index])).unwrap_or(if is_header { line.len() } else { 0 });
    mask_characters(&redact_secrets(line), |index, letter| index >= key_end && letter.is_alphanumeric())
}

/// The part of a URL in `line` that may be a password, even if the URL lacks a `:` or `/`. A password may have any
/// character unescaped, so this is the longest range that could be one.
fn find_login(line: &str) -> Option<Range<usize>> {
    // In an OCI reference, `@` comes before a digest.
    let end = line.rmatch_indices('@').map(|(index, _)| index).find(|index| !line[*index..].starts_with("@sha256:"))?;
    let first_colon = line[..end].find(':')?;
    let rest = line[first_colon + 1..end].trim_start_matches('/');
    let login_start = end - rest.len();
    if line[..first_colon].ends_with("s3") || line[..first_colon].ends_with("s3a") {
        return Some(login_start..end);
    }
    let has_scheme = line[first_colon..].starts_with("://");
    match rest.find(':') {
        Some(colon) if login_start > first_colon + 1 => Some(login_start + colon + 1..end),
        _ => (!has_scheme).then_some(first_colon + 1..end),
    }
}

fn mask_characters(line: &str, is_hidden: impl Fn(usize, char) -> bool) -> String {
    line.char_indices().map(|(index, letter)| if is_hidden(index, letter) { '*' } else { letter }).collect()
}

#[cfg(test)]
mod tests {
    use super::{redact_secrets, redact_values};

    #[test]
    fn passwords_are_masked_and_the_rest_is_kept() {
        for (line, expected) in [
            ("path = 'postgres://u:a@b/c@h:1/d'", "path = 'postgres://u:*****@h:1/d'"),
            ("path = 'postgres://h/d?password=é&x'", "path = 'postgres://h/d?password=****"),
            ("path = 's3://key:a/b@c/d'", "path = 's3://*******@c/d'"),
            ("path = 'mysql://u:a@h'", "path = 'mysql://u:*@h'"),
            ("path = 'postgres:/u:abc@h/d'", "path = 'postgres:/u:***@h/d'"),
            ("path = 'postgres//u:a:c@h/d'", "path = 'postgres//u:***@h/d'"),
            ("password = 'x'", "password =****"),
            ("db_pwd = 'x'", "db_pwd =****"),
            ("path = 'postgres://u@h:1/d'", "path = 'postgres://u@h:1/d'"),
            ("mapper = 'oci://h:1/a@sha256:0'", "mapper = 'oci://h:1/a@sha256:0'"),
        ] {
            assert_eq!(redact_secrets(line), expected);
        }
    }

    #[test]
    fn a_line_that_does_not_parse_keeps_only_its_key_and_punctuation() {
        for (line, expected) in [("x = \"ab c", "x = \"** *"), ("u:pw\"", "*:**\""), ("[[input]", "[[input]")] {
            assert_eq!(redact_values(line), expected);
        }
    }
}
