#include "stream/subscribe/filter.h"

#include <stdlib.h>

enum {
    VALUE_BYTES = 1 << 20,
};

/* One row of the schema's types, with the value in one column and NULL in the others. */
static char *select_value(const struct db_schema *schema, size_t column, const char *value)
{
    struct text sql = {0};
    text_add(&sql, "(SELECT * REPLACE (cast_to_type(");
    text_add_mended(&sql, value);
    text_add(&sql, ", ");
    text_add_name(&sql, schema->columns[column].name);
    text_add(&sql, ") AS ");
    text_add_name(&sql, schema->columns[column].name);
    text_add(&sql, ") FROM (SELECT sightline_row.* FROM (SELECT 1) "
                   "LEFT JOIN sightline_rows(0) sightline_row ON true))");
    return text_take(&sql);
}

static enum status encode_value(struct press *press, const char *value, struct wanted_value *wanted,
                                struct error *error)
{
    struct page *page = NULL;
    char *sql = select_value(&press->schema, wanted->column, value);
    db_worker_lend(press->worker, 0, (struct db_loan){.schema = &press->schema});
    enum status status = press_read_all(press, sql, VALUE_BYTES, &page, error);
    free(sql);
    if (status == STATUS_SQL || status == STATUS_LIMIT)
        return error_set(error, STATUS_INVALID,
                         "the filter's value does not suit the column %s: %s",
                         press->schema.columns[wanted->column].name, error->message);
    if (status)
        return status;
    struct db_text field = page_field(page, 0, wanted->column);
    wanted->field = strndup(field.bytes, field.length);
    page_release(page);
    return wanted->field ? STATUS_OK : error_no_memory(error);
}

enum status filter_make(struct filter *filter, struct press *press, const char *stream,
                        const struct option_list *wanted, struct error *error)
{
    if (wanted->names.count > MAX_FILTER_VALUES)
        return error_set(error, STATUS_INVALID, "a filter can have at most %d values",
                         MAX_FILTER_VALUES);
    filter->values = calloc(wanted->names.count + 1, sizeof *filter->values);
    enum status status = filter->values ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < wanted->names.count; i++) {
        ptrdiff_t column = db_schema_find(&press->schema, wanted->names.items[i]);
        if (column < 0)
            return error_set(error, STATUS_INVALID, "%s has no column %.200s to filter by", stream,
                             wanted->names.items[i]);
        struct wanted_value *value = &filter->values[filter->count++];
        value->column = (size_t)column;
        status = encode_value(press, wanted->values.items[i], value, error);
    }
    return status;
}

void filter_free(struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        free(filter->values[i].field);
    free(filter->values);
    *filter = (struct filter){0};
}

static bool has_any_value(const struct filter *filter, size_t column, struct db_text field)
{
    /* The last column's field ends with the row's terminator. */
    size_t length = field.length - (field.bytes[field.length - 1] == '\0');
    for (size_t i = 0; i < filter->count; i++) {
        const struct wanted_value *value = &filter->values[i];
        if (value->column == column && strncmp(value->field, field.bytes, length) == 0 &&
            value->field[length] == '\0')
            return true;
    }
    return false;
}

bool filter_passes(const struct filter *filter, const struct page *page, size_t row)
{
    for (size_t i = 0; i < filter->count; i++) {
        size_t column = filter->values[i].column;
        if (!has_any_value(filter, column, page_field(page, row, column)))
            return false;
    }
    return true;
}
