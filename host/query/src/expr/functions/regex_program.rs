//! Compilation of RE2 patterns, and searches with them.

use super::regex_steps::{MAX_STEP_COUNT, StepMatcher};
use crate::error::{QueryError, Result, bail};
use regex_automata::util::pool::Pool;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, meta};
use regex_syntax::hir::{Hir, Look};
use std::ops::Range;

type CreateCache = Box<dyn Fn() -> meta::Cache + Send + Sync>;

/// A compiled pattern that threads can share.
pub(super) struct RegexProgram {
    regex: meta::Regex,
    caches: Pool<meta::Cache, CreateCache>,
    steps: Option<StepMatcher>,
}

impl RegexProgram {
    /// `options` has DuckDB's option letters. With `is_full_match`, the pattern must match the whole text.
    pub fn compile_pattern(pattern: &str, options: &str, is_full_match: bool) -> Result<Self> {
        let mut parser = regex_syntax::ParserBuilder::new();
        let mut source = translate_syntax(pattern);
        for option in options.chars() {
            match option {
                'c' | 'i' => _ = parser.case_insensitive(option == 'i'),
                's' | 'm' | 'n' | 'p' => _ = parser.dot_matches_new_line(option == 's'),
                'l' => source = regex_syntax::escape(pattern),
                'g' => {}
                _ => bail!("the regular expression option `{option}` is unknown; expected c, i, l, s, m, n, p or g"),
            }
        }
        let create_error =
            |reason: String| QueryError::new(format!("the regular expression '{pattern}' is invalid: {reason}"));
        let mut hir = parser.build().parse(&source).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => create_error(error.kind().to_string()),
            regex_syntax::Error::Translate(error) => create_error(error.kind().to_string()),
            error => create_error(error.to_string()),
        })?;
        if is_full_match {
            hir = Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]);
        }
        let regex = meta::Builder::new().build_from_hir(&hir).map_err(|error| create_error(error.to_string()))?;
        let shared_regex = regex.clone();
        let create_cache: CreateCache = Box::new(move || shared_regex.create_cache());
        Ok(Self { regex, caches: Pool::new(create_cache), steps: StepMatcher::compile_steps(&hir) })
    }

    /// Returns the number of capture groups, not counting the whole match.
    pub fn get_group_count(&self) -> usize {
        self.regex.captures_len() - 1
    }

    /// Runs `body` with a matcher that reports the first `group_count` groups, of which group 0 is the whole match.
    pub fn with_matcher<T>(&self, group_count: usize, body: impl FnOnce(&mut Matcher<'_>) -> T) -> T {
        body(&mut Matcher {
            program: self,
            cache: &mut self.caches.get(),
            slots: vec![None; 2 * group_count],
            step_offsets: [0; MAX_STEP_COUNT],
        })
    }
}

/// The state of one thread's searches.
pub(super) struct Matcher<'a> {
    program: &'a RegexProgram,
    cache: &'a mut meta::Cache,
    slots: Vec<Option<NonMaxUsize>>,
    step_offsets: [usize; MAX_STEP_COUNT],
}

impl Matcher<'_> {
    /// Searches `text` from `offset`, and returns whether there is a match.
    #[inline]
    pub fn find_match(&mut self, text: &[u8], offset: usize) -> bool {
        match &self.program.steps {
            Some(steps) => offset == 0 && steps.match_text(text, &mut self.step_offsets, &mut self.slots).is_some(),
            None => {
                let input = Input::new(text).span(offset..text.len()).earliest(self.slots.is_empty());
                self.program.regex.search_slots_with(self.cache, &input, &mut self.slots).is_some()
            }
        }
    }

    /// Returns the range of `group` in the last match, if it took part.
    #[inline]
    pub fn get_group(&self, group: usize) -> Option<Range<usize>> {
        Some((*self.slots.get(2 * group)?)?.get()..self.slots[2 * group + 1]?.get())
    }
}

/// Rewrites what RE2 reads differently from the `regex` crates: its Perl classes are ASCII, and it has `\Q…\E` but
/// no nested classes or set operators.
fn translate_syntax(pattern: &str) -> String {
    let mut output = String::new();
    let mut rest = pattern;
    // The length of `output` where the members of the open class start.
    let mut class_start = None;
    let take_char = |rest: &mut &str| rest.chars().next().inspect(|char| *rest = &rest[char.len_utf8()..]);
    while let Some(char) = take_char(&mut rest) {
        match (char, class_start) {
            ('\\', _) => match take_char(&mut rest) {
                Some(class @ ('d' | 'w' | 's' | 'D' | 'W' | 'S')) => {
                    let members = match class.to_ascii_lowercase() {
                        'd' => "0-9",
                        'w' => "0-9A-Za-z_",
                        _ => r"\t\n\f\r ",
                    };
                    output += &format!("[{}{members}]", if class.is_uppercase() { "^" } else { "" });
                }
                Some(boundary @ ('b' | 'B')) => output += &format!(r"(?-u:\{boundary})"),
                Some('Q') => {
                    let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
                    output += &regex_syntax::escape(literal);
                    rest = after;
                }
                Some(literal @ ('<' | '>')) => output.push(literal),
                Some(kind @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
                    output.extend(['\\', kind]);
                    output.extend(take_char(&mut rest));
                }
                escaped => output.extend(['\\'].into_iter().chain(escaped)),
            },
            ('[', None) => {
                output.push('[');
                output.extend(rest.starts_with('^').then(|| take_char(&mut rest)).flatten());
                class_start = Some(output.len());
            }
            ('[', Some(_))
                if let Some((name, after)) = rest.strip_prefix(':').and_then(|name| name.split_once(":]")) =>
            {
                output += &format!("[:{name}:]");
                rest = after;
            }
            (']', Some(start)) if output.len() > start => {
                output.push(']');
                class_start = None;
            }
            ('[' | ']' | '&' | '~', Some(_)) => output.extend(['\\', char]),
            ('-', Some(_)) if output.ends_with('-') => output += r"\-",
            ('{', None) if !rest.starts_with(|next: char| next.is_ascii_digit()) => output += r"\{",
            _ => output.push(char),
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_find_the_same_groups_as_the_automaton() {
        const ATOMS: [&str; 10] = ["a", "b", " ", "é", r"\d", r"\S", "[^a]", "[ab]", ".", "$"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut compiled_count = 0;
        for _ in 0..1000 {
            let mut pattern = String::from("^");
            for _ in 0..random.usize(1..5) {
                let term = ATOMS[random.usize(..ATOMS.len())].to_owned()
                    + ["", "+", "*", "?", "{2}", "{1,2}"][random.usize(..6)];
                pattern += &if random.bool() { format!("({term})") } else { term };
            }
            let mut program = RegexProgram::compile_pattern(&pattern, "", false).unwrap();
            let create_text = |_| {
                String::from_iter(
                    (0..random.usize(..6))
                        .map(|_| ["a", "b", " ", "é", "1"][random.usize(..5)].repeat([1, 1, 1, 17][random.usize(..4)])),
                )
            };
            let texts = Vec::from_iter((0..40).map(create_text));
            let find_groups = |program: &RegexProgram, text: &str| {
                program.with_matcher(5, |matcher| {
                    matcher
                        .find_match(text.as_bytes(), 0)
                        .then(|| [0, 1, 2, 3, 4].map(|group| matcher.get_group(group)))
                })
            };
            let actual = Vec::from_iter(texts.iter().map(|text| find_groups(&program, text)));
            compiled_count += usize::from(program.steps.take().is_some());
            for (text, actual) in texts.iter().zip(actual) {
                assert_eq!(actual, find_groups(&program, text), "{pattern} on {text:?}");
            }
        }
        assert!(compiled_count > 200, "only {compiled_count} patterns compiled to steps");
    }
}
