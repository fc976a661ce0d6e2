/* Delivers a file's unreadable rows, and then the rest in order of time. All before the watermark
 * has been delivered, so that is where it goes on after a restart. */
#include "connect/video/sources.h"

#include "base/waker.h"
#include "connect/video/columns.h"
#include "connect/video/detections_sql.h"
#include "connect/video/frame_finder.h"
#include "connect/video/timed_rows.h"
#include "sql/video_rows.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

struct detections_settings {
    int format;
    double speed;
    struct text_list attributes, track_attributes;
};

static const char *const formats[] = {"detections", NULL};

static const struct option_def detections_option_defs[] = {
    {.name = "format",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct detections_settings, format),
     .choices = formats},
    {.name = "speed",
     .type = OPTION_NUMBER,
     .offset = offsetof(struct detections_settings, speed),
     .min = 0.01,
     .max = 1e9},
    {.name = "attributes",
     .type = OPTION_TEXT_LIST,
     .offset = offsetof(struct detections_settings, attributes)},
    {.name = "track_attributes",
     .type = OPTION_TEXT_LIST,
     .offset = offsetof(struct detections_settings, track_attributes)},
    {0},
};

struct reader {
    const struct source_spec *spec;
    atomic_bool stopped;
    struct db_worker *row_worker, *track_worker;
    struct kept_attributes attributes;
    char *typed;
    struct ledger ledger;
    struct frame_finder finder;

    double speed; /* of a replay; else 0 */
    struct waker waker;
    bool has_waker;
    int64_t first_us, began_us; /* the time of its first row, and the clock's then */
    int64_t beat_us;            /* by the clock; no rows are due before it */
};

static bool claims(const struct source_spec *spec)
{
    const char *format = option_list_get(spec->options, "format");
    return format && strcasecmp(format, formats[0]) == 0;
}

static enum status open_worker(struct db *db, struct db_worker **worker, struct error *error)
{
    if (db_worker_open(db, worker, error))
        return error->status;
    /* Without its ICU extension DuckDB has no such setting, and is in UTC anyway. */
    struct error ignored;
    db_worker_run(*worker, "SET SESSION TimeZone = 'UTC'", NULL, NULL, &ignored);
    return STATUS_OK;
}

/* The file is not needed once it has been read. */
static enum status choose_columns(struct reader *reader, struct error *error)
{
    const struct source_spec *spec = reader->spec;
    struct detections_settings settings = {0};
    struct column_list found = {0};
    bool reads = reader->ledger.watermark_us != TICK_END;
    bool failed =
        options_take(detections_option_defs, spec->options, &settings, error) ||
        (reads && detections_find_columns(spec, reader->row_worker, &found, error)) ||
        detections_choose_attributes(spec, &found, &settings.attributes, &settings.track_attributes,
                                     &reader->attributes, error) ||
        columns_check(spec, spec->schema, reader->attributes.row_columns, reader->row_worker,
                      error) ||
        (reads && detections_describe(spec, &found, &reader->attributes, &reader->typed, error));
    reader->speed = settings.speed;
    columns_free(&found);
    options_free(detections_option_defs, &settings);
    return failed ? error->status : STATUS_OK;
}

static enum status prepare(struct reader *reader, struct error *error)
{
    const struct source_spec *spec = reader->spec;
    if (!spec->url || strstr(spec->url, "://"))
        return error_set(error, STATUS_INVALID,
                         "detections are read from local Parquet or CSV files");
    json_t *saved = NULL;
    bool failed = ledger_open(&reader->ledger, spec->position, &saved, error) ||
                  frame_finder_open(&reader->finder, &reader->ledger,
                                    json_object_get(saved, "spans"), error) ||
                  open_worker(spec->db, &reader->row_worker, error) ||
                  open_worker(spec->db, &reader->track_worker, error) ||
                  choose_columns(reader, error);
    json_decref(saved);
    reader->has_waker = !failed && reader->speed > 0;
    failed = failed || (reader->has_waker && waker_open(&reader->waker, error));
    return failed ? error->status : STATUS_OK;
}

static void close_reader(void *context)
{
    struct reader *reader = context;
    frame_finder_close(&reader->finder);
    ledger_close(&reader->ledger);
    db_worker_close(reader->row_worker);
    db_worker_close(reader->track_worker);
    kept_attributes_free(&reader->attributes);
    if (reader->has_waker)
        waker_close(&reader->waker);
    free(reader->typed);
    free(reader);
}

static enum status open_reader(const struct source_spec *spec, void **opened, struct error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->spec = spec;
    enum status status = prepare(reader, error);
    if (status)
        close_reader(reader);
    else
        *opened = reader;
    return status;
}

static enum source_ending ending(const void *context)
{
    const struct reader *reader = context;
    return reader->speed > 0 ? SOURCE_PACED : SOURCE_FINITE;
}

static const struct companion_def *companions(const void *context)
{
    const struct reader *reader = context;
    return reader->attributes.companions;
}

static enum status infer(void *context, char **columns, struct error *error)
{
    const struct reader *reader = context;
    *columns = strdup(reader->attributes.row_columns);
    return *columns ? STATUS_OK : error_no_memory(error);
}

static enum status check_stopped(const struct reader *reader, struct error *error)
{
    return atomic_load(&reader->stopped) ? error_interrupted(error) : STATUS_OK;
}

static enum status deliver(struct reader *reader, int64_t watermark_us, struct error *error)
{
    if (ledger_deliver(&reader->ledger, watermark_us,
                       json_pack("{so}", "spans", frame_finder_save(&reader->finder)), error))
        return error->status;
    return check_stopped(reader, error);
}

static void add_reject(struct reader *reader, const struct db_batch *batch, size_t row)
{
    struct db_text reason = db_vector_text(db_batch_column(batch, 0), row);
    struct db_text text = db_vector_text(db_batch_column(batch, 1), row);
    char *copies[] = {strndup(reason.bytes, reason.length), strndup(text.bytes, text.length)};
    if (copies[0] && copies[1])
        ledger_reject(&reader->ledger, copies[0], copies[1], reader->spec->url);
    else
        reader->ledger.failed = true;
    free(copies[0]);
    free(copies[1]);
}

static enum status deliver_rejects(struct reader *reader, const char *sql, struct error *error)
{
    struct db_statement *statement = NULL;
    int64_t to_skip = reader->ledger.facts.rejects;
    enum status status = db_statement_prepare(reader->row_worker, sql, &statement, error);
    if (!status)
        status = db_statement_start(statement, error);
    for (size_t count = 1; !status && count > 0;) {
        struct db_rows rows = {0};
        status = db_statement_read(statement, ARRIVAL_ROWS, &rows, error);
        for (size_t i = 0; !status && i < rows.batch_count; i++)
            for (size_t row = 0; row < db_batch_size(rows.batches[i]); row++)
                if (to_skip-- <= 0)
                    add_reject(reader, rows.batches[i], row);
        count = rows.count;
        db_rows_free(&rows);
        if (!status && ledger_size(&reader->ledger) > 0)
            status = deliver(reader, TICK_START, error);
    }
    db_statement_free(statement);
    return status ? status : check_stopped(reader, error);
}

/* In a replay: waits until the next row is due, and moves the cut back to the rows that are. */
static enum status keep_pace(struct reader *reader, const struct timed_rows *rows, int64_t *cut_us,
                             struct error *error)
{
    const double longest_wait_us = 3600.0 * SECOND_US;
    int64_t next_us = timed_rows_next_time(rows, TICK_START);
    if (reader->speed == 0 || next_us == TICK_END)
        return STATUS_OK;
    /* A row whose date is wrong must not stall the replay. */
    if (!reader->began_us ||
        (double)next_us - (double)reader->ledger.facts.greatest_us > 366 * 86400e6) {
        reader->first_us = next_us;
        reader->began_us = clock_monotonic_us();
    }
    double next_offset_us = (double)(next_us - reader->first_us);
    for (;;) {
        int64_t now_us = clock_monotonic_us();
        double played_us = (double)(now_us - reader->began_us) * reader->speed;
        if (played_us >= next_offset_us && now_us >= reader->beat_us) {
            int64_t due_us = reader->first_us + (int64_t)fmin(played_us, next_offset_us + 1e15);
            int64_t undue_us = timed_rows_next_time(rows, due_us + 1);
            if (undue_us < *cut_us) {
                *cut_us = due_us + 1;
                reader->beat_us = now_us + REPLAY_BEAT_US;
            }
            return STATUS_OK;
        }
        double wait_us =
            fmax((next_offset_us - played_us) / reader->speed, (double)(reader->beat_us - now_us));
        waker_wait(&reader->waker, -1, 0, (int64_t)ceil(fmin(wait_us, longest_wait_us)));
        if (check_stopped(reader, error))
            return STATUS_INTERRUPTED;
    }
}

static enum status deliver_stretch(struct reader *reader, struct timed_rows *rows,
                                   struct timed_rows *tracks, struct error *error)
{
    struct arrival *arrival = &reader->ledger.arrival;
    int64_t cut_us = TICK_END;
    if (timed_rows_find_cut(rows, ARRIVAL_ROWS, &cut_us, error) ||
        keep_pace(reader, rows, &cut_us, error) ||
        timed_rows_take(rows, cut_us, &arrival->rows, error) ||
        timed_rows_take(tracks, cut_us, &arrival->companion_rows[COMPANION_TRACKS], error) ||
        frame_finder_add(&reader->finder, &reader->ledger, cut_us == TICK_END, error))
        return error->status;
    return deliver(reader, cut_us, error);
}

static enum status deliver_rows(struct reader *reader, const struct detections_sql *sql,
                                struct error *error)
{
    struct timed_rows rows = {0};
    struct timed_rows tracks = {0};
    int64_t from_us = reader->ledger.watermark_us;
    bool failed = timed_rows_open(&tracks, reader->track_worker, sql->tracks, TRACKS_TS, error) ||
                  check_stopped(reader, error) ||
                  timed_rows_open(&rows, reader->row_worker, sql->rows, COLUMN_TS, error) ||
                  timed_rows_take(&tracks, from_us, NULL, error) ||
                  timed_rows_take(&rows, from_us, NULL, error);
    while (!failed && reader->ledger.watermark_us != TICK_END)
        failed = deliver_stretch(reader, &rows, &tracks, error);
    timed_rows_close(&rows);
    timed_rows_close(&tracks);
    return failed ? error->status : STATUS_OK;
}

static enum status run(void *context, const struct intake *intake, struct error *error)
{
    struct reader *reader = context;
    if (reader->ledger.watermark_us == TICK_END)
        return STATUS_OK;
    reader->ledger.intake = intake;
    struct detections_sql sql = {0};
    bool failed =
        check_stopped(reader, error) ||
        detections_plan(reader->typed, &reader->attributes, reader->row_worker, &sql, error) ||
        (reader->ledger.watermark_us == TICK_START &&
         deliver_rejects(reader, sql.rejects, error)) ||
        deliver_rows(reader, &sql, error);
    detections_sql_free(&sql);
    return failed && !atomic_load(&reader->stopped) ? error->status : STATUS_OK;
}

static void stop(void *context)
{
    struct reader *reader = context;
    atomic_store(&reader->stopped, true);
    if (reader->has_waker)
        waker_stop(&reader->waker);
    db_worker_interrupt(reader->row_worker);
    db_worker_interrupt(reader->track_worker);
}

static const struct option_def *const option_tables[] = {detections_option_defs, NULL};

const struct source_def detections_source = {
    .name = "detections",
    .claims = claims,
    .options = option_tables,
    .open = open_reader,
    .ending = ending,
    .companions = companions,
    .infer = infer,
    .run = run,
    .stop = stop,
    .close = close_reader,
};
