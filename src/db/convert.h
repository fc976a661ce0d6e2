/* Turns batches of any type into text, JSON and plain numbers. The C API has no cast, so the batch
 * is lent to a SELECT on the side connection; values then read exactly as DuckDB writes them. */
#pragma once

#include "db/internal.h"
#include "db/query.h"

struct converter {
    struct db *db;
    duckdb_result *source;
    enum db_kind *kinds; /* found on first use, as are the rest */
    duckdb_prepared_statement selects[FORM_COUNT];
    int runs[FORM_COUNT];
    duckdb_data_chunk converted[FORM_COUNT];
};

enum db_kind kind_of(duckdb_logical_type type);

/* The C API has no code for GEOMETRY and VARIANT, so SQL is asked for such a type's name. */
bool type_is_unlisted(duckdb_type type);
enum db_kind kind_named(struct db_text name);

enum status convert_register(struct db *db, struct error *error);

/* As typeof gives it. The caller frees it. */
enum status converter_name_type(struct converter *converter, idx_t column, char **name,
                                struct error *error);

enum status converter_find_kinds(struct converter *converter, struct error *error);

/* Fills `converted[form]`, unless it is there already. */
enum status converter_run(struct converter *converter, duckdb_data_chunk batch, enum db_form form,
                          struct error *error);

/* Call it when the batch changes. */
void converter_drop_batch(struct converter *converter);
void converter_free(struct converter *converter);
