import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.input.FixedLengthInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.NLineInputFormat;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;

/** Each part of a map-only job holds the records that Hadoop reads from that split. */
final class Splits {
    static void check(Checks checks) throws IOException, InterruptedException {
        for (int seed = 0; seed < 4; seed++) {
            Random random = new Random(seed);
            int size = 7 + 19 * seed;
            Path file = text(checks, random, "\n", "\r", "\r\n", "\t");
            compare(checks, file, size, "'text'", new TextInputFormat());
            compare(checks, file, size, "'key-value-text'", new KeyValueTextInputFormat());
            compare(checks, file, size, "{ plugin = 'n-line', lines = %d }".formatted(size), new NLineInputFormat(),
                    NLineInputFormat.LINES_PER_MAP, Integer.toString(size));
            for (String delimiter : List.of("|", "<=>", "ab")) {
                compare(checks, text(checks, random, delimiter, delimiter.substring(0, 1), "\n"), size,
                        "{ plugin = 'text', delimiter = '%s' }".formatted(delimiter), new TextInputFormat(),
                        "textinputformat.record.delimiter", delimiter);
            }
            int length = 1 + 13 * seed;
            byte[] bytes = new byte[length * 60];
            random.nextBytes(bytes);
            for (int splitSize : new int[] {length * 4, size, length / 2 + 5}) {
                compare(checks, Files.write(file, bytes), splitSize,
                        "{ plugin = 'fixed-length', length = %d }".formatted(length), new FixedLengthInputFormat(),
                        FixedLengthInputFormat.FIXED_RECORD_LENGTH, Integer.toString(length));
            }
        }
        for (String type : List.of("none", "record", "block")) {
            List<Pair> pairs = Pair.seeded("text", "bytes", type.equals("block") ? 60_000 : 10_000);
            Path file = checks.sequenceFile(pairs.get(0), pairs, type, type.equals("none") ? "none" : "snappy");
            // Hadoop cuts a SequenceFile no finer than its sync interval.
            for (int splitSize : new int[] {SequenceFile.SYNC_INTERVAL, 150_001, (int) Files.size(file) / 2}) {
                compare(checks, file, splitSize, "'sequence-file'", new SequenceFileInputFormat<>());
            }
        }
    }

    private static Path text(Checks checks, Random random, String... marks) throws IOException {
        StringBuilder text = new StringBuilder();
        for (int piece = 0; piece < 120; piece++) {
            text.append(marks[random.nextInt(marks.length)]).append("xé".repeat(random.nextInt(3)));
        }
        return Files.writeString(checks.directory.resolve("in.txt"), text);
    }

    private static void compare(
            Checks checks, Path file, int splitSize, String ours, InputFormat<?, ?> hadoops, String... properties)
            throws InterruptedException {
        checks.check("%s in splits of %d".formatted(ours, splitSize), () -> {
            TaskAttemptContext task = Hadoop.task(file, splitSize, properties);
            List<List<String>> parts = new ArrayList<>();
            for (InputSplit split : hadoops.getSplits(task)) {
                List<String> records = new ArrayList<>();
                Hadoop.read(hadoops, split, task, (key, value) -> records.add(Checks.show(key, value)));
                parts.add(records);
            }
            Checks.same(parts, checks.partsOf("""
                    [[input]]
                    path = '%s'
                    format = %s
                    split-size = %d""".formatted(file.getFileName(), ours, splitSize)));
        });
    }
}
