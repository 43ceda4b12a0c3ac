//! The `words` mapper: Hadoop's TokenCounterMapper.
//!
//! It copies a batch's text once, with a space between records, and finds the edges of all words 64
//! bytes at a time. Those edges are the spans that it emits, so no word is copied.

use millrace::batch::{self, Batch, BatchMapper, Column, Span, append, span, span_range};
use millrace::prelude::*;
use millrace::scan::{Lanes, Positions, mask};

/// How much text is split at a time, so that a huge record gives batches of the usual size.
const PIECE_BYTES: usize = 96 << 10;

#[derive(Options)]
struct WordsOptions {
    /// Lower-cases words, in all of Unicode.
    lowercase: bool,
    /// Parts words at ASCII punctuation too.
    strip_punctuation: bool,
}

struct Words {
    options: WordsOptions,
    types: RecordType,
    text: Vec<u8>,
    edges: Positions,
    /// For each block with bytes past ASCII: how many edges came before it, and masks of its edges and of those bytes.
    foreign: Vec<(usize, u64, u64)>,
    ones: Vec<[u8; 8]>,
}

impl Plugin for Words {
    type Options = WordsOptions;

    fn new(options: WordsOptions) -> Result<Self> {
        let types = RecordType::new(Kind::Text, Kind::I64);
        Ok(Self {
            options,
            types,
            text: Vec::new(),
            edges: Positions::default(),
            foreign: Vec::new(),
            ones: Vec::new(),
        })
    }
}

impl Words {
    /// Finds the words of `text`, and lower-cases its ASCII.
    #[inline(never)]
    fn find_edges(&mut self, parting: impl Fn(Lanes) -> Lanes) {
        self.text.resize((self.text.len() + 1).next_multiple_of(64), b' ');
        self.edges.clear();
        self.foreign.clear();
        let mut last_in_word = 0;
        for (index, block) in self.text.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let in_word = !mask(block, &parting);
            let edges = in_word ^ (in_word << 1 | last_in_word);
            last_in_word = in_word >> 63;
            if self.options.lowercase {
                let foreign = mask(block, |lanes| lanes);
                if foreign != 0 {
                    self.foreign.push((self.edges.as_slice().len(), edges, foreign));
                }
                for quarter in block.as_chunks_mut().0 {
                    *quarter = Lanes::new(*quarter).to_ascii_lowercase().bytes();
                }
            }
            self.edges.push_mask::<32>(index * 64, edges);
        }
    }

    /// Points each word that has capitals past ASCII at a lower-cased copy.
    fn lowercase_foreign(&mut self) {
        let (words, mut done) = (self.edges.as_spans(), usize::MAX);
        for &(before, edges, mut foreign) in &self.foreign {
            while foreign != 0 {
                let word = (before + (edges & (foreign ^ (foreign - 1))).count_ones() as usize) / 2;
                foreign &= foreign - 1;
                if std::mem::replace(&mut done, word) != word {
                    repoint(&mut words[word], &mut self.text);
                }
            }
        }
    }

    fn flush(&mut self) {
        match self.options.strip_punctuation {
            true => self.find_edges(Lanes::is_space_or_punctuation),
            false => self.find_edges(Lanes::is_space),
        }
        self.lowercase_foreign();
        let words = self.edges.as_spans();
        self.ones.resize(self.ones.len().max(words.len()), 1i64.to_le_bytes());
        let keys = Column::flat(&self.types.key, words.as_flattened(), &self.text);
        batch::emit(&Batch {
            keys,
            values: Column::flat(&self.types.value, self.ones[..words.len()].as_flattened(), &[]),
        });
        self.text.clear();
    }
}

fn repoint(word: &mut Span, text: &mut Vec<u8>) {
    let chunks = || text[span_range(*word)].utf8_chunks();
    if chunks().any(|chunk| millrace::text::has_foreign_capitals(chunk.valid())) {
        let lower = chunks().flat_map(|chunk| [chunk.valid().to_lowercase().as_bytes(), chunk.invalid()].concat());
        let lower: Vec<_> = lower.collect();
        *word = span(text.len(), text.len() + lower.len());
        text.extend(lower);
    }
}

impl BatchMapper for Words {
    const STATELESS: bool = true;

    fn open(&mut self, input: &RecordType) -> Result<RecordType> {
        if !input.value.kind.has_heap() {
            bail!("it takes values of text or bytes");
        }
        Ok(self.types.clone())
    }

    fn map(&mut self, batch: &Batch<'_>) -> Result {
        for row in 0..batch.rows() {
            let mut record = batch.values.bytes(row);
            while record.len() > PIECE_BYTES
                && let Some(space) = record[PIECE_BYTES..].iter().position(u8::is_ascii_whitespace)
            {
                self.text.extend(record.split_off(..=PIECE_BYTES + space).unwrap_or_default());
                self.flush();
            }
            append(&mut self.text, record);
            self.text.push(b' ');
            if self.text.len() >= PIECE_BYTES {
                self.flush();
            }
        }
        self.flush();
        Ok(())
    }
}

export!(Words: BatchMapper);
