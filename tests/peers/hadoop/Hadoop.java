import io.airlift.compress.zstd.ZstdCodec;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.BZip2Codec;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.io.compress.GzipCodec;
import org.apache.hadoop.io.compress.Lz4Codec;
import org.apache.hadoop.io.compress.SnappyCodec;
import org.apache.hadoop.io.compress.ZStandardCodec;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.util.ReflectionUtils;

/** Hadoop's own readers, writers and codecs on local files, without a cluster. */
final class Hadoop {
    /** By their names in a job file. */
    static final List<String> CODECS = List.of("gzip", "deflate", "bzip2", "zstd", "snappy", "lz4");

    private static final Map<String, Class<? extends CompressionCodec>> CODEC_CLASSES = Map.of(
            "gzip", GzipCodec.class, "deflate", DefaultCodec.class, "bzip2", BZip2Codec.class,
            "zstd", ZstdCodec.class, "snappy", SnappyCodec.class, "lz4", Lz4Codec.class);
    private static final Configuration BASE = base();

    /** Takes a reader's records, whose objects it may reuse. */
    interface Records {
        void accept(Writable key, Writable value) throws IOException, InterruptedException;
    }

    /** Finds aircompressor's codec where a SequenceFile's header names the one that needs a native library. */
    private static final class PureJava extends Configuration {
        PureJava(Configuration other) {
            super(other);
        }

        @Override
        public Class<?> getClassByName(String name) throws ClassNotFoundException {
            return name.equals(ZStandardCodec.class.getName()) ? ZstdCodec.class : super.getClassByName(name);
        }
    }

    private static Configuration base() {
        Configuration base = new Configuration();
        // The default file system would write and verify a .crc beside each file.
        base.set("fs.file.impl", RawLocalFileSystem.class.getName());
        base.set("io.compression.codecs", ZstdCodec.class.getName());
        // What clusters usually set, in place of 4 KiB.
        base.setInt("io.file.buffer.size", 128 << 10);
        return base;
    }

    /** {@code properties} is a name, its value, a name and so on. */
    static Configuration configuration(String... properties) {
        Configuration configuration = new PureJava(BASE);
        for (int at = 0; at < properties.length; at += 2) {
            configuration.set(properties[at], properties[at + 1]);
        }
        return configuration;
    }

    static CompressionCodec codec(String name) {
        return name.equals("none") ? null : ReflectionUtils.newInstance(CODEC_CLASSES.get(name), BASE);
    }

    static SequenceFile.CompressionType compressionType(String name) {
        return SequenceFile.CompressionType.valueOf(name.toUpperCase(Locale.ROOT));
    }

    static Path path(java.nio.file.Path file) {
        return new Path(file.toUri());
    }

    static byte[] bytes(Writable item) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            item.write(new DataOutputStream(bytes));
        } catch (IOException why) {
            throw new UncheckedIOException(why);
        }
        return bytes.toByteArray();
    }

    @SuppressWarnings("deprecation")
    static Writable utf8(String text) {
        return new org.apache.hadoop.io.UTF8(text);
    }

    /** For records of the classes of {@code key} and {@code value}. */
    static SequenceFile.Writer sequenceWriter(Path file, Writable key, Writable value, String type, String codec)
            throws IOException {
        return SequenceFile.createWriter(BASE, SequenceFile.Writer.file(file),
                SequenceFile.Writer.keyClass(key.getClass()), SequenceFile.Writer.valueClass(value.getClass()),
                SequenceFile.Writer.compression(compressionType(type), codec(codec)));
    }

    /** A task that reads {@code path} in splits of {@code splitSize} bytes. */
    static TaskAttemptContext task(Object path, long splitSize, String... properties) {
        Configuration configuration = configuration(properties);
        configuration.set(FileInputFormat.INPUT_DIR, path.toString());
        configuration.setLong(FileInputFormat.SPLIT_MINSIZE, splitSize);
        configuration.setLong(FileInputFormat.SPLIT_MAXSIZE, splitSize);
        // A context copies its configuration into a plain JobConf.
        return new TaskAttemptContextImpl(configuration, new TaskAttemptID()) {
            @Override
            public Configuration getConfiguration() {
                return configuration;
            }
        };
    }

    static void read(InputFormat<?, ?> format, InputSplit split, TaskAttemptContext task, Records records)
            throws IOException, InterruptedException {
        try (RecordReader<?, ?> reader = format.createRecordReader(split, task)) {
            reader.initialize(split, task);
            while (reader.nextKeyValue()) {
                records.accept((Writable) reader.getCurrentKey(), (Writable) reader.getCurrentValue());
            }
        }
    }

    /** Reads every split in turn. */
    static void read(InputFormat<?, ?> format, TaskAttemptContext task, Records records)
            throws IOException, InterruptedException {
        for (InputSplit split : format.getSplits(task)) {
            read(format, split, task, records);
        }
    }
}
