//! Finds the row elements. Splits are listed by this same walk from the file's start, so a tag in a
//! comment, in CDATA or inside another row is never taken for the start of one.

use millrace::codecs::Encoding;
use millrace::{Error, Result, Split};
use quick_xml::Reader;
use quick_xml::errors::{Error as XmlError, SyntaxError};
use quick_xml::events::Event;
use quick_xml::name::QName;
use std::borrow::Cow;
use std::ops::Range;
use text_table::{Window, Windows};

/// How many names a message suggests.
const SUGGESTIONS: usize = 12;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An XML file.
pub struct Document<'a> {
    file: Windows<'a>,
    row: &'a str,
    /// The name of its first element.
    root: Option<String>,
}

impl<'a> Document<'a> {
    pub fn open(split: &'a Split, row: &'a str) -> Result<Self> {
        let file = Windows::open(split, &declared_encoding(split)?, "an element or comment may have been left open")?;
        let mut root = None;
        file.read(file.start..u64::MAX, |window| {
            let mut done = 0;
            tags(window, |tag, place| {
                if let Event::Start(tag) | Event::Empty(tag) = tag {
                    root = Some(tag.name().0.to_owned());
                }
                done = place.end;
                Ok(root.is_none())
            })?;
            if root.is_none() && window.last && !window.text.trim_ascii().is_empty() {
                return Err(Error::new("it has no element, so it is cut short or is not XML").at(0));
            }
            Ok(root.is_none().then(|| window.offset(done)))
        })?;
        Ok(Self { file, row, root })
    }

    fn is_row_name(&self, name: &[u8]) -> bool {
        name.strip_suffix(self.row.as_bytes()).is_some_and(|prefix| matches!(prefix, [] | [.., b':']))
    }

    /// How many start tags of rows `markup` has, wherever they are.
    pub fn count_row_tags(&self, markup: &[u8]) -> usize {
        let ends_name = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'/' || *byte == b'>';
        let names = markup.split(|byte| *byte == b'<').skip(1).filter_map(|tag| tag.split(ends_name).next());
        names.filter(|name| self.is_row_name(name)).count()
    }

    /// Gives `each` the offset and text of the split's rows, until it says false. Returns the names of
    /// the first few other elements.
    pub fn rows(&self, split: &Split, mut each: impl FnMut(u64, &[u8]) -> Result<bool>) -> Result<Vec<String>> {
        let is_row = |name: QName<'_>| self.is_row_name(name.0.as_bytes());
        let is_root = |name: QName<'_>| self.root.as_deref() == Some(name.0);
        let (mut others, mut closed) = (Vec::<String>::new(), self.root.is_none());
        self.file.read(split.start.max(self.file.start)..split.end, |window| {
            // The rows that are open, where the outermost began, and how much is dealt with.
            let (mut depth, mut start, mut done, mut going) = (0, 0, 0, true);
            tags(window, |tag, place| {
                let (name, opens, closes) = match &tag {
                    Event::Start(tag) => (tag.name(), true, false),
                    Event::Empty(tag) => (tag.name(), true, true),
                    Event::End(tag) => (tag.name(), false, true),
                    _ => {
                        done = if depth == 0 { place.end } else { done };
                        return Ok(true);
                    }
                };
                let tag_body = &window.text[place.start + 1..place.end];
                if tag_body.contains(&b'<') && self.count_row_tags(tag_body) > 0 {
                    let reason = format_args!(
                        "the tag <{}> runs into a <{}> tag; a quote or `>` is missing from it",
                        name.0, self.row
                    );
                    return Err(Error::new(reason).at(window.offset(place.start)));
                }
                if is_row(name) {
                    if depth == 0 && !opens {
                        let reason = format_args!("</{}> closes no element", name.0);
                        return Err(Error::new(reason).at(window.offset(place.start)));
                    }
                    start = if depth == 0 { place.start } else { start };
                    depth = depth + usize::from(opens) - usize::from(closes);
                    going = depth > 0 || each(window.offset(start), &window.text[start..place.end])?;
                } else if depth == 0 && others.len() < SUGGESTIONS && !others.iter().any(|other| other == name.0) {
                    others.push(name.0.into());
                }
                if depth == 0 {
                    (done, closed) = (place.end, closes && is_root(name));
                }
                Ok(going)
            })?;
            if going
                && window.last
                && split.end == u64::MAX
                && (depth > 0 || !closed || window.text[done..].contains(&b'<'))
            {
                let (name, at) =
                    if depth > 0 { (self.row, start) } else { (self.root.as_deref().unwrap_or_default(), done) };
                let reason = format_args!("the file is cut short or malformed: it does not end by closing <{name}>");
                return Err(Error::new(reason).at(window.offset(at)));
            }
            Ok(going.then(|| window.offset(done)))
        })?;
        Ok(others)
    }
}

/// What the XML declaration says. One that can be read as ASCII is not in UTF-16, whatever it claims.
fn declared_encoding(split: &Split) -> Result<Encoding> {
    let mut file = split.open(0);
    let head = file.peek(256);
    let Ok(Event::Decl(declaration)) = Reader::from_reader(&head[..head.len().min(256)]).read_event() else {
        return Ok(Encoding::Utf8);
    };
    let encoding = Encoding::new(declaration.encoding().transpose()?.as_deref())?;
    Ok(if encoding.unit() == 1 { encoding } else { Encoding::Utf8 })
}

/// Gives `each` the window's whole tags, comments and other markup, with their places, until it says false.
fn tags(window: &Window<'_>, mut each: impl FnMut(Event<'_>, Range<usize>) -> Result<bool>) -> Result {
    let whole = window.text.iter().rposition(|byte| *byte == b'>').map_or(0, |at| at + 1);
    let text = masked(&window.text[..whole]);
    let markup = text.trim_start_matches(BYTE_ORDER_MARK);
    let (mut reader, skipped) = (Reader::from_str(markup), text.len() - markup.len());
    // What is wrong inside a row is that row's fault alone.
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
    loop {
        let start = skipped + reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Text(_) | Event::GeneralRef(_)) | Err(XmlError::IllFormed(_)) => {}
            Err(XmlError::Syntax(reason @ SyntaxError::InvalidBangMarkup)) => {
                return Err(Error::new(reason).at(window.offset(start)));
            }
            // The other errors are of markup that the window ends in.
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(tag) => {
                if !each(tag, start..skipped + reader.buffer_position() as usize)? {
                    return Ok(());
                }
            }
        }
    }
}

/// With `?` for each byte that is not UTF-8.
fn masked(text: &[u8]) -> Cow<'_, str> {
    let mask = |chunk: std::str::Utf8Chunk<'_>| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len());
    str::from_utf8(text).map_or_else(|_| text.utf8_chunks().map(mask).collect(), Cow::Borrowed)
}
