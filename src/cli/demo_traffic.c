/* sightline demo traffic: the example of examples/traffic, on readings that come faster than life.
 */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/demo.h"
#include "cli/demo_files.h"
#include "cli/demo_sql.h"
#include "cli/serve.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MINUTE_US (60 * SECOND_US)

static const char help[] =
    "usage: sightline demo traffic [options]\n"
    "\n"
    "Serve the console's map, with live traffic sensors, their history, forecasts and alerts,\n"
    "until Ctrl-C. The city is simulated, unless you give CSV or Parquet files: their last day is\n"
    "then replayed, and the earlier days are its history.\n"
    "\n"
    "  --data FOLDER       find the two files below in this folder\n"
    "  --sensors FILE      a row for each sensor: sensor, longitude, latitude and perhaps street\n"
    "  --readings FILE     rows of ts, sensor and mph or kmh; or a column of mph for each sensor\n"
    "  --time-zone NAME    of the sensors, and of times that name none (default: UTC)\n"
    "  --start TIME        of the first row, if the rows have no times (default: 2012-03-01)\n"
    "  --step MINUTES      between such rows (default: 5)\n"
    "  --speed N           times real time (default: 60)\n"
    "  --listen HOST:PORT  default: 127.0.0.1:8470; port 0 picks a free one\n"
    "  --map-tiles URL     tiles for the map, as https://HOST/{z}/{x}/{y}.png\n"
    "  --map-credit TEXT   whom the map names for them\n"
    "  -h, --help          show this help\n";

struct traffic {
    struct demo_files files;
    int speed;
    int64_t now_us, end_us; /* of the readings: those before `now_us` are in */
};

/* What demo_files_load does, for the simulator. Its Thursday has a crash soon after the start. */
static const char simulation[] =
    "CREATE MACRO replayed(first_ts, end_ts) AS TABLE"
    " FROM simulated(first_ts, end_ts, INTERVAL 1 MINUTE);"
    "SET VARIABLE time_zone = 'America/Los_Angeles';"
    "SET VARIABLE sketch_minutes = 5;"
    "SET VARIABLE midnight = TIMESTAMP '2026-01-15 08:00';"
    "SET VARIABLE opening = TIMESTAMP '2026-01-15 15:30';"
    "SET VARIABLE closing = TIMESTAMP '9999-01-01';"
    "CREATE VIEW history AS FROM simulated(TIMESTAMP '2026-01-01 08:00',"
    " TIMESTAMP '2026-01-15 08:00', INTERVAL 5 MINUTES) WHERE mph > 0 AND mph <= 120;";

static void add_statement_of(struct text *sql, const char *script, const char *start)
{
    const char *found = strstr(script, start);
    sql->failed |= !found;
    if (found)
        text_add_bytes(sql, found, sightline_statement_length(found, strlen(found)));
}

/* The console's areas start at midnight, so a day is kept, and a long one at that. */
static void add_streams(struct text *sql, const char *zone, const char *minutes)
{
    text_add(sql,
             "CREATE SKETCH usual ON history (sensor, ts, mph)"
             " WITH (period = '1 day', step = '%s minutes', time_zone = ",
             minutes);
    text_add_string(sql, zone);
    text_add(sql, ");CREATE SOURCE readings (ts TIMESTAMP, sensor TEXT, mph DOUBLE)"
                  " WITH (retention = '25 hours');");
    add_statement_of(sql, views_sql, "CREATE MATERIALIZED VIEW speeds ");
    text_add(sql,
             "%s%sALTER MATERIALIZED VIEW speeds SET (retention = '25 hours');"
             "ALTER MATERIALIZED VIEW slowdowns SET (retention = '25 hours');"
             "INSERT INTO readings FROM replayed(getvariable('midnight'), getvariable('opening'))"
             " ORDER BY ts;"
             "SET VARIABLE opening_us = epoch_us(getvariable('opening'));"
             "SET VARIABLE closing_us = epoch_us(getvariable('closing'));",
             anomalies_sql, demo_area_sql);
}

static int64_t whole_variable(struct sightline *db, const char *name)
{
    char *text = demo_sql_variable(db, name);
    int64_t whole = text ? strtoll(text, NULL, 10) : 0;
    free(text);
    return whole;
}

static enum exit_status create(struct demo *demo)
{
    struct traffic *traffic = demo->context;
    struct text sql = {0};
    bool has_files = traffic->files.folder || traffic->files.readings;
    if (!has_files)
        text_add(&sql, "%s%s", simulated_sql, simulation);
    enum exit_status status =
        has_files ? demo_files_load(demo->db, &traffic->files) : demo_sql_run(demo->db, &sql);
    if (status)
        return status;
    char *zone = demo_sql_variable(demo->db, "time_zone");
    char *minutes = demo_sql_variable(demo->db, "sketch_minutes");
    sql.failed = !zone || !minutes;
    if (!sql.failed)
        add_streams(&sql, zone, minutes);
    free(zone);
    free(minutes);
    status = demo_sql_run(demo->db, &sql);
    traffic->now_us = whole_variable(demo->db, "opening_us");
    traffic->end_us = whole_variable(demo->db, "closing_us");
    return status;
}

static enum sightline_status feed_until(struct traffic *traffic, struct sightline *session,
                                        int64_t until_us, struct sightline_error *error)
{
    struct text sql = {0};
    text_add(&sql,
             "INSERT INTO readings FROM replayed(make_timestamp(%" PRId64
             "), make_timestamp(%" PRId64 ")) ORDER BY ts;",
             traffic->now_us, until_us);
    enum sightline_status status = demo_sql_try(session, &sql, error);
    if (status)
        return status;
    traffic->now_us = until_us;
    text_add(&sql, "ALTER SOURCE readings ADVANCE TO make_timestamp(%" PRId64 ");", until_us);
    return demo_sql_try(session, &sql, error);
}

/* What it cannot keep up with is not owed, so a pause is never followed by a rush. */
static void feed(struct demo *demo, struct sightline *session)
{
    const int64_t beat_us = SECOND_US / 20, most_minutes = 120;
    struct traffic *traffic = demo->context;
    int64_t due_us = MINUTE_US, last_us = clock_monotonic_us();
    bool is_failing = false;
    while (!atomic_load(&demo->cancelled) && traffic->now_us < traffic->end_us) {
        clock_sleep_us(is_failing ? SECOND_US : beat_us);
        int64_t clock_us = clock_monotonic_us();
        due_us += (clock_us - last_us) * traffic->speed;
        last_us = clock_us;
        int64_t minutes = due_us / MINUTE_US < most_minutes ? due_us / MINUTE_US : most_minutes;
        due_us %= MINUTE_US;
        if (minutes == 0)
            continue;
        struct sightline_error error;
        bool failed = feed_until(traffic, session, traffic->now_us + minutes * MINUTE_US, &error);
        if (failed && !is_failing && !atomic_load(&demo->cancelled))
            console_say("warning: no readings can be added: ", error.message);
        is_failing = failed;
    }
    if (traffic->now_us >= traffic->end_us)
        console_say("", "The last day has been replayed. The console stays up until Ctrl-C.");
}

int demo_traffic_command(int argc, char **argv)
{
    struct traffic traffic = {.speed = 60};
    struct demo_files *files = &traffic.files;
    struct demo demo = {.page = "#/map", .create = create, .feed = feed, .context = &traffic};
    const struct command_flag flags[] = {
        {"--data", .text = &files->folder},
        {"--sensors", .text = &files->sensors},
        {"--readings", .text = &files->readings},
        {"--time-zone", .text = &files->time_zone},
        {"--start", .text = &files->start},
        {"--step", .count = &files->step_minutes},
        {"--speed", .count = &traffic.speed},
        {"--listen", .text = &demo.options.listen},
        {"--map-tiles", .text = &demo.options.map_tiles},
        {"--map-credit", .text = &demo.options.map_credit},
        {0},
    };
    static char name[] = "demo traffic";
    argv[0] = name;
    enum exit_status status = EXIT_OK;
    if (!command_parse(argc, argv, flags, help, &status))
        return (int)status;
    if (!files->folder && !files->sensors != !files->readings)
        return (int)command_refuse(name, "--sensors and --readings go together");
    if (!files->folder && !files->readings &&
        (files->time_zone || files->start || files->step_minutes))
        return (int)command_refuse(name, "--time-zone, --start and --step describe given files");
    status = serve_check_map_tiles(name, demo.options.map_tiles);
    return (int)(status ? status : demo_run(&demo));
}
