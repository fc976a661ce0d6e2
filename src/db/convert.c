#include "db/convert.h"

#include "base/array.h"
#include "base/files.h"
#include "db/forms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void on_bind(duckdb_bind_info info)
{
    duckdb_client_context context = NULL;
    duckdb_table_function_get_client_context(info, &context);
    struct caller caller = caller_of_context(duckdb_bind_get_extra_info(info), context);
    struct db *db = caller_handle(caller);
    if (caller.connection_id != db->side_id || !db->converting) {
        duckdb_bind_set_error(info, "sightline_batch is for Sightline's own use");
        return;
    }
    duckdb_bind_set_bind_data(info, db, NULL);
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(db->converting); i++) {
        char name[32];
        snprintf(name, sizeof name, "c%zu", (size_t)i);
        duckdb_logical_type type =
            duckdb_vector_get_column_type(duckdb_data_chunk_get_vector(db->converting, i));
        duckdb_bind_add_result_column(info, name, type);
        duckdb_destroy_logical_type(&type);
    }
}

static void on_init(duckdb_init_info info)
{
    bool *given = calloc(1, sizeof *given);
    if (given)
        duckdb_init_set_init_data(info, given, free);
    else
        duckdb_init_set_error(info, "out of memory");
}

static void on_read(duckdb_function_info info, duckdb_data_chunk output)
{
    const struct db *db = duckdb_function_get_bind_data(info);
    bool *given = duckdb_function_get_init_data(info);
    if (*given)
        return;
    *given = true;
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(output); i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i),
                                       duckdb_data_chunk_get_vector(db->converting, i));
    duckdb_data_chunk_set_size(output, duckdb_data_chunk_get_size(db->converting));
}

enum status convert_register(struct db *db, struct error *error)
{
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "sightline_batch");
    duckdb_table_function_set_extra_info(function, db, NULL);
    duckdb_table_function_set_bind(function, on_bind);
    duckdb_table_function_set_init(function, on_init);
    duckdb_table_function_set_function(function, on_read);
    duckdb_state state = duckdb_register_table_function(db->side, function);
    duckdb_destroy_table_function(&function);
    return state == DuckDBSuccess
               ? STATUS_OK
               : error_set(error, STATUS_SQL, "cannot register the function sightline_batch");
}

/* NULL for a type that has parameters, or a name of its own as JSON has. */
static const char *plain_name(duckdb_logical_type type)
{
    static const char *const names[] = {
        [DUCKDB_TYPE_BOOLEAN] = "BOOLEAN",     [DUCKDB_TYPE_INTEGER] = "INTEGER",
        [DUCKDB_TYPE_BIGINT] = "BIGINT",       [DUCKDB_TYPE_HUGEINT] = "HUGEINT",
        [DUCKDB_TYPE_FLOAT] = "FLOAT",         [DUCKDB_TYPE_DOUBLE] = "DOUBLE",
        [DUCKDB_TYPE_TIMESTAMP] = "TIMESTAMP", [DUCKDB_TYPE_VARCHAR] = "VARCHAR",
    };
    size_t id = duckdb_get_type_id(type);
    char *alias = duckdb_logical_type_get_alias(type);
    const char *name = !alias && id < COUNT_OF(names) ? names[id] : NULL;
    duckdb_free(alias);
    return name;
}

enum status converter_name_type(struct converter *converter, idx_t column, char **name,
                                struct error *error)
{
    struct db *db = converter->db;
    duckdb_logical_type type = duckdb_column_logical_type(converter->source, column);
    const char *plain = plain_name(type);
    enum status status = STATUS_OK;
    if (plain) {
        *name = strdup(plain);
        status = *name ? STATUS_OK : error_no_memory(error);
    } else {
        db->converting = duckdb_create_data_chunk(&type, 1);
        status = db_select_text_aside(
            db, "SELECT system.main.typeof((FROM system.main.sightline_batch()))", name, error);
        duckdb_destroy_data_chunk(&db->converting);
    }
    duckdb_destroy_logical_type(&type);
    return status;
}

static enum status find_unlisted_kind(struct converter *converter, idx_t column, enum db_kind *kind,
                                      struct error *error)
{
    char *name = NULL;
    enum status status = converter_name_type(converter, column, &name, error);
    if (name)
        *kind = kind_named((struct db_text){name, strlen(name)});
    free(name);
    return status;
}

enum status converter_find_kinds(struct converter *converter, struct error *error)
{
    if (converter->kinds)
        return STATUS_OK;
    idx_t count = duckdb_column_count(converter->source);
    enum db_kind *kinds = calloc(count, sizeof *kinds);
    enum status status = kinds ? STATUS_OK : error_no_memory(error);
    for (idx_t i = 0; !status && i < count; i++) {
        duckdb_logical_type type = duckdb_column_logical_type(converter->source, i);
        kinds[i] = kind_of(type);
        duckdb_destroy_logical_type(&type);
        if (type_is_unlisted(duckdb_column_type(converter->source, i)))
            status = find_unlisted_kind(converter, i, &kinds[i], error);
    }
    if (status)
        free(kinds);
    else
        converter->kinds = kinds;
    return status;
}

static char *select_for(const struct converter *converter, enum db_form form)
{
    struct text sql = {0};
    for (size_t i = 0; i < duckdb_column_count(converter->source); i++) {
        char name[32];
        snprintf(name, sizeof name, "c%zu", i);
        text_add(&sql, i ? ", " : "SELECT ");
        text_add_form(&sql, name, converter->kinds[i], form);
    }
    text_add(&sql, " FROM system.main.sightline_batch()");
    return text_take(&sql);
}

/* How a TIMESTAMPTZ is written depends on settings of the connection. */
static enum status follow_user_settings(struct db *db, struct error *error)
{
    static const char *const names[] = {"TimeZone", "Calendar"};
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(names); i++) {
        char *wanted = db_setting_text(db->user_context, names[i]);
        char *present = db_setting_text(db->side_context, names[i]);
        if (wanted && (!present || strcmp(wanted, present) != 0)) {
            char *sql = path_format("SET SESSION %s = $setting$%s$setting$", names[i], wanted);
            status = sql ? db_run_aside(db, sql, error) : error_no_memory(error);
            free(sql);
        }
        duckdb_free(wanted);
        duckdb_free(present);
    }
    return status;
}

static enum status prepare_select(struct converter *converter, enum db_form form,
                                  struct error *error)
{
    struct db *db = converter->db;
    enum status status = follow_user_settings(db, error);
    if (status)
        return status;
    char *sql = select_for(converter, form);
    if (!sql)
        return error_no_memory(error);
    if (duckdb_prepare(db->side, sql, &converter->selects[form]) != DuckDBSuccess) {
        status = db_fail(db, duckdb_prepare_error(converter->selects[form]), error);
        duckdb_destroy_prepare(&converter->selects[form]);
    }
    free(sql);
    return status;
}

static enum status run_select(struct converter *converter, enum db_form form, struct error *error)
{
    duckdb_result result = {0};
    enum status status = STATUS_OK;
    struct db *outer = ration_swap(converter->db);
    if (duckdb_execute_prepared(converter->selects[form], &result) != DuckDBSuccess)
        status = db_fail(converter->db, duckdb_result_error(&result), error);
    else
        converter->converted[form] = duckdb_fetch_chunk(result);
    ration_swap(outer);
    duckdb_destroy_result(&result);
    if (!status && duckdb_data_chunk_get_size(converter->converted[form]) !=
                       duckdb_data_chunk_get_size(converter->db->converting)) {
        duckdb_destroy_data_chunk(&converter->converted[form]);
        status = error_set(error, STATUS_SQL, "a batch lost rows on being converted");
    }
    return status;
}

enum status converter_run(struct converter *converter, duckdb_data_chunk batch, enum db_form form,
                          struct error *error)
{
    if (converter->converted[form])
        return STATUS_OK;
    enum status status = converter_find_kinds(converter, error);
    converter->db->converting = batch;
    converter->runs[form] = (converter->runs[form] + 1) % PLAN_RUNS;
    if (converter->runs[form] == 0)
        duckdb_destroy_prepare(&converter->selects[form]);
    if (!status && !converter->selects[form])
        status = prepare_select(converter, form, error);
    if (!status)
        status = run_select(converter, form, error);
    converter->db->converting = NULL;
    return status;
}

void converter_drop_batch(struct converter *converter)
{
    for (int form = 0; form < FORM_COUNT; form++)
        duckdb_destroy_data_chunk(&converter->converted[form]);
}

void converter_free(struct converter *converter)
{
    converter_drop_batch(converter);
    for (int form = 0; form < FORM_COUNT; form++)
        duckdb_destroy_prepare(&converter->selects[form]);
    free(converter->kinds);
    converter->kinds = NULL;
}
