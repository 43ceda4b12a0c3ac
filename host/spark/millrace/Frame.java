package millrace;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** A message to or from a host process. {@code host/src/run/cluster/frames.rs} says what each kind means. */
final class Frame {
  static final int FILE = 'F';
  static final int JOB = 'J';
  static final int BLOCK = 'B';
  static final int STAGE = 'S';
  static final int PASSED = 'P';
  static final int END = 'E';
  static final int ALIVE = 'A';
  static final int REPORT = 'R';
  static final int FAILURE = 'X';
  static final int ABORTED = 'Z';
  static final byte[] NOTHING = {};

  final int kind;
  final int number;
  final byte[] bytes;

  Frame(int kind, int number, byte[] bytes) {
    this.kind = kind;
    this.number = number;
    this.bytes = bytes;
  }

  /** Null at the end of the stream. */
  static Frame read(DataInputStream from) throws IOException {
    int kind = from.read();
    if (kind < 0) {
      return null;
    }
    Frame frame = new Frame(kind, from.readInt(), new byte[from.readInt()]);
    from.readFully(frame.bytes);
    return frame;
  }

  void write(DataOutputStream to) throws IOException {
    to.write(kind);
    to.writeInt(number);
    to.writeInt(bytes.length);
    to.write(bytes);
  }
}
