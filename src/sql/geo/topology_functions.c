/* ST_Relate, the named predicates, topology and box_shape. */
#include "base/array.h"
#include "db/rows.h"
#include "geo/operand_predicates.h"
#include "sql/geo/functions.h"
#include "sql/geo/shape_arguments.h"

#include <string.h>

enum {
    PARAMETER_PATTERN = 2,
    PAIRS_OF_FORMS = SHAPE_FORMS * SHAPE_FORMS,
};

/* The state of one call in one thread. */
struct comparison {
    struct geo_context context;
    struct shape_argument a, b;
    const struct topology_predicate *predicate;
    struct topology_matrix pattern;
    struct db_text_writer result;
    struct error *error;
};

static enum status read_both(struct comparison *comparison, size_t row)
{
    enum status status =
        shape_argument_read(&comparison->context, &comparison->a, row, comparison->error);
    return status
               ? status
               : shape_argument_read(&comparison->context, &comparison->b, row, comparison->error);
}

static enum status relate(struct comparison *comparison, size_t row, struct topology_matrix *matrix)
{
    if (comparison->a.type == DB_STRUCT && comparison->b.type == DB_STRUCT) {
        *matrix = topology_relate_boxes(numbers_box(&comparison->a.boxes, row),
                                        numbers_box(&comparison->b.boxes, row));
        return STATUS_OK;
    }
    enum status status = read_both(comparison, row);
    struct operand *a = &comparison->a.operand;
    struct operand *b = &comparison->b.operand;
    if (!status)
        status = operands_hold(&comparison->context, a, b, comparison->error);
    return status ? status
                  : topology_relate(&comparison->context, a->held->shape, b->held->shape, matrix,
                                    comparison->error);
}

static enum status give_matrix(struct comparison *comparison, size_t row)
{
    struct topology_matrix matrix;
    enum status status = relate(comparison, row, &matrix);
    if (!status)
        db_write_utf8(&comparison->result, row, (struct db_text){matrix.cells, TOPOLOGY_CELLS});
    return status;
}

static enum status give_name(struct comparison *comparison, size_t row)
{
    struct topology_matrix matrix;
    enum status status = relate(comparison, row, &matrix);
    const char *name = status ? "" : topology_name(&matrix);
    db_write_utf8(&comparison->result, row, (struct db_text){name, strlen(name)});
    return status;
}

static enum status give_match(struct comparison *comparison, size_t row)
{
    struct topology_matrix matrix;
    bool matches = false;
    enum status status = relate(comparison, row, &matrix);
    if (!status)
        status = topology_matches(&comparison->context, &matrix, &comparison->pattern, &matches,
                                  comparison->error);
    db_vector_set_bool(comparison->result.vector, row, matches);
    return status;
}

static enum status give_test(struct comparison *comparison, size_t row)
{
    bool holds = false;
    enum status status = read_both(comparison, row);
    if (!status)
        status = operands_test(&comparison->context, comparison->predicate, &comparison->a.operand,
                               &comparison->b.operand, &holds, comparison->error);
    db_vector_set_bool(comparison->result.vector, row, holds);
    return status;
}

/* The same for all rows of two GEOMETRY columns, with less work for each. */
static enum status test_columns(struct comparison *comparison, size_t count)
{
    struct db_text firsts[DB_BATCH_ROWS];
    struct db_text seconds[DB_BATCH_ROWS];
    db_vector_texts(comparison->a.vector, count, firsts);
    db_vector_texts(comparison->b.vector, count, seconds);
    struct operand *a = &comparison->a.operand;
    struct operand *b = &comparison->b.operand;
    bool *answers = db_vector_data(comparison->result.vector);
    struct error *error = comparison->error;
    for (size_t row = 0; row < count; row++) {
        if (!firsts[row].bytes || !seconds[row].bytes)
            db_vector_set_null(comparison->result.vector, row);
        else if (operand_set(a, firsts[row].bytes, firsts[row].length, error) ||
                 operand_set(b, seconds[row].bytes, seconds[row].length, error) ||
                 operands_test(&comparison->context, comparison->predicate, a, b, &answers[row],
                               error))
            return error->status;
    }
    return STATUS_OK;
}

/* Without `compare`, all results are NULL. */
static enum status compare_rows(const struct db_batch_function *function,
                                struct db_vector *const *arguments, struct db_span rows,
                                struct db_vector *result,
                                enum status (*compare)(struct comparison *, size_t),
                                struct error *error)
{
    if (rows.count == 0)
        return STATUS_OK;
    struct comparison *comparison = function->state;
    comparison->predicate = function->context;
    comparison->result = (struct db_text_writer){.vector = result};
    comparison->error = error;
    shape_argument_start_batch(&comparison->a, arguments[0], &function->parameters[0]);
    shape_argument_start_batch(&comparison->b, arguments[1], &function->parameters[1]);
    enum status status =
        comparison->context.geos ? STATUS_OK : geo_context_open(&comparison->context, error);
    if (!status && compare == give_test && comparison->a.type == DB_GEOMETRY &&
        comparison->b.type == DB_GEOMETRY)
        return test_columns(comparison, rows.count);
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        if (!compare || shape_argument_is_null(&comparison->a, row) ||
            shape_argument_is_null(&comparison->b, row))
            db_vector_set_null(result, row);
        else
            status = compare(comparison, row);
    }
    return status;
}

static void free_comparison(void *state)
{
    struct comparison *comparison = state;
    shape_argument_free(&comparison->context, &comparison->a);
    shape_argument_free(&comparison->context, &comparison->b);
    geo_context_close(&comparison->context);
}

static enum status call_relate(const struct db_batch_function *function,
                               const struct db_scalar *settings, struct db_vector *const *arguments,
                               struct db_span rows, struct db_vector *result, struct error *error)
{
    if (!function->parameters[PARAMETER_PATTERN].name)
        return compare_rows(function, arguments, rows, result, give_matrix, error);
    if (settings->is_null)
        return compare_rows(function, arguments, rows, result, NULL, error);
    struct topology_matrix pattern;
    enum status status =
        topology_read_pattern(settings->text.bytes, settings->text.length, &pattern, error);
    if (status || rows.count == 0)
        return status;
    ((struct comparison *)function->state)->pattern = pattern;
    return compare_rows(function, arguments, rows, result, give_match, error);
}

/* A predicate, or without one the relation's name. */
static enum status call_named(const struct db_batch_function *function,
                              const struct db_scalar *settings, struct db_vector *const *arguments,
                              struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    return compare_rows(function, arguments, rows, result,
                        function->context ? give_test : give_name, error);
}

static void for_each_form(struct db_batch_function function,
                          struct db_batch_function overloads[PAIRS_OF_FORMS])
{
    function.first_setting = PARAMETER_PATTERN;
    function.state_size = sizeof(struct comparison);
    function.free_state = free_comparison;
    for (size_t i = 0; i < PAIRS_OF_FORMS; i++) {
        function.parameters[0] = shape_forms[i / SHAPE_FORMS];
        function.parameters[1] = shape_forms[i % SHAPE_FORMS];
        overloads[i] = function;
    }
}

static enum status add_named(struct db *db, const char *name,
                             const struct topology_predicate *predicate, struct error *error)
{
    struct db_batch_function overloads[PAIRS_OF_FORMS];
    for_each_form((struct db_batch_function){.result.type = predicate ? DB_BOOLEAN : DB_TEXT,
                                             .context = predicate,
                                             .call = call_named},
                  overloads);
    return db_add_batch_functions(db, name, overloads, PAIRS_OF_FORMS, error);
}

static enum status add_relate(struct db *db, struct error *error)
{
    struct db_batch_function overloads[2 * PAIRS_OF_FORMS];
    struct db_batch_function function = {.result.type = DB_TEXT, .call = call_relate};
    for_each_form(function, overloads);
    function.result.type = DB_BOOLEAN;
    function.parameters[PARAMETER_PATTERN] = (struct db_field){.name = "pattern", .type = DB_TEXT};
    for_each_form(function, overloads + PAIRS_OF_FORMS);
    return db_add_batch_functions(db, "st_relate", overloads, COUNT_OF(overloads), error);
}

enum status topology_functions_register(struct db *db, struct error *error)
{
    const struct db_batch_function box_shape = {
        .parameters = {{.name = "box", .type = DB_STRUCT, .fields = scene_xywh_fields}},
        .first_setting = 1,
        .result.type = DB_GEOMETRY,
        .call = shape_argument_convert,
    };
    enum status status = db_add_batch_functions(db, "box_shape", &box_shape, 1, error);
    if (!status)
        status = add_relate(db, error);
    if (!status)
        status = add_named(db, "topology", NULL, error);
    for (const struct topology_predicate *each = topology_predicates; !status && each->name; each++)
        status = add_named(db, each->name, each, error);
    return status;
}
