/* Shapes as arguments of the predicates. Each may be a GEOMETRY, WKT text or a box. */
#pragma once

#include "db/batch_function.h"
#include "geo/operand.h"
#include "sql/scene/numbers.h"

enum {
    SHAPE_FORMS = 3,
};

/* The types that a function needs an overload for. */
extern const struct db_field shape_forms[SHAPE_FORMS];

/* It starts as zeros, and lasts from batch to batch. */
struct shape_argument {
    struct operand operand;
    struct db_vector *vector;
    enum db_type type;
    struct numbers boxes;
    struct text wkb; /* of a box or of WKT */
    struct text wkt; /* that `wkb` was made from */
};

void shape_argument_start_batch(struct shape_argument *argument, struct db_vector *vector,
                                const struct db_field *form);
void shape_argument_free(struct geo_context *context, struct shape_argument *argument);

/* Also for a box that has a NULL in it, or is not sound. */
bool shape_argument_is_null(const struct shape_argument *argument, size_t row);

/* Sets the operand, for a row that is not NULL. */
enum status shape_argument_read(struct geo_context *context, struct shape_argument *argument,
                                size_t row, struct error *error);

/* A batch function that gives its one argument, of any form or a GEOGRAPHY, as a GEOMETRY. */
enum status shape_argument_convert(const struct db_batch_function *function,
                                   const struct db_scalar *settings,
                                   struct db_vector *const *arguments, struct db_span rows,
                                   struct db_vector *result, struct error *error);

/* Into a vector of GEOMETRY. */
enum status shape_result_set(struct geo_context *context, const GEOSGeometry *shape,
                             struct db_vector *result, size_t row, struct error *error);
