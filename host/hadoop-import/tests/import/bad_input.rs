//! Input that is damaged, or too large to be honest.

use crate::{Case, configuration};

#[test]
fn unreadable_input_is_reported_with_its_file_and_line() {
    for (case, error) in [
        (Case::new("<a>\n</b>"), "job.xml:2: invalid XML: expected 'a' tag, not 'b' at 2:1"),
        (Case::new(b"<a>\n\xe9</a>"), "job.xml:2: this is not UTF-8 text; save the file as UTF-8"),
        (Case::new("<configuration>\n<property/></configuration>"), "job.xml:2: this <property> has no <name>"),
        (
            Case::job("").file("job.properties", "a=1\nb=C:\\users"),
            r"job.properties:2: `\u` must be followed by a character's four hex digits; write `\\` for a backslash",
        ),
    ] {
        assert_eq!(case.error(), error);
    }
}

#[test]
fn a_class_table_must_name_its_plugin() {
    assert_eq!(
        Case::job("").class("x.M", "{ a = 1 }").error(),
        r#"cannot read --class x.M={ a = 1 }: the table needs a `plugin`, as in { plugin = "words", lowercase = true }"#
    );
}

#[test]
fn bad_values_are_not_replaced_by_defaults() {
    assert_eq!(
        Case::job("mapred.reduce.tasks=-1\nmapred.output.compress=yes").problems(),
        [
            "`mapred.reduce.tasks` is `-1`, which is not a whole number from 0 up",
            "`mapred.output.compress` is `yes`, which is not true or false",
        ]
    );
}

#[test]
fn a_quoted_name_node_is_refused() {
    assert_eq!(Case::job("fs.defaultFS='hdfs://nn'").problems(), ["the name node `'hdfs://nn'` is not a URL"]);
}

#[test]
fn settings_copied_to_many_actions_or_plugins_are_bounded() {
    let global = configuration(&format!("a={}", "${b}".repeat(5000)));
    let actions = "<action><map-reduce/></action>".repeat(100);
    assert_eq!(
        Case::new(format!("<workflow-app><global>{global}</global>{actions}</workflow-app>")).error(),
        "job.xml:3: filling in `${}` takes more than the limit of 64 MiB"
    );
    let list = (0..2000).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let case = Case::job(&format!("mapred.input.dir={list}\nmapred.cache.files={list}\nmapred.mapper.class=M"));
    assert_eq!(
        case.class("M", "m.wasm").problems(),
        ["listing the cached files for each plugin takes more than the limit of 4 MiB"]
    );
}

#[test]
fn entities_deep_nesting_and_huge_files_are_refused() {
    for (xml, error) in [
        (
            "<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>".to_owned(),
            "job.xml:1: <!DOCTYPE> is not read; remove it and write out its entities",
        ),
        ("<a>".repeat(100_000) + &"</a>".repeat(100_000), "job.xml:1: elements nest deeper than the limit of 32"),
        ("<a xmlns:b='c'>".repeat(2000), "job.xml:1: there are more than the limit of 1000 namespaces"),
        (" ".repeat(5 << 20), "job.xml is larger than 4 MiB, the limit for a job definition"),
    ] {
        assert_eq!(Case::new(xml).error(), error);
    }
}

#[test]
fn cyclic_and_exploding_properties_are_refused() {
    assert_eq!(
        Case::job("mapred.input.dir=${a}\na=${b}\nb=${a}").problems(),
        ["`${a}` takes more than 100 substitutions"]
    );
    let exploding = format!("mapred.input.dir=${{a}}\na={}\nb={}", "${b}".repeat(50), "x".repeat(9000));
    assert_eq!(Case::job(&exploding).problems(), ["a value grows past the limit of 128 KiB"]);
}

#[test]
fn a_deeply_nested_expression_is_refused() {
    let path = format!("${{{}1{}}}", "(".repeat(50_000), ")".repeat(50_000));
    let properties = configuration(&format!("mapred.input.dir=in\nmapred.output.dir={path}"));
    assert_eq!(
        Case::new(format!("<map-reduce>{properties}</map-reduce>")).problems(),
        [format!("`${{{}…` is not an expression that can be read", "(".repeat(120))]
    );
}

#[test]
fn damaged_input_gives_an_error_or_valid_toml() {
    let settings = configuration(
        r"mapred.input.dir.formats=${a}/{b,c};@mapred.TextInputFormat,é\,;x.F
          mapred.output.dir=${empty a ? 'é' : replaceAll(concat(a, '/o'), '(o)', '$1')}
          mapred.reduce.tasks=${n * 2 % 5}
          textinputformat.record.delimiter=&#10;${appendAll(a, urlEncode(a), '/')}",
    );
    let xml = format!(
        "<action><map-reduce><name-node>hdfs://n:1</name-node><file>f#g</file>
         <prepare><delete path='${{a}}/o'/></prepare>{settings}</map-reduce></action>"
    );
    let files = [("job.xml", xml.as_str()), ("job.properties", "a : /\\u00e9\\\n ${n}\nn=3")];
    let mut case = Case::new(&xml).file(files[1].0, files[1].1).class("x.F", "f.wasm");
    case.text();

    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let pieces = ["", "${", "}", "\\", "'", "\"", "(", ",", ";", ":", "é", "\n", "<", "..", "-", "9999999999"];
    let mut accepted_count = 0;
    for round in 0..4000 {
        let (name, original) = files[usize::from(round % 4 == 0)];
        let mut bytes = original.as_bytes().to_vec();
        for _ in 0..=below(2) {
            let start = below(bytes.len());
            let end = bytes.len().min(start + below(3));
            bytes.splice(start..end, pieces[below(pieces.len())].bytes());
        }
        case = case.file(name, bytes);
        if let Ok(text) = millrace_hadoop_import::import(&case.request) {
            text.parse::<toml::Table>().unwrap();
            accepted_count += 1;
        }
        case = case.file(name, original);
    }
    assert!((100..3900).contains(&accepted_count), "{accepted_count} of 4000 inputs were accepted");
}
