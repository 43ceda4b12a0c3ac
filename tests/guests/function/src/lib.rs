//! A function that looks a key up in the lookup file `table`, whose lines are `key=value`.

use millrace::prelude::*;

struct Lookup(String);

impl Plugin for Lookup {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        Ok(Self(String::from_utf8(millrace::lookup("table")?)?))
    }
}

impl Function for Lookup {
    /// The key, and the result for a key that is absent.
    type In = (Text, Option<Text>);
    type Out = Option<Text>;

    fn call<'a>(&'a self, (key, default): (&'a str, Option<&'a str>)) -> Result<Option<&'a str>> {
        assert_ne!(key, "panic");
        if key.contains('=') {
            bail!("a key cannot contain `=`");
        }
        Ok(self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).or(default))
    }
}

export!(Lookup: Function);
