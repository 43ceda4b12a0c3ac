//! Hadoop's glob syntax: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}`, and `\` before a character that is meant as itself.

use std::path::Path;

/// Ten years of `{01,…,12}/{01,…,31}` are under 4,000.
const MAX_ALTERNATIVES: usize = 10_000;
const MAX_NESTING: usize = 32;
const MAX_PATTERN_BYTES: usize = 1 << 20;
/// Of all alternatives together.
const MAX_TOKENS: usize = 4 << 20;

/// A path pattern with no braces left in it.
#[derive(Clone, Debug)]
pub struct Glob {
    /// Where it starts, unless it is relative.
    root: Option<String>,
    pub parts: Vec<Part>,
}

/// A pattern for one name in a path.
#[derive(Clone, Debug)]
pub struct Part(Vec<Token>);

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Char(char),
    AnyChar,
    AnyText,
    Class { negated: bool, ranges: std::sync::Arc<[(char, char)]> },
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

impl Glob {
    /// One for each way through the pattern's braces.
    pub fn parse(pattern: &str) -> Result<Vec<Self>, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err("the path is over 1 MiB long".into());
        }
        Ok(sequence(&mut pattern.chars().peekable(), 0)?.iter().map(|tokens| Self::of(tokens)).collect())
    }

    /// Matches just this path.
    pub fn literal(path: &str) -> Self {
        Self::of(&path.chars().map(Token::Char).collect::<Vec<_>>())
    }

    /// The same below a URL's root, if there is one.
    pub fn under(self, root: Option<&String>) -> Self {
        Self { root: root.cloned().or(self.root), ..self }
    }

    /// Where it starts, for a job file in `directory`.
    pub fn start<'a>(&'a self, directory: &'a Path) -> &'a Path {
        self.root.as_deref().map_or(directory, Path::new)
    }

    fn of(tokens: &[Token]) -> Self {
        let parts =
            tokens.split(|token| *token == Token::Char('/')).filter(|part| !matches!(part, [] | [Token::Char('.')]));
        Self {
            root: (tokens.first() == Some(&Token::Char('/'))).then(|| "/".into()),
            parts: parts.map(|part| Part(part.into())).collect(),
        }
    }
}

/// Reads up to the end, or inside braces up to a `,` or `}`.
fn sequence(chars: &mut Chars<'_>, depth: usize) -> Result<Vec<Vec<Token>>, String> {
    let too_many = || format!("the braces stand for over {MAX_ALTERNATIVES} paths; use `*` or `[a-z]` for some");
    let (mut all, mut tokens) = (vec![Vec::new()], 0);
    while let Some(next) = chars.next_if(|next| depth == 0 || !matches!(next, ',' | '}')) {
        let mut endings = Vec::new();
        match next {
            '{' if depth == MAX_NESTING => return Err(format!("the braces are nested over {MAX_NESTING} deep")),
            '{' => loop {
                endings.extend(sequence(chars, depth + 1)?);
                let size = endings.iter().map(Vec::len).sum::<usize>() * all.len() + tokens * endings.len();
                if endings.len() * all.len() > MAX_ALTERNATIVES || size > MAX_TOKENS {
                    return Err(too_many());
                }
                if chars.next().ok_or("a `{` has no `}`; write `\\{` for a literal one")? == '}' {
                    break;
                }
            },
            '*' => endings.push(vec![Token::AnyText]),
            '?' => endings.push(vec![Token::AnyChar]),
            '[' => endings.push(vec![class(chars)?]),
            _ => endings.push(vec![Token::Char(escaped(next, chars)?)]),
        }
        tokens = tokens * endings.len() + endings.iter().map(Vec::len).sum::<usize>() * all.len();
        match &endings[..] {
            _ if tokens > MAX_TOKENS => return Err(too_many()),
            [only] => all.iter_mut().for_each(|start| start.extend_from_slice(only)),
            _ => all = all.iter().flat_map(|start| endings.iter().map(move |end| [&start[..], end].concat())).collect(),
        }
    }
    Ok(all)
}

fn escaped(next: char, chars: &mut Chars<'_>) -> Result<char, &'static str> {
    if next == '\\' { chars.next().ok_or("the path ends in a `\\`") } else { Ok(next) }
}

fn class(chars: &mut Chars<'_>) -> Result<Token, &'static str> {
    let (negated, mut ranges) = (chars.next_if(|next| matches!(next, '^' | '!')).is_some(), Vec::new());
    loop {
        let next = chars.next().ok_or("a `[` has no `]`; write `\\[` for a literal one")?;
        if next == ']' && !ranges.is_empty() {
            return Ok(Token::Class { negated, ranges: ranges.into() });
        }
        let (low, mut ahead) = (escaped(next, chars)?, chars.clone());
        ranges.push(match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) if high != ']' => {
                *chars = ahead;
                (low, escaped(high, chars)?)
            }
            _ => (low, low),
        });
    }
}

impl Part {
    /// The one name that it matches, if it has no wildcard.
    pub fn literal(&self) -> Option<String> {
        Some(self.prefix()).filter(|prefix| prefix.chars().count() == self.0.len())
    }

    /// What every name that it matches starts with.
    pub fn prefix(&self) -> String {
        self.0.iter().map_while(|token| if let Token::Char(letter) = token { Some(*letter) } else { None }).collect()
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        let name: Vec<_> = String::from_utf8_lossy(name).chars().collect();
        // After a mismatch, the latest `*` takes one more character. Earlier ones never need to.
        let (mut token, mut at, mut retry) = (0, 0, None);
        while at < name.len() {
            let fits = match self.0.get(token) {
                Some(Token::AnyText) => {
                    token += 1;
                    retry = Some((token, at));
                    continue;
                }
                Some(Token::Char(letter)) => *letter == name[at],
                Some(Token::Class { negated, ranges }) => {
                    ranges.iter().any(|(low, high)| (low..=high).contains(&&name[at])) != *negated
                }
                other => other.is_some(),
            };
            (token, at) = match &mut retry {
                _ if fits => (token + 1, at + 1),
                Some((after_star, from)) => {
                    *from += 1;
                    (*after_star, *from)
                }
                None => return false,
            };
        }
        self.0[token..].iter().all(|token| *token == Token::AnyText)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, name: &str) -> bool {
        Glob::parse(pattern).unwrap().iter().any(|glob| glob.parts[0].matches(name.as_bytes()))
    }

    #[test]
    fn each_wildcard_matches_as_in_hadoop() {
        for (pattern, yes, no) in [
            ("*.log", "a.b.log", "a.logs"),
            ("p-[a-c]?", "p-bé", "p-d1"),
            ("[^a-]", "b", "-"),
            ("{a,b{1,2}}x", "b2x", "bx"),
            ("a\\*", "a*", "ab"),
            ("*a*a*b", "aaaab", "aaaa"),
        ] {
            assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
        }
    }

    #[test]
    fn braces_that_multiply_without_end_are_refused() {
        assert!(Glob::parse(&"{a,b}".repeat(60)).unwrap_err().contains("over 10000 paths"));
        assert!(Glob::parse(&"{".repeat(100_000)).unwrap_err().contains("nested"));
    }
}
