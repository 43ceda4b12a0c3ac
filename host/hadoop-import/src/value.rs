//! A value of a definition, with its source location.

use crate::problems::{Fault, Place, Problems};

/// A text from the definition, or the reasons it could not be worked out.
#[derive(Clone)]
pub struct Value {
    /// The text, with Oozie's expressions evaluated.
    pub text: Result<String, Vec<Fault>>,
    /// Where it was written.
    pub place: Place,
}

impl Value {
    /// The text; if there is none, the reasons are added to `problems`.
    pub fn require(&self, problems: &mut Problems) -> Option<&str> {
        self.text.as_deref().map_err(|faults| problems.add_faults(&self.place, faults)).ok()
    }
}
