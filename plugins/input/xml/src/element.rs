//! One row, parsed.

use millrace::{Error, Result, bail};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// The field that holds the text of an element that also has attributes.
pub const TEXT: &str = "#text";
/// The field that holds a whole element in which text and elements are mixed, since their order matters.
pub const XML: &str = "#xml";
/// Parsing recurses.
const MAX_DEPTH: usize = 256;

/// An element, or an attribute as an element that has only text.
#[derive(Default)]
pub struct Element<'a> {
    pub name: String,
    /// Its attributes, then its elements, then [`TEXT`] or [`XML`]. None if it has only text.
    pub fields: Vec<Element<'a>>,
    /// The child elements that [`XML`] stands for, for a type that names them.
    pub mixed_children: Vec<Element<'a>>,
    pub text: String,
    /// Whether it has `xsi:nil="true"`, which makes it an absent value.
    pub is_nil: bool,
    /// As the file has it.
    pub xml: &'a str,
}

impl<'a> Element<'a> {
    /// From the text of one element. It has fields even if it holds only text.
    pub fn parse(xml: &'a [u8]) -> Result<Self> {
        let undecoded =
            |_| Error::new("it is not valid in the file's encoding; check the XML declaration's `encoding`");
        let xml = str::from_utf8(xml).map_err(undecoded)?;
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let Event::Start(tag) = reader.read_event()? else { bail!("it is not an element") };
        let mut row = Self::read(&mut reader, xml, &tag, 0, 1)?;
        if row.fields.is_empty() && !is_blank(&row.text) {
            row.fields.push(Self::leaf(TEXT, row.text.clone()));
        }
        Ok(row)
    }

    fn leaf(name: &str, text: String) -> Self {
        Self { name: name.into(), text, ..Self::default() }
    }

    fn read(
        reader: &mut Reader<&'a [u8]>,
        xml: &'a str,
        tag: &BytesStart<'_>,
        start: usize,
        depth: usize,
    ) -> Result<Self> {
        if depth > MAX_DEPTH {
            bail!("its elements are nested over {MAX_DEPTH} deep");
        }
        let (mut fields, mut text) = (Vec::new(), String::new());
        let mut is_nil = false;
        for attribute in tag.attributes() {
            let attribute = attribute?;
            if attribute.key.as_namespace_binding().is_some() {
                continue;
            }
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            // The prefix is usually bound outside the row, and is `xsi` only by convention.
            match value.trim_ascii() {
                flag @ ("true" | "1" | "false" | "0") if attribute.key.0.ends_with(":nil") => {
                    is_nil = matches!(flag, "true" | "1")
                }
                _ => fields.push(Self::leaf(attribute.key.0, value.into())),
            }
        }
        let attributes = fields.len();
        loop {
            let at = reader.buffer_position() as usize;
            match reader.read_event()? {
                Event::Start(child) => fields.push(Self::read(reader, xml, &child, at, depth + 1)?),
                Event::Text(piece) => text += &piece.xml10_content(),
                Event::CData(piece) => text += &piece.xml10_content(),
                Event::GeneralRef(name) => match (name.resolve_char_ref()?, resolve_xml_entity(&name)) {
                    (Some(character), _) => text.push(character),
                    (None, Some(piece)) => text += piece,
                    (None, None) => bail!("`&{};` is not one of XML's own entities; expand it first", &*name),
                },
                Event::End(_) => break,
                Event::Eof => bail!("<{}> is not closed", tag.name().0),
                _ => {}
            }
        }
        let xml = &xml[start..reader.buffer_position() as usize];
        if is_nil && (fields.len() > attributes || !is_blank(&text)) {
            bail!("<{}> is nil and has content", tag.name().0);
        }
        let mut mixed_children = Vec::new();
        if fields.len() > attributes && !is_blank(&text) {
            mixed_children = fields.split_off(attributes);
            fields.push(Self::leaf(XML, xml.into()));
        } else if !fields.is_empty() && !is_blank(&text) {
            fields.push(Self::leaf(TEXT, text.clone()));
        }
        Ok(Self { name: tag.name().0.into(), fields, mixed_children, text, is_nil, xml })
    }

    /// Whether it has text and no fields, which as a row is the field [`TEXT`].
    pub fn has_only_text(&self) -> bool {
        self.fields.is_empty() && !is_blank(&self.text)
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii().is_empty()
}
