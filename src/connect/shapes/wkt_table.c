/* Files of WKT. A shape ends with the line on which its parentheses close. */
#include "connect/shapes/text_files.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct wkt_files {
    struct text_files files;
    int64_t count; /* of the present file's shapes */
};

struct scan {
    size_t at, line_end; /* the second is the first outside all parentheses, or 0 */
    ptrdiff_t depth;
    bool has_opened;
};

/* True once the end is known. A type's name may stand alone, on the line before its parenthesis. */
static bool find_end(struct scan *scan, struct db_text window)
{
    bool is_comment = window.bytes[0] == '#';
    for (; scan->at < window.length; scan->at++) {
        char byte = window.bytes[scan->at];
        if ((byte == '\n' || byte == '\r') && scan->depth <= 0) {
            scan->line_end = scan->line_end ? scan->line_end : scan->at;
            if (scan->has_opened || is_comment)
                return true;
        } else if (scan->line_end && byte != '(' && !isspace((unsigned char)byte)) {
            return true;
        } else if (!is_comment && (byte == '(' || byte == ')')) {
            scan->depth += byte == '(' ? 1 : -1;
            scan->has_opened = true;
            scan->line_end = 0;
        }
    }
    return false;
}

/* Leaves the next record at the window's start. Its length is 0 at the file's end. */
static enum status find_record(struct text_files *files, size_t *length, struct error *error)
{
    for (struct scan scan = {0};;) {
        struct db_text window = text_files_window(files);
        bool has_mark = window.length >= 3 && memcmp(window.bytes, "\xef\xbb\xbf", 3) == 0;
        if (has_mark || (window.length > 0 && isspace((unsigned char)window.bytes[0]))) {
            text_files_pass(files, has_mark ? 3 : 1);
        } else if ((window.length > 0 && find_end(&scan, window)) || files->ended) {
            *length = scan.line_end ? scan.line_end : window.length;
            return STATUS_OK;
        } else if (text_files_extend(files, error)) {
            return error->status;
        }
    }
}

static enum status add_row(struct shape_table *table, struct db_text record, struct db_batch *batch,
                           size_t row, struct error *error)
{
    struct wkt_files *wkt = table->state;
    const struct text *wkb = NULL;
    while (record.length > 1 && strchr(" \t;,", record.bytes[record.length - 1]))
        record.length--;
    if (shape_read_text(table->reader, record.bytes, record.length, NULL, &wkb, error))
        return error_place(error, "%s:%" PRId64, wkt->files.path, wkt->files.line);
    db_vector_set_int64(db_batch_column(batch, 0), row, ++wkt->count);
    shape_table_set_shape(db_batch_column(batch, 1), row, wkb);
    shape_table_set_filename(table, batch, row, wkt->files.path);
    return STATUS_OK;
}

static enum status read_rows(struct shape_table *table, struct db_batch *batch, size_t *count,
                             struct error *error)
{
    struct wkt_files *wkt = table->state;
    struct text_files *files = &wkt->files;
    for (size_t bytes = 0; *count < DB_BATCH_ROWS && bytes < SHAPE_TABLE_BATCH_BYTES;) {
        size_t length = 0;
        bool found = true;
        enum status status = files->path ? find_record(files, &length, error) : STATUS_OK;
        struct db_text record = {text_files_window(files).bytes, length};
        if (!status && length == 0 && files->path && files->passed == 0)
            return error_set(error, STATUS_INVALID, "%s is empty", files->path);
        if (!status && length == 0) {
            wkt->count = 0;
            status = text_files_next(files, table, &found, error);
        } else if (!status && record.bytes[0] != '#') {
            status = add_row(table, record, batch, (*count)++, error);
            bytes += length;
        }
        if (status || !found)
            return status;
        text_files_pass(files, length);
    }
    return STATUS_OK;
}

static enum status study(struct shape_table *table, struct db_worker *worker, struct text *select,
                         struct error *error)
{
    (void)worker;
    text_add(select, "NULL::BIGINT AS id, NULL::GEOMETRY AS " SHAPE_COLUMN);
    table->state = calloc(1, sizeof(struct wkt_files));
    return table->state ? STATUS_OK : error_no_memory(error);
}

static void rewind_files(struct shape_table *table)
{
    text_files_close(&((struct wkt_files *)table->state)->files);
}

static void release(void *state)
{
    text_files_close(&((struct wkt_files *)state)->files);
    free(state);
}

const struct shape_format wkt_table = {study, rewind_files, read_rows, release};
