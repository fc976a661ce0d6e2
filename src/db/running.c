/* sightline_running(how, value, restarts): the sum, least or greatest of the values since the last
 * row that restarts. It is for rows that one thread reads in order, as those of sightline_rows are,
 * and is many times faster than a window function, which builds a tree even for this. */
#include "db/internal.h"

#include <math.h>
#include <stdlib.h>

__extension__ typedef __int128 wide;

struct total {
    bool any;
    wide whole;
    double fraction;
};

static void on_init(duckdb_init_info info)
{
    struct total *total = calloc(1, sizeof *total);
    if (total)
        duckdb_scalar_function_init_set_state(info, total, free);
    else
        duckdb_scalar_function_init_set_error(info, "out of memory");
}

/* False if the sum overflows. */
static bool add_whole(struct total *total, enum db_running how, const duckdb_hugeint *parts)
{
    wide value = (wide)parts->upper * ((wide)1 << 64) + (wide)parts->lower;
    if (total->any && how == RUNNING_SUM)
        return !__builtin_add_overflow(total->whole, value, &total->whole);
    if (!total->any || (value < total->whole) == (how == RUNNING_LEAST))
        total->whole = value;
    return true;
}

/* To DuckDB, NaN is the greatest of all. */
static void add_fraction(struct total *total, enum db_running how, double value)
{
    bool less = !isnan(value) && (isnan(total->fraction) || value < total->fraction);
    if (total->any && how == RUNNING_SUM)
        total->fraction += value;
    else if (!total->any || less == (how == RUNNING_LEAST))
        total->fraction = value;
}

static void on_call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    struct total *total = duckdb_scalar_function_get_state(info);
    duckdb_vector values = duckdb_data_chunk_get_vector(input, 1);
    duckdb_logical_type type = duckdb_vector_get_column_type(values);
    bool is_whole = duckdb_get_type_id(type) == DUCKDB_TYPE_HUGEINT;
    duckdb_destroy_logical_type(&type);
    const int32_t *hows = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    const bool *restarts = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 2));
    uint64_t *validity = duckdb_vector_get_validity(values);
    const void *in = duckdb_vector_get_data(values);
    void *out = duckdb_vector_get_data(output);
    idx_t count = duckdb_data_chunk_get_size(input);
    for (idx_t row = 0; row < count; row++) {
        bool has_value = !validity || duckdb_validity_row_is_valid(validity, row);
        total->any &= !restarts[row];
        if (has_value && !is_whole)
            add_fraction(total, (enum db_running)hows[row], ((const double *)in)[row]);
        if (has_value && is_whole &&
            !add_whole(total, (enum db_running)hows[row], (const duckdb_hugeint *)in + row)) {
            duckdb_scalar_function_set_error(info, "a sum overflows HUGEINT");
            return;
        }
        total->any |= has_value;
        if (!total->any)
            db_vector_set_null((struct db_vector *)output, row);
        else if (is_whole)
            ((duckdb_hugeint *)out)[row] =
                (duckdb_hugeint){(uint64_t)total->whole, (int64_t)(total->whole >> 64)};
        else
            ((double *)out)[row] = total->fraction;
    }
}

static bool add_overload(duckdb_scalar_function_set set, duckdb_type value)
{
    duckdb_logical_type types[] = {duckdb_create_logical_type(DUCKDB_TYPE_INTEGER),
                                   duckdb_create_logical_type(value),
                                   duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN)};
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, "sightline_running");
    duckdb_scalar_function_set_return_type(function, types[1]);
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        duckdb_scalar_function_add_parameter(function, types[i]);
        duckdb_destroy_logical_type(&types[i]);
    }
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_init(function, on_init);
    duckdb_scalar_function_set_function(function, on_call);
    duckdb_state state = duckdb_add_scalar_function_to_set(set, function);
    duckdb_destroy_scalar_function(&function);
    return state == DuckDBSuccess;
}

bool running_register(struct db *db)
{
    duckdb_scalar_function_set set = duckdb_create_scalar_function_set("sightline_running");
    bool registered = add_overload(set, DUCKDB_TYPE_HUGEINT) &&
                      add_overload(set, DUCKDB_TYPE_DOUBLE) &&
                      duckdb_register_scalar_function_set(db->side, set) == DuckDBSuccess;
    duckdb_destroy_scalar_function_set(&set);
    return registered;
}
