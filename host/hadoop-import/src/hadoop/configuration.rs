//! A job's properties under their current names, with a record of which were translated.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::names;
use super::property::{Origin, Property};
use crate::problems::{Fault, Place};
use crate::value::Value;
use crate::variables::{Variables, references};

/// Properties by name. Translation takes those it understands, and answers for the rest.
pub struct Configuration {
    properties: BTreeMap<String, Property>,
    taken: HashSet<String>,
    looked_up: RefCell<HashSet<String>>,
    blank: Vec<String>,
    variables: Rc<Variables>,
}

/// A property whose value has been worked out.
#[derive(Clone)]
pub struct Setting {
    /// The name that the author used.
    pub name: String,
    /// The value, with `${}` filled in.
    pub value: String,
    /// Where it was set.
    pub place: Place,
}

impl Configuration {
    /// An empty configuration whose values may refer to `variables`.
    pub fn new(variables: Rc<Variables>) -> Self {
        Self {
            properties: BTreeMap::new(),
            taken: HashSet::new(),
            looked_up: RefCell::default(),
            blank: Vec::new(),
            variables,
        }
    }

    /// Sets a property over any earlier one with its old or new name, unless that was final.
    pub fn set(&mut self, property: Property) {
        let name = names::current(&property.name);
        if property.value.text.as_deref() == Ok("") {
            self.blank.push(property.name);
        } else if !self.properties.get(name).is_some_and(|earlier| earlier.is_final) {
            self.properties.insert(name.to_owned(), property);
        }
    }

    /// Applies `-D` flags: an empty value drops any property, and Hadoop's own can be set.
    pub fn define(&mut self, defines: &[(String, String)]) {
        for (name, value) in defines {
            let current = names::current(name);
            if value.is_empty() {
                self.blank.extend(self.properties.remove(current).map(|dropped| dropped.name));
            } else if names::is_hadoops(current) && name != "user.name" {
                let value = Value { text: Ok(value.clone()), place: Place::Flag };
                let property = Property { name: name.clone(), value, is_final: false, origin: Origin::Job };
                self.properties.insert(current.to_owned(), property);
            }
        }
    }

    /// The property with this current name.
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.properties.get(name)
    }

    /// As [`Self::get`], and the property counts as translated.
    pub fn take(&mut self, name: &str) -> Option<Property> {
        self.taken.insert(name.to_owned());
        self.get(name).cloned()
    }

    /// As [`Self::take`], but gives nothing for a property that was taken before.
    pub fn take_if_left(&mut self, name: &str) -> Option<Property> {
        if self.taken.contains(name) { None } else { self.take(name) }
    }

    /// A property's value, filled in from the parameters and the other properties.
    pub fn expand(&self, property: &Property) -> Result<String, Vec<Fault>> {
        let lookup = |name: &str| {
            self.variables.raw(name).or_else(|| {
                let other = self.get(names::current(name))?;
                self.looked_up.borrow_mut().insert(other.name.clone());
                other.value.text.clone().ok()
            })
        };
        self.variables.expand(&property.value.text.clone()?, lookup).map_err(|fault| vec![fault])
    }

    /// The properties that were never taken, by current name.
    pub fn untaken(&self) -> impl Iterator<Item = (&str, &Property)> {
        let all = self.properties.iter().map(|(name, property)| (name.as_str(), property));
        all.filter(|(name, _)| !self.taken.contains(*name))
    }

    /// The names of the properties that serve as variables: those that another refers to, and the
    /// entries of `config-default.xml` that are used or named as parameters are, without dots.
    pub fn variable_names(&self) -> HashSet<&str> {
        let mut names = HashSet::new();
        for Property { name, value, origin, .. } in self.properties.values() {
            let referred = references(value.text.as_deref().unwrap_or(""));
            names.extend(referred.map(|(_, other)| other).filter(|other| other != name));
            let is_parameter = !name.contains('.') || self.variables.was_used(name);
            if (*origin == Origin::Application && is_parameter) || self.looked_up.borrow().contains(name) {
                names.insert(name);
            }
        }
        names
    }

    /// The names of the properties that were written without a value, or dropped by `-D`.
    pub fn blank(&self) -> &[String] {
        &self.blank
    }

    /// The user whose home directory relative paths start at.
    pub fn user(&self) -> Option<String> {
        let own = || self.expand(self.get(names::USER)?).ok();
        self.variables.given("user.name").or_else(own).or_else(|| self.variables.raw("user.name"))
    }
}
