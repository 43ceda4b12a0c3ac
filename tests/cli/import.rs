//! `host import`, with the job that it prints run.

use millrace_tests::TestDirectory;

const WORKFLOW: &str = r#"<workflow-app name="ranks"><start to="count"/>
  <action name="count"><map-reduce><configuration>
    <property name="mapred.input.dir" value="in"/>
    <property name="mapred.mapper.class" value="org.apache.hadoop.mapred.lib.TokenCountMapper"/>
    <property name="mapred.reducer.class" value="org.apache.hadoop.mapred.lib.LongSumReducer"/>
    <property name="mapred.output.format.class" value="org.apache.hadoop.mapred.SequenceFileOutputFormat"/>
    <property name="mapred.output.key.class" value="org.apache.hadoop.io.Text"/>
    <property name="mapred.output.value.class" value="org.apache.hadoop.io.LongWritable"/>
    <property name="mapred.output.dir" value="counts"/>
  </configuration></map-reduce><ok to="sort"/></action>
  <action name="sort"><map-reduce><configuration>
    <property name="mapred.input.dir" value="counts"/>
    <property name="mapred.input.format.class" value="org.apache.hadoop.mapred.SequenceFileInputFormat"/>
    <property name="mapred.mapper.class" value="org.apache.hadoop.mapred.lib.InverseMapper"/>
    <property name="mapred.output.dir" value="out"/>
  </configuration></map-reduce><ok to="end"/></action>
<end name="end"/></workflow-app>"#;

#[test]
fn a_chain_of_actions_runs_as_a_pipeline() {
    let directory = TestDirectory::with([("workflow.xml", WORKFLOW), ("in", "a b a c a\nb a a a a a a a\n")]);
    let job = directory.host(&["import", "workflow.xml"]).succeeded().stdout;
    assert_eq!(directory.output_of(&job, &[]), "1\tc\n2\tb\n10\ta\n");
    assert!(!directory.path("counts").exists());
}
