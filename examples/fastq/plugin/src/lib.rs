//! An input format for FASTQ files, and a function of their quality strings.

use millrace::prelude::*;
use std::io::BufRead;

#[derive(Options)]
struct Fastq {
    /// The format skips reads that have fewer bases.
    #[option(default = 0)]
    min_length: usize,
}

#[derive(Row)]
struct Read<'a> {
    name: &'a str,
    bases: &'a str,
    quality: &'a str,
}

impl InputFormat for Fastq {
    type Out = ((), Read<'static>);

    /// A read is four lines: `@name`, the bases, `+`, and one quality character per base.
    fn read(&self, split: &Split, out: &mut Records<Self::Out>) -> Result {
        let mut file = split.open(0);
        let mut text = String::new();
        loop {
            let offset = file.position();
            text.clear();
            (0..4).try_for_each(|_| file.read_line(&mut text).map(drop))?;
            match Vec::from_iter(text.trim_end().lines())[..] {
                [] if file.peek(1).is_empty() => return Ok(()),
                [header, bases, separator, quality]
                    if let Some(name) = header.strip_prefix('@')
                        && separator.starts_with('+')
                        && bases.len() == quality.len() =>
                {
                    if bases.len() >= self.min_length {
                        out.emit(offset, (), Read { name, bases, quality });
                    }
                }
                _ => out.reject(offset, "expected `@name`, bases, `+` and one quality character per base"),
            }
        }
    }
}

impl Function for Fastq {
    type In = Text;
    type Out = f64;

    /// Returns the mean Phred score, where `!` is 0.
    fn call(&self, quality: &str) -> Result<f64> {
        let scores = quality.bytes().map(|character| character.checked_sub(b'!').map(f64::from));
        let Some(total) = scores.sum::<Option<f64>>() else { bail!("a quality character is below `!`") };
        Ok(total / quality.len() as f64)
    }
}

export!(Fastq: InputFormat + Function);
