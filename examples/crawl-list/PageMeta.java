package com.example;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/** What a crawler knows of a page that it has fetched: the values of meta.seq. */
public final class PageMeta implements Writable {
    private String title;
    private int status;
    private long fetchedDay;

    public PageMeta() {}

    public PageMeta(String title, int status, long fetchedDay) {
        this.title = title;
        this.status = status;
        this.fetchedDay = fetchedDay;
    }

    @Override
    public void write(DataOutput out) throws IOException {
        Text.writeString(out, title);
        out.writeInt(status);
        out.writeLong(fetchedDay);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
        title = Text.readString(in);
        status = in.readInt();
        fetchedDay = in.readLong();
    }
}
