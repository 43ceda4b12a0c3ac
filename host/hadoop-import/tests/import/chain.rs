//! Chains of actions, as pipelines.

use crate::Case;
use crate::workflow::{action, workflow};

const TYPED: &str = "mapred.input.format.class=@mapred.SequenceFileInputFormat
                     mapred.output.format.class=@mapred.SequenceFileOutputFormat";
const TEXT_OUT: &str = "mapred.output.format.class=@mapred.TextOutputFormat";

/// An action from SequenceFiles to SequenceFiles, unless `more` properties say otherwise.
fn step(name: &str, next: &str, [input, output]: [&str; 2], elements: &str, more: &str) -> String {
    let properties = format!("mapred.input.dir={input}\nmapred.output.dir={output}\n{TYPED}\n{more}");
    action(name, elements, &properties).replace("to='end'", &format!("to='{next}'"))
}

fn chain(steps: &[String]) -> Case {
    Case::new(workflow(&steps.concat()))
}

/// `a` writes `/w/mid`, and then `b` reads `input`.
fn pair(first: &str, input: &str, elements: &str, second: &str) -> Case {
    chain(&[step("a", "b", ["/in", "/w/mid"], "", first), step("b", "end", [input, "/out"], elements, second)])
}

fn delete(path: &str) -> String {
    format!("<prepare><delete path='{path}'/></prepare>")
}

#[test]
fn earlier_actions_become_steps_in_the_order_of_their_transitions() {
    let count = "mapred.mapper.class=@mapred.lib.TokenCountMapper\nmapred.output.value.class=@io.IntWritable";
    let swap = format!(
        "mapred.mapper.class=@mapred.lib.InverseMapper\nmapred.output.key.class=@io.IntWritable\nmapred.reduce.tasks=0\n{TEXT_OUT}"
    );
    let case = chain(&[step("b", "end", ["/mid", "/out"], "", &swap), step("a", "b", ["/in", "/mid"], "", count)]);
    assert_eq!(
        case.text(),
        r#"# Action `a`:
#   Its records are handed over, so /mid is neither written nor deleted.
#   The stock plugins count in i64, which takes the place of IntWritable.
# Action `b`:
#   The records keep their order, but parts may be cut elsewhere than in Hadoop.
#   The stock plugins count in i64, which takes the place of IntWritable.

[params]
input = "/in"
output = "/out"

[[jobs.a.input]]
path = "${input}"
format = "sequence-file"
mapper = "words"

[jobs.a.reduce]
reducer = "identity"
tasks = 1

[[input]]
job = "a"
value-type = "i64"
mapper = "swap"

[output]
path = "${output}"
format = "text"
key-type = "i64"
"#
    );
}

#[test]
fn an_action_may_read_several_steps_beside_files() {
    let text = chain(&[
        step("a", "b.1", ["/in", "/a"], "", ""),
        step("b.1", "c", ["/a", "/b"], "", ""),
        step("c", "end", ["/b,/more/*,/a", "/out"], "", ""),
    ])
    .text();
    let sources: Vec<_> =
        text.lines().filter(|it| it.starts_with("job =") || it.starts_with("path = \"${in")).collect();
    assert_eq!(
        sources,
        [r#"path = "${input1}""#, r#"job = "a""#, r#"job = "b.1""#, r#"path = "${input2}""#, r#"job = "a""#]
    );
}

#[test]
fn a_text_round_trip_needs_a_mapper_of_the_users_own() {
    let first = format!("{TEXT_OUT}\nmapred.output.key.class=@io.Text");
    let case =
        || pair(&first, "/w/mid", "", "mapred.input.format.class=@mapred.TextInputFormat\nmapred.mapper.class=x.M");
    assert_eq!(
        case().class("x.M", "words").problems(),
        ["`a` writes `text` and `b` reads it as `text`, which is not a hand-over of its records"]
    );
    assert_eq!(
        case().class("x.M", "m.wasm").text().lines().nth(3).unwrap(),
        "#   m.wasm gets the records of `a` (key text, value as emitted), where Hadoop's mapper got offsets and lines."
    );
}

#[test]
fn formats_that_do_not_match_are_refused() {
    assert_eq!(
        pair(TEXT_OUT, "/w/mid", "", "").problems(),
        ["`a` writes `text` and `b` reads it as `sequence-file`, which is not a hand-over of its records"]
    );
}

#[test]
fn only_a_whole_output_is_handed_over() {
    for input in ["/w//mid/", "/w/mid/*", "/w/mid/part-*"] {
        assert_eq!(pair("", input, "", "").text(), pair("", "/w/mid", "", "").text());
    }
    for input in ["/w/mid/part-00000", "/w", "/w/m*", "/*/mid", "/{x/y,w/mid}"] {
        let expected = format!("`b` reads `{input}`, which may be more or less than the output of `a`");
        assert_eq!(pair("", input, "", "").problems(), [expected]);
    }
}

#[test]
fn an_output_that_nothing_reads_is_refused() {
    assert_eq!(pair("", "/w/other*", "", "").problems(), ["no later action reads `/w/mid`, the output of `a`"]);
}

#[test]
fn a_cached_file_from_a_step_is_refused() {
    let case = pair("", "/w/mid", "<file>/w/mid/part-00000</file>", "mapred.mapper.class=x.M").class("x.M", "m.wasm");
    assert_eq!(case.problems(), ["the cached file `/w/mid/part-00000` needs the output of `a` as files"]);
}

/// `a` to `b` to `c`, where `b` writes `middle`.
fn three(first: &str, middle: &str, last: &str) -> Case {
    chain(&[
        step("a", "b", ["/in", "/a"], first, ""),
        step("b", "c", ["/a", middle], "", ""),
        step("c", "end", [middle, "/out"], last, ""),
    ])
}

#[test]
fn a_directory_that_is_used_again_is_refused() {
    assert_eq!(three("", "/in", "").problems(), ["`b` writes `/in`, which `a` has used before it"]);
    assert_eq!(three("", "/out", "").problems(), ["`c` writes `/out`, which `b` has used before it"]);
}

#[test]
fn a_steps_directory_may_be_deleted_unless_it_is_still_to_be_read() {
    let early = [delete("/a"), delete("/b")].concat();
    assert_eq!(three(&early, "/b", &delete("/a")).text(), three("", "/b", "").text());
    assert_eq!(three(&delete("/out"), "/b", "").table("[output]")[2], "overwrite = true");
    assert_eq!(three("", "/b", &delete("/b")).problems(), ["`c` deletes `/b` before it is read"]);
}

#[test]
fn paths_are_matched_once_their_expressions_are_filled_in() {
    let case = || three("", "/tmp/${wf:id()}", "");
    assert_eq!(case().problems(), ["`wf:id()` has no value outside a running workflow"]);
    assert_eq!(case().define("wf:id", "7").table("[[input]]")[0], r#"job = "b""#);
}

#[test]
fn any_route_but_one_chain_is_refused() {
    let first = |next| step("a", next, ["/in", "/a"], "", "");
    let second = |name, next| step(name, next, ["/a", "/out"], "", "");
    for (steps, expected) in [
        ([first("b"), second("b", "a")], "<ok> leads back to `a`, in a cycle"),
        ([first("end"), second("b", "end")], "<ok> leads to `end`, not to `b`"),
        ([first("b"), second("b", "fail")], "<ok> leads to `fail`, not to `end`"),
        ([first("a"), second("a", "end")], "two actions are called `a`"),
        ([first("b").replace("'fail'", "'b'"), second("b", "end")], "<error> of `a` leads to the action `b`"),
        ([first("b").replace("<ok to='b'/>", ""), second("b", "end")], "nothing leads to `b`"),
    ] {
        assert_eq!(chain(&steps).problems(), [expected]);
    }
}
