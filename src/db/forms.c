#include "db/forms.h"

#include "db/convert.h"

#include <string.h>

enum db_kind kind_of(duckdb_logical_type type)
{
    if (type_is_geography(type))
        return KIND_GEOMETRY;
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
        return KIND_BOOLEAN;
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_BIGNUM:
        return KIND_INTEGER;
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_DECIMAL:
        return KIND_NUMBER;
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_ENUM:
        return KIND_TEXT;
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
        return KIND_TIMESTAMP;
    default:
        return KIND_OTHER;
    }
}

bool type_is_unlisted(duckdb_type type)
{
    return type == DUCKDB_TYPE_INVALID || type > DUCKDB_TYPE_TIME_NS;
}

enum db_kind kind_named(struct db_text name)
{
    if (name.length >= strlen("GEOMETRY") &&
        memcmp(name.bytes, "GEOMETRY", strlen("GEOMETRY")) == 0)
        return KIND_GEOMETRY;
    bool variant =
        name.length == strlen("VARIANT") && memcmp(name.bytes, "VARIANT", name.length) == 0;
    return variant ? KIND_VARIANT : KIND_OTHER;
}

static enum status ask_for_kind(struct db_worker *worker, const struct db_column *column,
                                enum db_kind *kind, struct error *error)
{
    struct db_column alone = *column;
    struct db_schema schema = {.columns = &alone, .count = 1};
    struct db_rows rows = {0};
    db_worker_lend(worker, 0, (struct db_loan){.schema = &schema});
    enum status status =
        db_worker_run(worker, "SELECT system.main.typeof((FROM system.main.sightline_rows(0)))",
                      NULL, &rows, error);
    db_worker_lend(worker, 0, (struct db_loan){0});
    if (!status)
        *kind = kind_named(db_vector_text(db_batch_column(rows.batches[0], 0), 0));
    db_rows_free(&rows);
    return status;
}

enum status db_worker_find_kinds(struct db_worker *worker, const struct db_schema *schema,
                                 enum db_kind *kinds, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < schema->count; i++) {
        kinds[i] = kind_of(schema->columns[i].type);
        if (type_is_unlisted(duckdb_get_type_id(schema->columns[i].type)))
            status = ask_for_kind(worker, &schema->columns[i], &kinds[i], error);
    }
    return status;
}

/* What goes before and after a column's name. */
struct wrapping {
    const char *before, *after;
};

static struct wrapping wrapping_for(enum db_form form, enum db_kind kind)
{
    bool numeric = kind == KIND_INTEGER || kind == KIND_NUMBER;
    if (form == FORM_TEXT || (form == FORM_JSON && numeric) ||
        (form == FORM_BLOB && kind == KIND_TEXT))
        return (struct wrapping){"", "::VARCHAR"};
    if ((form == FORM_JSON || form == FORM_BLOB) && kind == KIND_GEOMETRY)
        return (struct wrapping){"system.main.ST_AsWKB(", ")"};
    if (form == FORM_JSON && kind == KIND_VARIANT)
        return (struct wrapping){"", "::JSON"};
    if (form == FORM_JSON)
        return (struct wrapping){"system.main.to_json(", ")"};
    if (form == FORM_DOUBLE && numeric)
        return (struct wrapping){"TRY_CAST(", " AS DOUBLE)"};
    if (form == FORM_INT64 && kind == KIND_TIMESTAMP)
        return (struct wrapping){"TRY(system.main.epoch_us(", "))"};
    if (form == FORM_INT64 && (kind == KIND_INTEGER || kind == KIND_BOOLEAN))
        return (struct wrapping){"TRY_CAST(", " AS BIGINT)"};
    return (struct wrapping){"NULL AS no_", ""};
}

void text_add_form(struct text *sql, const char *column, enum db_kind kind, enum db_form form)
{
    struct wrapping wrapping = wrapping_for(form, kind);
    text_add(sql, "%s%s%s", wrapping.before, column, wrapping.after);
}
