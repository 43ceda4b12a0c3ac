//! The account of every property that was not translated: a problem, or a line in a comment.

use std::collections::BTreeSet;

use super::translator::Translator;
use crate::hadoop::{Origin, names, unread};
use crate::job::Note;
use crate::problems::excerpt;

/// Refuses the properties that might have changed the result, and returns the job's comments.
pub fn settle(mut translator: Translator) -> Vec<Note> {
    translator.ignore(&[names::NEW_MAPPER, names::NEW_REDUCER]);
    let Translator { definition, problems, mut notes, mut ignored, .. } = translator;
    let configuration = &definition.configuration;
    let variables = configuration.variable_names();
    let mut substituted = Vec::new();
    let mut defaults = 0;
    for (current, property) in configuration.untaken() {
        let name = &property.name;
        let value = property.value.text.as_deref().ok();
        if property.origin == Origin::Hadoop {
            defaults += 1;
        } else if unread::is_harmless(current, value) {
            ignored.insert(name.clone());
        } else if variables.contains(name.as_str()) && !names::is_hadoops(current) {
            substituted.push(name.clone());
        } else {
            // Other values stay out of the message, since they may be passwords.
            let shown = value.filter(|_| name.ends_with("class") || name.ends_with("streamprocessor"));
            let shown = shown.map(|value| format!(" (`{}`)", excerpt(value))).unwrap_or_default();
            problems.add(
                &property.value.place,
                format!("property `{name}`{shown} has no counterpart"),
                format!("add -D {name}= to drop it; {}", unread::advice(current)),
            );
        }
    }
    let mut ignored: Vec<_> = ignored.into_iter().collect();
    if defaults > 0 {
        ignored.push(format!("{defaults} more that came from Hadoop's files of defaults"));
    }
    let blank = BTreeSet::from_iter(configuration.blank().iter().cloned());
    for (text, items) in [
        ("Ignored, since they cannot change the records written:", ignored),
        ("Taken as parameters; no plugin is given them:", substituted),
        ("Left out, since they are blank or were dropped with -D:", blank.into_iter().collect()),
    ] {
        if !items.is_empty() {
            notes.push(Note { text: text.to_owned(), items });
        }
    }
    notes
}
