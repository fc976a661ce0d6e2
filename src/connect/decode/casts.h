/* Gives rows a source's types with DuckDB's casts, and finds the values that do not fit. */
#pragma once

#include "connect/decode/settings.h"

struct cast_plan {
    const struct db_schema *from, *to; /* with as many columns; they outlive the caster */
    const struct decode_settings *settings;
    size_t time_column;
};

struct caster;

/* `caster` is NULL if no column needs a cast. It takes loan 0 of the worker while it runs. */
enum status caster_open(struct db_worker *worker, struct cast_plan plan, struct caster **caster,
                        struct error *error);
void caster_close(struct caster *caster); /* it may be NULL */

/* `row` of the batch is left out for its value in `column`. `problem` is as in "is not a UUID". */
typedef void misfit_handler(void *context, size_t row, size_t column, const char *problem);

/* Adds the rows of `batch` that fit to `rows`, and reports the others in order. */
enum status caster_run(struct caster *caster, struct db_batch *batch, struct db_rows *rows,
                       misfit_handler *on_misfit, void *context, struct error *error);

/* Adds the name in SQL of each column's type. */
enum status schema_type_names(struct db_worker *worker, const struct db_schema *schema,
                              struct text_list *names, struct error *error);

/* Whether a type of such a name is GEOMETRY, with a coordinate system or without. */
bool type_is_geometry(const char *type);

/* What a reject says of a value that a shape reader refused, as in "cannot be read: ...". */
void describe_shape_problem(const struct error *error, char *problem, size_t size);

/* A worker whose times are in UTC, whatever the user has set. */
enum status utc_worker_open(struct db *db, struct db_worker **worker, struct error *error);
