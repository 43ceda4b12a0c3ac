package millrace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.ExceptionFailure;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Runs the jobs that the host describes on standard input, as stages of {@link Task}s with shuffles between them, and
 * answers on the pipe that its argument names. It knows nothing of records, files or plugins.
 */
public final class Driver extends SparkListener {
  private static final Pattern FAILURE = Pattern.compile(Task.FAILURE + "([A-Za-z0-9+/=]+)");
  private static DataOutputStream host;

  private Driver() {}

  public static void main(String[] args) throws Exception {
    host = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(args[0])));
    BlockingQueue<Frame> commands = new LinkedBlockingQueue<>();
    Thread listener = new Thread(() -> listen(commands));
    listener.setDaemon(true);
    listener.start();
    try {
      serve(new JavaSparkContext(settings()), commands);
    } catch (Exception why) {
      tellFailure(why.getMessage());
      tell(Frame.ABORTED, String.valueOf(why.getMessage()).getBytes(UTF_8));
      System.exit(1);
    }
  }

  private static SparkConf settings() {
    return new SparkConf()
        // Blocks are compressed already.
        .setIfMissing("spark.shuffle.compress", "false")
        .setIfMissing("spark.shuffle.spill.compress", "false")
        // Reports are passed on as they come.
        .setIfMissing("spark.driver.maxResultSize", "0")
        // These JVMs only move bytes, and start sooner without a web server or the optimising compiler.
        .setIfMissing("spark.ui.enabled", "false")
        .setIfMissing("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1");
  }

  /** The application ends when the host does, however that ends. */
  private static void listen(BlockingQueue<Frame> commands) {
    try (DataInputStream input = new DataInputStream(System.in)) {
      for (Frame frame; (frame = Frame.read(input)) != null; ) {
        commands.add(frame);
      }
    } catch (IOException why) {
      why.printStackTrace();
    }
    System.exit(0);
  }

  private static void serve(JavaSparkContext spark, BlockingQueue<Frame> commands) throws InterruptedException {
    Reports reports = new Reports();
    spark.sc().register(reports);
    spark.sc().addSparkListener(new Driver());
    Broadcast<byte[]> job = null;
    List<Tuple2<Integer, byte[]>> first = new ArrayList<>();
    JavaRDD<Tuple2<Integer, byte[]>> blocks = null;
    for (int stage = 0, passed = 0; ; ) {
      Frame command = commands.take();
      if (command.kind == Frame.FILE) {
        spark.addFile(new java.io.File(new String(command.bytes, UTF_8)).toURI().toString());
      } else if (command.kind == Frame.JOB) {
        job = spark.broadcast(command.bytes);
        first = new ArrayList<>();
        stage = 0;
      } else if (command.kind == Frame.BLOCK) {
        first.add(new Tuple2<>(command.number, command.bytes));
      } else if (command.kind == Frame.PASSED) {
        passed = command.number;
      } else if (command.kind == Frame.STAGE) {
        blocks = stage == 0 ? spark.parallelize(first, command.number) : shuffled(blocks, command.number + passed);
        blocks = blocks.mapPartitionsWithIndex(new Task(job, reports, stage++, command.number), false);
        passed = 0;
      } else {
        blocks.count();
        tell(Frame.END, Frame.NOTHING);
      }
    }
  }

  /** An Integer's hash is itself, so each block goes to the partition that it names. */
  private static JavaRDD<Tuple2<Integer, byte[]>> shuffled(JavaRDD<Tuple2<Integer, byte[]>> blocks, int partitions) {
    ClassTag<byte[]> bytes = ClassTag$.MODULE$.apply(byte[].class);
    ShuffledRDD<Integer, byte[], byte[]> shuffled = new ShuffledRDD<>(
        blocks.rdd(), new HashPartitioner(partitions), ClassTag$.MODULE$.apply(Integer.class), bytes, bytes);
    return shuffled.setSerializer(new Blocks()).toJavaRDD();
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart start) {
    tell(Frame.ALIVE, Frame.NOTHING);
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd end) {
    if (end.reason() instanceof ExceptionFailure) {
      tellFailure(((ExceptionFailure) end.reason()).description());
    }
  }

  private static void tellFailure(String message) {
    Matcher found = FAILURE.matcher(String.valueOf(message));
    if (found.find()) {
      tell(Frame.FAILURE, Base64.getDecoder().decode(found.group(1)));
    }
  }

  static synchronized void tell(int kind, byte[] bytes) {
    try {
      new Frame(kind, 0, bytes).write(host);
      host.flush();
    } catch (IOException gone) {
      // The host has ended, and `listen` is about to find that out.
      return;
    }
  }
}
