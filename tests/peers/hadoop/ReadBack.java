import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;

/** Hadoop reads each kind of SequenceFile and compressed text that we write. */
final class ReadBack {
    static void check(Checks checks) throws IOException, InterruptedException {
        List<String> kinds = Stream.concat(Pair.USUAL.stream(), Pair.NAMED.stream()).toList();
        for (String type : List.of("none", "record", "block")) {
            String usual = type.equals("none") ? "none" : "deflate";
            for (int at = 0; at < kinds.size(); at++) {
                // Each class is a key once and a value once.
                List<Pair> pairs = Pair.seeded(kinds.get(at), kinds.get((at + 5) % kinds.size()), 300);
                sequenceFile(checks, pairs.get(0), pairs, type, usual);
            }
            List<Pair> nulls = Pair.seeded("null", "null", 3);
            sequenceFile(checks, nulls.get(0), nulls, type, usual);
            for (String codec : type.equals("none") ? List.of("none") : Hadoop.CODECS) {
                List<Pair> pairs = large(type.equals("block") ? 3_500_000 : 600_000);
                sequenceFile(checks, pairs.get(0), pairs, type, codec, SequenceFile.SYNC_INTERVAL, 200_001, 1_000_000);
                sequenceFile(checks, pairs.get(0), List.of(), type, codec);
                List<Pair> empty = Pair.seeded("text", "null", 20);
                sequenceFile(checks, empty.get(0), empty, type, codec);
            }
        }
        for (int lines : new int[] {0, 1, 60_000}) {
            text(checks, lines);
        }
    }

    /** Values that do not compress, the first larger than a codec's buffer, and many blocks' worth. */
    private static List<Pair> large(int bytes) {
        Random random = new Random(bytes);
        List<Pair> pairs = new ArrayList<>();
        for (int total = 0; total < bytes; ) {
            byte[] value = new byte[total == 0 ? 300_000 : random.nextInt(4000)];
            random.nextBytes(value);
            pairs.add(new Pair(new Text("at " + total), new BytesWritable(value)));
            total += value.length;
        }
        return pairs;
    }

    private static void sequenceFile(
            Checks checks, Pair sample, List<Pair> pairs, String type, String codec, long... splitSizes)
            throws InterruptedException {
        String key = sample.key().getClass().getName();
        String value = sample.value().getClass().getName();
        checks.check("%d of %s and %s, %s, %s".formatted(pairs.size(), key, value, type, codec), () -> {
            checks.sequenceFile(sample, pairs, "none", "none");
            Path part = checks.run("""
                    [[input]]
                    path = 'in.seq'
                    format = 'sequence-file'
                    [output]
                    format = { plugin = 'sequence-file', compression-type = '%s', key-class = '%s', value-class = '%s' }
                    compression = '%s'""".formatted(type, key, value, codec)).get(0);
            try (SequenceFile.Reader reader =
                    new SequenceFile.Reader(Hadoop.configuration(), SequenceFile.Reader.file(Hadoop.path(part)))) {
                Checks.same(
                        List.of(key, value, Hadoop.compressionType(type), codecName(Hadoop.codec(codec))),
                        List.of(reader.getKeyClassName(), reader.getValueClassName(), reader.getCompressionType(),
                                codecName(reader.getCompressionCodec())));
            }
            List<String> wanted = Pair.show(pairs);
            Checks.same(wanted, Checks.sequenceRecords(part, Checks.ONE_SPLIT));
            for (long size : splitSizes) {
                Checks.same(wanted, Checks.sequenceRecords(part, size));
            }
        });
    }

    private static String codecName(Object codec) {
        return codec == null ? "none" : codec.getClass().getName();
    }

    private static void text(Checks checks, int count) throws IOException, InterruptedException {
        Random random = new Random(count);
        List<String> lines = Stream.generate(() -> {
            byte[] noise = new byte[random.nextInt(60)];
            random.nextBytes(noise);
            return "the mill race " + Base64.getEncoder().encodeToString(noise);
        }).limit(count).toList();
        Files.write(checks.directory.resolve("in.txt"), lines);
        for (String codec : Hadoop.CODECS) {
            // With a name, the tasks' compressed pieces are joined into one file.
            for (String name : List.of("{part}", "joined")) {
                checks.check("%d lines in %s, named %s".formatted(count, codec, name), () -> {
                    List<Path> parts = checks.run("""
                            [[input]]
                            path = 'in.txt'
                            mapper = 'values'
                            split-size = '2MiB'
                            [output]
                            name = '%s'
                            compression = '%s'""".formatted(name, codec));
                    // Of these codecs Hadoop splits only bzip2.
                    for (long splitSize : new long[] {Checks.ONE_SPLIT, 700_000}) {
                        List<String> found = new ArrayList<>();
                        for (Path part : parts) {
                            Hadoop.read(new TextInputFormat(), Hadoop.task(part, splitSize),
                                    (offset, line) -> found.add(line.toString()));
                        }
                        Checks.same(found, lines);
                    }
                });
            }
        }
    }
}
