import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.RegexMapper;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.map.WrappedMapper;
import org.apache.hadoop.mapreduce.task.MapContextImpl;

/** {@code words} and {@code grep} emit what TokenCounterMapper and RegexMapper do. */
final class Mappers {
    private static final List<String> LINES = List.of(
            "", " ", "  two  spaces  ", "tab\tfeed\fvertical\013tab", "nul\0inside", "unit\037separator",
            "no\u00a0break em\u2003space wide\u3000space", "next\u0085line line\u2028separator",
            "cr\rlf\ncrlf\r\nend", "ends in a line feed\n",
            "Ünïcödé ÉCOLE école STRASSE straße K \u212a", "水车 ٣٤ 12 3.5", "a😀b 😀",
            "baaac abab aa", "snake_case kebab-case it's [x] a+b a&b <tag> ~ #", "long".repeat(40) + " tail");
    private static final List<String> PATTERNS = List.of(
            "dfs[a-z.]+|ab", "\\w+", "\\W+", "\\d+", "\\s+", "\\S+", "\\h", "\\v", "(?s).+", "b|ba+", "ba+?", "^\\w+",
            "\\w+\\z", "\\bab", "(?iu)école|k", "\\p{L}+", "\\p{Lu}", "\\p{Alpha}+", "\\p{Punct}", "[^a-z ]+",
            "[a-z&&[^aeiou]]+", "[\\w-]+", "\\Qa+b\\E", "\\<\\w+\\>", "\\x61{2,}", "\\u00e9", "(?x) a b # comment");

    static void check(Checks checks) throws IOException, InterruptedException {
        // In a SequenceFile a record can hold line ends.
        List<Pair> pairs = LINES.stream().map(line -> new Pair(new LongWritable(), new Text(line))).toList();
        Path file = checks.sequenceFile(pairs.get(0), pairs, "none", "none");
        checks.check("words", () -> Checks.same(
                mapped(new TokenCounterMapper(), Hadoop.task(file, Checks.ONE_SPLIT)), ours(checks, "'words'")));
        for (String pattern : PATTERNS) {
            grep(checks, file, pattern, 0);
        }
        grep(checks, file, "(\\w)(\\w*)", 2);
        grep(checks, file, "(?<first>a|b)+", 1);
    }

    private static void grep(Checks checks, Path file, String pattern, int group) throws InterruptedException {
        checks.check("grep " + pattern, () -> {
            TaskAttemptContext task = Hadoop.task(
                    file, Checks.ONE_SPLIT, RegexMapper.PATTERN, pattern, RegexMapper.GROUP, Integer.toString(group));
            Checks.same(mapped(new RegexMapper<>(), task),
                    ours(checks, "{ plugin = 'grep', pattern = '%s', group = %d }".formatted(pattern, group)));
        });
    }

    private static List<String> ours(Checks checks, String mapper) throws IOException, InterruptedException {
        Path part = checks.run("""
                [[input]]
                path = 'in.seq'
                format = 'sequence-file'
                mapper = %s
                [output]
                format = 'sequence-file'""".formatted(mapper)).get(0);
        List<String> emitted = new ArrayList<>();
        Hadoop.read(new SequenceFileInputFormat<>(), Hadoop.task(part, Checks.ONE_SPLIT),
                (key, count) -> emitted.add(key + "=" + count));
        return emitted;
    }

    private static <V> List<String> mapped(Mapper<Object, Text, Text, V> mapper, TaskAttemptContext task)
            throws IOException, InterruptedException {
        SequenceFileInputFormat<Object, Text> format = new SequenceFileInputFormat<>();
        InputSplit split = format.getSplits(task).get(0);
        List<String> emitted = new ArrayList<>();
        try (RecordReader<Object, Text> reader = format.createRecordReader(split, task)) {
            reader.initialize(split, task);
            mapper.run(new WrappedMapper<Object, Text, Text, V>().getMapContext(new MapContextImpl<>(
                    task.getConfiguration(), task.getTaskAttemptID(), reader, null, null, null, split) {
                @Override
                public void write(Text key, V count) {
                    emitted.add(key + "=" + count);
                }
            }));
        }
        return emitted;
    }
}
