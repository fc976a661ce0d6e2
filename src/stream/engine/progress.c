/* The numbers that move with every commit: ids, watermarks and input positions. They are appended
 * to one table, which costs far less than an UPDATE for each, and the latest row of an id counts.
 */
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define PROGRESS STORE_SCHEMA ".progress"
#define LATEST "FROM " PROGRESS " %s QUALIFY serial = max(serial) OVER (PARTITION BY id)"

enum {
    ENGINE_ID = 0,
    COMPACT_AT = 100000, /* rows */
    ROW_BYTES = 256,     /* a long position counts as a row for each so many */
};

/* The table's columns. A node keeps its counter as `next_id`, and its first clock as `watermark`.
 * A rule keeps its cursor as `position`.
 */
enum field {
    FIELD_ID,
    FIELD_SERIAL,
    FIELD_NEXT_ID,
    FIELD_FIRST_ID,
    FIELD_WATERMARK,
    FIELD_GREATEST,
    FIELD_REJECTED,
    FIELD_LEAPS,
    FIELD_LEAP_START,
    FIELD_SHED,
    FIELD_POSITION,
};

enum status progress_open(struct engine *engine, struct error *error)
{
    enum status status =
        db_worker_describe(engine->writer, "FROM " PROGRESS, &engine->progress_schema, error);
    db_worker_lend(engine->writer, 0, (struct db_loan){.schema = &engine->progress_schema});
    if (status || engine->read_only)
        return status;
    return db_statement_prepare(engine->writer, "INSERT INTO " PROGRESS " FROM sightline_rows(0)",
                                &engine->insert_progress, error);
}

static bool add_row(struct engine *engine, struct db_rows *rows, int64_t numbers[FIELD_POSITION],
                    const char *position)
{
    size_t row = rows->count % DB_BATCH_ROWS;
    if (row == 0 && !db_rows_add_batch(rows, &engine->progress_schema))
        return false;
    const struct db_batch *batch = rows->batches[rows->batch_count - 1];
    numbers[FIELD_SERIAL] = engine->serial;
    for (size_t i = 0; i < FIELD_POSITION; i++)
        db_vector_set_int64(db_batch_column(batch, i), row, numbers[i]);
    db_vector_set_text(db_batch_column(batch, FIELD_POSITION), row, position);
    engine->progress_rows += position ? (int64_t)(strlen(position) / ROW_BYTES) : 0;
    db_rows_resize_last(rows, row + 1);
    return true;
}

static bool add_relation(struct engine *engine, struct db_rows *rows,
                         const struct relation *relation)
{
    const struct source_state *source = relation->source;
    int64_t numbers[FIELD_POSITION] = {
        [FIELD_ID] = relation->definition.id,
        [FIELD_NEXT_ID] = relation->next_id,
        [FIELD_FIRST_ID] = relation->stored->first_id,
        [FIELD_WATERMARK] = relation->watermark,
        [FIELD_GREATEST] = relation->greatest,
        [FIELD_REJECTED] = relation->rejected,
        [FIELD_LEAPS] = source ? source->leaps : 0,
        [FIELD_LEAP_START] = source ? source->leap_start : 0,
        [FIELD_SHED] = relation->shed_rows,
    };
    if (!relation->cursor)
        return add_row(engine, rows, numbers, relation->position);
    char *position = rule_cursor_text(relation->cursor);
    bool added = position && add_row(engine, rows, numbers, position);
    free(position);
    return added;
}

static bool has_moved(const struct relation *relation)
{
    return relation->stored->touched || (relation->cursor && relation->cursor->unsaved);
}

static bool gather(struct streams *streams, struct db_rows *rows)
{
    struct engine *engine = streams->engine;
    bool fits = engine->next_id == engine->saved_next_id ||
                add_row(engine, rows,
                        (int64_t[FIELD_POSITION]){[FIELD_ID] = ENGINE_ID,
                                                  [FIELD_NEXT_ID] = engine->next_id},
                        NULL);
    for (size_t i = 0; fits && i < streams->relation_count; i++)
        if (has_moved(streams->relations[i]))
            fits = add_relation(engine, rows, streams->relations[i]);
    for (size_t i = 0; fits && i < engine->touched_count; i++) {
        const struct node *node = engine->touched[i];
        if (node->moved && node->touched_as->remembers)
            fits = add_row(engine, rows,
                           (int64_t[FIELD_POSITION]){[FIELD_ID] = node->id,
                                                     [FIELD_NEXT_ID] = node->counter,
                                                     [FIELD_WATERMARK] = node->before},
                           NULL);
    }
    return fits;
}

enum status progress_write(struct streams *streams, struct error *error)
{
    struct engine *engine = streams->engine;
    struct db_rows rows = {0};
    enum status status = STATUS_OK;
    if (engine->progress_rows > COMPACT_AT) {
        /* The latest rows move to the end, so that whole row groups fall empty. */
        status = db_worker_runf(engine->writer, &rows, error, LATEST, "");
        if (!status)
            status = db_worker_run(engine->writer, "DELETE FROM " PROGRESS, NULL, NULL, error);
        db_worker_lend(engine->writer, 0, (struct db_loan){&engine->progress_schema, &rows, 0});
        if (!status)
            status = db_statement_run(engine->insert_progress, NULL, error);
        engine->progress_rows = 0;
        db_rows_free(&rows);
    }
    engine->serial++;
    if (!status && !gather(streams, &rows))
        status = error_no_memory(error);
    db_worker_lend(engine->writer, 0, (struct db_loan){&engine->progress_schema, &rows, 0});
    if (!status && rows.count > 0)
        status = db_statement_run(engine->insert_progress, NULL, error);
    engine->progress_rows += (int64_t)rows.count;
    db_rows_free(&rows);
    return status;
}

static bool apply_to_relation(struct relation *relation, const int64_t *numbers,
                              struct db_vector *positions, size_t row)
{
    relation->next_id = numbers[FIELD_NEXT_ID];
    relation->committed_id = relation->next_id;
    relation->stored->first_id = numbers[FIELD_FIRST_ID];
    relation->first_stored_id = relation->stored->first_id;
    relation->watermark = numbers[FIELD_WATERMARK];
    relation->greatest = numbers[FIELD_GREATEST];
    relation->rejected = numbers[FIELD_REJECTED];
    relation->shed_rows = numbers[FIELD_SHED];
    if (relation->source) {
        relation->source->leaps = numbers[FIELD_LEAPS];
        relation->source->leap_start = numbers[FIELD_LEAP_START];
    }
    free(relation->position);
    relation->position = NULL;
    if (db_vector_is_null(positions, row))
        return true;
    struct db_text text = db_vector_text(positions, row);
    relation->position = strndup(text.bytes, text.length);
    return relation->position != NULL;
}

static bool apply_row(struct streams *streams, struct node *node, const struct db_batch *batch,
                      size_t row)
{
    struct engine *engine = streams->engine;
    int64_t numbers[FIELD_POSITION];
    for (size_t i = 0; i < FIELD_POSITION; i++)
        numbers[i] = db_vector_int64(db_batch_column(batch, i), row);
    if (numbers[FIELD_SERIAL] > engine->serial)
        engine->serial = numbers[FIELD_SERIAL];
    if (node) {
        node->counter = numbers[FIELD_NEXT_ID];
        node->before = numbers[FIELD_WATERMARK];
    } else if (numbers[FIELD_ID] == ENGINE_ID) {
        engine->next_id = engine->saved_next_id = numbers[FIELD_NEXT_ID];
    }
    struct relation *relation = streams_find_id(streams, numbers[FIELD_ID]);
    return !relation ||
           (apply_to_relation(relation, numbers, db_batch_column(batch, FIELD_POSITION), row) &&
            (!relation->cursor || rule_cursor_restore(streams, relation)));
}

enum status progress_read(struct streams *streams, struct node *node, struct error *error)
{
    struct engine *engine = streams->engine;
    char condition[40] = "";
    if (node)
        snprintf(condition, sizeof condition, "WHERE id = %" PRId64, node->id);
    struct db_rows rows = {0};
    enum status status = db_worker_runf(engine->writer, &rows, error, LATEST, condition);
    for (size_t i = 0; !status && i < rows.batch_count; i++)
        for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++)
            if (!apply_row(streams, node, rows.batches[i], row))
                status = error_no_memory(error);
    db_rows_free(&rows);
    if (!status && !node) {
        status = db_worker_runf(
            engine->writer, &rows, error,
            "SELECT count(*) + coalesce(sum(strlen(position) // %d), 0)::BIGINT FROM " PROGRESS,
            ROW_BYTES);
        engine->progress_rows = first_whole(&rows, 0);
        db_rows_free(&rows);
    }
    return status;
}
