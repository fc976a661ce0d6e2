#include "stream/subscribe/page.h"

#include "base/array.h"
#include "base/files.h"
#include "connect/decode/casts.h"
#include "connect/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A page takes about this much text, going by the size of the rows before. */
    PAGE_BYTES = 256 << 10,
    FIRST_PAGE_ROWS = 64,
    MOST_PAGE_ROWS = 4096,
    LARGEST_PAGE_BYTES = 1 << 30,
};

enum status press_open(struct press *press, struct db *db, const struct db_schema *schema,
                       struct error *error)
{
    press->page_rows = FIRST_PAGE_ROWS;
    enum status status = db_schema_copy(&press->schema, schema)
                             ? utc_worker_open(db, &press->worker, error)
                             : error_no_memory(error);
    if (!status)
        status = encoder_open(press->worker, &press->schema,
                              (struct encoding){.format = SINK_JSONL}, &press->encoder, error);
    if (!status) {
        struct text sql = {0};
        text_add(&sql, "SELECT ");
        encoder_add_columns(press->encoder, &sql);
        press->select = text_take(&sql);
        status = press->select ? STATUS_OK : error_no_memory(error);
    }
    if (status)
        press_close(press);
    return status;
}

void press_close(struct press *press)
{
    encoder_close(press->encoder);
    db_worker_close(press->worker);
    db_schema_free(&press->schema);
    free(press->select);
    *press = (struct press){0};
}

static struct page *page_new(const struct press *press)
{
    struct page *page = calloc(1, sizeof *page);
    if (page) {
        page->users = 1;
        page->columns = press->schema.count;
    }
    return page;
}

struct page *page_share(struct page *page)
{
    atomic_fetch_add(&page->users, 1);
    return page;
}

void page_release(struct page *page)
{
    if (!page || atomic_fetch_sub(&page->users, 1) > 1)
        return;
    text_free(&page->lines);
    free(page->starts);
    free(page);
}

int64_t page_end_id(const struct page *page)
{
    return page->first_id + (int64_t)page->count;
}

size_t page_size(const struct page *page)
{
    return sizeof *page + page->lines.capacity + page->starts_capacity * sizeof *page->starts;
}

struct db_text page_row(const struct page *page, size_t row)
{
    uint32_t start = page->starts[row * page->columns];
    return (struct db_text){page->lines.bytes + start,
                            page->starts[(row + 1) * page->columns] - start - 1};
}

struct db_text page_field(const struct page *page, size_t row, size_t column)
{
    const uint32_t *start = &page->starts[row * page->columns + column];
    return (struct db_text){page->lines.bytes + start[0], start[1] - start[0]};
}

static enum status add_row(const struct press *press, struct page *page,
                           const struct db_batch *batch, size_t row, size_t most_bytes,
                           struct error *error)
{
    size_t at = page->count * page->columns;
    if (!ARRAY_RESERVE(page->starts, page->starts_capacity, at + page->columns + 1))
        return error_no_memory(error);
    enum status status =
        encoder_add_json(press->encoder, batch, row, &page->lines, &page->starts[at], error);
    if (status || page->lines.failed)
        return status ? status : error_no_memory(error);
    if (page->lines.length > most_bytes)
        return error_set(error, STATUS_LIMIT, "the rows take more than %zu MiB as JSON",
                         most_bytes >> 20);
    page->lines.bytes[page->lines.length - 1] = '\0'; /* so that each row is a C string */
    page->starts[at + page->columns] = (uint32_t)page->lines.length;
    page->count++;
    return STATUS_OK;
}

/* Stops at a gap in the ids, and when the page is full. */
static enum status add_numbered(const struct press *press, struct page *page,
                                const struct db_rows *rows, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < rows->batch_count; i++) {
        struct db_vector *ids = db_batch_column(rows->batches[i], page->columns);
        for (size_t row = 0; !status && row < db_batch_size(rows->batches[i]); row++) {
            if (db_vector_int64(ids, row) != page_end_id(page) ||
                page->lines.length > 2 * (size_t)PAGE_BYTES)
                return STATUS_OK;
            status = add_row(press, page, rows->batches[i], row, LARGEST_PAGE_BYTES, error);
        }
    }
    return status;
}

static enum status select_stored(const struct press *press, const char *table, int64_t end_id,
                                 const char *order, struct page *page, struct error *error)
{
    struct db_rows rows = {0};
    enum status status = db_worker_runf(press->worker, &rows, error,
                                        "%s, " ID_COLUMN " FROM %s AS stored WHERE " ID_COLUMN
                                        " >= %" PRId64 " AND " ID_COLUMN " < %" PRId64 "%s",
                                        press->select, table, page->first_id, end_id, order);
    if (!status)
        status = add_numbered(press, page, &rows, error);
    db_rows_free(&rows);
    return status;
}

enum status press_read_stored(struct press *press, const char *table, int64_t first_id,
                              int64_t end_id, struct page **page, struct error *error)
{
    struct page *read = page_new(press);
    *page = NULL;
    if (!read)
        return error_no_memory(error);
    read->first_id = first_id;
    if (end_id - first_id > (int64_t)press->page_rows)
        end_id = first_id + (int64_t)press->page_rows;
    /* Rows lie in the order of their ids, unless the user has told DuckDB not to keep order. */
    enum status status = select_stored(press, table, end_id, "", read, error);
    if (!status && read->count == 0)
        status = select_stored(press, table, end_id, " ORDER BY stored." ID_COLUMN, read, error);
    if (status || read->count == 0) {
        page_release(read);
        return status;
    }
    size_t fitting = PAGE_BYTES / (read->lines.length / read->count) + 1;
    press->page_rows = fitting < MOST_PAGE_ROWS ? fitting : MOST_PAGE_ROWS;
    *page = read;
    return STATUS_OK;
}

enum status press_read_all(struct press *press, const char *from, size_t most_bytes,
                           struct page **page, struct error *error)
{
    struct page *read = page_new(press);
    char *sql = read && from ? path_format("%s FROM %s", press->select, from) : NULL;
    struct db_statement *query = NULL;
    enum status status =
        sql ? db_statement_prepare(press->worker, sql, &query, error) : error_no_memory(error);
    if (!status)
        status = db_statement_start(query, error);
    for (size_t count = 1; !status && count > 0;) {
        struct db_rows rows = {0};
        status = db_statement_read(query, DB_BATCH_ROWS, &rows, error);
        for (size_t i = 0; !status && i < rows.batch_count; i++)
            for (size_t row = 0; !status && row < db_batch_size(rows.batches[i]); row++)
                status = add_row(press, read, rows.batches[i], row, most_bytes, error);
        count = rows.count;
        db_rows_free(&rows);
    }
    db_statement_free(query);
    free(sql);
    if (status)
        page_release(read);
    *page = status ? NULL : read;
    return status;
}
