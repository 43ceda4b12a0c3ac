//! What a job should write, worked out in memory in the plainest way.

use super::generate::{Input, Job, Key, Reduce};
use std::collections::BTreeMap;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Text(String),
    Number(i64),
}

#[derive(Clone)]
struct Record {
    key: Vec<Field>,
    value: String,
    input: usize,
}

fn print(key: &[Field]) -> String {
    let field = |field: &Field| match field {
        Field::Text(text) => text.clone(),
        Field::Number(number) => number.to_string(),
    };
    key.iter().map(field).collect::<Vec<_>>().join("\t")
}

fn hash_code(key: &[Field]) -> i32 {
    let field = |field: &Field| match field {
        Field::Text(text) => {
            text.bytes().fold(1i32, |hash, byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()))
        }
        Field::Number(number) => *number as i32,
    };
    key.iter().fold(0i32, |hash, next| hash.wrapping_mul(31).wrapping_add(field(next)))
}

fn lines(input: &Input) -> Vec<String> {
    let of_file = |(text, _): &(String, bool)| match input.delimiter {
        Some(delimiter) => text.split_terminator(delimiter).map(String::from).collect::<Vec<_>>(),
        None => text.replace("\r\n", "\n").split_terminator(['\n', '\r']).map(String::from).collect(),
    };
    input.files.iter().flat_map(of_file).collect()
}

/// None for a bad record.
fn map(job: &Job, input: usize, line: &str) -> Option<Vec<Record>> {
    let (key, value) = line.split_once('\t').unwrap_or((line, ""));
    let key = match job.key {
        Key::Words => {
            let words = value.split(' ').filter(|word| !word.is_empty());
            return Some(
                words.map(|word| Record { key: vec![Field::Text(word.into())], value: "1".into(), input }).collect(),
            );
        }
        Key::Text => vec![Field::Text(key.into())],
        Key::Number => vec![Field::Number(key.parse().ok()?)],
        Key::Pair => {
            vec![Field::Text(key.split_once(',')?.0.into()), Field::Number(key.split_once(',')?.1.parse().ok()?)]
        }
    };
    (!job.numbers || value.parse::<i64>().is_ok()).then(|| vec![Record { key, value: value.into(), input }])
}

fn sum(records: &[Record]) -> String {
    records.iter().map(|record| record.value.parse::<i64>().unwrap()).sum::<i64>().to_string()
}

/// Each task's results.
fn reduce(job: &Job, reduce: &Reduce, mut records: Vec<Record>) -> Vec<Vec<Record>> {
    records.sort_by(|a, b| {
        let fields = a.key.iter().zip(&b.key).zip(reduce.descending);
        fields.fold(std::cmp::Ordering::Equal, |order, ((a, b), descending)| {
            order.then(if descending { b.cmp(a) } else { a.cmp(b) })
        })
    });
    if reduce.combined {
        let joined = |same: &[Record]| same.iter().map(|record| record.value.as_str()).collect::<Vec<_>>().join("+");
        let combine =
            |same: &[Record]| Record { value: if job.numbers { sum(same) } else { joined(same) }, ..same[0].clone() };
        records = records
            .chunk_by(|a, b| a.key == b.key && (a.input == b.input || reduce.reducer != "kit"))
            .map(combine)
            .collect();
    }
    let group = |record: &Record| record.key[..if reduce.grouped { 1 } else { record.key.len() }].to_vec();
    let mut tasks = vec![Vec::new(); reduce.tasks];
    for values in records.chunk_by(|a, b| group(a) == group(b)) {
        let task = match reduce.partitioner {
            "hash" => (hash_code(&group(&values[0])) & i32::MAX) as usize,
            "kit" => print(&group(&values[0])).len(),
            _ => 0,
        };
        let seen = || {
            values
                .iter()
                .map(|record| format!("{}:{}={}", record.input, print(&record.key), record.value))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let one = |value| vec![Record { value, ..values[0].clone() }];
        tasks[task % reduce.tasks].extend(match reduce.reducer {
            "identity" => values.to_vec(),
            "count" => one(values.len().to_string()),
            "sum" => one(sum(values)),
            _ => one(seen()),
        });
    }
    tasks
}

/// The output's files, and how many records were bad.
pub fn run(job: &Job) -> (BTreeMap<String, String>, usize) {
    let mapped: Vec<_> = job
        .inputs
        .iter()
        .enumerate()
        .flat_map(|(number, input)| lines(input).into_iter().map(move |line| map(job, number, &line)))
        .collect();
    let (bad, records) =
        (mapped.iter().filter(|records| records.is_none()).count(), mapped.into_iter().flatten().flatten().collect());
    let tasks = match &job.reduce {
        Some(table) => reduce(job, table, records),
        None => vec![records],
    };
    let mut files = BTreeMap::<_, String>::new();
    for (task, records) in tasks.iter().enumerate() {
        let name =
            job.name.replace("{part}", &format!("part-r-{task:05}")) + job.codec.map_or("", |(_, extension)| extension);
        if !name.contains("{key}") {
            files.entry(name.clone()).or_default();
        }
        for record in records {
            let key = print(&record.key);
            let escaped = if key.is_empty() {
                "__HIVE_DEFAULT_PARTITION__".into()
            } else {
                key.replace('\0', "%00").replace('\x01', "%01").replace(':', "%3A").replace('/', "%2F")
            };
            *files.entry(name.replace("{key}", &escaped)).or_default() += &format!("{key}\t{}\n", record.value);
        }
    }
    (files, bad)
}
