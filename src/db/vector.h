/* A column of a batch. The caller knows its type from the function's descriptor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct db_vector;

struct db_text {
    const char *bytes; /* borrowed from the vector, and not terminated */
    size_t length;
};

/* The rows of a list's items that make one list. */
struct db_span {
    size_t first, count;
};

bool db_vector_is_null(struct db_vector *vector, size_t row);
bool db_vector_bool(struct db_vector *vector, size_t row);
int64_t db_vector_int64(struct db_vector *vector, size_t row); /* or a TIMESTAMP */
double db_vector_double(struct db_vector *vector, size_t row);
struct db_text db_vector_text(struct db_vector *vector, size_t row);
/* The first `count` at once. A NULL has no bytes. */
void db_vector_texts(struct db_vector *vector, size_t count, struct db_text *texts);
struct db_span db_vector_span(struct db_vector *list, size_t row);

struct db_vector *db_vector_field(struct db_vector *structure, size_t index);
struct db_vector *db_vector_items(struct db_vector *list);

/* The values side by side, for loops over a whole batch. */
void *db_vector_data(struct db_vector *vector);
bool db_vector_may_have_nulls(struct db_vector *vector);

void db_vector_set_null(struct db_vector *vector, size_t row);
void db_vector_set_bool(struct db_vector *vector, size_t row, bool value);
void db_vector_set_int64(struct db_vector *vector, size_t row, int64_t value); /* or a TIMESTAMP */
void db_vector_set_double(struct db_vector *vector, size_t row, double value);
void db_vector_set_text(struct db_vector *vector, size_t row, const char *text); /* or NULL */
/* The bytes must be UTF-8: they are not checked. */
void db_vector_set_utf8(struct db_vector *vector, size_t row, struct db_text text);

/* The same for many rows of one vector, with less work for each. Set `vector`, and zero the rest,
 * to start. */
struct db_text_writer {
    struct db_vector *vector;
    void *data;
    char *room;
    size_t room_left, block_size;
};
void db_write_utf8(struct db_text_writer *writer, size_t row, struct db_text text);

void db_vector_set_span(struct db_vector *list, size_t row, struct db_span span);

/* Copies one value between vectors of the same type. */
void db_vector_copy(struct db_vector *to, size_t row, struct db_vector *from, size_t from_row);

/* Makes `to` show the values of `from`, which has the same type, with no copy. */
void db_vector_share(struct db_vector *to, struct db_vector *from);

size_t db_vector_item_count(struct db_vector *list);

/* Sets how many items all the lists have together. False when out of memory. */
bool db_vector_set_item_count(struct db_vector *list, size_t count);
