import java.io.BufferedWriter;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.lib.input.FixedLengthInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.input.NLineInputFormat;
import org.apache.hadoop.mapreduce.lib.input.SequenceFileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.TextOutputFormat;

/** The rows of {@code benches/formats}: {@code peer Throughput HOST DISCARD_WASM DIRECTORY MEGABYTES}. */
final class Throughput {
    private static final long SPLIT_SIZE = 128 << 20;
    private static final int RECORD_LENGTH = 100;
    private static final int SMALL_FILE = 50_000;
    private static final int FILES_IN_A_DIRECTORY = 20;
    private static final String FIXED = "{ plugin = 'fixed-length', length = %d }".formatted(RECORD_LENGTH);
    /** Java's take so long to start on each record that their `record` rows use a hundredth of the text. */
    private static final List<String> SLOW_TO_START = List.of("bzip2", "zstd");

    private final Race race;
    private final String discard;
    private final Path directory;
    private final Path plain;
    /** Keeps the JIT from dropping what is read. */
    private long seen;

    private Throughput(Race race, String discard, Path directory) {
        this.race = race;
        this.discard = discard;
        this.directory = directory;
        this.plain = directory.resolve("plain.txt");
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        long bytes = Long.parseLong(arguments[3]) * 1_000_000;
        Path directory = Path.of(arguments[2]);
        Race race = new Race(arguments[0], directory);
        Throughput throughput = new Throughput(race, arguments[1], directory);
        throughput.generate(bytes);
        throughput.formats();
        throughput.smallFiles();
        throughput.text("none");
        throughput.sequenceFile("none", "none");
        for (String codec : Hadoop.CODECS) {
            throughput.text(codec);
            throughput.sequenceFile("block", codec);
            if (!SLOW_TO_START.contains(codec)) {
                throughput.sequenceFile("record", codec);
            }
        }
        throughput.generate(bytes / 100);
        for (String codec : SLOW_TO_START) {
            throughput.sequenceFile("record", codec);
        }
        System.exit(race.finish());
    }

    /** Lines of a key, a tab and words of skewed frequencies, 100 bytes on average. */
    private void generate(long bytes) throws IOException {
        race.setBytes(bytes);
        Random random = new Random(1);
        List<String> words = Stream.generate(() -> random.ints(random.nextInt(2, 10), 'a', 'z' + 1)
                .mapToObj(Character::toString).collect(Collectors.joining())).limit(50_000).toList();
        try (BufferedWriter out = Files.newBufferedWriter(plain)) {
            for (long left = bytes; left > 0; ) {
                int length = left < 300 ? (int) left : random.nextInt(40, 161);
                StringBuilder line = new StringBuilder().append(random.nextInt(1_000_000_000)).append('\t');
                while (line.length() < length) {
                    line.append(words.get((int) Math.pow(words.size(), random.nextDouble()))).append(' ');
                }
                out.append(line, 0, length - 1).append('\n');
                left -= length;
            }
        }
    }

    private void formats() throws IOException, InterruptedException {
        read("`text`, own delimiter", plain, "{ plugin = 'text', delimiter = 'e ' }", new TextInputFormat(),
                "textinputformat.record.delimiter", "e ");
        read("`key-value-text`", plain, "'key-value-text'", new KeyValueTextInputFormat());
        read("`n-line`", plain, "{ plugin = 'n-line', lines = 100000 }", new NLineInputFormat(),
                NLineInputFormat.LINES_PER_MAP, "100000");
        String[] length = {FixedLengthInputFormat.FIXED_RECORD_LENGTH, Integer.toString(RECORD_LENGTH)};
        read("`fixed-length`", plain, FIXED, new FixedLengthInputFormat(), length);
        // TeraOutputFormat is not in the client jars. It writes each record's bytes to the file's stream.
        Path copy = directory.resolve("copy");
        race.run("write `fixed-length`", """
                [[input]]
                path = '%s'
                format = %s
                mapper = 'values'
                [output]
                format = 'fixed-length'""".formatted(plain, FIXED), () -> {
            try (OutputStream out = local().create(Hadoop.path(copy))) {
                Hadoop.read(new FixedLengthInputFormat(), Hadoop.task(plain, SPLIT_SIZE, length),
                        (offset, record) -> out.write(((BytesWritable) record).getBytes(), 0, RECORD_LENGTH));
            }
            sync(copy);
        });
    }

    /** Hadoop has no such formats, so this reads through its FileSystem as a user's class would. */
    private void smallFiles() throws IOException, InterruptedException {
        Path tree = directory.resolve("tree");
        try (InputStream in = Files.newInputStream(plain)) {
            for (int file = 0; in.available() > 0; file++) {
                Path parent = Files.createDirectories(tree.resolve("d" + file / FILES_IN_A_DIRECTORY));
                Files.write(parent.resolve("f" + file), in.readNBytes(SMALL_FILE));
            }
        }
        for (String format : List.of("whole-file", "whole-dir")) {
            race.run("read `%s`".formatted(format), reading(tree + "/*", "'%s'".formatted(format)), () -> {
                Text record = new Text();
                byte[] bytes = new byte[SMALL_FILE];
                for (FileStatus directory : local().listStatus(Hadoop.path(tree))) {
                    record.clear();
                    for (FileStatus file : local().listStatus(directory.getPath())) {
                        try (InputStream in = local().open(file.getPath())) {
                            int length = in.readNBytes(bytes, 0, (int) file.getLen());
                            record.append(bytes, 0, format.equals("whole-dir") ? length : 0);
                            seen += length;
                        }
                    }
                }
            });
        }
    }

    private void text(String codecName) throws IOException, InterruptedException {
        CompressionCodec codec = Hadoop.codec(codecName);
        Path file = directory.resolve("text" + (codec == null ? "" : codec.getDefaultExtension()));
        String name = "`text`, " + codecName;
        write(name, file, "'text'", codecName, () -> {
            OutputStream raw = local().create(Hadoop.path(file));
            RecordWriter<Writable, Writable> writer =
                    new Lines().to(new DataOutputStream(codec == null ? raw : codec.createOutputStream(raw)));
            Hadoop.read(new KeyValueTextInputFormat(), Hadoop.task(plain, SPLIT_SIZE), writer::write);
            writer.close(null);
        });
        read(name, file, "'text'", new TextInputFormat());
    }

    private void sequenceFile(String type, String codec) throws IOException, InterruptedException {
        Path file = directory.resolve("sequence");
        String name = "`sequence-file`, " + (type.equals("none") ? type : type + " " + codec);
        write(name, file, "{ plugin = 'sequence-file', compression-type = '%s' }".formatted(type), codec, () -> {
            try (SequenceFile.Writer writer =
                    Hadoop.sequenceWriter(Hadoop.path(file), new Text(), new Text(), type, codec)) {
                Hadoop.read(new KeyValueTextInputFormat(), Hadoop.task(plain, SPLIT_SIZE), writer::append);
            }
        });
        read(name, file, "'sequence-file'", new SequenceFileInputFormat<>());
    }

    private void write(String name, Path file, String ours, String codec, Checks.Check hadoops)
            throws IOException, InterruptedException {
        race.run("write " + name, """
                [[input]]
                path = '%s'
                format = 'key-value-text'
                [output]
                format = %s
                compression = '%s'""".formatted(plain, ours, codec), () -> {
            hadoops.run();
            sync(file);
        });
    }

    private void read(String name, Path file, String ours, InputFormat<?, ?> hadoops, String... properties)
            throws IOException, InterruptedException {
        race.run("read " + name, reading(file, ours), () ->
                Hadoop.read(hadoops, Hadoop.task(file, SPLIT_SIZE, properties), (key, value) -> seen++));
    }

    /** The empty {@code [reduce]} makes one part in all, not one for each split. */
    private String reading(Object path, String format) {
        return """
                [[input]]
                path = '%s'
                format = %s
                mapper = '%s'
                [reduce]
                [output]""".formatted(path, format, discard);
    }

    private static FileSystem local() throws IOException {
        return FileSystem.get(Hadoop.configuration());
    }

    /** As {@code host} does before it commits. */
    private static void sync(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            channel.force(true);
        }
    }

    /** Reaches TextOutputFormat's writer, which is protected. */
    private static final class Lines extends TextOutputFormat<Writable, Writable> {
        RecordWriter<Writable, Writable> to(DataOutputStream out) {
            return new LineRecordWriter<>(out);
        }
    }
}
