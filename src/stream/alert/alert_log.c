/* sightline.alerts and its pictures. A rule's last firing commits with them, so a firing that is
 * sent again after a crash is not added twice. */
#include "base/clock.h"
#include "base/text.h"
#include "stream/alert/alert.h"
#include "stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARKS STORE_SCHEMA ".alert_marks"

enum {
    KEPT_SNAPSHOTS = 500, /* of all rules together */
    EXPIRED_AT_ONCE = 10000,
};

enum status alert_log_open(struct alert_log *log, struct db *db, struct error *error)
{
    const char *rejected = streams_rejected_table(log->desk->streams);
    log->schema = strndup(rejected, (size_t)(strrchr(rejected, '.') - rejected));
    if (!log->schema)
        return error_no_memory(error);
    if (db_worker_open(db, &log->worker, error))
        return error->status;
    return db_worker_runf(
        log->worker, NULL, error,
        "CREATE TABLE IF NOT EXISTS %s.alerts (id BIGINT, rule VARCHAR, firing BIGINT, "
        "raised_ts TIMESTAMP, ts TIMESTAMP, camera VARCHAR, track_id BIGINT, other_id BIGINT, "
        "label VARCHAR, \"row\" JSON, clip VARCHAR, trouble VARCHAR);"
        "CREATE TABLE IF NOT EXISTS %s.alert_snapshots (id BIGINT, image BLOB);"
        "CREATE TABLE IF NOT EXISTS " MARKS " (identity VARCHAR, firing BIGINT, id BIGINT)",
        log->schema, log->schema);
}

void alert_log_close(struct alert_log *log)
{
    db_worker_close(log->worker);
    free(log->schema);
}

/* Takes `sql`, and leaves it empty. */
static enum status run(struct alert_log *log, struct text *sql, struct db_rows *rows,
                       struct error *error)
{
    enum status status =
        db_worker_run(log->worker, sql->failed ? NULL : sql->bytes, NULL, rows, error);
    text_free(sql);
    struct error ignored;
    if (status)
        db_worker_run(log->worker, "ROLLBACK", NULL, NULL, &ignored);
    return status;
}

/* 0 for no row, or a NULL. */
static enum status select_number(struct alert_log *log, struct text *sql, int64_t *number,
                                 struct error *error)
{
    struct db_rows rows = {0};
    enum status status = run(log, sql, &rows, error);
    struct db_vector *column = !status && rows.count ? db_batch_column(rows.batches[0], 0) : NULL;
    *number = column && !db_vector_is_null(column, 0) ? db_vector_int64(column, 0) : 0;
    db_rows_free(&rows);
    return status;
}

enum status alert_log_last(struct alert_log *log, int64_t *firing, struct error *error)
{
    struct text sql = {0};
    text_add(&sql, "SELECT max(firing)" BY_SCAN " FROM " MARKS " WHERE identity = '%s'",
             log->identity);
    return select_number(log, &sql, firing, error);
}

static void add_text_or_null(struct text *sql, const char *text)
{
    text_add(sql, ", ");
    if (text)
        text_add_mended(sql, text);
    else
        text_add(sql, "NULL");
}

static void add_values(struct text *sql, const struct alert_log *log, const struct alert *alert)
{
    text_add(sql, "(%" PRId64, alert->id);
    add_text_or_null(sql, log->rule);
    text_add(sql, ", %" PRId64 ", make_timestamp(%" PRId64 ")", alert->firing, clock_wall_us());
    if (alert->ts_us == NO_TIME)
        text_add(sql, ", NULL");
    else
        text_add(sql, ", make_timestamp(%" PRId64 ")", alert->ts_us);
    add_text_or_null(sql, alert->camera);
    for (size_t i = 0; i < MAX_SUBJECTS; i++)
        text_add(sql, ", nullif(%" PRId64 ", -1)", alert->track_ids[i]);
    add_text_or_null(sql, alert->label);
    add_text_or_null(sql, alert->row);
    text_add(sql, ", NULL, NULL)");
}

static void add_snapshots(struct text *sql, const struct alert_log *log, const struct alert *alerts,
                          char *const *images, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        any |= images[i] != NULL;
        if (images[i])
            text_add(sql, "INSERT INTO %s.alert_snapshots VALUES (%" PRId64 ", from_base64('%s'));",
                     log->schema, alerts[i].id, images[i]);
    }
    if (any)
        text_add(sql,
                 "DELETE FROM %s.alert_snapshots WHERE id <= "
                 "(SELECT id FROM %s.alert_snapshots ORDER BY id DESC LIMIT 1 OFFSET %d);",
                 log->schema, log->schema, KEPT_SNAPSHOTS);
}

enum status alert_log_add(struct alert_log *log, struct alert *alerts, char *const *images,
                          size_t count, struct error *error)
{
    struct text sql = {0};
    int64_t id = 0;
    pthread_mutex_lock(&log->desk->lock);
    text_add(&sql, "SELECT max(id) FROM " MARKS);
    enum status status = select_number(log, &sql, &id, error);
    text_add(&sql, "BEGIN; INSERT INTO %s.alerts VALUES ", log->schema);
    for (size_t i = 0; i < count; i++) {
        alerts[i].id = ++id;
        alerts[i].lacks_clip = true;
        add_values(&sql, log, &alerts[i]);
        text_add(&sql, i + 1 < count ? ", " : ";");
    }
    add_snapshots(&sql, log, alerts, images, count);
    text_add(&sql,
             "DELETE FROM " MARKS " WHERE identity = '%s';"
             "INSERT INTO " MARKS " VALUES ('%s', %" PRId64 ", %" PRId64 "); COMMIT",
             log->identity, log->identity, alerts[count - 1].firing, id);
    if (!status)
        status = run(log, &sql, NULL, error);
    pthread_mutex_unlock(&log->desk->lock);
    text_free(&sql);
    return status;
}

enum status alert_log_recall(struct alert_log *log, struct alert *alert, struct error *error)
{
    struct text sql = {0};
    /* An earlier rule of the same name may have had that firing too. */
    text_add(&sql,
             "SELECT if(clip IS NULL AND trouble IS NULL, id, 0) FROM %s.alerts "
             "WHERE firing = %" PRId64 " AND rule = ",
             log->schema, alert->firing);
    text_add_string(&sql, log->rule);
    text_add(&sql, " ORDER BY id DESC LIMIT 1");
    enum status status = select_number(log, &sql, &alert->id, error);
    alert->lacks_clip = alert->id != 0;
    return status;
}

enum status alert_log_set_clip(struct alert_log *log, const struct alert *alert, const char *path,
                               const char *trouble, struct error *error)
{
    struct text sql = {0};
    text_add(&sql, "UPDATE %s.alerts SET %s = ", log->schema, path ? "clip" : "trouble");
    text_add_mended(&sql, path ? path : trouble);
    text_add(&sql, " WHERE id = %" PRId64, alert->id);
    return run(log, &sql, NULL, error);
}

static void add_expired(struct text *sql, const struct alert_log *log, int64_t before_us)
{
    text_add(sql, " FROM %s.alerts WHERE raised_ts < make_timestamp(%" PRId64 ") AND rule = ",
             log->schema, before_us);
    text_add_string(sql, log->rule);
}

/* Gives the last id. */
static int64_t delete_clips(const struct db_rows *rows)
{
    int64_t id = 0;
    for (size_t i = 0; i < rows->batch_count; i++) {
        const struct db_batch *batch = rows->batches[i];
        for (size_t row = 0; row < db_batch_size(batch); row++) {
            id = db_vector_int64(db_batch_column(batch, 0), row);
            if (db_vector_is_null(db_batch_column(batch, 1), row))
                continue;
            struct db_text clip = db_vector_text(db_batch_column(batch, 1), row);
            char *path = strndup(clip.bytes, clip.length);
            if (path)
                unlink(path);
            free(path);
        }
    }
    return id;
}

enum status alert_log_expire(struct alert_log *log, int64_t before_us, struct error *error)
{
    struct text sql = {0};
    struct db_rows rows = {0};
    text_add(&sql, "SELECT id, if(ends_with(clip, '_' || id || '.mp4'), clip, NULL)");
    add_expired(&sql, log, before_us);
    text_add(&sql, " ORDER BY id LIMIT %d", EXPIRED_AT_ONCE);
    enum status status = run(log, &sql, &rows, error);
    int64_t last_id = delete_clips(&rows);
    db_rows_free(&rows);
    if (status || last_id == 0)
        return status;
    text_add(&sql, "BEGIN; DELETE FROM %s.alert_snapshots WHERE id IN (SELECT id", log->schema);
    add_expired(&sql, log, before_us);
    text_add(&sql, "); DELETE");
    add_expired(&sql, log, before_us);
    text_add(&sql, " AND id <= %" PRId64 "; COMMIT", last_id);
    pthread_mutex_lock(&log->desk->lock);
    status = run(log, &sql, NULL, error);
    pthread_mutex_unlock(&log->desk->lock);
    return status;
}
