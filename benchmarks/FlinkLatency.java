// The latency workload on Apache Flink, on FlinkPeer's parts. See README.md.

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

public final class FlinkLatency {
    static final long EVENTS = 1_000_000, SPACING_NANOS = 10_000, EVENTS_PER_MILLI = 100;
    static final List<Double> DELAYS = Collections.synchronizedList(new ArrayList<>());

    /** Event i is due i spacings after the first, whether or not the job keeps up. */
    static final class PacedReader extends FlinkPeer.Reader<FlinkPeer.Event> {
        private long next;

        @Override public InputStatus pollNext(ReaderOutput<FlinkPeer.Event> out) {
            if (!FlinkPeer.go.isDone()) return InputStatus.NOTHING_AVAILABLE;
            if (next == 0) {
                DELAYS.clear();
                FlinkPeer.FIRST_EVENT.set(System.nanoTime());
            }
            long wait = FlinkPeer.FIRST_EVENT.get() + next * SPACING_NANOS - System.nanoTime();
            if (wait > 0) {
                LockSupport.parkNanos(wait);
            } else if (FlinkPeer.stop || !emit(out)) {
                FlinkPeer.EVENTS.addAndGet(next);
                return InputStatus.END_OF_INPUT;
            }
            return InputStatus.MORE_AVAILABLE;
        }

        @Override boolean emit(ReaderOutput<FlinkPeer.Event> out) {
            if (next == EVENTS) return false;
            long r = FlinkPeer.splitmix64(next);
            FlinkPeer.Event event = new FlinkPeer.Event();
            event.key = (int) ((r & 0xffffffffL) % 1000);
            event.value = (int) (r >>> 32) & 0x3ff;
            out.collect(event, next++ / EVENTS_PER_MILLI);
            return true;
        }
    }

    static final class EachRecord implements WatermarkGenerator<FlinkPeer.Event> {
        @Override public void onEvent(FlinkPeer.Event event, long ts, WatermarkOutput out) {
            out.emitWatermark(new Watermark(ts - 1));
        }

        @Override public void onPeriodicEmit(WatermarkOutput out) {}
    }

    /** Takes a row as its window's end and its hash. The end of the input closes the last window. */
    static long arrive(Tuple2<Long, Long> row) {
        if (row.f0 * EVENTS_PER_MILLI < EVENTS) DELAYS.add((System.nanoTime() - FlinkPeer.FIRST_EVENT.get()) / 1e6 - row.f0);
        return row.f1;
    }

    public static void main(String[] args) throws Exception {
        PrintStream stdout = System.out;
        System.setOut(System.err); // Flink logs to System.out
        if (args.length != 1 || !List.of("default", "tuned").contains(args[0])) {
            System.err.println("usage: flink latency default|tuned");
            System.exit(2);
        }
        boolean tuned = args[0].equals("tuned");
        Configuration config = FlinkPeer.configure("latency", "hashmap", 2);
        if (!tuned) config.removeConfig(PipelineOptions.AUTO_WATERMARK_INTERVAL);
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        if (tuned) env.setBufferTimeout(0);

        FlinkPeer.Feed<FlinkPeer.Event> feed = new FlinkPeer.Feed<>() {
            @Override public PacedReader createReader(SourceReaderContext context) { return new PacedReader(); }
        };
        WatermarkStrategy<FlinkPeer.Event> watermarks = tuned
                ? WatermarkStrategy.forGenerator(context -> new EachRecord())
                : WatermarkStrategy.forMonotonousTimestamps();
        WindowFunction<FlinkPeer.Totals, Tuple2<Long, Long>, Integer, TimeWindow> row = (key, w, totals, out) -> {
            FlinkPeer.Totals t = totals.iterator().next();
            out.collect(Tuple2.of(w.getEnd(), FlinkPeer.mix(key, w.getStart(), w.getEnd(), t.count, t.sum)));
        };
        env.fromSource(feed, watermarks, "paced", TypeInformation.of(FlinkPeer.Event.class))
                .setParallelism(1)
                .keyBy(e -> e.key, Types.INT)
                .window(TumblingEventTimeWindows.of(java.time.Duration.ofMillis(100)))
                .aggregate(new FlinkPeer.CountSum<FlinkPeer.Event>(e -> e.value), row,
                        TypeInformation.of(FlinkPeer.Totals.class), Types.TUPLE(Types.LONG, Types.LONG))
                .sinkTo(new FlinkPeer.ChecksumSink<>(FlinkLatency::arrive));
        FlinkPeer.execute(new FlinkPeer.Job(env, "latency", "datastream", EVENTS, null), config, 10);

        Collections.sort(DELAYS);
        stdout.printf(Locale.ROOT, "{\"engine\":\"flink\",\"workload\":\"latency\",\"events\":%d,\"rows\":%d,"
                + "\"checksum\":\"%016x\",\"p50_ms\":%.3f,\"p99_ms\":%.3f}%n",
                FlinkPeer.EVENTS.get(), FlinkPeer.ROWS.get(), FlinkPeer.CHECKSUM.get(),
                DELAYS.get(DELAYS.size() / 2), DELAYS.get(DELAYS.size() * 99 / 100));
        System.exit(0);
    }
}
