import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** A NameNode and a DataNode on loopback, until it is killed: {@code Hdfs DIRECTORY RPC_PORT HTTP_PORT}. */
public final class Hdfs {
  private Hdfs() {}

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    // Tests write small blocks, to cross many of them.
    settings.setLong("dfs.namenode.fs-limits.min-block-size", 0);
    new MiniDFSCluster.Builder(settings, new File(args[0]))
        .nameNodePort(Integer.parseInt(args[1]))
        .nameNodeHttpPort(Integer.parseInt(args[2]))
        .numDataNodes(1)
        .build()
        .waitActive();
    System.out.println("ready");
    Thread.currentThread().join();
  }
}
