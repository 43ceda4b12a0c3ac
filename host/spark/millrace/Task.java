package millrace;

import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.Iterator;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.Utils;
import scala.Tuple2;

/** One partition of a stage: gives its blocks to a {@code host task} process, and returns the blocks that that makes. */
final class Task implements Function2<Integer, Iterator<Tuple2<Integer, byte[]>>, Iterator<Tuple2<Integer, byte[]>>> {
  /** What a host's own account of its failure follows, in an exception's message. */
  static final String FAILURE = "millrace failure ";

  private static final long serialVersionUID = 1;

  private final Broadcast<byte[]> job;
  private final Reports reports;
  private final int stage;
  /** Partitions past these only carry blocks on to the next stage. */
  private final int tasks;

  Task(Broadcast<byte[]> job, Reports reports, int stage, int tasks) {
    this.job = job;
    this.reports = reports;
    this.stage = stage;
    this.tasks = tasks;
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3 has only `cpus`.
  public Iterator<Tuple2<Integer, byte[]>> call(Integer partition, Iterator<Tuple2<Integer, byte[]>> blocks)
      throws IOException {
    if (partition >= tasks) {
      return new Output() {
        @Override
        Tuple2<Integer, byte[]> find() {
          return blocks.hasNext() ? new Tuple2<>(partition - tasks, blocks.next()._2()) : null;
        }
      };
    }
    TaskContext context = TaskContext.get();
    Process host = new ProcessBuilder(
            new File(SparkFiles.get("millrace-host")).getAbsolutePath(), "task",
            "--stage=" + stage, "--number=" + partition, "--cores=" + Math.max(1, context.cpus()),
            "--files=" + new File(SparkFiles.getRootDirectory()).getAbsolutePath(),
            "--temp-dir=" + new File(Utils.getLocalDir(SparkEnv.get().conf())).getAbsolutePath())
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
    context.addTaskCompletionListener((TaskCompletionListener) ended -> host.destroyForcibly());

    // A host takes all of its input before it gives any output, so one thread can do both.
    DataOutputStream input = new DataOutputStream(new BufferedOutputStream(host.getOutputStream()));
    boolean listens = send(input, new Frame(Frame.JOB, 0, job.value()));
    while (listens && blocks.hasNext()) {
      listens = send(input, new Frame(Frame.BLOCK, partition, blocks.next()._2()));
    }
    send(input, new Frame(Frame.END, 0, Frame.NOTHING));

    DataInputStream output = new DataInputStream(host.getInputStream());
    return new Output() {
      @Override
      Tuple2<Integer, byte[]> find() throws IOException, InterruptedException {
        for (Frame frame; (frame = Frame.read(output)) != null; ) {
          context.killTaskIfInterrupted();
          if (frame.kind == Frame.BLOCK) {
            return new Tuple2<>(frame.number, frame.bytes);
          } else if (frame.kind == Frame.REPORT) {
            reports.add(frame.bytes);
            return null;
          } else if (frame.kind == Frame.FAILURE) {
            throw new IllegalStateException(FAILURE + Base64.getEncoder().encodeToString(frame.bytes));
          }
        }
        throw new IOException("the host ended with status " + host.waitFor() + "; the executor's log may say why");
      }
    };
  }

  /** False if the host has ended, in which case its output says why. */
  private static boolean send(DataOutputStream to, Frame frame) {
    try {
      frame.write(to);
      to.flush();
      return true;
    } catch (IOException closed) {
      return false;
    }
  }

  private abstract static class Output implements Iterator<Tuple2<Integer, byte[]>> {
    private Tuple2<Integer, byte[]> next;
    private boolean ended;

    /** Null at the end. */
    abstract Tuple2<Integer, byte[]> find() throws IOException, InterruptedException;

    @Override
    public boolean hasNext() {
      try {
        next = next != null || ended ? next : find();
      } catch (IOException why) {
        throw new UncheckedIOException(why);
      } catch (InterruptedException why) {
        throw new IllegalStateException(why);
      }
      ended = next == null;
      return !ended;
    }

    @Override
    public Tuple2<Integer, byte[]> next() {
      Tuple2<Integer, byte[]> found = hasNext() ? next : null;
      next = null;
      return found;
    }
  }
}
