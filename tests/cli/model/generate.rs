//! Makes up a job and its input.

use fastrand::Rng;
use millrace_tests::{TestDirectory, guest, pack};

pub struct Job {
    pub inputs: Vec<Input>,
    pub key: Key,
    /// Whether values are i64, or else text.
    pub numbers: bool,
    pub reduce: Option<Reduce>,
    pub name: &'static str,
    pub codec: Option<(&'static str, &'static str)>,
}

pub struct Input {
    pub delimiter: Option<&'static str>,
    /// Each file's text, and whether it is saved with gzip.
    pub files: Vec<(String, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Text,
    Number,
    /// Text and a number.
    Pair,
    /// The words of the value, each with a 1.
    Words,
}

pub struct Reduce {
    pub reducer: &'static str,
    pub combined: bool,
    pub tasks: usize,
    pub partitioner: &'static str,
    pub grouped: bool,
    pub descending: [bool; 2],
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// Text with many near-equal neighbours, and every byte that the key encoding escapes.
fn text(random: &mut Rng, prefix: &str, longest: usize) -> String {
    let start = if random.u8(..20) == 0 { "" } else { prefix };
    (0..random.usize(..=longest))
        .map(|_| pick(random, &["a", "a", "b", "\0", "\x01", "é", "z"]))
        .fold(start.into(), |all: String, next| all + next)
}

impl Job {
    pub fn new(random: &mut Rng) -> Self {
        let key = pick(random, &[Key::Text, Key::Text, Key::Number, Key::Pair, Key::Pair, Key::Words]);
        let numbers = key == Key::Words || random.bool();
        let (prefix, longest, range) = (
            pick(random, &["", "", "https://www.", &"p".repeat(40)]).to_owned(),
            pick(random, &[0, 2, 5, 24]),
            pick(random, &[2, 500, i64::MAX]),
        );
        let (most_lines, sorted) = (pick(random, &[3, 20, 20, 200, 200, 200, 4000]), random.u8(..6) == 0);
        let input = |random: &mut Rng| {
            let delimiter = pick(random, &[None, None, None, Some("||"), Some("<é>")]);
            let file = |random: &mut Rng| {
                let mut lines: Vec<_> = (0..random.usize(..=most_lines))
                    .map(|_| {
                        let key = match key {
                            Key::Number => random.i64(-range..=range).to_string(),
                            Key::Pair => format!("{},{}", text(random, &prefix, longest), random.i64(-range..=range)),
                            _ => text(random, &prefix, longest),
                        };
                        match random.u8(..50) {
                            0 => key,
                            _ if numbers && random.u8(..9) > 0 => {
                                format!("{key}\t{}", random.i64(-1 << 40..1 << 40) >> random.u8(..40))
                            }
                            _ => format!(
                                "{key}\t{} {}",
                                text(random, &prefix, longest),
                                "v".repeat(pick(random, &[0, 1, 1, 9, 150]))
                            ),
                        }
                    })
                    .collect();
                if sorted {
                    lines.sort();
                }
                let end = delimiter.unwrap_or_else(|| pick(random, &["\n", "\r\n", "\r"]));
                (lines.join(end) + pick(random, &["", end]), random.u8(..5) == 0)
            };
            Input { delimiter, files: (0..random.usize(1..4)).map(|_| file(random)).collect() }
        };
        let inputs = (0..random.usize(1..4)).map(|_| input(random)).collect();
        let reducer = pick(random, &["identity", "count", "kit", if numbers { "sum" } else { "kit" }]);
        let reduce = (random.u8(..8) > 0).then(|| Reduce {
            reducer,
            combined: random.u8(..3) == 0 && reducer != "count",
            tasks: pick(random, &[1, 1, 2, 7, 40]),
            partitioner: pick(random, &["hash", "hash", "range", "kit"]),
            grouped: key == Key::Pair && random.bool(),
            descending: [random.u8(..4) == 0, random.u8(..4) == 0],
        });
        let name = match &reduce {
            _ if key != Key::Pair && range < 1000 && longest < 5 && random.u8(..3) == 0 => "k{key}",
            Some(_) => pick(random, &["{part}", "{part}", "all"]),
            None => "all",
        };
        let codec = pick(random, &[None, None, None, None, None, Some(("gzip", ".gz")), Some(("snappy", ".snappy"))]);
        Self { inputs, key, numbers, reduce, name, codec }
    }

    pub fn bytes(&self) -> usize {
        self.inputs.iter().flat_map(|input| &input.files).map(|(text, _)| text.len()).sum()
    }

    pub fn is_ranged(&self) -> bool {
        self.reduce.as_ref().is_some_and(|reduce| reduce.partitioner == "range")
    }

    pub fn write_inputs(&self, directory: &TestDirectory) {
        for (number, input) in self.inputs.iter().enumerate() {
            for (file, (text, gzip)) in input.files.iter().enumerate() {
                match gzip {
                    true => directory.write(format!("in{number}/{file}.gz"), pack("gzip", text)),
                    false => directory.write(format!("in{number}/{file}"), text),
                }
            }
        }
    }

    pub fn text(&self, split_size: &str) -> String {
        let plugin = |name: &str| if name == "kit" { guest("kit", "") } else { format!("'{name}'") };
        let types = |key: &str| {
            guest("kit", &format!("key = '{key}', value = '{}'", if self.numbers { "i64" } else { "text" }))
        };
        let mapper = match self.key {
            Key::Words => plugin("words"),
            Key::Text if !self.numbers => plugin("identity"),
            Key::Text => types("text"),
            Key::Number => types("i64"),
            Key::Pair => types("tuple<text, i64>"),
        };
        let mut text = String::new();
        for (number, input) in self.inputs.iter().enumerate() {
            let delimiter = input.delimiter.map(|delimiter| format!(", delimiter = '{delimiter}'")).unwrap_or_default();
            text += &format!(
                "[[input]]\npath = 'in{number}'\nformat = {{ plugin = 'key-value-text'{delimiter} }}\nmapper = {mapper}\n"
            );
            text += &format!("split-size = '{split_size}'\nbad-records = {{ max = 100000 }}\n");
        }
        if let Some(reduce) = &self.reduce {
            let order = reduce.descending.map(|descending| if descending { "descending" } else { "ascending" });
            text += &format!(
                "[reduce]\nreducer = {}\ntasks = {}\npartitioner = {}\n",
                plugin(reduce.reducer),
                reduce.tasks,
                plugin(reduce.partitioner)
            );
            text += &format!("order = {:?}\n", &order[..1 + usize::from(self.key == Key::Pair)]);
            text.extend(
                reduce.combined.then(|| format!("combiner = {}\n", plugin(if self.numbers { "sum" } else { "kit" }))),
            );
            text.extend(reduce.grouped.then_some("group-by = 1\n"));
        }
        text + &format!(
            "[output]\npath = 'out'\nname = '{}'\ncompression = '{}'\n",
            self.name,
            self.codec.map_or("none", |(codec, _)| codec)
        )
    }
}
