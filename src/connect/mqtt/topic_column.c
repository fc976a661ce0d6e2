#include "connect/mqtt/topic_column.h"

#include "base/text.h"

#include <stdlib.h>

enum status topic_column_hide(struct topic_column *column, const struct db_schema *schema,
                              const char *time_column, struct error *error)
{
    if (column->others.count)
        return STATUS_OK;
    ptrdiff_t index = db_schema_find(schema, column->name);
    if (index < 0 || index == db_schema_find(schema, time_column) ||
        !db_column_is_text(&schema->columns[index]))
        return error_set(
            error, STATUS_INVALID,
            "topic_column cannot be '%s': it takes one of the source's VARCHAR columns",
            column->name);
    column->index = (size_t)index;
    for (size_t i = 0; i < schema->count; i++)
        if (i != column->index &&
            !db_schema_add(&column->others, schema->columns[i].name, &schema->columns[i]))
            return error_no_memory(error);
    return STATUS_OK;
}

enum status topic_column_declare(const struct topic_column *column, char **columns,
                                 struct error *error)
{
    struct text text = {0};
    text_add(&text, "%s, ", *columns);
    text_add_name(&text, column->name);
    text_add(&text, " VARCHAR");
    free(*columns);
    *columns = text_take(&text);
    return *columns ? STATUS_OK : error_no_memory(error);
}

enum status topic_column_fill(struct topic_column *column, const struct db_schema *schema,
                              const struct decoder *decoder, char *const *topics,
                              struct arrival *arrival, struct error *error)
{
    db_rows_free(&column->rows);
    for (size_t i = 0; i < arrival->rows.batch_count; i++) {
        const struct db_batch *from = arrival->rows.batches[i];
        struct db_batch *to = db_rows_add_batch(&column->rows, schema);
        if (!to)
            return error_no_memory(error);
        for (size_t other = 0; other < column->others.count; other++)
            db_vector_share(db_batch_column(to, other + (other >= column->index)),
                            db_batch_column(from, other));
        for (size_t row = 0; row < db_batch_size(from); row++)
            db_vector_set_text(db_batch_column(to, column->index), row,
                               topics[decoder_message_of_row(decoder, column->rows.count + row)]);
        db_rows_resize_last(&column->rows, db_batch_size(from));
    }
    arrival->rows = column->rows;
    return STATUS_OK;
}

void topic_column_free(struct topic_column *column)
{
    db_schema_free(&column->others);
    db_rows_free(&column->rows);
}
