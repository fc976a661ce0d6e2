#include "db/geography.h"

#include "base/array.h"
#include "db/internal.h"

#include <stdlib.h>
#include <string.h>

/* Where a function has overloads for both, a bare string or NULL must be taken for a GEOMETRY,
 * which costs DuckDB's binder 20 and 110. At equal costs it would refuse to choose. */
enum {
    ONLY_EXPLICIT = -1,
    COST_FROM_GEOMETRY = 200,
    COST_FROM_LITERAL = 200,
    COST_FROM_NULL = 200,
};

struct cast {
    struct db *db;
    const struct db_geography_casts *casts;
    db_conversion *convert;
};

duckdb_logical_type geography_type_create(void)
{
    duckdb_logical_type type = duckdb_create_logical_type(DUCKDB_TYPE_BLOB);
    duckdb_logical_type_set_alias(type, "GEOGRAPHY");
    return type;
}

bool type_is_geography(duckdb_logical_type type)
{
    char *alias =
        duckdb_get_type_id(type) == DUCKDB_TYPE_BLOB ? duckdb_logical_type_get_alias(type) : NULL;
    bool is_ours = alias && strcmp(alias, "GEOGRAPHY") == 0;
    duckdb_free(alias);
    return is_ours;
}

bool db_column_is_geography(const struct db_column *column)
{
    return type_is_geography(column->type);
}

/* A row that fails becomes NULL, and is the last unless `is_trying`. */
static enum status convert_rows(const struct cast *cast, duckdb_vector input, duckdb_vector output,
                                idx_t count, bool is_trying, struct error *error)
{
    struct db_vector *from = (struct db_vector *)input;
    struct db_text_writer writer = {.vector = (struct db_vector *)output};
    void *state = cast->casts->open();
    if (!state)
        return error_no_memory(error);
    enum status status = STATUS_OK;
    for (idx_t row = 0; row < count && (!status || is_trying); row++) {
        struct db_text converted;
        bool is_null = db_vector_is_null(from, row);
        enum status failure =
            is_null ? STATUS_OK
                    : cast->convert(state, db_vector_text(from, row), &converted, error);
        if (is_null || failure)
            db_vector_set_null(writer.vector, row);
        else
            db_write_utf8(&writer, row, converted);
        status = failure ? failure : status;
    }
    cast->casts->close(state);
    return status;
}

static bool on_cast(duckdb_function_info info, idx_t count, duckdb_vector input,
                    duckdb_vector output)
{
    const struct cast *cast = duckdb_cast_function_get_extra_info(info);
    bool is_trying = duckdb_cast_function_get_cast_mode(info) == DUCKDB_CAST_TRY;
    struct error error;
    if (!convert_rows(cast, input, output, count, is_trying, &error))
        return true;
    duckdb_cast_function_set_error(info,
                                   is_trying ? error.message : db_keep_failure(cast->db, &error));
    return false;
}

static bool add_cast(struct cast cast, duckdb_logical_type from, duckdb_logical_type to,
                     int64_t cost)
{
    struct cast *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = cast;
    duckdb_cast_function function = duckdb_create_cast_function();
    duckdb_cast_function_set_source_type(function, from);
    duckdb_cast_function_set_target_type(function, to);
    duckdb_cast_function_set_implicit_cast_cost(function, cost);
    duckdb_cast_function_set_function(function, on_cast);
    duckdb_cast_function_set_extra_info(function, kept, free);
    bool added = duckdb_register_cast_function(cast.db->user, function) == DuckDBSuccess;
    duckdb_destroy_cast_function(&function);
    return added;
}

/* A cast is found by its exact types, and a coordinate system is part of a GEOMETRY's. */
static bool add_geometry_casts(struct db *db, const struct db_geography_casts *casts,
                               duckdb_logical_type geography)
{
    duckdb_prepared_statement statement = NULL;
    bool added =
        duckdb_prepare(db->side,
                       "SELECT g, system.main.ST_SetCRS(g, 'OGC:CRS84'), "
                       "system.main.ST_SetCRS(g, 'EPSG:4326') FROM (SELECT NULL::GEOMETRY) t(g)",
                       &statement) == DuckDBSuccess;
    for (idx_t i = 0; added && i < duckdb_prepared_statement_column_count(statement); i++) {
        duckdb_logical_type type = duckdb_prepared_statement_column_logical_type(statement, i);
        added =
            add_cast((struct cast){db, casts, casts->from_wkb}, type, geography,
                     COST_FROM_GEOMETRY) &&
            add_cast((struct cast){db, casts, casts->to_geometry}, geography, type, ONLY_EXPLICIT);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_destroy_prepare(&statement);
    return added;
}

static void on_to_json(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const struct cast *cast = duckdb_scalar_function_get_extra_info(info);
    struct error error;
    if (convert_rows(cast, duckdb_data_chunk_get_vector(input, 0), output,
                     duckdb_data_chunk_get_size(input), false, &error))
        duckdb_scalar_function_set_error(info, db_keep_failure(cast->db, &error));
}

/* ::JSON, and an overload of to_json. */
static bool add_json(struct cast cast, duckdb_logical_type geography)
{
    struct cast *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = cast;
    duckdb_logical_type json = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type_set_alias(json, "JSON");
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, "to_json");
    duckdb_scalar_function_add_parameter(function, geography);
    duckdb_scalar_function_set_return_type(function, json);
    duckdb_scalar_function_set_function(function, on_to_json);
    duckdb_scalar_function_set_extra_info(function, kept, free);
    bool added = duckdb_register_scalar_function(cast.db->user, function) == DuckDBSuccess &&
                 add_cast(cast, geography, json, ONLY_EXPLICIT);
    duckdb_destroy_scalar_function(&function);
    duckdb_destroy_logical_type(&json);
    return added;
}

enum status db_add_geography(struct db *db, const struct db_geography_casts *casts,
                             struct error *error)
{
    const struct {
        duckdb_type other;
        db_conversion *convert;
        int64_t cost;
    } plain[] = {
        {DUCKDB_TYPE_VARCHAR, casts->to_text, ONLY_EXPLICIT},
        {DUCKDB_TYPE_VARCHAR, casts->from_text, ONLY_EXPLICIT},
        {DUCKDB_TYPE_BLOB, casts->from_wkb, ONLY_EXPLICIT},
        {DUCKDB_TYPE_STRING_LITERAL, casts->from_text, COST_FROM_LITERAL},
        {DUCKDB_TYPE_SQLNULL, casts->from_wkb, COST_FROM_NULL},
    };
    duckdb_logical_type geography = geography_type_create();
    bool added = duckdb_register_logical_type(db->user, geography, NULL) == DuckDBSuccess &&
                 add_geometry_casts(db, casts, geography) &&
                 add_json((struct cast){db, casts, casts->to_json}, geography);
    for (size_t i = 0; added && i < COUNT_OF(plain); i++) {
        duckdb_logical_type other = duckdb_create_logical_type(plain[i].other);
        bool is_out = plain[i].convert == casts->to_text;
        added = add_cast((struct cast){db, casts, plain[i].convert}, is_out ? geography : other,
                         is_out ? other : geography, plain[i].cost);
        duckdb_destroy_logical_type(&other);
    }
    duckdb_destroy_logical_type(&geography);
    return added ? STATUS_OK : error_set(error, STATUS_SQL, "cannot register the type GEOGRAPHY");
}
