<workflow-app xmlns="uri:oozie:workflow:0.5" name="highest-level">
    <start to="highest"/>
    <action name="highest">
        <map-reduce>
            <job-tracker>${jobTracker}</job-tracker>
            <name-node>${nameNode}</name-node>
            <prepare>
                <delete path="out"/>
            </prepare>
            <configuration>
                <property>
                    <name>mapred.input.format.class</name>
                    <value>org.apache.hadoop.mapred.lib.DelegatingInputFormat</value>
                </property>
                <property>
                    <name>mapred.mapper.class</name>
                    <value>org.apache.hadoop.mapred.lib.DelegatingMapper</value>
                </property>
                <property>
                    <name>mapred.input.dir.formats</name>
                    <value>${root}/gauge.txt;org.apache.hadoop.mapred.TextInputFormat,${root}/floods.seq;org.apache.hadoop.mapred.SequenceFileInputFormat</value>
                </property>
                <property>
                    <name>mapred.input.dir.mappers</name>
                    <value>${root}/gauge.txt;com.example.LevelMapper,${root}/floods.seq;org.apache.hadoop.mapred.lib.InverseMapper</value>
                </property>
                <property>
                    <name>mapred.combiner.class</name>
                    <value>com.example.MaxReducer</value>
                </property>
                <property>
                    <name>mapred.reducer.class</name>
                    <value>com.example.MaxReducer</value>
                </property>
                <property>
                    <name>mapred.reduce.tasks</name>
                    <value>2</value>
                </property>
                <property>
                    <name>mapred.output.key.class</name>
                    <value>org.apache.hadoop.io.IntWritable</value>
                </property>
                <property>
                    <name>mapred.output.value.class</name>
                    <value>org.apache.hadoop.io.IntWritable</value>
                </property>
                <property>
                    <name>mapred.output.dir</name>
                    <value>out</value>
                </property>
            </configuration>
        </map-reduce>
        <ok to="end"/>
        <error to="failed"/>
    </action>
    <kill name="failed">
        <message>${wf:errorMessage(wf:lastErrorNode())}</message>
    </kill>
    <end name="end"/>
</workflow-app>
