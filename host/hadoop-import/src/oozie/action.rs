//! A `<map-reduce>` action, merged with the settings that its workflow shares.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::evaluate::Evaluator;
use crate::definition::Definition;
use crate::hadoop::{self, Configuration, Location, Origin, Property};
use crate::problems::{Place, Problems, excerpt};
use crate::read::{self, Element};
use crate::value::Value;
use crate::variables::{Variables, complete, references};

/// Real actions have one or two, and each may be a large file.
const MAX_JOB_XMLS: usize = 100;

/// Elements that say only which cluster runs the action.
const CLUSTER: [&str; 3] = ["job-tracker", "resource-manager", "launcher"];
/// Elements that `<global>` may hold for all actions.
const SHARED: [&str; 3] = ["name-node", "job-xml", "configuration"];

/// A workflow's directory and settings: all that an action needs from outside itself.
pub struct Application<'a> {
    directory: &'a Path,
    global: Option<&'a Element>,
    defaults: Vec<Property>,
    evaluator: Evaluator,
    job_xmls_read: usize,
}

impl<'a> Application<'a> {
    /// `root` is the file's root element, and `defaults` come from `config-default.xml`.
    pub fn new(root: &'a Element, directory: &'a Path, mut defaults: Vec<Property>, variables: Rc<Variables>) -> Self {
        // Oozie's SubmitXCommand fills these in from their own file before it tries the parameters.
        let own: HashMap<_, _> = defaults.iter().map(|it| (it.name.clone(), it.value.text.clone().ok())).collect();
        for property in &mut defaults {
            property.origin = Origin::Application;
            if let Ok(text) = &property.value.text
                && let Ok(filled) = variables.expand(text.trim(), |name| own.get(name)?.clone())
                && references(&filled).next().is_none()
            {
                property.value.text = Ok(filled);
            }
        }
        let workflow_name = root.attribute("name").filter(|_| root.name == "workflow-app");
        let evaluator = Evaluator { variables, workflow_name: workflow_name.map(str::to_owned) };
        Self { directory, global: root.child("global"), defaults, evaluator, job_xmls_read: 0 }
    }

    /// Reads the `<map-reduce>` element `body`.
    pub fn definition(&mut self, body: &Element, problems: &mut Problems) -> Result<Definition> {
        let scopes: Vec<&Element> = self.global.into_iter().chain([body]).collect();
        let name_node = scopes.iter().rev().find_map(|scope| scope.child("name-node"));
        let name_node = name_node.map(|it| self.value(&it.text, &it.place));
        let configuration = self.configuration(&scopes, name_node.as_ref(), problems)?;
        let mut definition = Definition { name_node, ..Definition::new(&body.place, configuration) };
        for scope in scopes {
            for child in &scope.children {
                if CLUSTER.contains(&&*child.name) {
                    // Evaluated so that the parameters in it count as used.
                    let _ = self.evaluator.evaluate(&child.text);
                } else if !SHARED.contains(&&*child.name) {
                    self.read(child, scope, &mut definition, problems);
                }
            }
        }
        // Past the limit every value fails, and a list of them all would say nothing more.
        if let Err(fault) = self.evaluator.variables.spend(0) {
            bail!("{}: {}", body.place, fault.what);
        }
        Ok(definition)
    }

    fn read(&self, element: &Element, parent: &Element, definition: &mut Definition, problems: &mut Problems) {
        let place = &element.place;
        match element.name.as_str() {
            "file" => definition.files.push(self.value(&element.text, place)),
            "prepare" => {
                for step in &element.children {
                    let path = step.attribute("path").map(|path| self.value(path, &step.place));
                    match (step.name.as_str(), path) {
                        ("delete", Some(path)) => definition.deletes.push(path),
                        ("mkdir", Some(path)) => definition.mkdirs.push(path),
                        _ => refuse_element(step, element, problems),
                    }
                }
            }
            kind @ ("streaming" | "pipes") => {
                for part in &element.children {
                    problems.add(
                        &part.place,
                        format!("{kind} {} `{}` has no counterpart", part.name, self.shown(part)),
                        format!(
                            "rewrite it as a plugin: replace <{kind}> with class properties, and \
                             give --class for each"
                        ),
                    );
                }
            }
            "archive" => problems.add(
                place,
                format!("archive `{}` has no counterpart", self.shown(element)),
                "unpack it, and name each file that is needed in a <file>",
            ),
            "config-class" => problems.add(
                place,
                format!("config-class `{}` has no counterpart", self.shown(element)),
                "replace it with the properties that it sets",
            ),
            _ => refuse_element(element, parent, problems),
        }
    }

    /// Merges the layers. Oozie's LiteWorkflowAppParser folds `config-default.xml` and the global
    /// configuration into the action's own, so both win over any `<job-xml>`.
    fn configuration(
        &mut self,
        scopes: &[&Element],
        name_node: Option<&Value>,
        problems: &mut Problems,
    ) -> Result<Configuration> {
        let mut merged = Vec::new();
        for job_xml in scopes.iter().flat_map(|scope| scope.all("job-xml")) {
            let place = &job_xml.place;
            self.job_xmls_read += 1;
            ensure!(
                self.job_xmls_read <= MAX_JOB_XMLS,
                "{place}: the workflow has more than the limit of {MAX_JOB_XMLS} <job-xml> files"
            );
            if let Some(path) = self.local_copy(job_xml, name_node, problems) {
                let root = read::xml(&path).with_context(|| format!("{place}: in this <job-xml>"))?;
                merged.extend(self.evaluated(&root, problems)?);
            }
        }
        merged.extend(self.defaults.iter().cloned());
        for inline in scopes.iter().flat_map(|scope| scope.all("configuration")) {
            merged.extend(self.evaluated(inline, problems)?);
        }
        let mut configuration = Configuration::new(self.evaluator.variables.clone());
        for property in merged {
            // Oozie's XConfiguration disregards <final>.
            configuration.set(Property { is_final: false, ..property });
        }
        Ok(configuration)
    }

    /// Oozie pretty-prints a configuration before it reads it, which trims every value.
    fn evaluated(&self, parent: &Element, problems: &mut Problems) -> Result<Vec<Property>> {
        let mut properties = hadoop::properties(parent, problems)?;
        for property in &mut properties {
            match self.evaluator.evaluate(&property.name) {
                Ok(name) => property.name = name,
                Err(faults) => problems.add_faults(&property.value.place, &faults),
            }
            if let Ok(text) = &property.value.text {
                let evaluated = self.evaluator.evaluate(text);
                property.value.text = evaluated.map(|text| text.trim_ascii().to_owned());
            }
        }
        Ok(properties)
    }

    /// Finds a `<job-xml>` on this machine, where the workflow's directory stands for the deployed one.
    fn local_copy(&self, job_xml: &Element, name_node: Option<&Value>, problems: &mut Problems) -> Option<PathBuf> {
        let value = self.value(&job_xml.text, &job_xml.place);
        let text = value.require(problems)?;
        if Location::parse(text).is_relative() {
            return Some(self.directory.join(text));
        }
        let root = Location::root(name_node.and_then(|it| it.text.as_deref().ok()).unwrap_or(""));
        let location = root.resolve(text);
        let deployed = self.evaluator.application_directory().map(|directory| root.resolve(&directory));
        if let Some(inside) = deployed.and_then(|directory| location.below(&directory)) {
            return Some(self.directory.join(inside));
        }
        if !location.is_local() {
            problems.add(
                &job_xml.place,
                format!("job-xml `{location}` is not on this machine"),
                "copy it beside the workflow, and name it by a relative path",
            );
        }
        location.is_local().then(|| location.to_string().into())
    }

    fn value(&self, text: &str, place: &Place) -> Value {
        let text = self.evaluator.evaluate(text.trim()).and_then(complete);
        Value { text, place: place.clone() }
    }

    /// An element's text for a message: evaluated if it can be.
    fn shown(&self, element: &Element) -> String {
        let text = element.text.trim();
        excerpt(self.evaluator.evaluate(text).as_deref().unwrap_or(text))
    }
}

/// Refuses an element that Oozie's schema does not have in this place or form.
pub fn refuse_element(element: &Element, parent: &Element, problems: &mut Problems) {
    problems.add(
        &element.place,
        format!("<{}> in <{}> is not understood", element.name, parent.name),
        "correct it, or take it out",
    );
}
