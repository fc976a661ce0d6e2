#include "stream/sink/cursor.h"

#include "base/text.h"
#include "stream/streams.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#define CURSORS STORE_SCHEMA ".sink_cursors"

enum status cursor_make_identity(struct cursor *cursor, struct error *error)
{
    unsigned char bytes[sizeof cursor->identity / 2];
    if (sodium_init() < 0)
        return error_set(error, STATUS_IO, "cannot start libsodium");
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(cursor->identity, sizeof cursor->identity, bytes, sizeof bytes);
    return STATUS_OK;
}

static enum status read_cursor(const struct db_batch *batch, struct cursor *cursor,
                               struct error *error)
{
    struct db_text identity = db_vector_text(db_batch_column(batch, 0), 0);
    snprintf(cursor->identity, sizeof cursor->identity, "%.*s", (int)identity.length,
             identity.bytes);
    cursor->next_id = db_vector_int64(db_batch_column(batch, 1), 0);
    cursor->delivered = db_vector_int64(db_batch_column(batch, 2), 0);
    if (db_vector_is_null(db_batch_column(batch, 3), 0))
        return STATUS_OK;
    struct db_text position = db_vector_text(db_batch_column(batch, 3), 0);
    cursor->position = strndup(position.bytes, position.length);
    return cursor->position ? STATUS_OK : error_no_memory(error);
}

static enum status make_table(struct db_worker *worker, struct error *error)
{
    return db_worker_run(worker,
                         "CREATE TABLE IF NOT EXISTS " CURSORS " (sink BIGINT, identity VARCHAR, "
                         "next_id BIGINT, delivered BIGINT, \"position\" VARCHAR)",
                         NULL, NULL, error);
}

enum status cursor_load(struct db_worker *worker, int64_t sink, struct cursor *cursor, bool *found,
                        struct error *error)
{
    static const char select[] = "SELECT identity, next_id, delivered, \"position\" FROM " CURSORS;
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(worker, &rows, error, "%s WHERE sink = %" PRId64, select, sink);
    /* A crash in the first CREATE SINK leaves no table. */
    if (status == STATUS_SQL && make_table(worker, error) == STATUS_OK)
        status = db_worker_runf(worker, &rows, error, "%s WHERE sink = %" PRId64, select, sink);
    *found = !status && rows.count > 0;
    if (*found)
        status = read_cursor(rows.batches[0], cursor, error);
    db_rows_free(&rows);
    return status;
}

static char *position_as_sql(const struct cursor *cursor)
{
    struct text sql = {0};
    if (cursor->position)
        text_add_string(&sql, cursor->position);
    else
        text_add(&sql, "NULL");
    return text_take(&sql);
}

enum status cursor_add(struct db_worker *worker, int64_t sink, const struct cursor *cursor,
                       struct error *error)
{
    char *position = position_as_sql(cursor);
    enum status status = position ? make_table(worker, error) : error_no_memory(error);
    if (!status)
        status = db_worker_runf(
            worker, NULL, error,
            "INSERT INTO " CURSORS " VALUES (%" PRId64 ", '%s', %" PRId64 ", %" PRId64 ", %s)",
            sink, cursor->identity, cursor->next_id, cursor->delivered, position);
    free(position);
    return status;
}

enum status cursor_save(struct db_worker *worker, int64_t sink, const struct cursor *cursor,
                        struct error *error)
{
    char *position = position_as_sql(cursor);
    if (!position)
        return error_no_memory(error);
    enum status status =
        db_worker_runf(worker, NULL, error,
                       "UPDATE " CURSORS " SET next_id = %" PRId64 ", delivered = %" PRId64
                       ", \"position\" = %s WHERE sink = %" PRId64,
                       cursor->next_id, cursor->delivered, position, sink);
    free(position);
    return status;
}

enum status cursor_remove(struct db_worker *worker, int64_t sink, struct error *error)
{
    return db_worker_runf(worker, NULL, error, "DELETE FROM " CURSORS " WHERE sink = %" PRId64,
                          sink);
}
