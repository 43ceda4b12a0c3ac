//! XML as a small tree that knows its lines and ignores namespaces.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail, ensure};
use roxmltree::{Document, Error, Node};

use crate::problems::Place;

/// A workflow's deepest element is at level six.
const MAX_DEPTH: usize = 32;
/// The parser's memory grows with the square of the number of nested declarations.
const MAX_NAMESPACES: usize = 1000;

/// An XML element. Names have no prefix, since Oozie's schema versions differ only in namespace.
pub struct Element {
    /// The tag's name.
    pub name: String,
    /// The text and CDATA directly inside, joined and untrimmed.
    pub text: String,
    /// The elements directly inside.
    pub children: Vec<Element>,
    /// Where the tag opens.
    pub place: Place,
    attributes: Vec<(String, String)>,
}

impl Element {
    /// The value of the attribute `name`.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    /// The children called `name`.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first child called `name`.
    pub fn child(&self, name: &'static str) -> Option<&Element> {
        self.all(name).next()
    }
}

/// Reads the root element of the file at `path`. A DTD is refused, and with it all entity bombs.
pub fn xml(path: &Path) -> Result<Element> {
    let text = super::text::read_text(path)?;
    let source = Source { path: path.into(), line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect() };
    if let Some((offset, _)) = text.match_indices("xmlns").nth(MAX_NAMESPACES) {
        let place = source.place(offset);
        bail!("{place}: there are more than the limit of {MAX_NAMESPACES} namespaces");
    }
    let document = Document::parse(&text).map_err(|error| match error {
        Error::DtdDetected => anyhow!(
            "{}: <!DOCTYPE> is not read; remove it and write out its entities",
            source.place(text.find("<!DOCTYPE").unwrap_or(0))
        ),
        Error::NodesLimitReached => anyhow!("{}: elements nest deeper than the limit of {MAX_DEPTH}", source.place(0)),
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream | Error::NoRootNode => {
            anyhow!("{}: the XML ends too soon: {error}", source.place(text.trim_end().len()))
        }
        _ => anyhow!("{}:{}: invalid XML: {error}", path.display(), error.pos().row),
    })?;
    source.element(document.root_element(), 1)
}

struct Source {
    path: Rc<Path>,
    line_ends: Vec<usize>,
}

impl Source {
    fn place(&self, offset: usize) -> Place {
        Place::Line(self.path.clone(), self.line_ends.partition_point(|&end| end < offset) + 1)
    }

    fn element(&self, node: Node, depth: usize) -> Result<Element> {
        let place = self.place(node.range().start);
        ensure!(depth <= MAX_DEPTH, "{place}: elements nest deeper than the limit of {MAX_DEPTH}");
        let elements = node.children().filter(Node::is_element);
        Ok(Element {
            name: node.tag_name().name().to_owned(),
            text: node.children().filter(Node::is_text).filter_map(|text| text.text()).collect(),
            children: elements.map(|child| self.element(child, depth + 1)).collect::<Result<_>>()?,
            place,
            attributes: node.attributes().map(|a| (a.name().into(), a.value().into())).collect(),
        })
    }
}
