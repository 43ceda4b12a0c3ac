import com.example.PageMeta;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/** Writes the examples' SequenceFiles: {@code tests/peers/hadoop/peer Samples examples}. */
final class Samples {
    public static void main(String[] arguments) throws IOException {
        String examples = arguments[0];
        write(new Path(examples, "crawl-list/input/rank.seq"),
                Hadoop.utf8("http://flour.example/"), new DoubleWritable(0.7),
                Hadoop.utf8("http://mill.example/"), new DoubleWritable(0.9),
                Hadoop.utf8("http://mill.example/gone"), new DoubleWritable(0.4),
                Hadoop.utf8("http://mill.example/terms"), new DoubleWritable(0.01),
                Hadoop.utf8("http://mill.example/wheel"), new DoubleWritable(0.25),
                Hadoop.utf8("http://prizes.example/"), new DoubleWritable(0.8),
                Hadoop.utf8("http://weir.example/"), new DoubleWritable(0.5));
        write(new Path(examples, "crawl-list/input/meta.seq"),
                Hadoop.utf8("http://flour.example/"), new PageMeta("Flour by the sack", 200, 120),
                Hadoop.utf8("http://mill.example/"), new PageMeta("Mill news", 200, 30),
                Hadoop.utf8("http://mill.example/gone"), new PageMeta("Not found", 404, 12));
        write(new Path(examples, "multiple-inputs/input/floods.seq"),
                new IntWritable(451), new IntWritable(1947),
                new IntWritable(402), new IntWritable(2000),
                new IntWritable(340), new IntWritable(2019),
                new IntWritable(371), new IntWritable(2020));
        write(new Path(examples, "mixed-folder/input/archive"),
                new Text("upper"), new Text("built in 1790"),
                new Text("hill"), new Text("built in 1822"));
    }

    /** {@code pairs} is a key, its value, a key and so on. */
    private static void write(Path file, Writable... pairs) throws IOException {
        try (SequenceFile.Writer writer = Hadoop.sequenceWriter(file, pairs[0], pairs[1], "none", "none")) {
            for (int at = 0; at < pairs.length; at += 2) {
                writer.append(pairs[at], pairs[at + 1]);
            }
        }
    }
}
