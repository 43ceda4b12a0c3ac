//! An inverted index: the mapper emits each page's words once, and the reducer lists each word's pages.

use millrace::prelude::*;
use std::collections::BTreeSet;

#[derive(Options)]
struct Index;

/// The fields of a `warc` record that the mapper needs.
#[derive(Row)]
struct Page<'a> {
    url: &'a str,
    status: Option<i32>,
    content_type: &'a str,
    content_encoding: &'a str,
    body: &'a [u8],
}

#[derive(Row)]
struct Entry<'a> {
    word: &'a str,
    pages: Vec<String>,
}

/// The text between a lower-case page's tags, less its scripts, styles and comments.
fn visible(mut html: &str) -> Vec<&str> {
    let hidden = [("script", "</script>"), ("style", "</style>"), ("!--", "-->")];
    let mut pieces = Vec::new();
    while let Some((text, tag)) = html.split_once('<') {
        let end = hidden.iter().find(|(start, _)| tag.starts_with(start)).map_or(">", |(_, end)| end);
        pieces.push(text);
        html = tag.split_once(end).map_or("", |(_, after)| after);
    }
    pieces.push(html);
    pieces
}

impl Mapper for Index {
    type In = (Ignored, Page<'static>);
    type Out = (Text, Text);

    fn map(&self, (): (), page: Page<'_>, out: &mut Emitter<Self::Out>) -> Result {
        if page.status != Some(200) || !page.content_type.starts_with("text/html") || !page.content_encoding.is_empty()
        {
            millrace::count("responses left out", 1);
            return Ok(());
        }
        let html = String::from_utf8_lossy(page.body).to_lowercase();
        // An entity such as `&amp;` keeps its `&` here, and is then dropped.
        let pieces = visible(&html)
            .into_iter()
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '&' && c != '#'));
        let words: BTreeSet<_> =
            pieces.filter_map(|piece| piece.split(['&', '#']).next()).filter(|word| !word.is_empty()).collect();
        words.into_iter().for_each(|word| out.emit(word, page.url));
        Ok(())
    }
}

impl Reducer for Index {
    type In = (Text, Text);
    type Out = ((), Entry<'static>);

    fn reduce(&self, word: &str, urls: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let pages: BTreeSet<String> = urls.map(|url| url.value().into()).collect();
        out.emit((), Entry { word, pages: pages.into_iter().collect() });
        Ok(())
    }
}

export!(Index: Mapper + Reducer);
