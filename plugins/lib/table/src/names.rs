//! Messages for options that name a column.

use millrace::Error;

/// The most column names that a message lists.
const MAX_LISTED_NAMES: usize = 8;

/// The one of `candidates` that `name` is most likely a misspelling of, if any is close.
pub fn find_similar_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let max_distance = name.chars().count().div_ceil(4);
    let candidates = candidates.into_iter().map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    let (distance, nearest) = candidates.min_by_key(|(distance, _)| *distance)?;
    (distance <= max_distance && distance < name.chars().count()).then_some(nearest)
}

/// The error for an `option` whose column `name` is not one of `columns`. The host recognises its prefix.
pub fn report_unknown_column<'a>(option: &str, name: &str, columns: impl IntoIterator<Item = &'a str>) -> Error {
    let columns = Vec::from_iter(columns);
    let listed = columns[..columns.len().min(MAX_LISTED_NAMES)].join("`, `");
    let hint = match (find_similar_name(name, columns.iter().copied()), columns.len()) {
        (Some(similar), _) => format!("did you mean `{similar}`?"),
        (None, 0) => "the records have no named columns".into(),
        (None, ..=MAX_LISTED_NAMES) => format!("the columns are `{listed}`"),
        (None, count) => format!("the columns are `{listed}` and {} more", count - MAX_LISTED_NAMES),
    };
    Error::new(format_args!("option `{option}`: unknown column `{name}`; {hint}"))
}

/// Whether `name` differs from `other` only by letter case, or by one edit in a name too long for that to be chance.
pub fn is_typing_error(name: &str, other: &str) -> bool {
    let distance = strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    distance == 0 || distance == 1 && name.len().max(other.len()) >= 5
}
