use millrace::prelude::*;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct Total {
    /// Keys with a smaller total are left out.
    #[option(default = 1)]
    at_least: i64,
}

impl Reducer for Total {
    type In = (Text, i64);
    type Out = (Text, i64);

    fn reduce(&self, word: &str, counts: &mut Values<Self::In>, out: &mut Emitter<Self::Out>) -> Result {
        let mut total: i64 = 0;
        for count in counts {
            total = total.checked_add(count.value()).ok_or("the total is too large")?;
        }
        if total >= self.at_least {
            out.emit(word, total);
        }
        Ok(())
    }
}

export!(Total: Reducer);

#[test]
fn rare_words_are_left_out() -> Result {
    let records = [("mill", 1), ("mill", 2), ("race", 1)];
    assert_eq!(testing::reduce(Total { at_least: 2 }, records)?, ["mill\t3"]);
    Ok(())
}
