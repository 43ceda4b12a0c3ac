//! The names of the properties that are translated, and the older names that mean the same.

/// The input paths, parted by commas.
pub const INPUT_DIR: &str = "mapreduce.input.fileinputformat.inputdir";
/// Whether subdirectories are read.
pub const RECURSIVE: &str = "mapreduce.input.fileinputformat.input.dir.recursive";
/// The least size of a split.
pub const MIN_SPLIT: &str = "mapreduce.input.fileinputformat.split.minsize";
/// The greatest size of a split.
pub const MAX_SPLIT: &str = "mapreduce.input.fileinputformat.split.maxsize";
/// MultipleInputs' format for each path.
pub const DIR_FORMATS: &str = "mapreduce.input.multipleinputs.dir.formats";
/// MultipleInputs' mapper for each path.
pub const DIR_MAPPERS: &str = "mapreduce.input.multipleinputs.dir.mappers";
/// What ends a record of text.
pub const DELIMITER: &str = "textinputformat.record.delimiter";
/// What parts key from value in a line.
pub const KEY_SEPARATOR: &str = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
/// NLineInputFormat's lines for each task.
pub const LINES: &str = "mapreduce.input.lineinputformat.linespermap";
/// FixedLengthInputFormat's record length.
pub const RECORD_LENGTH: &str = "fixedlengthinputformat.record.length";
/// RegexMapper's pattern.
pub const PATTERN: &str = "mapreduce.mapper.regex";
/// RegexMapper's group. The two dots are Hadoop's.
pub const GROUP: &str = "mapreduce.mapper.regexmapper..group";
/// The class of the mappers' keys.
pub const MAP_KEY: &str = "mapreduce.map.output.key.class";
/// The class of the mappers' values.
pub const MAP_VALUE: &str = "mapreduce.map.output.value.class";
/// The number of reduce tasks.
pub const REDUCES: &str = "mapreduce.job.reduces";
/// The comparator that sorts keys.
pub const SORT: &str = "mapreduce.job.output.key.comparator.class";
/// The comparator that groups keys.
pub const GROUPING: &str = "mapreduce.job.output.group.comparator.class";
/// The output directory.
pub const OUTPUT_DIR: &str = "mapreduce.output.fileoutputformat.outputdir";
/// The class of the output's keys.
pub const OUTPUT_KEY: &str = "mapreduce.job.output.key.class";
/// The class of the output's values.
pub const OUTPUT_VALUE: &str = "mapreduce.job.output.value.class";
/// What TextOutputFormat puts between key and value.
pub const FIELD_SEPARATOR: &str = "mapreduce.output.textoutputformat.separator";
/// Whether the output is compressed.
pub const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
/// The output's codec.
pub const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
/// What a SequenceFile compresses at a time.
pub const COMPRESSION_TYPE: &str = "mapreduce.output.fileoutputformat.compress.type";
/// The files in the distributed cache.
pub const CACHE_FILES: &str = "mapreduce.job.cache.files";
/// The file system of paths that name none.
pub const FILE_SYSTEM: &str = "fs.defaultFS";
/// Where relative paths start.
pub const WORKING_DIR: &str = "mapreduce.job.working.dir";
/// Who runs the job.
pub const USER: &str = "mapreduce.job.user.name";
/// Whether the map side uses the `mapreduce` API.
pub const NEW_MAPPER: &str = "mapred.mapper.new-api";
/// Whether the reduce side uses the `mapreduce` API.
pub const NEW_REDUCER: &str = "mapred.reducer.new-api";

/// A part that a Java class plays in a job. Each of Hadoop's two APIs has a property for it.
#[derive(Clone, Copy, PartialEq)]
pub struct Role {
    /// What messages call it.
    pub title: &'static str,
    /// The property of the `mapred` API.
    pub old: &'static str,
    /// The property of the `mapreduce` API.
    pub new: &'static str,
}

/// Reads records from files.
pub const INPUT_FORMAT: Role =
    Role { title: "input format", old: "mapred.input.format.class", new: "mapreduce.job.inputformat.class" };
/// Turns input records into keys and values.
pub const MAPPER: Role = Role { title: "mapper", old: "mapred.mapper.class", new: "mapreduce.job.map.class" };
/// Folds values before the shuffle.
pub const COMBINER: Role = Role { title: "combiner", old: "mapred.combiner.class", new: "mapreduce.job.combine.class" };
/// Picks each key's reduce task.
pub const PARTITIONER: Role =
    Role { title: "partitioner", old: "mapred.partitioner.class", new: "mapreduce.job.partitioner.class" };
/// Turns each key's values into output records.
pub const REDUCER: Role = Role { title: "reducer", old: "mapred.reducer.class", new: "mapreduce.job.reduce.class" };
/// Writes records to files.
pub const OUTPUT_FORMAT: Role =
    Role { title: "output format", old: "mapred.output.format.class", new: "mapreduce.job.outputformat.class" };

/// The current name of a property that may be deprecated.
pub fn current(name: &str) -> &str {
    match name {
        "mapred.input.dir" => INPUT_DIR,
        "mapred.input.dir.recursive" => RECURSIVE,
        "mapred.min.split.size" => MIN_SPLIT,
        "mapred.max.split.size" => MAX_SPLIT,
        "mapred.input.dir.formats" => DIR_FORMATS,
        "mapred.input.dir.mappers" => DIR_MAPPERS,
        "key.value.separator.in.input.line" => KEY_SEPARATOR,
        "mapred.line.input.format.linespermap" => LINES,
        "mapred.mapper.regex" => PATTERN,
        "mapred.mapper.regex.group" => GROUP,
        "mapred.mapoutput.key.class" => MAP_KEY,
        "mapred.mapoutput.value.class" => MAP_VALUE,
        "mapred.reduce.tasks" => REDUCES,
        "mapred.output.key.comparator.class" => SORT,
        "mapred.output.value.groupfn.class" => GROUPING,
        "mapred.output.dir" => OUTPUT_DIR,
        "mapred.output.key.class" => OUTPUT_KEY,
        "mapred.output.value.class" => OUTPUT_VALUE,
        "mapred.textoutputformat.separator" => FIELD_SEPARATOR,
        "mapred.output.compress" => COMPRESS,
        "mapred.output.compression.codec" => CODEC,
        "mapred.output.compression.type" => COMPRESSION_TYPE,
        "mapred.cache.files" => CACHE_FILES,
        "fs.default.name" => FILE_SYSTEM,
        "mapred.working.dir" => WORKING_DIR,
        "user.name" => USER,
        "mapreduce.inputformat.class" => INPUT_FORMAT.new,
        "mapreduce.map.class" => MAPPER.new,
        "mapreduce.combine.class" => COMBINER.new,
        "mapreduce.partitioner.class" => PARTITIONER.new,
        "mapreduce.reduce.class" => REDUCER.new,
        "mapreduce.outputformat.class" => OUTPUT_FORMAT.new,
        other => other,
    }
}

/// Whether a current name is one of MapReduce's own, and not just a parameter.
pub fn is_hadoops(name: &str) -> bool {
    name.starts_with("mapred.")
        || name.starts_with("mapreduce.")
        || [DELIMITER, RECORD_LENGTH, FILE_SYSTEM].contains(&name)
}
