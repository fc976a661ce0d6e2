/* A run of rows as lines of JSON. It does not change once it is read, and is shared by count. */
#pragma once

#include "connect/encoder.h"

struct page {
    atomic_size_t users;
    int64_t first_id;
    size_t count, columns;
    struct text lines;
    uint32_t *starts; /* of each column of each row in `lines`, and then the end of the last */
    size_t starts_capacity;
};

/* What turns rows into pages. One thread uses it at a time. All zeros is one that is not open. */
struct press {
    struct db_worker *worker;
    struct db_schema schema;
    struct encoder *encoder;
    char *select; /* up to its FROM */
    size_t page_rows;
};

enum status press_open(struct press *press, struct db *db, const struct db_schema *schema,
                       struct error *error);
void press_close(struct press *press);

/* Some of a table's rows from `first_id` on, and under `end_id`. `*page` is NULL if the first of
 * them is not there. */
enum status press_read_stored(struct press *press, const char *table, int64_t first_id,
                              int64_t end_id, struct page **page, struct error *error);

/* All rows of `from`, which is SQL with the schema's columns; STATUS_LIMIT past `most_bytes`. */
enum status press_read_all(struct press *press, const char *from, size_t most_bytes,
                           struct page **page, struct error *error);

struct page *page_share(struct page *page);

/* `page` may be NULL. */
void page_release(struct page *page);

int64_t page_end_id(const struct page *page);
size_t page_size(const struct page *page);

/* A row without its line feed; and one column of it, with its name. */
struct db_text page_row(const struct page *page, size_t row);
struct db_text page_field(const struct page *page, size_t row, size_t column);
