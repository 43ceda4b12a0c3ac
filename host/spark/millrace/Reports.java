package millrace;

import org.apache.spark.util.AccumulatorV2;

/** Carries a task's report to the host. Spark merges an accumulator only for a task that succeeded. */
final class Reports extends AccumulatorV2<byte[], Void> {
  private static final long serialVersionUID = 1;

  private byte[] report;

  @Override
  public boolean isZero() {
    return report == null;
  }

  @Override
  public AccumulatorV2<byte[], Void> copy() {
    Reports copy = new Reports();
    copy.report = report;
    return copy;
  }

  @Override
  public void reset() {
    report = null;
  }

  @Override
  public void add(byte[] value) {
    report = value;
  }

  @Override
  public void merge(AccumulatorV2<byte[], Void> task) {
    if (!task.isZero()) {
      Driver.tell(Frame.REPORT, ((Reports) task).report);
    }
  }

  @Override
  public Void value() {
    return null;
  }
}
