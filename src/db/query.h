/* One statement of the user's, and its rows. DuckDB expands some statements (PIVOT, IMPORT) into
 * several steps, each of which is prepared, started and read in turn. */
#pragma once

#include "db/db.h"
#include "db/vector.h"

#include <stdatomic.h>

enum db_kind {
    KIND_OTHER,
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_NUMBER,
    KIND_TEXT,
    KIND_TIMESTAMP,
    KIND_GEOMETRY,
    KIND_VARIANT,
};

/* What a value can be read as. */
enum db_form {
    FORM_TEXT,   /* as a cast to VARCHAR gives it */
    FORM_JSON,   /* as to_json gives it, which may have a bare NaN; a geometry as WKB */
    FORM_INT64,  /* of booleans, integers and timestamps */
    FORM_DOUBLE, /* of integers and numbers */
    FORM_BLOB,   /* the bytes of a BLOB or a text; a geometry as WKB */
    FORM_COUNT,
};

struct db_value {
    bool is_null; /* also if the value has no such form */
    struct db_text text;
    int64_t integer;
    double number;
};

struct db_query;

enum status db_query_parse(struct db *db, const char *sql, struct db_query **query,
                           struct error *error);
void db_query_free(struct db_query *query);

size_t db_query_step_count(const struct db_query *query);

/* Plans a step, and drops the one before. */
enum status db_query_prepare(struct db_query *query, size_t step, struct error *error);

/* Whether the step that was planned only reads. */
bool db_query_is_select(const struct db_query *query);

/* Runs a SELECT up to its first rows, and anything else to its end. */
enum status db_query_start(struct db_query *query, const atomic_bool *cancelled,
                           struct error *error);

/* Makes db_query_start compute all the rows, and hold them. */
void db_query_never_stream(struct db_query *query);

/* In place of all the steps, runs the same `sql` to its end and holds the rows in memory. Only this
 * plans a statement just once: DuckDB plans a prepared one again if it reads files. */
enum status db_query_run_whole(struct db_query *query, const char *sql, struct error *error);

/* Stops the step, after which DuckDB calls none of its functions. */
void db_query_stop(struct db_query *query);

/* On any thread, while no other call is made but those that read the present batch: has DuckDB give
 * up the memory and the snapshot of a query whose rows are not being read. Stop it afterwards. */
void db_query_abandon(struct db_query *query);

/* 0 if the step is not a query. */
size_t db_query_column_count(const struct db_query *query);
const char *db_query_column_name(struct db_query *query, size_t column);
enum status db_query_column_kind(struct db_query *query, size_t column, enum db_kind *kind,
                                 struct error *error);

/* As typeof gives it. The caller frees it. */
enum status db_query_column_type(struct db_query *query, size_t column, char **type,
                                 struct error *error);

/* Moves to the next batch of rows. `*rows` is 0 at the end. */
enum status db_query_fetch(struct db_query *query, size_t *rows, struct error *error);

bool db_query_is_null(const struct db_query *query, size_t column, size_t row);

/* Text stays valid until the next fetch. */
enum status db_query_value(struct db_query *query, size_t column, size_t row, enum db_form form,
                           struct db_value *value, struct error *error);
