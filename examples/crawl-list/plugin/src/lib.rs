//! A reducer that joins a URL's rank, class and last fetch, and picks the URLs to crawl next.

use millrace::prelude::*;
use millrace::writable::Reader;

#[derive(Options)]
struct CrawlList {
    /// URLs of a lower rank are left out.
    min_rank: f64,
    /// So are those fetched on this day or later.
    fresh_from: i64,
}

/// The fields of `com.example.PageMeta` that matter here.
struct PageMeta {
    status: i32,
    fetched_day: i64,
}

impl PageMeta {
    /// Reads the fields in the order that the Java class writes them.
    fn read(bytes: &[u8]) -> Result<Self> {
        let mut fields = Reader(bytes);
        let _title = fields.text()?;
        Ok(Self { status: fields.i32()?, fetched_day: fields.i64()? })
    }
}

impl Reducer for CrawlList {
    type In = (Text, Any);
    type Out = (Text, (f64, Text));

    fn reduce(&self, url: &str, values: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let (mut rank, mut spam, mut meta) = (0.0, false, None);
        for entry in values {
            match (entry.tag(), entry.value()) {
                ("rank", Value::F64(number)) => rank = number,
                ("class", Value::Text(class)) => spam = class == b"spam",
                ("meta", Value::Bytes(bytes)) => meta = Some(PageMeta::read(bytes)?),
                (tag, value) => bail!("input `{tag}` gave {value:?}"),
            }
        }
        match meta {
            _ if spam || rank < self.min_rank => {}
            None => out.emit(url, (rank, "new")),
            Some(meta) if meta.status != 404 && meta.fetched_day < self.fresh_from => out.emit(url, (rank, "stale")),
            Some(_) => {}
        }
        Ok(())
    }
}

export!(CrawlList: Reducer);
