use millrace::prelude::*;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct Words {
    /// Shorter words are left out.
    #[option(default = 1)]
    min_length: usize,
}

impl Mapper for Words {
    type In = (Ignored, Text);
    type Out = (Text, i64);

    fn map(&self, _offset: (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        for word in words(line) {
            if word.chars().count() >= self.min_length {
                out.emit(word, 1);
            }
        }
        Ok(())
    }
}

export!(Words: Mapper);

#[test]
fn short_words_are_left_out() -> Result {
    let emitted = testing::map(Words { min_length: 4 }, [((), "a mill race")])?;
    assert_eq!(emitted, ["mill\t1", "race\t1"]);
    Ok(())
}
