#include "db/rows.h"

#include "base/array.h"
#include "db/internal.h"

#include <stdlib.h>

size_t db_batch_size(const struct db_batch *batch)
{
    return duckdb_data_chunk_get_size(batch->chunk);
}

struct db_vector *db_batch_column(const struct db_batch *batch, size_t column)
{
    return (struct db_vector *)duckdb_data_chunk_get_vector(batch->chunk, column);
}

bool rows_take_chunk(struct db_rows *rows, duckdb_data_chunk chunk)
{
    struct db_batch *batch = chunk ? calloc(1, sizeof *batch) : NULL;
    if (batch) {
        batch->chunk = chunk;
        if (db_rows_share_batch(rows, batch))
            return true;
    }
    free(batch);
    duckdb_destroy_data_chunk(&chunk);
    return false;
}

static bool add_empty_batch(struct db_rows *rows, duckdb_logical_type *types, size_t count)
{
    if (!rows_take_chunk(rows, duckdb_create_data_chunk(types, count)))
        return false;
    rows->batches[rows->batch_count - 1]->full_size = true;
    return true;
}

struct db_batch *db_rows_add_batch(struct db_rows *rows, const struct db_schema *schema)
{
    duckdb_logical_type *types = calloc(schema->count + 1, sizeof(duckdb_logical_type));
    for (size_t i = 0; types && i < schema->count; i++)
        types[i] = schema->columns[i].type;
    bool added = types && add_empty_batch(rows, types, schema->count);
    free((void *)types);
    return added ? rows->batches[rows->batch_count - 1] : NULL;
}

void db_rows_resize_last(struct db_rows *rows, size_t size)
{
    struct db_batch *last = rows->batches[rows->batch_count - 1];
    rows->count += size - db_batch_size(last);
    duckdb_data_chunk_set_size(last->chunk, size);
}

bool db_rows_share_batch(struct db_rows *to, struct db_batch *batch)
{
    if (!ARRAY_RESERVE(to->batches, to->capacity, to->batch_count + 1))
        return false;
    atomic_fetch_add(&batch->owners, 1);
    to->batches[to->batch_count++] = batch;
    to->count += db_batch_size(batch);
    return true;
}

bool db_rows_share(struct db_rows *to, const struct db_rows *from)
{
    for (size_t i = 0; i < from->batch_count; i++)
        if (!db_rows_share_batch(to, from->batches[i]))
            return false;
    return true;
}

static bool add_batch_like(struct db_rows *rows, const struct db_batch *like)
{
    size_t count = duckdb_data_chunk_get_column_count(like->chunk);
    duckdb_logical_type *types = calloc(count + 1, sizeof(duckdb_logical_type));
    if (!types)
        return false;
    for (size_t i = 0; i < count; i++)
        types[i] = duckdb_vector_get_column_type(duckdb_data_chunk_get_vector(like->chunk, i));
    bool added = add_empty_batch(rows, types, count);
    for (size_t i = 0; i < count; i++)
        duckdb_destroy_logical_type(&types[i]);
    free((void *)types);
    return added;
}

static size_t room_in_last(const struct db_rows *rows)
{
    struct db_batch *last = rows->batch_count ? rows->batches[rows->batch_count - 1] : NULL;
    bool writable = last && last->full_size && atomic_load(&last->owners) == 1;
    return writable ? DB_BATCH_ROWS - db_batch_size(last) : 0;
}

bool db_rows_copy(struct db_rows *to, const struct db_batch *batch, const uint32_t *picked,
                  size_t count)
{
    if (count == 0)
        return true;
    duckdb_selection_vector selection = duckdb_create_selection_vector(count);
    sel_t *indexes = duckdb_selection_vector_get_data_ptr(selection);
    for (size_t i = 0; i < count; i++)
        indexes[i] = picked ? picked[i] : (sel_t)i;
    size_t done = 0;
    while (done < count && (room_in_last(to) > 0 || add_batch_like(to, batch))) {
        size_t room = room_in_last(to);
        size_t end = count - done < room ? count : done + room;
        duckdb_data_chunk last = to->batches[to->batch_count - 1]->chunk;
        size_t size = duckdb_data_chunk_get_size(last);
        for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(last); i++)
            duckdb_vector_copy_sel(duckdb_data_chunk_get_vector(batch->chunk, i),
                                   duckdb_data_chunk_get_vector(last, i), selection, end, done,
                                   size);
        db_rows_resize_last(to, size + end - done);
        done = end;
    }
    duckdb_destroy_selection_vector(selection);
    return done == count;
}

bool db_rows_slice(struct db_rows *to, const struct db_rows *from, size_t first, size_t end)
{
    size_t start = 0;
    for (size_t i = 0; i < from->batch_count && start < end; i++) {
        struct db_batch *batch = from->batches[i];
        size_t size = db_batch_size(batch);
        bool whole = first <= start && start + size <= end;
        uint32_t picked[DB_BATCH_ROWS];
        size_t count = 0;
        for (size_t row = first > start ? first - start : 0;
             !whole && row < size && start + row < end; row++)
            picked[count++] = (uint32_t)row;
        if (whole ? !db_rows_share_batch(to, batch) : !db_rows_copy(to, batch, picked, count))
            return false;
        start += size;
    }
    return true;
}

void db_rows_free(struct db_rows *rows)
{
    for (size_t i = 0; i < rows->batch_count; i++) {
        struct db_batch *batch = rows->batches[i];
        if (atomic_fetch_sub(&batch->owners, 1) == 1) {
            duckdb_destroy_data_chunk(&batch->chunk);
            free(batch);
        }
    }
    free((void *)rows->batches);
    *rows = (struct db_rows){0};
}
