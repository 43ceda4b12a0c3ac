//! Typed access to a definition's properties, where a bad value becomes a problem.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use crate::definition::Definition;
use crate::hadoop::names::{self, Role};
use crate::hadoop::{Location, Origin, Setting, classes};
use crate::job::Note;
use crate::plugin::{Plugin, Replacements};
use crate::problems::{Place, Problems, excerpt};
use crate::variables::complete;

/// The state of one definition's translation. Properties are asked for by their current names.
pub struct Translator<'a> {
    /// What is being translated.
    pub definition: Definition,
    /// Where problems go.
    pub problems: &'a mut Problems,
    /// Where relative paths start; `None` if that could not be worked out.
    pub working_dir: Option<Location>,
    /// The comments for the job file so far.
    pub notes: Vec<Note>,
    /// The settings left out because they cannot change the result.
    pub ignored: BTreeSet<String>,
    /// The classes that `--class` has replaced so far.
    pub replaced: HashSet<String>,
    replacements: &'a Replacements,
}

impl<'a> Translator<'a> {
    /// Starts on `definition` by finding its file system and working directory.
    pub fn new(definition: Definition, replacements: &'a Replacements, problems: &'a mut Problems) -> Self {
        let mut translator = Self {
            definition,
            problems,
            working_dir: None,
            notes: Vec::new(),
            ignored: BTreeSet::new(),
            replacements,
            replaced: HashSet::new(),
        };
        translator.working_dir = translator.find_working_dir();
        translator
    }

    fn find_working_dir(&mut self) -> Option<Location> {
        let explicit = self.setting(names::WORKING_DIR);
        let (name_node, place) = match &self.definition.name_node {
            Some(value) => (value.require(self.problems)?.to_owned(), value.place.clone()),
            None => match self.setting(names::FILE_SYSTEM) {
                Some(setting) => (setting.value, setting.place),
                None => (String::new(), self.definition.place.clone()),
            },
        };
        let root = Location::root(&name_node);
        if root.is_relative() {
            let what = format!("the name node `{}` is not a URL", excerpt(&name_node));
            self.problems.add(&place, what, "write hdfs://HOST:PORT or file://, without quotes");
            return None;
        }
        let home = match self.definition.configuration.user() {
            _ if root.is_local() => Location::default(),
            Some(user) => root.resolve(&format!("/user/{user}")),
            None => root,
        };
        Some(explicit.map_or(home.clone(), |explicit| home.resolve(&explicit.value)))
    }

    /// Where a path in the definition leads.
    pub fn resolve(&self, path: &str) -> Location {
        self.working_dir.as_ref().unwrap_or(&Location::default()).resolve(path)
    }

    /// Whether a property is set, even if to something that cannot be worked out.
    pub fn has(&self, name: &str) -> bool {
        self.definition.configuration.get(name).is_some()
    }

    /// Takes a property in which blanks count, and an unknown `${name}` is text as it is to Hadoop.
    pub fn verbatim(&mut self, name: &str) -> Option<Setting> {
        let property = self.definition.configuration.take(name)?;
        let value = self.definition.configuration.expand(&property);
        let place = property.value.place;
        let value = value.map_err(|faults| self.problems.add_faults(&place, &faults)).ok()?;
        Some(Setting { name: property.name, value, place })
    }

    /// Takes a property, trimmed and with every `${name}` filled in.
    pub fn setting(&mut self, name: &str) -> Option<Setting> {
        let setting = self.verbatim(name)?;
        let value = complete(setting.value.trim().to_owned());
        let value = value.map_err(|faults| self.problems.add_faults(&setting.place, &faults)).ok()?;
        Some(Setting { value, ..setting })
    }

    /// As [`Self::setting`], for a property that the job cannot do without.
    pub fn required(&mut self, name: &str, purpose: &str) -> Option<Setting> {
        if !self.has(name) {
            let what = format!("nothing sets {purpose}");
            self.problems.add(&self.definition.place, what, format!("add -D {name}=VALUE"));
        }
        self.setting(name)
    }

    /// Takes a whole number of at least `least`, in decimal or hex.
    pub fn number(&mut self, name: &str, least: i64) -> Option<i64> {
        let setting = self.setting(name)?;
        let number = match setting.value.to_ascii_lowercase().strip_prefix("0x") {
            Some(hex) => i64::from_str_radix(hex, 16),
            None => setting.value.parse(),
        };
        let number = number.ok().filter(|&number| number >= least);
        if number.is_none() {
            self.invalid(&setting, format!("a whole number from {least} up"));
        }
        number
    }

    /// Takes a truth value.
    pub fn flag(&mut self, name: &str) -> Option<bool> {
        let setting = self.setting(name)?;
        let flag = setting.value.to_ascii_lowercase().parse().ok();
        if flag.is_none() {
            self.invalid(&setting, "true or false");
        }
        flag
    }

    /// Records that a setting is not the `expected` kind of value.
    pub fn invalid(&mut self, setting: &Setting, expected: impl Display) {
        let Setting { name, value, place } = setting;
        let what = format!("`{name}` is `{}`, which is not {expected}", excerpt(value));
        self.problems.add(place, what, format!("correct it, or add -D {name}=VALUE"));
    }

    /// Takes those of `names` that are left, and lists them as having no effect on this job.
    pub fn ignore(&mut self, names: &[&str]) {
        for name in names {
            let property = self.definition.configuration.take_if_left(name);
            self.ignored.extend(property.filter(|it| it.origin != Origin::Hadoop).map(|it| it.name));
        }
    }

    /// Adds a comment to the job file, once.
    pub fn note(&mut self, text: String) {
        if self.notes.iter().all(|note| note.text != text) {
            self.notes.push(Note { text, items: Vec::new() });
        }
    }

    /// Takes the class that plays `role`. If both APIs name one, the property `switch` decides.
    pub fn class(&mut self, role: Role, switch: &str) -> Option<Setting> {
        let (old, new) = match (self.setting(role.old), self.setting(role.new)) {
            (Some(old), Some(new)) if old.value != new.value => (old, new),
            (old, new) => return old.or(new),
        };
        let is_from_flag = |setting: &Setting| matches!(setting.place, Place::Flag);
        let by_flag = (is_from_flag(&old) != is_from_flag(&new)).then(|| is_from_flag(&new));
        let Some(use_new) = by_flag.or_else(|| self.flag(switch)) else {
            self.problems.add(
                &new.place,
                format!("`{}` and `{}` name different classes", old.name, new.name),
                format!("drop one, as with -D {}=", old.name),
            );
            return None;
        };
        let (used, unused) = if use_new { (new, old) } else { (old, new) };
        self.ignored.insert(unused.name);
        Some(used)
    }

    /// The plugin for `class`: the user's, or else the stock one.
    pub fn plugin(&mut self, role: Role, class: &Setting) -> Plugin {
        let name = &class.value;
        if let Some(plugin) = self.replacements.get(name) {
            self.replaced.insert(name.clone());
            return plugin.clone();
        }
        classes::stock(role, name).unwrap_or_else(|| {
            // A nested class has a `$`, which a shell would expand.
            let quote = if name.contains('$') { "'" } else { "" };
            self.problems.add(
                &class.place,
                format!("{} class `{name}` has no counterpart", role.title),
                format!("add --class {quote}{name}=PLUGIN{quote}"),
            );
            Plugin::named("missing.wasm")
        })
    }
}
