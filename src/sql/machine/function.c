#include "sql/machine/function.h"

#include "base/array.h"
#include "db/batch_function.h"
#include "db/pages.h"
#include "sql/machine/runner.h"
#include "sql/session.h"

#include <stdlib.h>

enum parameter {
    PARAMETER_SPEC,
    PARAMETER_SETTINGS,
    PARAMETER_COUNT, /* only there so that DuckDB numbers the rows */
    PARAMETER_FIELDS,
};

static const struct db_field text_item = {.name = "item", .type = DB_TEXT};
static const struct db_field number_item = {.name = "item", .type = DB_BIGINT};
static const struct db_field list_item = {.name = "item", .type = DB_LIST, .fields = &number_item};

static const struct db_field parameters[] = {
    {.name = "spec", .type = DB_TEXT},
    {.name = "settings", .type = DB_LIST, .fields = &text_item},
    {.name = "count", .type = DB_BIGINT},
    {.name = "fields", .type = DB_ANY},
    {0},
};

/* One number for each column, or for a list one list. Rows are numbered from 1, as in SQL. */
static const struct db_field record_fields[] = {
    {.name = "slots", .type = DB_LIST, .fields = &number_item},
    {.name = "lists", .type = DB_LIST, .fields = &list_item},
    {0},
};

/* Adds lists to a vector of lists, whose items may be lists in turn. */
struct appender {
    struct db_vector *lists, *items;
    size_t count;
};

static bool make_room(struct appender *appender, struct db_vector *lists, size_t more)
{
    *appender = (struct appender){lists, db_vector_items(lists), db_vector_item_count(lists)};
    return db_vector_set_item_count(lists, appender->count + more);
}

static void start_list(struct appender *appender, size_t row, size_t length)
{
    db_vector_set_span(appender->lists, row, (struct db_span){appender->count, length});
}

static void append_number(struct appender *appender, int64_t *numbers, enum column_kind kind,
                          int64_t value)
{
    bool is_row = column_item_kind(kind) == COLUMN_VALUE || kind == COLUMN_CARRIED;
    if (value == RECORD_NULL || (is_row && (value < 0 || value > UINT32_MAX)))
        db_vector_set_null(appender->items, appender->count);
    else
        numbers[appender->count] = value + is_row;
    appender->count++;
}

static size_t count_items(const struct runner *runner, struct slot_column column)
{
    size_t total = 0;
    for (size_t i = 0; i < runner_found_count(runner); i++) {
        struct record record;
        const struct records *records = runner_found(runner, i, &record);
        size_t length = 0;
        record_list(records, record_slot(records, record, column.slot), &length);
        total += length;
    }
    return total;
}

static bool write_records(const struct runner *runner, struct db_vector *result, size_t row)
{
    const struct machine_spec *spec = runner_spec(runner);
    size_t count = runner_found_count(runner);
    size_t list_count = 0;
    size_t item_count = 0;
    for (size_t j = 0; j < spec->column_count; j++) {
        list_count += column_is_list(spec->columns[j].kind);
        item_count +=
            column_is_list(spec->columns[j].kind) ? count_items(runner, spec->columns[j]) : 0;
    }
    size_t slot_count = spec->column_count - list_count;
    struct appender all;
    struct appender slots;
    struct appender lists;
    struct appender items;
    if (!make_room(&all, result, count) ||
        !make_room(&slots, db_vector_field(all.items, 0), count * slot_count) ||
        !make_room(&lists, db_vector_field(all.items, 1), count * list_count) ||
        !make_room(&items, lists.items, item_count))
        return false;
    int64_t *slot_numbers = db_vector_data(slots.items);
    int64_t *item_numbers = db_vector_data(items.items);
    start_list(&all, row, count);
    for (size_t i = 0; i < count; i++) {
        struct record record;
        const struct records *records = runner_found(runner, i, &record);
        start_list(&slots, all.count + i, slot_count);
        start_list(&lists, all.count + i, list_count);
        for (size_t j = 0; j < spec->column_count; j++) {
            struct slot_column column = spec->columns[j];
            int64_t value = record_slot(records, record, column.slot);
            if (!column_is_list(column.kind)) {
                append_number(&slots, slot_numbers, column.kind, value);
                continue;
            }
            size_t length = 0;
            const int64_t *list = record_list(records, value, &length);
            if (!list)
                db_vector_set_null(lists.items, lists.count);
            start_list(&items, lists.count++, length);
            for (size_t k = 0; k < length; k++)
                append_number(&items, item_numbers, column.kind, list[k]);
        }
    }
    return true;
}

/* The texts last as long as the arena. */
static const char *const *read_settings(struct db_vector *list, struct db_span span,
                                        struct arena *arena)
{
    const char **settings = (const char **)arena_alloc(arena, span.count, sizeof *settings);
    for (size_t i = 0; settings && i < span.count; i++) {
        if (db_vector_is_null(db_vector_items(list), span.first + i))
            continue;
        struct db_text text = db_vector_text(db_vector_items(list), span.first + i);
        settings[i] = arena_adopt(arena, strndup(text.bytes, text.length), free);
        if (!settings[i])
            return NULL;
    }
    return settings;
}

static enum status open_runner(struct db *db, struct db_vector *const *arguments, size_t row,
                               const struct db_schema *schema, struct runner **runner,
                               struct error *error)
{
    struct db_span span = db_vector_span(arguments[PARAMETER_SETTINGS], row);
    struct arena *arena = arena_create();
    if (!arena)
        return error_no_memory(error);
    struct runner_setup setup = {.db = db,
                                 .spec = db_vector_text(arguments[PARAMETER_SPEC], row),
                                 .settings =
                                     read_settings(arguments[PARAMETER_SETTINGS], span, arena),
                                 .setting_count = span.count,
                                 .schema = schema,
                                 .as_user = true};
    enum status status =
        setup.settings ? runner_open(&setup, runner, error) : error_no_memory(error);
    arena_free(arena);
    return status;
}

static enum status run_machine(void *context, struct db_vector *const *arguments, size_t row,
                               struct db_vector *result, struct error *error)
{
    (void)context;
    const struct session *session = db_caller();
    if (db_vector_is_null(arguments[PARAMETER_SPEC], row) ||
        db_vector_is_null(arguments[PARAMETER_SETTINGS], row))
        return machine_bad_spec(error);
    struct db_schema schema = {0};
    struct db_rows rows = {0};
    struct runner *runner = NULL;
    enum status status =
        db_rows_from_lists(arguments[PARAMETER_FIELDS], row, &schema, &rows, error);
    if (!status)
        status = open_runner(session->db, arguments, row, &schema, &runner, error);
    if (!status)
        status = runner_step(
            runner, &(struct runner_step){&rows, TICK_END, RUNNER_QUERY_PARTIAL, &session->monitor},
            error);
    if (!status && !write_records(runner, result, row))
        status = error_no_memory(error);
    runner_close(runner);
    db_rows_free(&rows);
    db_schema_free(&schema);
    return status;
}

static enum status time_like(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    (void)error;
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        if (db_vector_is_null(arguments[0], row))
            db_vector_set_null(result, row);
        else if (function->result.type == DB_DOUBLE)
            db_vector_set_double(result, row, tick_to_fraction(db_vector_int64(arguments[0], row)));
        else
            db_vector_set_int64(result, row, db_vector_int64(arguments[0], row));
    }
    return STATUS_OK;
}

enum status machine_functions_register(struct db *db, struct error *error)
{
    const struct db_scalar_function function = {
        .name = MACHINE_FUNCTION,
        .parameters = parameters,
        .result = {.type = DB_STRUCT_LIST, .fields = record_fields},
        .call = run_machine,
    };
    static const enum db_type types[] = {DB_BIGINT, DB_HUGEINT, DB_DOUBLE, DB_TIMESTAMP,
                                         DB_TIMESTAMP_TZ};
    struct db_batch_function overloads[COUNT_OF(types)];
    for (size_t i = 0; i < COUNT_OF(types); i++)
        overloads[i] = (struct db_batch_function){
            .parameters = {{.name = "tick", .type = DB_BIGINT}, {.name = "like", .type = types[i]}},
            .first_setting = 2,
            .result = {.type = types[i] == DB_HUGEINT ? DB_BIGINT : types[i]},
            .call = time_like};
    enum status status = db_add_scalar_function(db, &function, error);
    return status ? status
                  : db_add_batch_functions(db, "sightline_time_like", overloads, COUNT_OF(types),
                                           error);
}
