#include "db/batch_function.h"

#include "db/internal.h"

#include <stdlib.h>
#include <string.h>

struct batch_entry {
    struct db *db;
    struct db_batch_function function;
    bool starts_with_setting;
};

/* False if the value is not known yet, or is not of that type. The caller frees the text with
 * duckdb_free. */
static bool fold(duckdb_bind_info info, duckdb_expression expression, enum db_type type,
                 struct db_scalar *scalar)
{
    duckdb_value value = NULL;
    if (duckdb_expression_is_foldable(expression)) {
        duckdb_client_context context = NULL;
        duckdb_scalar_function_get_client_context(info, &context);
        duckdb_error_data failure = duckdb_expression_fold(context, expression, &value);
        duckdb_destroy_error_data(&failure);
        duckdb_destroy_client_context(&context);
    }
    if (!value)
        return false;
    scalar->is_null = duckdb_is_null_value(value);
    if (!scalar->is_null && type == DB_TEXT) {
        scalar->text.bytes = duckdb_get_varchar(value);
        scalar->text.length = scalar->text.bytes ? strlen(scalar->text.bytes) : 0;
    } else if (!scalar->is_null && type == DB_INTERVAL) {
        duckdb_interval interval = duckdb_get_interval(value);
        scalar->interval = (struct db_interval){interval.months, interval.days, interval.micros};
    } else if (!scalar->is_null && type == DB_DOUBLE) {
        scalar->fraction = duckdb_get_double(value);
    } else if (!scalar->is_null) {
        scalar->whole = duckdb_get_int64(value);
    }
    /* A getter casts the value in place, and leaves it as it was if it cannot. */
    bool known = scalar->is_null || type == DB_TEXT ||
                 duckdb_get_type_id(duckdb_get_value_type(value)) != DUCKDB_TYPE_VARCHAR;
    duckdb_destroy_value(&value);
    return known;
}

/* Which parameter a setting is; past the last setting, one that has no name. */
static size_t parameter_of(const struct batch_entry *entry, size_t setting)
{
    if (entry->starts_with_setting && setting == 0)
        return 0;
    return entry->function.first_setting + setting - entry->starts_with_setting;
}

/* Asking for an argument that holds a subquery throws, through this function. Until the last, a
 * text, has been read, there is nothing here to leak. */
static void on_bind(duckdb_bind_info info)
{
    const struct batch_entry *entry = duckdb_scalar_function_bind_get_extra_info(info);
    const struct db_batch_function *function = &entry->function;
    struct db_scalar settings[DB_MAX_FIELDS] = {0};
    bool known = true;
    size_t count = 0;
    while (function->parameters[parameter_of(entry, count)].name)
        count++;
    for (size_t n = 0; known && n < count; n++) {
        size_t setting = (n + entry->starts_with_setting) % count; /* a first one comes last */
        size_t i = parameter_of(entry, setting);
        duckdb_expression argument = duckdb_scalar_function_bind_get_argument(info, i);
        known = argument && fold(info, argument, function->parameters[i].type, &settings[setting]);
        duckdb_destroy_expression(&argument);
    }
    struct caller outer = caller_swap(caller_bind(entry->db, info));
    struct error error;
    if (known && function->call(function, settings, NULL, (struct db_span){0}, NULL, &error))
        duckdb_scalar_function_bind_set_error(info, db_keep_failure(entry->db, &error));
    caller_swap(outer);
    for (size_t i = 0; i < DB_MAX_FIELDS; i++)
        duckdb_free((void *)settings[i].text.bytes);
}

static struct db_scalar read_scalar(struct db_vector *vector, enum db_type type, size_t row)
{
    struct db_scalar scalar = {.is_null = db_vector_is_null(vector, row)};
    if (scalar.is_null)
        return scalar;
    if (type == DB_TEXT)
        scalar.text = db_vector_text(vector, row);
    else if (type == DB_INTERVAL)
        scalar.interval = ((const struct db_interval *)db_vector_data(vector))[row];
    else if (type == DB_DOUBLE)
        scalar.fraction = db_vector_double(vector, row);
    else
        scalar.whole = db_vector_int64(vector, row);
    return scalar;
}

static bool is_valid(const uint64_t *validity, size_t row)
{
    return !validity || (validity[row / 64] >> row % 64 & 1);
}

/* How many of the rows, from the first, hold the same bytes as it does. */
static size_t count_alike(struct db_vector *vector, enum db_type type, struct db_span rows)
{
    const uint64_t *validity = duckdb_vector_get_validity((duckdb_vector)vector);
    bool valid = is_valid(validity, rows.first);
    size_t count = validity ? 1 : rows.count;
    while (count < rows.count) {
        size_t row = rows.first + count;
        if (row % 64 == 0 && validity[row / 64] == (valid ? UINT64_MAX : 0))
            count += 64;
        else if (is_valid(validity, row) == valid)
            count++;
        else
            break;
    }
    count = count < rows.count ? count : rows.count;
    size_t width = type == DB_TEXT || type == DB_INTERVAL ? 16 : 8;
    const char *first = (const char *)db_vector_data(vector) + rows.first * width;
    if (!valid || memcmp(first, first + width, (count - 1) * width) == 0)
        return count;
    for (count = 1; memcmp(first, first + count * width, width) == 0; count++)
        continue;
    return count;
}

/* A thread's own copy of a descriptor, which points to the state after it. */
struct own_function {
    struct db_batch_function function;
    max_align_t state[];
};

static void free_own(void *data)
{
    struct own_function *own = data;
    if (own->function.free_state)
        own->function.free_state(own->state);
    free(own);
}

static void on_init(duckdb_init_info info)
{
    const struct batch_entry *entry = duckdb_scalar_function_init_get_extra_info(info);
    struct own_function *own = calloc(1, sizeof *own + entry->function.state_size);
    if (!own) {
        duckdb_scalar_function_init_set_error(info, "out of memory");
        return;
    }
    own->function = entry->function;
    own->function.state = own->state;
    duckdb_scalar_function_init_set_state(info, own, free_own);
}

static void on_call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const struct batch_entry *entry = duckdb_scalar_function_get_extra_info(info);
    const struct db_batch_function *function =
        entry->function.state_size ? duckdb_scalar_function_get_state(info) : &entry->function;
    struct db_vector *arguments[DB_MAX_FIELDS] = {0};
    for (size_t i = 0; function->parameters[i].name; i++)
        arguments[i] = (struct db_vector *)duckdb_data_chunk_get_vector(input, i);
    size_t count = duckdb_data_chunk_get_size(input);
    struct caller outer = caller_swap(caller_of_call(entry->db, info));
    for (struct db_span run = {0}; run.first < count; run.first += run.count) {
        struct db_scalar settings[DB_MAX_FIELDS];
        run.count = count - run.first;
        for (size_t n = 0; function->parameters[parameter_of(entry, n)].name; n++) {
            size_t i = parameter_of(entry, n);
            enum db_type type = function->parameters[i].type;
            settings[n] = read_scalar(arguments[i], type, run.first);
            run.count = count_alike(arguments[i], type, run);
        }
        struct error error;
        if (function->call(function, settings, arguments, run, (struct db_vector *)output,
                           &error)) {
            duckdb_scalar_function_set_error(info, db_keep_failure(entry->db, &error));
            break;
        }
    }
    caller_swap(outer);
}

static bool add_overload(struct batch_entry like, const char *name,
                         const struct db_batch_function *function, duckdb_scalar_function_set set)
{
    struct batch_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = like;
    entry->function = *function;
    duckdb_scalar_function created =
        function_declare(like.db, name, function->parameters, &function->result);
    duckdb_scalar_function_set_extra_info(created, entry, free);
    duckdb_scalar_function_set_bind(created, on_bind);
    if (function->is_kept_from_scans)
        duckdb_scalar_function_set_volatile(created);
    if (function->state_size)
        duckdb_scalar_function_set_init(created, on_init);
    duckdb_scalar_function_set_function(created, on_call);
    duckdb_state state = duckdb_add_scalar_function_to_set(set, created);
    duckdb_destroy_scalar_function(&created);
    return state == DuckDBSuccess;
}

static enum status add_overloads(struct batch_entry like, const char *name,
                                 const struct db_batch_function *overloads, size_t count,
                                 struct error *error)
{
    duckdb_scalar_function_set set = duckdb_create_scalar_function_set(name);
    bool added = true;
    for (size_t i = 0; added && i < count; i++)
        added = add_overload(like, name, &overloads[i], set);
    added = added && duckdb_register_scalar_function_set(like.db->user, set) == DuckDBSuccess;
    duckdb_destroy_scalar_function_set(&set);
    return added ? STATUS_OK
                 : error_set(error, STATUS_SQL, "cannot register the function %s", name);
}

enum status db_add_batch_functions(struct db *db, const char *name,
                                   const struct db_batch_function *overloads, size_t count,
                                   struct error *error)
{
    return add_overloads((struct batch_entry){.db = db}, name, overloads, count, error);
}

enum status db_add_batch_functions_of_name(struct db *db, const char *name,
                                           const struct db_batch_function *overloads, size_t count,
                                           struct error *error)
{
    return add_overloads((struct batch_entry){.db = db, .starts_with_setting = true}, name,
                         overloads, count, error);
}
