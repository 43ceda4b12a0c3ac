import com.example.PageMeta;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.io.Writable;

/** A record. Seeded ones favour the edges of each class. */
record Pair(Writable key, Writable value) {
    /** The classes that stand for a job file's types. */
    static final List<String> USUAL = List.of("null", "bool", "i32", "i64", "f32", "f64", "text", "bytes");
    /** Those that an output writes only if it is told the class. */
    static final List<String> NAMED = List.of("vint", "vlong", "utf8", "custom");

    private static final String[] LETTERS = {"a", "b", "Z", " ", "\0", "\n", "é", "水", "\uffff", "😀"};
    private static final double[] REALS = {
        0.0, -0.0, 1, -1, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY,
        Float.MIN_VALUE, Float.MAX_VALUE,
    };

    static List<Pair> seeded(String key, String value, int count) {
        Random random = new Random(count);
        return Stream.generate(() -> new Pair(make(key, random), make(value, random))).limit(count).toList();
    }

    static List<String> show(List<Pair> pairs) {
        return pairs.stream().map(pair -> Checks.show(pair.key, pair.value)).toList();
    }

    private static Writable make(String kind, Random random) {
        long whole = random.nextLong() >> random.nextInt(64);
        double real = random.nextBoolean() ? REALS[random.nextInt(REALS.length)] : random.nextGaussian() * whole;
        int length = random.nextInt(random.nextInt(10) == 0 ? 300 : 4);
        StringBuilder text = new StringBuilder();
        byte[] bytes = new byte[length];
        for (int at = 0; at < length; at++) {
            text.append(LETTERS[random.nextInt(LETTERS.length)]);
            bytes[at] = (byte) (random.nextBoolean() ? random.nextInt(-1, 2) : random.nextInt());
        }
        return switch (kind) {
            case "null" -> NullWritable.get();
            case "bool" -> new BooleanWritable(whole < 0);
            case "i32" -> new IntWritable((int) whole);
            case "i64" -> new LongWritable(whole);
            case "f32" -> new FloatWritable((float) real);
            case "f64" -> new DoubleWritable(real);
            case "text" -> new Text(text.toString());
            case "bytes" -> new BytesWritable(bytes);
            case "vint" -> new VIntWritable((int) whole);
            case "vlong" -> new VLongWritable(whole);
            case "utf8" -> Hadoop.utf8(text.toString());
            case "custom" -> new PageMeta(text.toString(), length, whole);
            default -> throw new IllegalArgumentException(kind);
        };
    }
}
