/* Binds the tables of src/geo/operations to SQL. */
#include "base/array.h"
#include "geo/operations/operation.h"
#include "sql/geo/functions.h"
#include "sql/geo/point_loops.h"

#include <ctype.h>
#include <stdio.h>

enum {
    MAX_OVERLOADS = 4,
    MAX_NAME_SIZE = 48,
};

/* What lasts from batch to batch, for one call in one thread. */
struct state {
    struct operation_call call;
    const char *takes;
    point_loop *loop; /* or NULL */
};

static const struct db_field shape_field = {.name = "geom", .type = DB_GEOMETRY};
static const struct db_field index_field = {.name = "index", .type = DB_BIGINT};

static struct db_field parameter_of(enum operation_parameter kind)
{
    switch (kind) {
    case TAKES_SHAPES:
        return (struct db_field){"shapes", DB_LIST, &shape_field};
    case TAKES_NUMBER:
        return (struct db_field){.name = "number", .type = DB_DOUBLE};
    case TAKES_INTEGER:
        return index_field;
    case TAKES_TRUTH:
        return (struct db_field){.name = "truth", .type = DB_BOOLEAN};
    case TAKES_TEXT:
        return (struct db_field){.name = "text", .type = DB_TEXT};
    default:
        return shape_field;
    }
}

static struct db_field result_of(enum operation_result kind)
{
    static const struct db_field part[] = {
        {.name = "geom", .type = DB_GEOMETRY}, {"path", DB_LIST, &index_field}, {0}};
    static const struct db_field cell[] = {{.name = "geom", .type = DB_GEOMETRY},
                                           {.name = "i", .type = DB_BIGINT},
                                           {.name = "j", .type = DB_BIGINT},
                                           {0}};
    static const struct db_field results[] = {
        [GIVES_SHAPE] = {.type = DB_GEOMETRY},
        [GIVES_TEXT] = {.type = DB_TEXT},
        [GIVES_PARTS] = {.type = DB_STRUCT_LIST, .fields = part},
        [GIVES_CELLS] = {.type = DB_STRUCT_LIST, .fields = cell},
        [GIVES_NUMBER] = {.type = DB_DOUBLE},
        [GIVES_INTEGER] = {.type = DB_BIGINT},
        [GIVES_TRUTH] = {.type = DB_BOOLEAN},
    };
    return results[kind];
}

static enum status read_list(struct operation_call *call, struct db_vector *list, size_t row)
{
    struct db_span span = db_vector_span(list, row);
    struct db_vector *items = db_vector_items(list);
    enum status status = STATUS_OK;
    for (size_t i = span.first; !status && i < span.first + span.count; i++) {
        if (db_vector_is_null(items, i))
            continue;
        struct db_text wkb = db_vector_text(items, i);
        status = operation_add_to_list(call, wkb.bytes, wkb.length);
    }
    return status;
}

static enum status read_argument(struct operation_call *call, enum operation_parameter kind,
                                 struct db_vector *vector, size_t row)
{
    struct db_text text = {0};
    switch (kind) {
    case TAKES_SHAPES:
        return read_list(call, vector, row);
    case TAKES_NUMBER:
        call->numbers[call->number_count++] = db_vector_double(vector, row);
        return isfinite(call->numbers[call->number_count - 1])
                   ? STATUS_OK
                   : operation_fail(call, "an argument is not a finite number");
    case TAKES_INTEGER:
        call->numbers[call->number_count++] = (double)db_vector_int64(vector, row);
        return STATUS_OK;
    case TAKES_TRUTH:
        call->numbers[call->number_count++] = db_vector_bool(vector, row);
        return STATUS_OK;
    case TAKES_TEXT:
        text = db_vector_text(vector, row);
        call->texts[call->text_count++] = (struct operation_text){text.bytes, text.length};
        return STATUS_OK;
    default:
        if (kind != TAKES_SHAPE_OR_NULL || !db_vector_is_null(vector, row))
            text = db_vector_text(vector, row);
        return operation_add_shape(call, kind, text.bytes, text.length);
    }
}

static bool write_pieces(const struct operation_call *call, enum operation_result kind,
                         struct db_vector *list, size_t row)
{
    size_t first = db_vector_item_count(list);
    if (!db_vector_set_item_count(list, first + call->piece_count))
        return false;
    db_vector_set_span(list, row, (struct db_span){first, call->piece_count});
    struct db_vector *items = db_vector_items(list);
    struct db_vector *shapes = db_vector_field(items, 0);
    struct db_vector *second = db_vector_field(items, 1);
    size_t first_index = kind == GIVES_PARTS ? db_vector_item_count(second) : 0;
    if (kind == GIVES_PARTS && !db_vector_set_item_count(second, first_index + call->index_count))
        return false;
    for (size_t i = 0; kind == GIVES_PARTS && i < call->index_count; i++)
        db_vector_set_int64(db_vector_items(second), first_index + i, call->indexes[i]);
    struct operation_piece last = {0};
    for (size_t i = 0; i < call->piece_count; last = call->pieces[i++]) {
        struct operation_piece piece = call->pieces[i];
        db_vector_set_utf8(shapes, first + i,
                           (struct db_text){call->out.bytes + last.end, piece.end - last.end});
        if (kind == GIVES_PARTS) {
            db_vector_set_span(second, first + i,
                               (struct db_span){first_index + last.indexes_end,
                                                piece.indexes_end - last.indexes_end});
        } else {
            db_vector_set_int64(second, first + i, call->indexes[2 * i]);
            db_vector_set_int64(db_vector_field(items, 2), first + i, call->indexes[2 * i + 1]);
        }
    }
    return true;
}

static enum status write_result(const struct operation_call *call, enum operation_result kind,
                                struct db_text_writer *result, size_t row)
{
    if (call->is_null)
        db_vector_set_null(result->vector, row);
    else if (kind == GIVES_NUMBER)
        db_vector_set_double(result->vector, row, call->number);
    else if (kind == GIVES_INTEGER)
        db_vector_set_int64(result->vector, row, (int64_t)call->number);
    else if (kind == GIVES_TRUTH)
        db_vector_set_bool(result->vector, row, call->number != 0);
    else if (kind == GIVES_SHAPE || kind == GIVES_TEXT)
        db_write_utf8(result, row,
                      (struct db_text){call->out.bytes ? call->out.bytes : "", call->out.length});
    else if (!write_pieces(call, kind, result->vector, row))
        return error_no_memory(call->error);
    return STATUS_OK;
}

static enum status call_row(const struct db_batch_function *function,
                            struct db_vector *const *arguments, size_t row,
                            struct db_text_writer *result)
{
    const struct operation *operation = function->context;
    struct state *state = function->state;
    struct operation_call *call = &state->call;
    operation_start(call);
    for (size_t i = 0; i < function->first_setting; i++)
        call->is_null |=
            state->takes[i] != TAKES_SHAPE_OR_NULL && db_vector_is_null(arguments[i], row);
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && !call->is_null && i < function->first_setting; i++)
        status = read_argument(call, state->takes[i], arguments[i], row);
    if (!status && !call->is_null)
        status = operation_run(operation, call);
    return status ? status : write_result(call, operation->gives, result, row);
}

/* The word of `takes` from which that overload was made. */
static const char *find_overload(const struct db_batch_function *function)
{
    const char *word = ((const struct operation *)function->context)->takes;
    for (;; word += strcspn(word, " ") + 1) {
        bool fits = strcspn(word, " ") == function->first_setting;
        for (size_t i = 0; fits && i < function->first_setting; i++)
            fits = parameter_of(word[i]).type == function->parameters[i].type;
        if (fits)
            return word;
    }
}

static enum status call_rows(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    const struct operation *operation = function->context;
    struct state *state = function->state;
    if (!state->takes) {
        state->takes = find_overload(function);
        state->loop = point_loop_for(operation->name, function->first_setting);
    }
    if (state->loop && state->loop(arguments, rows.count, result))
        return STATUS_OK;
    struct operation_call *call = &state->call;
    enum status status = call->context.geos ? STATUS_OK : geo_context_open(&call->context, error);
    call->error = error;
    for (size_t i = 0; i < OPERATION_MAX_SHAPES; i++)
        operand_clear(&call->shapes[i]);
    struct db_text_writer writer = {.vector = result};
    for (size_t row = 0; !status && row < rows.count; row++)
        status = call_row(function, arguments, row, &writer);
    if (!status)
        return STATUS_OK;
    error_prefix(error, "%s", operation->name);
    return error->status;
}

static void free_state(void *state)
{
    operation_call_free(&((struct state *)state)->call);
}

static enum status add_operation(struct db *db, const struct operation *operation,
                                 struct error *error)
{
    struct db_batch_function overloads[MAX_OVERLOADS];
    size_t count = 0;
    for (const char *at = operation->takes; *at && count < COUNT_OF(overloads); at += *at == ' ') {
        struct db_batch_function *function = &overloads[count++];
        *function = (struct db_batch_function){.result = result_of(operation->gives),
                                               .context = operation,
                                               .call = call_rows,
                                               .state_size = sizeof(struct state),
                                               .free_state = free_state};
        for (; *at && *at != ' '; at++)
            function->parameters[function->first_setting++] = parameter_of(*at);
    }
    char name[MAX_NAME_SIZE];
    snprintf(name, sizeof name, "%s", operation->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return db_add_batch_functions(db, name, overloads, count, error);
}

enum status geometry_functions_register(struct db *db, struct error *error)
{
    enum status status = STATUS_OK;
    for (const struct operation *const *table = operation_tables; *table; table++)
        for (const struct operation *each = *table; !status && each->name; each++)
            status = add_operation(db, each, error);
    return status;
}
