//! Hadoop's properties and classes.

use crate::Case;

#[test]
fn old_names_become_a_job_file() {
    let case = Case::job(
        "mapred.job.queue.name=${undefined}
         mapred.mapper.class=@mapred.lib.TokenCountMapper
         mapred.combiner.class=@mapred.lib.LongSumReducer
         mapred.reducer.class=@mapred.lib.LongSumReducer
         mapred.reduce.tasks= 2
         mapred.mapoutput.key.class=@io.Text
         mapred.output.value.class=@io.LongWritable
         mapred.textoutputformat.separator=, 
         mapred.output.compress=TRUE
         mapred.output.compression.codec=@io.compress.GzipCodec",
    );
    let expected = r#"# Ignored, since they cannot change the records written:
#   mapred.job.queue.name

[params]
input = "in"
output = "out"

[[input]]
path = "${input}"
format = "text"
mapper = "words"

[reduce]
reducer = "sum"
combiner = "sum"
tasks = 2
key-type = "text"

[output]
path = "${output}"
format = { plugin = "text", field-separator = ", " }
compression = "gzip"
value-type = "i64"
"#;
    assert_eq!(case.text(), expected);
}

#[test]
fn new_names_give_options_to_stock_plugins() {
    let case = Case::job(
        r"mapreduce.job.inputformat.class=@mapreduce.lib.input.KeyValueTextInputFormat
          mapreduce.input.keyvaluelinerecordreader.key.value.separator=::
          textinputformat.record.delimiter=&#13;&#10;
          mapreduce.job.map.class=@mapreduce.lib.map.RegexMapper
          mapreduce.mapper.regex=<![CDATA[<(\w)>]]>
          mapreduce.mapper.regexmapper..group=1
          mapreduce.input.fileinputformat.input.dir.recursive=true
          mapreduce.input.fileinputformat.split.maxsize=0x400",
    );
    assert_eq!(
        case.table("[[input]]")[1..],
        [
            r#"format = { plugin = "key-value-text", delimiter = "\r\n", separator = ":" }"#,
            r#"mapper = { plugin = "grep", pattern = "<(\\w)>", group = 1 }"#,
            "recursive = true",
            "split-size = 1024",
        ]
    );
}

#[test]
fn multiple_inputs_get_a_table_each() {
    let case = Case::job(
        "mapred.input.format.class=@mapred.lib.DelegatingInputFormat
         mapred.mapper.class=@mapred.lib.DelegatingMapper
         mapred.input.dir.formats=a;@mapred.TextInputFormat, b/;@mapred.SequenceFileInputFormat
         mapred.input.dir.mappers=b;x.B,a;x.A
         mapred.reduce.tasks=0
         mapred.reducer.class=x.Unused",
    );
    let case = case.class("x.A", "{ plugin = 'words', lowercase = true }").class("x.B", "b.wasm");
    let expected = r#"# Ignored, since they cannot change the records written:
#   mapred.input.dir
#   mapred.reducer.class

[params]
input1 = "a"
input2 = "b"
output = "out"

[[input]]
path = "${input1}"
format = "text"
mapper = { plugin = "words", lowercase = true }

[[input]]
path = "${input2}"
format = "sequence-file"
mapper = "b.wasm"

[output]
path = "${output}"
format = "text"
"#;
    assert_eq!(case.text(), expected);
}

#[test]
fn one_error_lists_all_that_has_no_counterpart() {
    let case = Case::job(
        "mapred.mapper.class=x.Job$Map
         mapred.output.value.groupfn.class=x.Group
         mapred.output.compress=true
         mapred.output.compression.codec=x.Lzo
         mapred.max.map.failures.percent=5
         x.password=secret",
    );
    let expected = "cannot import job.xml:
  job.xml:4: mapper class `x.Job$Map` has no counterpart
    add --class 'x.Job$Map=PLUGIN'
  job.xml:5: comparator class `x.Group` has no counterpart
    add -D mapred.output.value.groupfn.class= to drop it, then emit tuple keys and set `group-by` in [reduce]
  job.xml:7: codec class `x.Lzo` has no counterpart
    choose another, as with -D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec
  job.xml:8: property `mapred.max.map.failures.percent` has no counterpart
    add -D mapred.max.map.failures.percent= to drop it; set `bad-records` on the input
  job.xml:9: property `x.password` has no counterpart
    add -D x.password= to drop it; if a plugin needs it, make it an option in --class";
    assert_eq!(case.error(), expected);
}

#[test]
fn a_define_sets_or_drops_a_property() {
    let case = Case::job("x.level=3").define("x.level", "").define("mapreduce.job.reduces", "4");
    assert!(case.text().starts_with("# Left out, since they are blank or were dropped with -D:\n#   x.level\n"));
    assert_eq!(case.table("[reduce]"), [r#"reducer = "identity""#, "tasks = 4"]);
}

#[test]
fn properties_refer_to_each_other_and_paths_to_the_default_file_system() {
    let case = Case::job(
        "fs.default.name=hdfs://nn:8020
         dir.b=/data
         mapred.input.dir=${dir.${which}}/x,file:///tmp/y",
    );
    assert_eq!(
        case.define("which", "b").table("[params]"),
        [r#"input1 = "hdfs://nn:8020/data/x""#, r#"input2 = "/tmp/y""#, r#"output = "hdfs://nn:8020/user/ann/out""#]
    );
}

#[test]
fn a_compressed_sequence_file_has_hadoops_defaults_and_names_custom_classes() {
    let case = Case::job(
        "mapred.output.format.class=@mapred.SequenceFileOutputFormat
         mapred.output.compress=true
         mapred.output.value.class=x.Page",
    );
    assert_eq!(
        case.table("[output]")[1..],
        [
            r#"format = { plugin = "sequence-file", compression-type = "record", value-class = "x.Page" }"#,
            r#"compression = "deflate""#,
            r#"value-type = "bytes""#,
        ]
    );
}

#[test]
fn a_sequence_file_names_a_class_that_is_not_its_types_usual_one() {
    let case = Case::job(
        "mapred.output.format.class=@mapred.SequenceFileOutputFormat
         mapred.output.key.class=@io.UTF8",
    );
    assert_eq!(
        case.table("[output]")[1..],
        [r#"format = { plugin = "sequence-file", key-class = "org.apache.hadoop.io.UTF8" }"#, r#"key-type = "text""#]
    );
}

#[test]
fn counts_widen_to_i64_unless_a_sequence_file_would_show_it() {
    let case = Case::job(
        "mapreduce.job.map.class=@mapreduce.lib.map.TokenCounterMapper
         mapreduce.job.reduce.class=@mapreduce.lib.reduce.IntSumReducer
         mapreduce.job.output.value.class=@io.IntWritable",
    );
    assert_eq!(case.table("[output]")[2], r#"value-type = "i64""#);
    let format = "org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat";
    assert_eq!(
        case.define("mapreduce.job.outputformat.class", format).problems(),
        ["the SequenceFile would hold LongWritable in place of `org.apache.hadoop.io.IntWritable`"]
    );
}

#[test]
fn a_total_order_may_descend() {
    let case = Case::job(
        "mapred.partitioner.class=@mapred.lib.TotalOrderPartitioner
         mapreduce.totalorderpartitioner.path=cuts
         mapred.output.key.comparator.class=@io.LongWritable$DecreasingComparator",
    );
    assert_eq!(case.table("[reduce]")[1..], [r#"partitioner = "range""#, "tasks = 1", r#"order = "descending""#]);
}

#[test]
fn the_api_switch_chooses_between_two_classes() {
    let case = Case::job(
        "mapred.mapper.class=@mapred.lib.IdentityMapper
         mapreduce.map.class=@mapreduce.lib.map.InverseMapper",
    );
    assert_eq!(case.problems(), ["`mapred.mapper.class` and `mapreduce.map.class` name different classes"]);
    assert_eq!(case.define("mapred.mapper.new-api", "true").table("[[input]]")[2], r#"mapper = "swap""#);
}

#[test]
fn a_saved_configuration_keeps_final_values_and_counts_hadoops_defaults() {
    let case = Case::new(
        "<configuration>
           <property name='mapred.input.dir' value='in' final='true'/>
           <property name='mapred.input.dir' value='other'/>
           <property name='mapred.output.dir' value='out'/>
           <property name='tfile.io.chunk.size' value='1'><source>core-default.xml</source></property>
         </configuration>",
    );
    assert_eq!(case.table("[params]")[0], r#"input = "in""#);
    assert_eq!(case.text().lines().nth(1), Some("#   1 more that came from Hadoop's files of defaults"));
}

#[test]
fn text_cannot_leave_its_string_or_comment_or_become_a_parameter() {
    let case = Case::job(
        r#"mapred.textoutputformat.separator="${x}\&#10;
           mapred.output.dir=a${
           yarn.a&#10;[b]=1"#,
    );
    assert_eq!(case.text().lines().nth(1), Some(r"#   yarn.a\n[b]"));
    assert_eq!(
        case.table("[output]"),
        [r#"path = "a$${""#, r#"format = { plugin = "text", field-separator = "\"$${x}\\\n" }"#]
    );
}
