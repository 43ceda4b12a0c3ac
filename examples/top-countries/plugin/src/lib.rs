//! Looks up the country of each access log line's network.

use millrace::prelude::*;
use std::collections::HashMap;

struct Countries(HashMap<String, String>);

impl Plugin for Countries {
    type Options = ();

    fn new((): ()) -> Result<Self> {
        let table = String::from_utf8(millrace::lookup("networks")?)?;
        let rows = table.trim_start_matches('\u{feff}').lines().filter(|line| !line.is_empty());
        let pair = |line: &str| match line.split_once('\t') {
            Some((network, country)) => Ok((network.into(), country.into())),
            None => bail!("expected a network, a tab and a country, not `{line}`"),
        };
        rows.map(pair).collect::<Result<_>>().map(Self)
    }
}

impl Mapper for Countries {
    type In = (Ignored, Text);
    type Out = (Text, i64);

    fn map(&self, (): (), line: &str, out: &mut Emitter<Self::Out>) -> Result {
        let network = words(line).next().and_then(|client| client.rsplit_once('.'));
        match network.and_then(|(network, _)| self.0.get(network)) {
            Some(country) => out.emit(country, 1),
            None => millrace::count("unknown networks", 1),
        }
        Ok(())
    }
}

export!(Countries: Mapper);
