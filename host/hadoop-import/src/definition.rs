//! One Hadoop job as its author described it, whichever kind of file that was in.

use std::rc::Rc;

use anyhow::Result;

use crate::hadoop::{self, Configuration};
use crate::problems::{Place, Problems};
use crate::read::Element;
use crate::value::Value;
use crate::variables::Variables;

/// A job's properties, and what an Oozie action says beside them.
pub struct Definition {
    /// The name of its action in a workflow, or else empty.
    pub name: String,
    /// The `<configuration>` or `<map-reduce>` element.
    pub place: Place,
    /// The Hadoop properties, with every layer merged.
    pub configuration: Configuration,
    /// The file system of paths that name none.
    pub name_node: Option<Value>,
    /// The paths of `<prepare><delete>`.
    pub deletes: Vec<Value>,
    /// The paths of `<prepare><mkdir>`.
    pub mkdirs: Vec<Value>,
    /// The paths of `<file>`, each with an optional `#name`.
    pub files: Vec<Value>,
}

impl Definition {
    /// A definition that holds nothing but `configuration`.
    pub fn new(place: &Place, configuration: Configuration) -> Self {
        Self {
            name: String::new(),
            place: place.clone(),
            configuration,
            name_node: None,
            deletes: Vec::new(),
            mkdirs: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Reads a Hadoop `<configuration>`.
    pub fn from_configuration(root: &Element, variables: Variables, problems: &mut Problems) -> Result<Self> {
        let mut configuration = Configuration::new(Rc::new(variables));
        for property in hadoop::properties(root, problems)? {
            configuration.set(property);
        }
        Ok(Self::new(&root.place, configuration))
    }
}
