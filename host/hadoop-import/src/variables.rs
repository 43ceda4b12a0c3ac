//! Named values that refer to each other with `${name}`, as in Hadoop's `Configuration`.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::problems::{Fault, excerpt};

/// Hadoop itself gives up after 20, so only a cycle or an explosion gets this far.
const MAX_SUBSTITUTIONS: usize = 100;
/// Room for a list of a thousand paths.
const MAX_VALUE_KIB: usize = 128;
/// All the text that one import may build, so that many large values fail as fast as a huge one.
const MAX_WORK_MIB: usize = 64;

/// The parameters of a job: `-D`, the properties file and their defaults.
#[derive(Default)]
pub struct Variables {
    values: HashMap<String, String>,
    used: RefCell<HashSet<String>>,
    work: Cell<usize>,
}

impl Variables {
    /// Sets values, replacing earlier ones.
    pub fn extend(&mut self, values: impl IntoIterator<Item = (String, String)>) {
        self.values.extend(values);
    }

    /// Sets `name` unless it has a value.
    pub fn set_default(&mut self, name: &str, value: &str) {
        self.values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    /// The value of `name` as written.
    pub fn given(&self, name: &str) -> Option<String> {
        self.values.get(name).cloned()
    }

    /// The value of `name` before it is filled in. As in Oozie, `user.name` defaults to the login.
    pub fn raw(&self, name: &str) -> Option<String> {
        let login = || (name == "user.name").then(whoami::username)?.ok();
        self.given(name).or_else(login)
    }

    /// The value of `name`, with the other variables filled in.
    pub fn get(&self, name: &str) -> Result<Option<String>, Fault> {
        self.used.borrow_mut().insert(name.to_owned());
        self.raw(name).map(|value| self.expand(&value, |name| self.raw(name))).transpose()
    }

    /// Whether anything has referred to `name`.
    pub fn was_used(&self, name: &str) -> bool {
        self.used.borrow().contains(name)
    }

    /// Fills in `text` from `lookup`, innermost reference first. Unknown names stay as written.
    pub fn expand(&self, text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<String, Fault> {
        let mut expanded = text.to_owned();
        for _ in 0..=MAX_SUBSTITUTIONS {
            self.admit(&expanded)?;
            let known = references(&expanded).find_map(|(at, name)| Some((at, name, lookup(name)?)));
            let Some((at, name, value)) = known else {
                return Ok(expanded);
            };
            self.used.borrow_mut().insert(name.to_owned());
            expanded.replace_range(at, &value);
        }
        Err(Fault::new(
            format!("`{}` takes more than {MAX_SUBSTITUTIONS} substitutions", excerpt(text)),
            "look for a property that refers to itself, directly or through others",
        ))
    }

    /// Counts a value that has been built against the limits.
    pub fn admit(&self, value: &str) -> Result<(), Fault> {
        self.spend(value.len())?;
        check_length(value)
    }

    /// Counts work, measured in bytes handled, against the limit for one import.
    pub fn spend(&self, work: usize) -> Result<(), Fault> {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MAX_WORK_MIB << 20 {
            return Err(Fault::new(
                format!("filling in `${{}}` takes more than the limit of {MAX_WORK_MIB} MiB"),
                "shorten the values that are used many times",
            ));
        }
        Ok(())
    }
}

/// Refuses a value that has outgrown the limit.
pub fn check_length(value: &str) -> Result<(), Fault> {
    if value.len() > MAX_VALUE_KIB << 10 {
        return Err(Fault::new(
            format!("a value grows past the limit of {MAX_VALUE_KIB} KiB"),
            "shorten it, or the properties that it refers to",
        ));
    }
    Ok(())
}

/// Passes `text` if no `${name}` is left in it, and otherwise gives a fault for each.
pub fn complete(text: String) -> Result<String, Vec<Fault>> {
    let faults: Vec<_> = references(&text).map(|(_, name)| Fault::undefined(name)).collect();
    if faults.is_empty() { Ok(text) } else { Err(faults) }
}

/// Each `${name}` in `text`. A name holds no `$`, `}` or space.
pub fn references(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices("${").filter_map(|(start, _)| {
        let rest = &text[start + 2..];
        let end = rest.find(['$', '}', ' '])?;
        (end > 0 && rest[end..].starts_with('}')).then(|| (start..start + end + 3, &rest[..end]))
    })
}
