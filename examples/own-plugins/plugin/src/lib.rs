//! A mapper and a reducer that find anagrams.

use millrace::prelude::*;
use std::collections::BTreeSet;

#[derive(Options)]
struct Anagrams {
    /// The mapper leaves out words of fewer letters.
    #[option(default = 1)]
    min_length: usize,
}

impl Mapper for Anagrams {
    type In = (Ignored, Text);
    type Out = (Text, Text);

    fn map(&self, _offset: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        for word in words(&line.to_lowercase()).without_punctuation() {
            let mut letters: Vec<char> = word.chars().collect();
            if letters.len() >= self.min_length {
                letters.sort_unstable();
                out.emit(&String::from_iter(letters), word);
            }
        }
        Ok(())
    }
}

impl Reducer for Anagrams {
    type In = (Text, Text);
    type Out = (Text, Text);

    fn reduce(&self, letters: &str, words: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let distinct: BTreeSet<String> = words.map(|word| word.value().to_owned()).collect();
        if distinct.len() > 1 {
            out.emit(letters, &Vec::from_iter(distinct).join(" "));
        }
        Ok(())
    }
}

export!(Anagrams: Mapper + Reducer);
