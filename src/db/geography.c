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

static bool on_cast(duckdb_function_info info, idx_t count, duckdb_vector input,
                    duckdb_vector output)
{
    const struct cast *cast = duckdb_cast_function_get_extra_info(info);
    bool is_trying = duckdb_cast_function_get_cast_mode(info) == DUCKDB_CAST_TRY;
    struct db_vector *from = (struct db_vector *)input;
    struct db_text_writer writer = {.vector = (struct db_vector *)output};
    void *state = cast->casts->open();
    if (!state) {
        duckdb_cast_function_set_error(info, "out of memory");
        return false;
    }
    bool all_fit = true;
    for (idx_t row = 0; row < count && (all_fit || is_trying); row++) {
        struct db_text converted;
        struct error error;
        if (db_vector_is_null(from, row)) {
            db_vector_set_null(writer.vector, row);
        } else if (!cast->convert(state, db_vector_text(from, row), &converted, &error)) {
            db_write_utf8(&writer, row, converted);
        } else {
            all_fit = false;
            db_vector_set_null(writer.vector, row);
            duckdb_cast_function_set_error(info, is_trying ? error.message
                                                           : db_keep_failure(cast->db, &error));
        }
    }
    cast->casts->close(state);
    return all_fit;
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
                 add_geometry_casts(db, casts, geography);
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
