import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Times a job beside Hadoop's code for the same work, and prints a row of a Markdown table for each. */
final class Race {
    /** The first run warms the JIT and the plugin cache. Each side keeps its best times. */
    private static final int RUNS = 3;

    private final String host;
    private final Path directory;
    private final List<String> slower = new ArrayList<>();
    private long bytes;

    private record Seconds(double cpu, double wall) {
        Seconds best(Seconds other) {
            return new Seconds(Math.min(cpu, other.cpu), Math.min(wall, other.wall));
        }
    }

    Race(String host, Path directory) {
        this.host = host;
        this.directory = directory;
        System.out.println("| format | MB/s | CPU s | wall s | Hadoop CPU s | Hadoop wall s | Hadoop's CPU ÷ ours |");
        System.out.println("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    }

    /** How much plain text the next jobs handle. */
    void setBytes(long bytes) {
        this.bytes = bytes;
    }

    /** {@code job} ends in its {@code [output]} table. */
    void run(String name, String job, Checks.Check hadoop) throws IOException, InterruptedException {
        Path file = Checks.saveJob(directory, job);
        Seconds ours = timeHost(file);
        Seconds hadoops = time(hadoop);
        for (int run = 1; run < RUNS; run++) {
            ours = ours.best(timeHost(file));
            hadoops = hadoops.best(time(hadoop));
        }
        System.out.printf(Locale.ROOT, "| %s | %,.1f | %.3f | %.3f | %.3f | %.3f | %.2f |%n", name,
                bytes / 1e6 / ours.wall, ours.cpu, ours.wall, hadoops.cpu, hadoops.wall, hadoops.cpu / ours.cpu);
        if (ours.cpu > hadoops.cpu || ours.wall > hadoops.wall) {
            slower.add(name);
        }
    }

    /** Returns the exit status. */
    int finish() {
        slower.forEach(name -> System.err.println("slower than Hadoop: " + name));
        return slower.isEmpty() ? 0 : 1;
    }

    /** Counts only this thread's CPU time, which leaves out Hadoop's garbage collection and JIT. */
    private static Seconds time(Checks.Check work) throws IOException, InterruptedException {
        long cpu = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        long wall = System.nanoTime();
        work.run();
        return new Seconds((ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - cpu) / 1e9,
                (System.nanoTime() - wall) / 1e9);
    }

    /** Counts the whole process, start-up too. */
    private Seconds timeHost(Path job) throws IOException, InterruptedException {
        String said = Checks.output("bash", "-c", "LC_ALL=C TIMEFORMAT='%R %U %S'; time \"$@\"", "bash",
                host, "run", job.toString(), "--threads", "1");
        String[] times = said.lines().reduce((earlier, last) -> last).orElseThrow().split(" ");
        return new Seconds(Double.parseDouble(times[1]) + Double.parseDouble(times[2]), Double.parseDouble(times[0]));
    }
}
