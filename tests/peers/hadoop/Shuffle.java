import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.lib.partition.HashPartitioner;

/** Keys of each type go to HashPartitioner's task, in the order of the comparator that Hadoop's sort uses. */
final class Shuffle {
    static void check(Checks checks) throws InterruptedException {
        for (String kind : Pair.USUAL) {
            for (int tasks : new int[] {1, 2, 7}) {
                checks.check("%s keys in %d tasks".formatted(kind, tasks), () -> {
                    List<Pair> pairs = Pair.seeded(kind, "i32", 2000);
                    checks.sequenceFile(pairs.get(0), pairs, "none", "none");
                    Checks.same(shuffled(pairs, tasks), checks.partsOf("""
                            [[input]]
                            path = 'in.seq'
                            format = 'sequence-file'
                            [reduce]
                            tasks = %d""".formatted(tasks)));
                });
            }
        }
    }

    private static List<List<String>> shuffled(List<Pair> pairs, int tasks) {
        WritableComparator comparator =
                WritableComparator.get(pairs.get(0).key().getClass().asSubclass(WritableComparable.class));
        List<Pair> sorted = new ArrayList<>(pairs);
        sorted.sort(Comparator.comparing(pair -> Hadoop.bytes(pair.key()),
                (left, right) -> comparator.compare(left, 0, left.length, right, 0, right.length)));
        HashPartitioner<Writable, Writable> partitioner = new HashPartitioner<>();
        return IntStream.range(0, tasks).mapToObj(task -> Pair.show(sorted.stream()
                .filter(pair -> partitioner.getPartition(pair.key(), pair.value(), tasks) == task).toList())).toList();
    }
}
