/* A folder of Parquet files, each of which appears only when it is whole. A part is named by its
 * first id and the cursor is saved after each, so one that is sent again replaces itself. */
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "connect/sink.h"
#include "connect/sink_path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PART_ROWS = 122880, /* one of DuckDB's row groups */
};

struct parquet_writer {
    const struct sink_spec *spec;
    struct db_worker *worker;
    char *unfinished; /* a name that no glob for Parquet files matches */
};

static bool parquet_claims(const char *url)
{
    return sink_path_is_local(url) && strcasecmp(path_extension(url), ".parquet") == 0;
}

static void parquet_close(void *context)
{
    struct parquet_writer *writer = context;
    db_worker_close(writer->worker);
    free(writer->unfinished);
    free(writer);
}

static enum status parquet_open(const struct sink_spec *spec, struct sink_needs *needs,
                                void **writer, struct error *error)
{
    struct parquet_writer *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->spec = spec;
    opened->unfinished = path_format("%s/.%s.unfinished", spec->url, spec->identity);
    enum status status = opened->unfinished ? db_worker_open(spec->db, &opened->worker, error)
                                            : error_no_memory(error);
    if (status) {
        parquet_close(opened);
        return status;
    }
    needs->format = SINK_PARQUET;
    needs->max_rows = PART_ROWS;
    needs->takes_more_rows = true;
    needs->gather_us = 60 * SECOND_US;
    needs->saves_each = true;
    *writer = opened;
    return STATUS_OK;
}

static enum status make_folder(const char *path, struct error *error)
{
    if (mkdir(path, 0777) == 0)
        sink_path_sync_folder(path);
    else if (errno != EEXIST)
        return sink_path_fail(path, error);
    if (path_is_folder(path))
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "'%s' exists already, and is not a folder", path);
    error_hint(error, "a Parquet sink writes a folder of parts; choose another name");
    return STATUS_INVALID;
}

/* `rows` may be NULL. */
static enum status write_unfinished(struct parquet_writer *writer, const struct db_rows *rows,
                                    struct error *error)
{
    enum status status = make_folder(writer->spec->url, error);
    if (status)
        return status;
    struct text sql = {0};
    text_add(&sql, "COPY (FROM system.main.sightline_rows(0)) TO ");
    text_add_string(&sql, writer->unfinished);
    /* GeoParquet 1 alone would make a BLOB of a column whose geometries are all NULL. */
    text_add(&sql, " (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER true, "
                   "GEOPARQUET_VERSION 'BOTH')");
    db_worker_lend(writer->worker, 0,
                   (struct db_loan){.schema = writer->spec->schema, .rows = rows});
    status = db_worker_run(writer->worker, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    return status;
}

/* A trial finds a folder that cannot be written, and a type that Parquet cannot hold. */
static enum status parquet_begin(void *context, const struct parcel *empty, struct error *error)
{
    struct parquet_writer *writer = context;
    enum status status = write_unfinished(writer, empty->rows, error);
    unlink(writer->unfinished);
    return status;
}

static enum status publish(const char *unfinished, const char *path, struct error *error)
{
    int file = open(unfinished, O_RDWR | O_CLOEXEC);
    bool done = file >= 0 && fsync(file) == 0 && rename(unfinished, path) == 0;
    enum status status = done ? STATUS_OK : sink_path_fail(path, error);
    if (file >= 0)
        close(file);
    sink_path_sync_folder(path);
    return status;
}

static enum status parquet_send(void *context, const struct parcel *parcel, struct receipt *receipt,
                                struct error *error)
{
    (void)receipt;
    struct parquet_writer *writer = context;
    char *path = path_format("%s/part-%016" PRId64 "-%s.parquet", writer->spec->url,
                             parcel->first_id, writer->spec->identity);
    enum status status =
        path ? write_unfinished(writer, parcel->rows, error) : error_no_memory(error);
    if (!status)
        status = publish(writer->unfinished, path, error);
    if (status)
        unlink(writer->unfinished);
    free(path);
    return status;
}

const struct sink_def parquet_sink = {
    .name = "Parquet",
    .claims = parquet_claims,
    .options = (const struct option_def *const[]){NULL},
    .formats = 1U << SINK_PARQUET,
    .settle_url = sink_path_settle,
    .open = parquet_open,
    .begin = parquet_begin,
    .send = parquet_send,
    .close = parquet_close,
};
