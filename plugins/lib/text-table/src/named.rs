//! The fields that a sample has shown.

use crate::MAX_FIELDS;
use std::collections::BTreeMap;

/// Something for each name, in the order first seen.
#[derive(Default)]
pub struct Named<T> {
    entries: Vec<(String, T)>,
    places: BTreeMap<String, usize>,
    /// After the last that was asked for, since names mostly come in order.
    likely: usize,
}

impl<T: Default> Named<T> {
    /// What there is for a name, made if need be. None if that would be more than [`MAX_FIELDS`].
    pub fn entry(&mut self, name: &str) -> Option<&mut T> {
        let in_order = self.entries.get(self.likely).is_some_and(|(likely, _)| likely == name);
        let place = match if in_order { Some(self.likely) } else { self.places.get(name).copied() } {
            Some(place) => place,
            None if self.entries.len() == MAX_FIELDS => return None,
            None => {
                self.places.insert(name.into(), self.entries.len());
                self.entries.push((name.into(), T::default()));
                self.entries.len() - 1
            }
        };
        self.likely = (place + 1) % self.entries.len();
        Some(&mut self.entries[place].1)
    }

    /// Each name, and what there is for it.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), entry))
    }
}
