//! The `whole-dir` input format.

use millrace::batch::append;
use millrace::codecs::Encoding;
use millrace::prelude::*;
use millrace::scan::Positions;

#[derive(Options)]
struct WholeDirOptions {
    /// What replaces each CRLF; by default they stay.
    crlf: Option<String>,
    /// What goes between files.
    #[option(default = "")]
    file_separator: String,
    /// The character set, unless a byte order mark says; by default UTF-8.
    encoding: Option<String>,
}

struct WholeDir {
    options: WholeDirOptions,
    encoding: Encoding,
}

impl Plugin for WholeDir {
    type Options = WholeDirOptions;

    fn new(options: WholeDirOptions) -> Result<Self> {
        Ok(Self { encoding: Encoding::new(options.encoding.as_deref())?, options })
    }
}

impl WholeDir {
    fn add(&self, mut file: millrace::File, returns: &mut Positions, record: &mut Vec<u8>) -> Result {
        let bytes = file.rest()?;
        let (encoding, mark) = self.encoding.of_file(bytes)?;
        let text = encoding.decode(&bytes[mark..])?;
        let mut copied = 0;
        if let Some(replacement) = &self.options.crlf {
            returns.find::<2>(&text, 0, |lanes| lanes.is(b'\r'));
            for at in returns.as_slice().iter().map(|at| *at as usize).filter(|at| text.get(at + 1) == Some(&b'\n')) {
                append(record, &text[copied..at]);
                append(record, replacement.as_bytes());
                copied = at + 2;
            }
        }
        append(record, &text[copied..]);
        millrace::record_size(record.len() as u64)
    }
}

impl InputFormat for WholeDir {
    type Out = (RawText, RawText);

    fn splitting(&self) -> Splitting {
        Splitting::ByDirectory
    }

    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let size = split.files.iter().filter_map(|file| file.size).sum();
        let mut record = Vec::with_capacity(millrace::record_size(size).map_or(0, |()| size as usize));
        let mut returns = Positions::default();
        for (index, file) in split.files.iter().enumerate() {
            if index > 0 {
                append(&mut record, self.options.file_separator.as_bytes());
            }
            self.add(split.open(index), &mut returns, &mut record)
                .map_err(|reason| Error::new(format_args!("{}: {reason}", String::from_utf8_lossy(&file.name))))?;
        }
        out.emit_large(0, &split.get_relative_path(), &record);
        Ok(())
    }
}

export!(WholeDir: InputFormat);
