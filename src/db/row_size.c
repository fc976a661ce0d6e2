#include "db/row_size.h"

#include "db/internal.h"

#include <stdio.h>

/* 0 for a type whose values differ in size. */
static int width_of(duckdb_logical_type type)
{
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_UTINYINT:
        return 1;
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_USMALLINT:
        return 2;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_ENUM:
        return 4;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_TIME:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
        return 8;
    case DUCKDB_TYPE_DECIMAL:
        return duckdb_decimal_width(type) <= 18 ? 8 : 16;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_UUID:
    case DUCKDB_TYPE_INTERVAL:
        return 16;
    default:
        return 0;
    }
}

static void add_size(struct text *sql, const char *value, duckdb_logical_type type, int depth);

/* Takes the type of the items. */
static void add_list_size(struct text *sql, const char *value, duckdb_logical_type items, int depth)
{
    if (width_of(items)) {
        text_add(sql, "coalesce(system.main.len(%s), 0) * %d", value, width_of(items));
    } else {
        char item[32];
        snprintf(item, sizeof item, "sightline_item%d", depth);
        text_add(sql,
                 "coalesce(system.main.list_sum(system.main.list_transform(%s, lambda %s: ", value,
                 item);
        add_size(sql, item, items, depth + 1);
        text_add(sql, "))::BIGINT, 0)");
    }
    duckdb_destroy_logical_type(&items);
}

static void add_struct_size(struct text *sql, const char *value, duckdb_logical_type type,
                            int depth)
{
    text_add(sql, "0");
    for (idx_t i = 0; !sql->failed && i < duckdb_struct_type_child_count(type); i++) {
        struct text field = {0};
        text_add(&field, "system.main.struct_extract_at(%s, %zu)", value, (size_t)i + 1);
        duckdb_logical_type child = duckdb_struct_type_child_type(type, i);
        sql->failed |= field.failed;
        text_add(sql, " + ");
        if (!field.failed)
            add_size(sql, field.bytes, child, depth);
        duckdb_destroy_logical_type(&child);
        text_free(&field);
    }
}

static void add_size(struct text *sql, const char *value, duckdb_logical_type type, int depth)
{
    duckdb_type id = duckdb_get_type_id(type);
    if (width_of(type))
        text_add(sql, "%d", width_of(type));
    else if (id == DUCKDB_TYPE_LIST)
        add_list_size(sql, value, duckdb_list_type_child_type(type), depth);
    else if (id == DUCKDB_TYPE_ARRAY)
        add_list_size(sql, value, duckdb_array_type_child_type(type), depth);
    else if (id == DUCKDB_TYPE_STRUCT)
        add_struct_size(sql, value, type, depth);
    else if (id == DUCKDB_TYPE_BLOB)
        text_add(sql, "coalesce(system.main.octet_length(%s), 0)", value);
    else
        text_add(sql, "coalesce(system.main.strlen(%s::VARCHAR), 0)", value);
}

void text_add_row_size(struct text *sql, const struct db_schema *schema)
{
    text_add(sql, "(0::BIGINT");
    for (size_t i = 0; i < schema->count; i++) {
        struct text name = {0};
        text_add_name(&name, schema->columns[i].name);
        sql->failed |= name.failed;
        text_add(sql, " + ");
        if (!name.failed)
            add_size(sql, name.bytes, schema->columns[i].type, 0);
        text_free(&name);
    }
    text_add(sql, ")");
}
