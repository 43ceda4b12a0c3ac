import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;

/** Holds {@code host} to what Hadoop's classes do: {@code peer Checks HOST SCRATCH_DIRECTORY}. */
final class Checks {
    static final long ONE_SPLIT = 1L << 40;

    final Path directory;
    private final String host;
    private int passed;
    private int failed;

    /** Fails by throwing. */
    interface Check {
        void run() throws IOException, InterruptedException;
    }

    private Checks(String host, Path directory) {
        this.host = host;
        this.directory = directory;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Checks checks = new Checks(arguments[0], Path.of(arguments[1]));
        ReadBack.check(checks);
        Shuffle.check(checks);
        Mappers.check(checks);
        Splits.check(checks);
        System.out.printf("%d passed, %d failed%n", checks.passed, checks.failed);
        System.exit(checks.failed == 0 ? 0 : 1);
    }

    void check(String name, Check check) throws InterruptedException {
        try {
            check.run();
            passed++;
        } catch (IOException | RuntimeException | AssertionError why) {
            System.out.printf("FAILED %s: %s%n", name, why);
            failed++;
        }
    }

    /** Runs a job that ends in its {@code [output]} table, and returns its parts in order. */
    List<Path> run(String job) throws IOException, InterruptedException {
        output(host, "run", saveJob(directory, job).toString());
        try (Stream<Path> files = Files.list(directory.resolve("out"))) {
            return files.filter(part -> !part.endsWith("_SUCCESS")).sorted().toList();
        }
    }

    static Path saveJob(Path directory, String job) throws IOException {
        return Files.writeString(directory.resolve("job.toml"), job + "\npath = 'out'\noverwrite = true\n");
    }

    /** What a command that must succeed prints, on either stream. */
    static String output(String... command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String said = new String(process.getInputStream().readAllBytes());
        if (process.waitFor() != 0) {
            throw new AssertionError(said);
        }
        return said;
    }

    /** Runs a job that has no {@code [output]}, and returns each part's records. */
    List<List<String>> partsOf(String job) throws IOException, InterruptedException {
        List<List<String>> parts = new ArrayList<>();
        for (Path part : run(job + "\n[output]\nformat = 'sequence-file'")) {
            parts.add(sequenceRecords(part, ONE_SPLIT));
        }
        return parts;
    }

    /** Has Hadoop write {@code in.seq}, for records of the classes in {@code sample}. */
    Path sequenceFile(Pair sample, List<Pair> pairs, String type, String codec) throws IOException {
        Path file = directory.resolve("in.seq");
        try (SequenceFile.Writer writer =
                Hadoop.sequenceWriter(Hadoop.path(file), sample.key(), sample.value(), type, codec)) {
            for (Pair pair : pairs) {
                writer.append(pair.key(), pair.value());
            }
        }
        return file;
    }

    static List<String> sequenceRecords(Path file, long splitSize) throws IOException, InterruptedException {
        List<String> records = new ArrayList<>();
        Hadoop.read(new SequenceFileInputFormat<>(), Hadoop.task(file, splitSize),
                (key, value) -> records.add(show(key, value)));
        return records;
    }

    /** A record's classes and bytes. */
    static String show(Writable key, Writable value) {
        return show(key) + ", " + show(value);
    }

    private static String show(Writable item) {
        String name = item.getClass().getSimpleName();
        // A UTF8 keeps the bytes that it read, and a NUL has two spellings.
        return name + " " + (name.equals("UTF8") ? item : HexFormat.of().formatHex(Hadoop.bytes(item)));
    }

    /** Names the first difference, in lists that may hold lists. */
    static void same(List<?> hadoops, List<?> ours) {
        same("", hadoops, ours);
    }

    private static void same(String where, Object hadoops, Object ours) {
        if (hadoops.equals(ours)) {
            return;
        }
        if (hadoops instanceof List<?> wanted && ours instanceof List<?> found) {
            for (int at = 0; at < Math.min(wanted.size(), found.size()); at++) {
                same(where + "[" + at + "]", wanted.get(at), found.get(at));
            }
            same(where + " length", wanted.size(), found.size());
        }
        throw new AssertionError("at %s Hadoop has <%.200s>, and we have <%.200s>".formatted(where, hadoops, ours));
    }
}
