import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * usage: RunJobs [SETTING=VALUE]... -- [SCRIPT]...
 *
 * <p>Runs each SQL script, whose last statement is an INSERT, as a job in this JVM. After each it
 * prints the job's CPU seconds, less the JIT compiler's, and the peak memory so far in bytes.
 */
public final class RunJobs {
    private static final double TICKS_PER_SECOND = 100;
    private static final Path SELF = Path.of("/proc/self");

    public static void main(String[] arguments) {
        try {
            List<String> words = List.of(arguments);
            int divider = words.indexOf("--");
            Map<String, String> settings = new HashMap<>();
            for (String setting : words.subList(0, divider)) {
                String[] sides = setting.split("=", 2);
                settings.put(sides[0], sides[1]);
            }
            for (String script : words.subList(divider + 1, words.size())) {
                double seconds = runJob(settings, Files.readString(Path.of(script)));
                System.out.println(seconds + " " + peakBytes());
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1); // a failed cluster's threads would keep the JVM alive
        }
        System.exit(0);
    }

    private static double runJob(Map<String, String> settings, String script) throws Exception {
        TableEnvironment tables = TableEnvironment.create(Configuration.fromMap(settings));
        TableResult job = null;
        for (String statement : script.split(";\n")) {
            job = tables.executeSql(statement);
        }
        // By now the query is planned and the cluster is up.
        long before = workTicks();
        job.await();
        return (workTicks() - before) / TICKS_PER_SECOND;
    }

    private static long workTicks() throws IOException {
        long ticks = ticks(Files.readString(SELF.resolve("stat")));
        try (Stream<Path> threads = Files.list(SELF.resolve("task"))) {
            for (Path thread : threads.toList()) {
                ticks -= compilerTicks(thread);
            }
        }
        return ticks;
    }

    private static long compilerTicks(Path thread) {
        try {
            String stat = Files.readString(thread.resolve("stat"));
            return stat.contains("CompilerThre") ? ticks(stat) : 0;
        } catch (IOException threadHasEnded) {
            return 0;
        }
    }

    /** User and system time are fields 14 and 15, and field 2 is a name in parentheses. */
    private static long ticks(String stat) {
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ");
        return Long.parseLong(fields[11]) + Long.parseLong(fields[12]);
    }

    private static long peakBytes() throws IOException {
        String status = Files.readString(SELF.resolve("status"));
        return 1024 * Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
    }
}
