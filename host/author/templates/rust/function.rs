use millrace::prelude::*;

/// Each field is an option that the job file may set.
#[derive(Options)]
struct Mask {
    /// The text that replaces each hidden character.
    #[option(default = "*")]
    symbol: String,
}

impl Function for Mask {
    /// One field per argument. A null argument gives null, unless its field is an `Option`.
    type In = (Text, i64);
    type Out = String;

    fn call(&self, (text, visible_count): (&str, i64)) -> Result<String> {
        let visible = String::from_iter(text.chars().take(visible_count.try_into()?));
        let hidden_count = text[visible.len()..].chars().count();
        Ok(visible + &self.symbol.repeat(hidden_count))
    }
}

export!(Mask: Function);

#[test]
fn characters_after_the_visible_ones_are_hidden() -> Result {
    let mask = Mask { symbol: "#".into() };
    assert_eq!(testing::call_function(mask, [("wheel", 2), ("a", 2)])?, ["wh###", "a"]);
    Ok(())
}
