package millrace;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;

/** Has Spark's shuffle write a partition's number and a block as they are, with no copy or look-up. */
final class Blocks extends Serializer implements Serializable {
  private static final long serialVersionUID = 1;

  private interface Call<T> {
    T run() throws IOException;
  }

  /** Spark's Scala expects to see an IOException, which the methods that it has us override do not declare. */
  @SuppressWarnings("unchecked")
  private static <T, E extends Exception> T undeclared(Call<T> call) throws E {
    try {
      return call.run();
    } catch (IOException why) {
      throw (E) why;
    }
  }

  @Override
  public boolean supportsRelocationOfSerializedObjects() {
    return true;
  }

  @Override
  public SerializerInstance newInstance() {
    return new SerializerInstance() {
      @Override
      public <T> ByteBuffer serialize(T value, ClassTag<T> tag) {
        throw new UnsupportedOperationException("a shuffle uses only streams");
      }

      @Override
      public <T> T deserialize(ByteBuffer bytes, ClassTag<T> tag) {
        throw new UnsupportedOperationException("a shuffle uses only streams");
      }

      @Override
      public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> tag) {
        return deserialize(bytes, tag);
      }

      @Override
      public SerializationStream serializeStream(OutputStream to) {
        return new Writer(new DataOutputStream(to));
      }

      @Override
      public DeserializationStream deserializeStream(InputStream from) {
        return new Reader(new DataInputStream(from));
      }
    };
  }

  private static final class Writer extends SerializationStream {
    private final DataOutputStream to;
    private int partition;

    Writer(DataOutputStream to) {
      this.to = to;
    }

    @Override
    public <T> SerializationStream writeKey(T key, ClassTag<T> tag) {
      partition = (Integer) key;
      return this;
    }

    @Override
    public <T> SerializationStream writeObject(T block, ClassTag<T> tag) {
      return undeclared(() -> {
        new Frame(Frame.BLOCK, partition, (byte[]) block).write(to);
        return this;
      });
    }

    @Override
    public void flush() {
      undeclared(() -> {
        to.flush();
        return this;
      });
    }

    @Override
    public void close() {
      undeclared(() -> {
        to.close();
        return this;
      });
    }
  }

  @SuppressWarnings("unchecked")
  private static final class Reader extends DeserializationStream {
    private final DataInputStream from;
    private Frame frame;

    Reader(DataInputStream from) {
      this.from = from;
    }

    @Override
    public <T> T readKey(ClassTag<T> tag) {
      return undeclared(() -> {
        try {
          frame = Frame.read(from);
        } catch (EOFException why) {
          // To Spark, that exception is the proper end of a stream.
          throw new IOException("a shuffle block is cut short", why);
        }
        if (frame == null) {
          throw new EOFException();
        }
        return (T) Integer.valueOf(frame.number);
      });
    }

    @Override
    public <T> T readObject(ClassTag<T> tag) {
      return (T) frame.bytes;
    }

    @Override
    public void close() {
      undeclared(() -> {
        from.close();
        return this;
      });
    }
  }
}
