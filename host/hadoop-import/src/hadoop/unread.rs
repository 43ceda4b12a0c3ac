//! What to make of a property that translation has no use for.
//!
//! In the tables, `*` stands for any text.

/// MapReduce's properties, after `mapred.` or `mapreduce.`, that say only where, how fast and under
/// whose name a job runs.
const HARMLESS_IN_MAPREDUCE: &[&[&str]] = &[
    // Identity and scheduling.
    &["job.name", "job.id", "job.tags", "job.user.name", "job.submithost*", "workflow.*"],
    &["*queue.name", "job.queuename", "job.priority", "fairscheduler.*", "job.running.*"],
    &["*node-label-expression", "*speculative*", "*slowstart*", "job.ubertask.*", "*preempt*"],
    // The number of map tasks is a hint, which moves only the cuts between a map-only job's parts.
    &["map.tasks", "job.maps", "job.max.map", "job.max.split.locations", "job.split.metainfo.*"],
    &["*split.minsize.per.*", "min.split.size.per.*", "input.fileinputformat.numinputfiles"],
    &["input.fileinputformat.list-status.*", "input.num.files"],
    // Memory and the JVM.
    &["*memory*", "*.cpu.vcores", "*java.opts", "*.env", "*.ulimit", "child.tmp", "*jvm.*"],
    &["jar", "job.jar*", "*classpath*", "job.classloader*", "application.*", "app-submission.*"],
    // The shuffle.
    &["task.io.sort.*", "map.sort.*", "*shuffle.*", "*merge.*", "*buffer.percent", "ifile.*"],
    &["compress.map.output", "map.output.compress*", "reduce.parallel.copies", "task.spill.*"],
    &["map.combine.minspills", "task.combine.progress.records", "job.encrypted-intermediate-*"],
    // Retries, logs and reports.
    &["*attempts*", "*timeout*", "max.tracker.failures", "job.maxtaskfailures.*", "task.ping-*"],
    &["*log.level", "*userlog.*", "job.log4j-*", "task.profile*", "task.files.preserve.*"],
    &["*debug.script", "job.counters.*", "job.end-notification.*", "job.emit-timeline-data"],
    &["*skip.proc-count.*", "job.skip.outdir", "job.redacted-properties", "*local-fs.*"],
    // The cluster.
    &["framework.name", "cluster.*", "client.*", "admin.*", "jobhistory.*", "jobtracker.*"],
    &["job.tracker*", "tasktracker.*", "local.dir", "system.dir", "temp.dir", "job.dir"],
    &["job.acl-*", "*token*", "job.credentials.*", "job.hdfs-servers*", "job.sharedcache.*"],
    &["submit.replication", "used.genericoptionsparser", "job.finish-when-all-reducers-done"],
    &["*cache.*.filesizes", "*cache.*.timestamps", "*cache.*.visibilities", "job.cache.limit.*"],
    &["create.symlink", "job.cache.symlink.create", "job.dfs.storage.*"],
    // Committing.
    &["fileoutputcommitter.*", "outputcommitter.factory.scheme.*", "*setup.cleanup.needed"],
];

/// The properties of the systems around MapReduce, and a few of its own from before it had a prefix.
const HARMLESS_ELSEWHERE: &[&[&str]] = &[
    &["yarn.*", "dfs.*", "fs.*", "file.*block*size", "ha.*", "ipc.*", "rpc.*", "net.topology.*"],
    &["hadoop.tmp.dir", "hadoop.job.*", "hadoop.http.*", "hadoop.proxyuser.*", "hadoop.rpc.*"],
    &["hadoop.security.*", "hadoop.ssl.*", "hadoop.registry.*", "hadoop.zk.*"],
    &["io.sort.*", "io.file.buffer.size", "io.bytes.per.checksum", "io.native.lib.available"],
    &["io.compression.*", "io.seqfile.*", "zlib.compress.*", "bzip2.compress.*"],
    &["keep.failed.task.files", "keep.task.files.pattern", "min.num.spills.for.combine"],
    &["jobclient.*", "job.end.*"],
    &["oozie.launcher.*", "oozie.action.sharelib.*", "oozie.action.external.stats.write"],
    &["oozie.*libpath", "oozie.wf.*", "oozie.mapreduce.uber.jar", "oozie.action.rootlogger.*"],
];

/// Properties that change nothing while they have the value given.
const HARMLESS_AT: &[(&str, &str)] = &[
    ("mapred*.failures.*percent", "0"),
    ("mapreduce.*.skip.max*", "0"),
    ("mapred.skip.*.max.skip.*", "0"),
    ("mapreduce.job.skiprecords", "false"),
    ("mapred.skip.on", "false"),
    ("mapreduce.output.basename", "part"),
    ("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", "false"),
    ("mapred.map.runner.class", "org.apache.hadoop.mapred.MapRunner"),
    ("mapred.output.committer.class", "org.apache.hadoop.mapred.FileOutputCommitter"),
    ("map.sort.class", "org.apache.hadoop.util.QuickSort"),
    ("mapreduce.job.map.output.collector.class", "org.apache.hadoop.mapred.MapTask$MapOutputBuffer"),
];

/// What replaces the features that are not imported.
const ADVICE: &[(&[&str], &str)] = &[
    (&["mo.*", "mapreduce.multipleoutputs*"], "write an [outputs.NAME] table for each named output"),
    (&["stream.*", "*.pipes.*"], "rewrite the command as a plugin"),
    (&["mapred*.skip*", "mapred*.failures.*"], "set `bad-records` on the input"),
    (&["*.pathFilter.class"], "choose the files with a glob or a `dispatcher`"),
    (&["*.cache.archives"], "unpack the archive and list what is needed in the plugin's `files`"),
    (&["mapreduce.output.basename"], "set the output's `name`"),
    (&["chain.*"], "write one plugin for the chain"),
    (&["mapreduce.partition.*", "mapred.text.key.*"], "emit tuple keys and set `group-by` and `order`"),
];

/// Whether a property, by its current name, cannot change the records that a job writes.
pub fn is_harmless(name: &str, value: Option<&str>) -> bool {
    if let Some((_, harmless)) = HARMLESS_AT.iter().find(|(pattern, _)| matches(pattern, name)) {
        return value.map(str::trim) == Some(harmless);
    }
    let (table, name) = match name.split_once('.') {
        Some(("mapred" | "mapreduce", rest)) => (HARMLESS_IN_MAPREDUCE, rest),
        _ => (HARMLESS_ELSEWHERE, name),
    };
    table.iter().copied().flatten().any(|pattern| matches(pattern, name))
}

/// What to write by hand in place of a property.
pub fn advice(name: &str) -> &'static str {
    let found = ADVICE.iter().find(|(patterns, _)| patterns.iter().any(|it| matches(it, name)));
    found.map_or("if a plugin needs it, make it an option in --class", |(_, advice)| advice)
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    let skip = |text, piece| str::split_once(text, piece).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, skip)).is_some()
}
