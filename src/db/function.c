#include "db/function.h"

#include "db/internal.h"
#include "db/wide_function.h"

#include <stdlib.h>
#include <string.h>

struct table_entry {
    struct db *db;
    struct db_table_function function;
    const struct db_schema *(*schema_of)(const void *call); /* or NULL */
};

struct table_call {
    const struct table_entry *entry;
    void (*unbind)(void *call); /* a call may outlive its entry as the database closes */
    void *call;
};

struct projection {
    size_t count, width;
    struct db_vector **vectors; /* room for one of each of the table's columns */
    idx_t columns[];
};

struct scalar_entry {
    struct db *db;
    struct db_scalar_function function;
};

struct path_entry {
    const char *function;
    bool (*recognised)(const char *path);
};

/* The C API has no name for this type, so it is taken from a query. */
static duckdb_logical_type geometry_type(struct db *db)
{
    if (db->shared->geometry_type)
        return db->shared->geometry_type;
    duckdb_prepared_statement statement = NULL;
    if (duckdb_prepare(db->side, "SELECT NULL::GEOMETRY", &statement) == DuckDBSuccess)
        db->shared->geometry_type = duckdb_prepared_statement_column_logical_type(statement, 0);
    duckdb_destroy_prepare(&statement);
    return db->shared->geometry_type;
}

static duckdb_logical_type create_type(struct db *db, const struct db_field *field);

/* For any type that create_type gave. GEOMETRY's is shared. */
static void destroy_type(struct db *db, duckdb_logical_type type)
{
    if (type != db->shared->geometry_type)
        duckdb_destroy_logical_type(&type);
}

static duckdb_logical_type create_struct_type(struct db *db, const struct db_field *fields)
{
    duckdb_logical_type types[DB_MAX_FIELDS];
    const char *names[DB_MAX_FIELDS];
    size_t count = 0;
    for (; fields[count].name; count++) {
        types[count] = create_type(db, &fields[count]);
        names[count] = fields[count].name;
    }
    duckdb_logical_type type = duckdb_create_struct_type(types, names, count);
    for (size_t i = 0; i < count; i++)
        destroy_type(db, types[i]);
    return type;
}

static duckdb_logical_type create_type(struct db *db, const struct db_field *field)
{
    if (field->type == DB_GEOGRAPHY)
        return geography_type_create();
    static const duckdb_type plain[] = {
        [DB_BOOLEAN] = DUCKDB_TYPE_BOOLEAN,
        [DB_BIGINT] = DUCKDB_TYPE_BIGINT,
        [DB_DOUBLE] = DUCKDB_TYPE_DOUBLE,
        [DB_TEXT] = DUCKDB_TYPE_VARCHAR,
        [DB_TIMESTAMP] = DUCKDB_TYPE_TIMESTAMP,
        [DB_TIMESTAMP_TZ] = DUCKDB_TYPE_TIMESTAMP_TZ,
        [DB_INTERVAL] = DUCKDB_TYPE_INTERVAL,
        [DB_HUGEINT] = DUCKDB_TYPE_HUGEINT,
        [DB_TIMESTAMP_NS] = DUCKDB_TYPE_TIMESTAMP_NS,
        [DB_TIME] = DUCKDB_TYPE_TIME,
        [DB_BLOB] = DUCKDB_TYPE_BLOB,
        [DB_FLOAT] = DUCKDB_TYPE_FLOAT,
        [DB_ANY] = DUCKDB_TYPE_ANY,
    };
    if (field->type == DB_GEOMETRY)
        return geometry_type(db);
    if (field->type < DB_STRUCT)
        return duckdb_create_logical_type(plain[field->type]);
    duckdb_logical_type item = field->type == DB_LIST ? create_type(db, field->fields)
                                                      : create_struct_type(db, field->fields);
    if (field->type == DB_STRUCT)
        return item;
    duckdb_logical_type list = duckdb_create_list_type(item);
    destroy_type(db, item);
    return list;
}

static enum status add_text(struct db_argument *argument, duckdb_value value, const char *name,
                            struct error *error)
{
    if (duckdb_is_null_value(value))
        return error_set(error, STATUS_INVALID, "the list in %s has a NULL", name);
    char *text = duckdb_get_varchar(value);
    bool added = text && text_list_add(&argument->texts, text);
    duckdb_free(text);
    return added ? STATUS_OK : error_no_memory(error);
}

/* Destroys `value`. */
static enum status read_argument(duckdb_value value, const char *name, struct db_argument *argument,
                                 struct error *error)
{
    enum status status = STATUS_OK;
    argument->given = value && !duckdb_is_null_value(value);
    argument->is_list =
        argument->given && duckdb_get_type_id(duckdb_get_value_type(value)) == DUCKDB_TYPE_LIST;
    if (argument->is_list) {
        for (idx_t i = 0; !status && i < duckdb_get_list_size(value); i++) {
            duckdb_value item = duckdb_get_list_child(value, i);
            status = add_text(argument, item, name, error);
            duckdb_destroy_value(&item);
        }
    } else if (argument->given) {
        status = add_text(argument, value, name, error);
    }
    duckdb_destroy_value(&value);
    return status;
}

static enum status bind_call(duckdb_bind_info info, const struct db_table_function *function,
                             void **call, struct error *error)
{
    struct db_argument arguments[1 + DB_MAX_FIELDS] = {0};
    enum status status = function->has_no_argument
                             ? STATUS_OK
                             : read_argument(duckdb_bind_get_parameter(info, 0), function->name,
                                             &arguments[0], error);
    for (size_t i = 0; !status && function->options[i]; i++)
        status = read_argument(duckdb_bind_get_named_parameter(info, function->options[i]),
                               function->options[i], &arguments[1 + i], error);
    if (!status)
        status = function->bind(function, arguments, call, error);
    for (size_t i = 0; i <= DB_MAX_FIELDS; i++)
        text_list_free(&arguments[i].texts);
    return status;
}

static void destroy_call(void *data)
{
    struct table_call *call = data;
    call->unbind(call->call);
    free(call);
}

static void on_bind(duckdb_bind_info info)
{
    const struct table_entry *entry = duckdb_bind_get_extra_info(info);
    duckdb_client_context context = NULL;
    duckdb_table_function_get_client_context(info, &context);
    struct caller outer = caller_swap(caller_of_context(entry->db, context));
    struct error error;
    struct table_call *call = calloc(1, sizeof *call);
    enum status status =
        call ? bind_call(info, &entry->function, &call->call, &error) : error_no_memory(&error);
    caller_swap(outer);
    if (status) {
        free(call);
        duckdb_bind_set_error(info, db_keep_failure(entry->db, &error));
        return;
    }
    call->entry = entry;
    call->unbind = entry->function.unbind;
    duckdb_bind_set_bind_data(info, call, destroy_call);
    const struct db_schema *schema = entry->schema_of ? entry->schema_of(call->call) : NULL;
    for (size_t i = 0; schema && i < schema->count; i++)
        duckdb_bind_add_result_column(info, schema->columns[i].name, schema->columns[i].type);
    if (schema)
        return;
    const struct db_table_function *function = &entry->function;
    const struct db_field *columns =
        function->columns_of ? function->columns_of(call->call) : function->columns;
    for (const struct db_field *column = columns; column->name; column++) {
        duckdb_logical_type type = create_type(entry->db, column);
        duckdb_bind_add_result_column(info, column->name, type);
        destroy_type(entry->db, type);
    }
}

static void on_init(duckdb_init_info info)
{
    const struct table_call *call = duckdb_init_get_bind_data(info);
    size_t count = duckdb_init_get_column_count(info);
    size_t width =
        call->entry->schema_of ? call->entry->schema_of(call->call)->count : DB_MAX_COLUMNS;
    struct projection *projection =
        calloc(1, sizeof *projection + count * sizeof(idx_t) + width * sizeof(struct db_vector *));
    if (!projection) {
        duckdb_init_set_error(info, "out of memory");
        return;
    }
    projection->count = count;
    projection->width = width;
    projection->vectors = (struct db_vector **)(projection->columns + count);
    uint32_t used = 0;
    for (size_t i = 0; i < count; i++) {
        projection->columns[i] = duckdb_init_get_column_index(info, i);
        if (projection->columns[i] < DB_MAX_COLUMNS) /* not the stand-in for "no column" */
            used |= UINT32_C(1) << projection->columns[i];
    }
    duckdb_init_set_init_data(info, projection, free);
    struct error error;
    if (call->entry->function.start(call->call, used, &error))
        duckdb_init_set_error(info, db_keep_failure(call->entry->db, &error));
}

static void on_read(duckdb_function_info info, duckdb_data_chunk output)
{
    const struct table_call *call = duckdb_function_get_bind_data(info);
    const struct projection *projection = duckdb_function_get_init_data(info);
    struct db_vector **columns = projection->vectors;
    for (size_t i = 0; i < projection->count; i++)
        if (projection->columns[i] < projection->width)
            columns[projection->columns[i]] =
                (struct db_vector *)duckdb_data_chunk_get_vector(output, i);
    size_t count = 0;
    struct error error;
    if (call->entry->function.read(call->call, columns, duckdb_vector_size(), &count, &error))
        duckdb_function_set_error(info, db_keep_failure(call->entry->db, &error));
    else
        duckdb_data_chunk_set_size(output, count);
}

static enum status registered(duckdb_state state, const char *name, struct error *error)
{
    if (state == DuckDBSuccess)
        return STATUS_OK;
    return error_set(error, STATUS_SQL, "cannot register the function %s", name);
}

enum status db_add_table_function(struct db *db, const struct db_table_function *function,
                                  struct error *error)
{
    return db_add_wide_table_function(db, function, NULL, error);
}

enum status db_add_wide_table_function(struct db *db, const struct db_table_function *function,
                                       const struct db_schema *(*schema_of)(const void *call),
                                       struct error *error)
{
    struct table_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return error_no_memory(error);
    *entry = (struct table_entry){db, *function, schema_of};
    duckdb_table_function created = duckdb_create_table_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY);
    duckdb_table_function_set_name(created, function->name);
    if (!function->has_no_argument)
        duckdb_table_function_add_parameter(created, any);
    for (size_t i = 0; function->options[i]; i++)
        duckdb_table_function_add_named_parameter(created, function->options[i], any);
    duckdb_table_function_set_extra_info(created, entry, free);
    duckdb_table_function_set_bind(created, on_bind);
    duckdb_table_function_set_init(created, on_init);
    duckdb_table_function_set_function(created, on_read);
    duckdb_table_function_supports_projection_pushdown(created, true);
    duckdb_state state = duckdb_register_table_function(db->user, created);
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_table_function(&created);
    return registered(state, function->name, error);
}

static void on_bind_scalar(duckdb_bind_info info)
{
    const struct scalar_entry *entry = duckdb_scalar_function_bind_get_extra_info(info);
    caller_bind(entry->db, info);
}

static void on_call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const struct scalar_entry *entry = duckdb_scalar_function_get_extra_info(info);
    struct db_vector *arguments[DB_MAX_FIELDS] = {0};
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(input); i++)
        arguments[i] = (struct db_vector *)duckdb_data_chunk_get_vector(input, i);
    struct caller outer = caller_swap(caller_of_call(entry->db, info));
    struct error error;
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        if (entry->function.call(entry->function.context, arguments, row,
                                 (struct db_vector *)output, &error)) {
            duckdb_scalar_function_set_error(info, db_keep_failure(entry->db, &error));
            break;
        }
    }
    caller_swap(outer);
}

static void declare_type(struct db *db, duckdb_scalar_function function,
                         const struct db_field *field,
                         void (*declare)(duckdb_scalar_function, duckdb_logical_type))
{
    duckdb_logical_type type = create_type(db, field);
    declare(function, type);
    destroy_type(db, type);
}

duckdb_scalar_function function_declare(struct db *db, const char *name,
                                        const struct db_field *parameters,
                                        const struct db_field *result)
{
    duckdb_scalar_function created = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(created, name);
    for (const struct db_field *parameter = parameters; parameter->name; parameter++)
        declare_type(db, created, parameter, duckdb_scalar_function_add_parameter);
    declare_type(db, created, result, duckdb_scalar_function_set_return_type);
    duckdb_scalar_function_set_special_handling(created);
    return created;
}

enum status db_add_scalar_function(struct db *db, const struct db_scalar_function *function,
                                   struct error *error)
{
    struct scalar_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return error_no_memory(error);
    *entry = (struct scalar_entry){db, *function};
    duckdb_scalar_function created =
        function_declare(db, function->name, function->parameters, &function->result);
    duckdb_scalar_function_set_extra_info(created, entry, free);
    duckdb_scalar_function_set_bind(created, on_bind_scalar);
    duckdb_scalar_function_set_function(created, on_call);
    duckdb_state state = duckdb_register_scalar_function(db->user, created);
    duckdb_destroy_scalar_function(&created);
    return registered(state, function->name, error);
}

static void on_unknown_table(duckdb_replacement_scan_info info, const char *name, void *data)
{
    const struct path_entry *entry = data;
    if (!entry->recognised(name))
        return;
    duckdb_value path = duckdb_create_varchar(name);
    duckdb_replacement_scan_set_function_name(info, entry->function);
    duckdb_replacement_scan_add_parameter(info, path);
    duckdb_destroy_value(&path);
}

enum status db_add_path_function(struct db *db, const char *function,
                                 bool (*recognised)(const char *path), struct error *error)
{
    struct path_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return error_no_memory(error);
    *entry = (struct path_entry){function, recognised};
    duckdb_add_replacement_scan(db->shared->database, on_unknown_table, entry, free);
    return STATUS_OK;
}
