//! A JSON Schema for the job file, which editors check and complete TOML with. Its keys are the parser's.

use super::limits::LIMIT_KEYS;
use super::parse::{CHOICE_KEYS, FILES_KEYS, INPUT_KEYS, JOB_KEYS, OUTPUT_KEYS, REDUCE_KEYS, STEP_KEYS};
use crate::role::{Role, StockPlugin};
use millrace_codecs::Codec;
use serde_json::{Map, Value, json};

/// The schema, which offers the names in `stock` as examples.
pub fn get_json_schema(stock: &[StockPlugin]) -> Value {
    let mut schema = describe_table(JOB_KEYS, &[], Role::InputFormat, stock);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Millrace job file".into();
    schema
}

/// `format` is the role that the table's `format` has.
fn describe_table(keys: &[&str], required: &[&str], format: Role, stock: &[StockPlugin]) -> Value {
    let property = |key: &&str| {
        let (mut schema, about) = describe_property(key, format, stock);
        schema["description"] = about.into();
        (key.to_string(), schema)
    };
    json!({ "type": "object", "properties": keys.iter().map(property).collect::<Map<_, _>>(), "required": required, "additionalProperties": false })
}

fn describe_plugin(role: Role, stock: &[StockPlugin]) -> Value {
    let mut stock: Vec<_> = stock.iter().filter(|stock| stock.has_role(role)).map(|stock| stock.name).collect();
    stock.extend(["hash", "range"].into_iter().filter(|_| role == Role::Partitioner));
    let name = json!({ "type": "string", "examples": stock });
    let files = json!({ "type": "object", "additionalProperties": { "type": "string" } });
    json!({ "anyOf": [name, { "type": "object", "properties": { "plugin": name, "files": files }, "required": ["plugin"] }] })
}

/// Any of these, or a string that has a parameter in it.
fn one_of(values: Value) -> Value {
    json!({ "anyOf": [{ "enum": values }, { "type": "string", "pattern": "\\$\\{" }] })
}

fn one_or_many(one: Value) -> Value {
    json!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

fn describe_property(key: &str, format: Role, stock: &[StockPlugin]) -> (Value, &'static str) {
    let table = |keys: &[&str], required: &[&str], format| describe_table(keys, required, format, stock);
    let plugin = |role| describe_plugin(role, stock);
    let (text, amount) = (json!({ "type": "string" }), json!({ "type": ["number", "string"] }));
    let each = |one: Value| json!({ "type": "object", "additionalProperties": one });
    match key {
        "params" => {
            (each(json!({ "type": ["string", "number", "boolean"] })), "Defaults for ${name}, which -D overrides")
        }
        "input" => (one_or_many(table(INPUT_KEYS, &[], Role::InputFormat)), "One table for each source"),
        "reduce" => (table(REDUCE_KEYS, &[], format), "Leave it out for a map-only job"),
        "output" => (table(OUTPUT_KEYS, &["path"], Role::OutputFormat), "Where the records go"),
        "outputs" => (each(table(FILES_KEYS, &[], Role::OutputFormat)), "Further outputs that plugins emit to by name"),
        "query" => (text, "A select statement over the inputs, named by their tags; in place of [reduce]"),
        "functions" => (each(plugin(Role::Function)), "Function plugins, by the names that the query calls them"),
        "jobs" => (each(table(STEP_KEYS, &[], format)), "Steps that inputs of this file name with job"),
        "limits" => (table(LIMIT_KEYS, &[], format), "Each is also a flag, which wins"),
        "choices" => (each(table(CHOICE_KEYS, &[], format)), "What the dispatcher picks among"),
        "bad-records" => (table(&["max"], &["max"], format), "Skip and list rejected records"),
        "path" if format == Role::InputFormat => {
            (one_or_many(text), "Files, directories or globs, here or at hdfs:// or s3://; or - for standard input")
        }
        "path" => (text, "A directory, here or at hdfs:// or s3://; a postgres:// URL; or - for standard output"),
        "table" => (text, "The database's table, as NAME or SCHEMA.NAME"),
        "columns" => (one_or_many(text), "The table's column for each of a record's fields"),
        "job" => (text, "In place of path: another job file, whose records are this input"),
        "recursive" => (one_of(json!([true, false, "true", "false"])), "Read subdirectories too"),
        "hidden-files" => {
            (one_of(json!([true, false, "true", "false"])), "Read files whose names start with . or _ too")
        }
        "single-file" => (
            one_of(json!([true, false, "true", "false"])),
            "Write one local file at path, in the format of its extension",
        ),
        "discard-outputs" => (one_or_many(text), "Named outputs of the step whose records are dropped"),
        "overwrite" => {
            (one_of(json!([true, false, "true", "false", "partitions"])), "What to do with an existing output")
        }
        "compression" => (one_of([&Codec::ALL.map(Codec::name)[..], &["none"]].concat().into()), "The codec"),
        "order" => (one_or_many(one_of(json!(["ascending", "descending"]))), "Of the whole key, or of each field"),
        "format" => (plugin(format), "Turns bytes into records, or records into bytes"),
        "mapper" => {
            (one_or_many(plugin(Role::Mapper)), "Turns each record into any number of records; a list is a chain")
        }
        "dispatcher" => (plugin(Role::Dispatcher), "Picks one of the choices for each file"),
        "reducer" => (plugin(Role::Reducer), "Turns each key's values into records"),
        "combiner" => (plugin(Role::Combiner), "Folds a key's values before the shuffle"),
        "partitioner" => (plugin(Role::Partitioner), "Picks each key's task"),
        "router" => (plugin(Role::Router), "Names each record's file"),
        "key-type" | "value-type" => (text, "A type to check before anything runs, such as text or tuple<text, i64>"),
        "name" => (text, "A template for file names, with {part}, {key} and {key.0}"),
        "temp-dir" => (text, "Where the shuffle spills"),
        "tag" => (amount, "What reducers know this input's values by"),
        "tasks" => (amount, "How many part files"),
        "group-by" => (amount, "Group on this many of a tuple key's fields"),
        "max" => (amount, "How many records may be skipped"),
        "threads" => (amount, "How many cores to use"),
        "expansion" => (amount, "Bytes out of a codec or plugin for each byte in"),
        "plugin-timeout" => (amount, "How long a plugin may run without consuming input, such as \"30s\""),
        "split-size" | "memory" | "plugin-memory" | "record-size" | "batch-size" => {
            (amount, "Bytes, such as 4096 or \"64MiB\"")
        }
        _ => unreachable!("`{key}` has no schema"),
    }
}
