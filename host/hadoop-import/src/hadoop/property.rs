//! The `<property>` elements of a `<configuration>`.

use anyhow::{Result, bail};

use crate::problems::Problems;
use crate::read::Element;
use crate::value::Value;

/// A property as it was written.
#[derive(Clone)]
pub struct Property {
    /// Its old or new name.
    pub name: String,
    /// Its value; an empty one sets nothing.
    pub value: Value,
    /// Whether later properties of this name are disregarded.
    pub is_final: bool,
    /// Who set it.
    pub origin: Origin,
}

/// Who set a property, which says how likely a job is to depend on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The author set it for this job.
    Job,
    /// It is in `config-default.xml`, whose entries are both parameters and properties.
    Application,
    /// Its `<source>` is one of Hadoop's files of defaults, as in a saved `job.xml`.
    Hadoop,
}

/// Lists the properties in a `<configuration>` or `<parameters>`, in order.
pub fn properties(parent: &Element, problems: &mut Problems) -> Result<Vec<Property>> {
    let mut list = Vec::new();
    for child in &parent.children {
        match child.name.as_str() {
            "property" => list.push(property(child)?),
            "configuration" => list.extend(properties(child, problems)?),
            "include" => problems.add(
                &child.place,
                format!("the included `{}` is not read", child.attribute("href").unwrap_or("")),
                "put its properties in place of the <include>",
            ),
            other => {
                bail!("{}: <{}> holds <{other}> in place of <property>", child.place, parent.name)
            }
        }
    }
    Ok(list)
}

/// Unknown fields are skipped, as Hadoop skips them: its own `core-default.xml` has one.
fn property(element: &Element) -> Result<Property> {
    let place = &element.place;
    for field in ["name", "value"] {
        if element.all(field).count() > 1 || element.all(field).any(|it| !it.children.is_empty()) {
            bail!("{place}: a <property> takes one <{field}>, with only text in it");
        }
    }
    let field = |name| element.child(name).map(|it| &*it.text).or(element.attribute(name));
    let Some(name) = field("name").map(str::trim).filter(|name| !name.is_empty()) else {
        bail!("{place}: this <property> has no <name>");
    };
    let source = element.all("source").last().map_or("", |source| source.text.trim());
    Ok(Property {
        name: name.to_owned(),
        value: Value { text: Ok(field("value").unwrap_or("").to_owned()), place: place.clone() },
        is_final: field("final").is_some_and(|text| text.trim() == "true"),
        origin: match source.strip_suffix("-default.xml") {
            Some("core" | "hdfs" | "hdfs-rbf" | "mapred" | "yarn") => Origin::Hadoop,
            _ => Origin::Job,
        },
    })
}
