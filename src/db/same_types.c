/* Whether two types are the same, which the C API does not say. A batch that is lent under other
 * types than its own would be misread. */
#include "db/internal.h"

/* Frees both. */
static bool same_text(char *a, char *b)
{
    bool same = a && b ? strcmp(a, b) == 0 : a == b;
    duckdb_free(a);
    duckdb_free(b);
    return same;
}

static bool same_type(duckdb_logical_type a, duckdb_logical_type b);

/* Destroys both. */
static bool same_owned(duckdb_logical_type a, duckdb_logical_type b)
{
    bool same = same_type(a, b);
    duckdb_destroy_logical_type(&a);
    duckdb_destroy_logical_type(&b);
    return same;
}

static bool same_fields(duckdb_logical_type a, duckdb_logical_type b)
{
    idx_t count = duckdb_struct_type_child_count(a);
    bool same = count == duckdb_struct_type_child_count(b);
    for (idx_t i = 0; same && i < count; i++)
        same =
            same_text(duckdb_struct_type_child_name(a, i), duckdb_struct_type_child_name(b, i)) &&
            same_owned(duckdb_struct_type_child_type(a, i), duckdb_struct_type_child_type(b, i));
    return same;
}

static bool same_labels(duckdb_logical_type a, duckdb_logical_type b)
{
    uint32_t count = duckdb_enum_dictionary_size(a);
    bool same = count == duckdb_enum_dictionary_size(b);
    for (idx_t i = 0; same && i < count; i++)
        same = same_text(duckdb_enum_dictionary_value(a, i), duckdb_enum_dictionary_value(b, i));
    return same;
}

static bool same_type(duckdb_logical_type a, duckdb_logical_type b)
{
    if (duckdb_get_type_id(a) != duckdb_get_type_id(b) ||
        !same_text(duckdb_logical_type_get_alias(a), duckdb_logical_type_get_alias(b)))
        return false;
    switch (duckdb_get_type_id(a)) {
    case DUCKDB_TYPE_DECIMAL:
        return duckdb_decimal_width(a) == duckdb_decimal_width(b) &&
               duckdb_decimal_scale(a) == duckdb_decimal_scale(b);
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
        return same_owned(duckdb_list_type_child_type(a), duckdb_list_type_child_type(b));
    case DUCKDB_TYPE_ARRAY:
        return duckdb_array_type_array_size(a) == duckdb_array_type_array_size(b) &&
               same_owned(duckdb_array_type_child_type(a), duckdb_array_type_child_type(b));
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION:
        return same_fields(a, b);
    case DUCKDB_TYPE_ENUM:
        return same_labels(a, b);
    default:
        return true;
    }
}

bool db_schema_same_types(const struct db_schema *a, const struct db_schema *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = same_type(a->columns[i].type, b->columns[i].type);
    return same;
}

bool db_rows_fit(const struct db_rows *rows, const struct db_schema *schema)
{
    if (rows->batch_count == 0)
        return true;
    duckdb_data_chunk chunk = rows->batches[rows->batch_count - 1]->chunk;
    bool same = duckdb_data_chunk_get_column_count(chunk) == schema->count;
    for (size_t i = 0; same && i < schema->count; i++) {
        duckdb_logical_type type =
            duckdb_vector_get_column_type(duckdb_data_chunk_get_vector(chunk, i));
        same = same_type(type, schema->columns[i].type);
        duckdb_destroy_logical_type(&type);
    }
    return same;
}
