//! The nodes of a workflow, and the parameters that they share.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::action::{Application, refuse_element};
use crate::definition::Definition;
use crate::hadoop::{self, Property};
use crate::problems::Problems;
use crate::read::{self, Element};
use crate::variables::Variables;

/// Each action gets its own copy of the shared settings, so their number bounds the work.
const MAX_ACTIONS: usize = 100;

/// Reads every map-reduce action under `root`, in the order they run: a `<workflow-app>`, `<action>` or `<map-reduce>`.
///
/// Actions are read even when the workflow around them is refused, so that their problems are
/// listed too.
pub fn definitions(
    root: &Element,
    file: &Path,
    mut variables: Variables,
    problems: &mut Problems,
) -> Result<Vec<Definition>> {
    let directory = file.parent().unwrap_or(Path::new(""));
    let defaults = config_default(directory, problems)?;
    let parameters = root.child("parameters").map(|list| hadoop::properties(list, problems));
    let parameters = parameters.transpose()?.unwrap_or_default();
    for property in defaults.iter().rev().chain(&parameters) {
        if let Ok(text) = &property.value.text
            && !text.is_empty()
        {
            variables.set_default(&property.name, text);
        }
    }
    // A parameter's <value/> is an empty default, while a parameter without one is required.
    for parameter in root.all("parameters").flat_map(|list| list.all("property")) {
        if let (Some(name), Some(_)) = (parameter.child("name"), parameter.child("value")) {
            variables.set_default(name.text.trim(), "");
        }
    }

    let bodies = match root.name.as_str() {
        "map-reduce" => vec![("", root)],
        "action" => map_reduce(root, problems).map(|body| ("", body)).into_iter().collect(),
        _ => nodes(root, problems),
    };
    ensure!(
        bodies.len() <= MAX_ACTIONS,
        "{}: the workflow has more than the limit of {MAX_ACTIONS} map-reduce actions",
        root.place
    );
    let mut application = Application::new(root, directory, defaults, Rc::new(variables));
    let read =
        |(name, body): (&str, _)| Ok(Definition { name: name.into(), ..application.definition(body, problems)? });
    bodies.into_iter().map(read).collect()
}

fn config_default(directory: &Path, problems: &mut Problems) -> Result<Vec<Property>> {
    let path = directory.join("config-default.xml");
    if !path.exists() {
        return Ok(Vec::new());
    }
    hadoop::properties(&read::xml(&path)?, problems)
}

/// Refuses all control flow but a chain of actions. Returns their names and `<map-reduce>` elements.
fn nodes<'a>(workflow: &'a Element, problems: &mut Problems) -> Vec<(&'a str, &'a Element)> {
    let mut actions = Vec::new();
    for node in &workflow.children {
        let next = match node.name.as_str() {
            "action" => {
                actions.extend(map_reduce(node, problems).map(|body| (node, body)));
                continue;
            }
            "start" | "end" | "kill" | "parameters" | "global" | "credentials" | "info" => continue,
            "decision" => "decide in the script that runs the jobs, and take this node out",
            "fork" | "join" => "run each branch as a job of its own, and take this node out",
            _ => {
                refuse_element(node, workflow, problems);
                continue;
            }
        };
        let what = format!("{} `{}` has no counterpart", node.name, name(node));
        problems.add(&node.place, what, next);
    }
    // A route through a node that was refused needs no second mention.
    if problems.is_empty() && (1..=MAX_ACTIONS).contains(&actions.len()) {
        follow_route(workflow, &mut actions, problems);
    }
    actions.into_iter().map(|(action, body)| (name(action), body)).collect()
}

/// Puts `actions` in the order they run, and checks that each runs once, on the way to the end.
fn follow_route(workflow: &Element, actions: &mut [(&Element, &Element)], problems: &mut Problems) {
    const ONE_CHAIN: &str = "make the workflow go from its start through each action once to its end";
    let find = |actions: &[(&Element, &Element)], to: &str| actions.iter().position(|(it, _)| name(it) == to);
    for (index, (action, _)) in actions.iter().enumerate() {
        if find(actions, name(action)) != Some(index) {
            return problems.add(&action.place, format!("two actions are called `{}`", name(action)), "rename one");
        }
        if let Some(error) = action.child("error")
            && let Some(to) = error.attribute("to").filter(|to| find(actions, to).is_some())
        {
            let what = format!("<error> of `{}` leads to the action `{to}`", name(action));
            return problems.add(&error.place, what, "a pipeline stops at its first failure, so lead it to a <kill>");
        }
    }
    let mut step = workflow.child("start");
    for done in 0..=actions.len() {
        let wanted = actions.get(done).map(|(action, _)| *action).or(workflow.child("end")).map(name);
        match step.and_then(|step| Some((step, step.attribute("to")?))) {
            Some((step, to)) => match (find(actions, to), wanted) {
                (Some(next), _) if next >= done => actions.swap(done, next),
                (Some(_), _) => {
                    return problems.add(&step.place, format!("<ok> leads back to `{to}`, in a cycle"), ONE_CHAIN);
                }
                (None, Some(wanted)) if to != wanted => {
                    let what = format!("<{}> leads to `{to}`, not to `{wanted}`", step.name);
                    return problems.add(&step.place, what, ONE_CHAIN);
                }
                (None, _) => {}
            },
            None if actions.len() > 1 && done < actions.len() => {
                let what = format!("nothing leads to `{}`", name(actions[done].0));
                return problems.add(&actions[done].0.place, what, ONE_CHAIN);
            }
            None => {}
        }
        step = actions.get(done).and_then(|(action, _)| action.child("ok"));
    }
}

/// The `<map-reduce>` in an action. Any other kind of action is refused.
fn map_reduce<'a>(action: &'a Element, problems: &mut Problems) -> Option<&'a Element> {
    let mut body = None;
    for child in &action.children {
        match child.name.as_str() {
            "ok" | "error" | "info" => {}
            "map-reduce" if body.is_none() => body = Some(child),
            kind => problems.add(
                &action.place,
                format!("{kind} action `{}` has no counterpart", name(action)),
                "do this step outside the job, and take the action out",
            ),
        }
    }
    body
}

fn name(node: &Element) -> &str {
    node.attribute("name").unwrap_or("")
}
