//! Oozie's workflows and actions.

use crate::{Case, configuration};

const PATHS: &str = "mapred.input.dir=/in\nmapred.output.dir=/out\n";

/// An action called `name` that leads to the end, with `elements` before its configuration.
pub fn action(name: &str, elements: &str, properties: &str) -> String {
    let body = format!("<map-reduce>{elements}{}</map-reduce>", configuration(properties));
    format!("<action name='{name}'>{body}<ok to='end'/><error to='fail'/></action>")
}

/// A workflow that starts at the node `a`.
pub fn workflow(nodes: &str) -> String {
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:1.0' name='wf'><start to='a'/>{nodes}
         <kill name='fail'><message>${{wf:lastErrorNode()}}</message></kill><end name='end'/>
         </workflow-app>"
    )
}

#[test]
fn deleting_the_output_becomes_overwrite() {
    let elements = "<job-tracker>${unset}</job-tracker><name-node>${nameNode}</name-node>
                    <prepare><delete path='${nameNode}/user/${wf:user()}//out/'/></prepare>";
    let case = Case::new(workflow(&action("a", elements, "mapred.input.dir=${data}\nmapred.output.dir=out")))
        .file("job.properties", "nameNode=hdfs://nn:8020\ndata=/user/${user.name}/in");
    assert_eq!(
        case.table("[params]"),
        [r#"input = "hdfs://nn:8020/user/ann/in""#, r#"output = "hdfs://nn:8020/user/ann/out""#]
    );
    assert_eq!(case.table("[output]")[2], "overwrite = true");
}

#[test]
fn a_local_name_node_gives_plain_paths() {
    let elements = "<name-node>${nn}</name-node><prepare><delete path='${nn}/out'/></prepare>";
    let case = Case::new(action("a", elements, PATHS)).define("nn", "file://");
    assert_eq!(case.table("[params]"), [r#"input = "/in""#, r#"output = "/out""#]);
    assert_eq!(case.table("[output]")[2], "overwrite = true");
}

#[test]
fn deleting_any_other_path_is_refused() {
    let elements = "<name-node>hdfs://a</name-node>
                    <prepare><delete path='hdfs://b/out'/><delete path='/'/></prepare>";
    assert_eq!(
        Case::new(action("a", elements, PATHS)).problems(),
        [
            "<delete> of `hdfs://b/out` has no counterpart; the output is `hdfs://a/out`",
            "<delete> of `hdfs://a/` has no counterpart; the output is `hdfs://a/out`",
        ]
    );
}

#[test]
fn parameters_come_from_flags_then_properties_then_config_default_then_the_workflow() {
    let declared = ["a", "b", "c", "d"].map(|name| format!("<property><name>{name}</name><value>4</value></property>"));
    let action = action("a", "", "mapred.input.dir=${a}${b}${c}${d}\nmapred.output.dir=out");
    let case = Case::new(workflow(&format!("<parameters>{}</parameters>{action}", declared.concat())))
        .file("config-default.xml", configuration("a=3\nb=3\nc=3"))
        .file("job.properties", "a=2\nb=2")
        .define("a", "1");
    assert_eq!(case.table("[params]")[0], r#"input = "1234""#);
}

#[test]
fn an_actions_properties_win_over_global_ones_and_those_over_job_xml() {
    let global = configuration("mapred.input.dir=global\nmapred.output.dir=global");
    let action = action("a", "<job-xml>${wf:appPath()}/more.xml</job-xml>", "mapred.input.dir=\t own ");
    let case = Case::new(workflow(&format!("<global>{global}</global>{action}")))
        .file("more.xml", configuration("mapred.output.dir=more\nmapred.reduce.tasks=${1 + 2}"))
        .define("oozie.wf.application.path", "hdfs://nn/apps/wf");
    assert_eq!(case.table("[params]"), [r#"input = "own""#, r#"output = "global""#]);
    assert_eq!(case.table("[reduce]")[1], "tasks = 3");
}

#[test]
fn every_missing_parameter_is_named() {
    let properties = "mapred.input.dir=${root}/${day}\nmapred.output.dir=${root}/${wf:id()}";
    assert_eq!(
        Case::new(action("a", "", properties)).problems(),
        ["`${root}` has no value", "`${day}` has no value", "`wf:id()` has no value outside a running workflow"]
    );
}

#[test]
fn a_parameter_handed_on_as_a_property_is_not_dropped() {
    let case = Case::new(action("a", "", &format!("{PATHS}level=${{level}}")));
    let case = case.file("config-default.xml", configuration("level=3"));
    assert_eq!(case.problems(), ["property `level` has no counterpart"]);
}

#[test]
fn cached_files_go_to_custom_plugins() {
    let elements = "<file>lists/stop.txt#stop</file><file>lib/a.jar</file>";
    let case = Case::new(action("a", elements, &format!("{PATHS}mapred.mapper.class=x.M")));
    assert_eq!(
        case.class("x.M", "m.wasm").table("[[input]]")[2],
        r#"mapper = { plugin = "m.wasm", files = { stop = "lists/stop.txt" } }"#
    );
}

#[test]
fn control_flow_and_other_actions_are_refused_by_name() {
    let nodes = [
        "<fork name='a'/><action name='b'><pig/></action><join name='c'/><decision name='d'/>",
        &action("e", "<streaming><mapper>${command}</mapper></streaming>", PATHS),
        &action("f", "<archive>a.zip</archive><config-class>x.C</config-class>", PATHS),
    ];
    assert_eq!(
        Case::new(workflow(&nodes.concat())).define("command", "/bin/cat").problems(),
        [
            "fork `a` has no counterpart",
            "pig action `b` has no counterpart",
            "join `c` has no counterpart",
            "decision `d` has no counterpart",
            "streaming mapper `/bin/cat` has no counterpart",
            "archive `a.zip` has no counterpart",
            "config-class `x.C` has no counterpart",
        ]
    );
}

#[test]
fn an_action_that_never_runs_is_refused() {
    assert_eq!(Case::new(workflow(&action("b", "", PATHS))).problems(), ["<start> leads to `a`, not to `b`"]);
}

#[test]
fn prefixes_line_ends_and_byte_order_marks_change_nothing() {
    let plain = workflow(&action("a", "", PATHS));
    let prefixed = plain.replace('<', "<w:").replace("<w:/", "</w:").replace("xmlns", "xmlns:w");
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [prefixed.into_bytes(), windows.into_bytes(), utf16] {
        assert_eq!(Case::new(variant).text(), Case::new(&plain).text());
    }
}
