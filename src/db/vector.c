#include "db/vector.h"

#include <duckdb.h>
#include <string.h>

void *db_vector_data(struct db_vector *vector)
{
    return duckdb_vector_get_data((duckdb_vector)vector);
}

bool db_vector_is_null(struct db_vector *vector, size_t row)
{
    return !duckdb_validity_row_is_valid(duckdb_vector_get_validity((duckdb_vector)vector), row);
}

bool db_vector_may_have_nulls(struct db_vector *vector)
{
    return duckdb_vector_get_validity((duckdb_vector)vector) != NULL;
}

bool db_vector_bool(struct db_vector *vector, size_t row)
{
    return ((const bool *)db_vector_data(vector))[row];
}

int64_t db_vector_int64(struct db_vector *vector, size_t row)
{
    return ((const int64_t *)db_vector_data(vector))[row];
}

double db_vector_double(struct db_vector *vector, size_t row)
{
    return ((const double *)db_vector_data(vector))[row];
}

struct db_text db_vector_text(struct db_vector *vector, size_t row)
{
    duckdb_string_t *text = (duckdb_string_t *)db_vector_data(vector) + row;
    return (struct db_text){duckdb_string_t_data(text), duckdb_string_t_length(*text)};
}

void db_vector_texts(struct db_vector *vector, size_t count, struct db_text *texts)
{
    const duckdb_string_t *strings = db_vector_data(vector);
    uint64_t *validity = duckdb_vector_get_validity((duckdb_vector)vector);
    for (size_t row = 0; row < count; row++) {
        const duckdb_string_t *string = &strings[row];
        size_t length = string->value.inlined.length;
        if (validity && !(validity[row / 64] >> row % 64 & 1))
            texts[row] = (struct db_text){0};
        else if (length <= sizeof string->value.inlined.inlined)
            texts[row] = (struct db_text){string->value.inlined.inlined, length};
        else
            texts[row] = (struct db_text){string->value.pointer.ptr, length};
    }
}

struct db_span db_vector_span(struct db_vector *list, size_t row)
{
    duckdb_list_entry entry = ((const duckdb_list_entry *)db_vector_data(list))[row];
    return (struct db_span){entry.offset, entry.length};
}

struct db_vector *db_vector_field(struct db_vector *structure, size_t index)
{
    return (struct db_vector *)duckdb_struct_vector_get_child((duckdb_vector)structure, index);
}

struct db_vector *db_vector_items(struct db_vector *list)
{
    return (struct db_vector *)duckdb_list_vector_get_child((duckdb_vector)list);
}

void db_vector_set_bool(struct db_vector *vector, size_t row, bool value)
{
    ((bool *)db_vector_data(vector))[row] = value;
}

void db_vector_set_int64(struct db_vector *vector, size_t row, int64_t value)
{
    ((int64_t *)db_vector_data(vector))[row] = value;
}

void db_vector_set_double(struct db_vector *vector, size_t row, double value)
{
    ((double *)db_vector_data(vector))[row] = value;
}

void db_vector_set_null(struct db_vector *vector, size_t row)
{
    duckdb_vector column = (duckdb_vector)vector;
    duckdb_vector_ensure_validity_writable(column);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(column), row);
}

void db_vector_set_text(struct db_vector *vector, size_t row, const char *text)
{
    if (text)
        duckdb_vector_assign_string_element((duckdb_vector)vector, row, text);
    else
        db_vector_set_null(vector, row);
}

void db_vector_set_utf8(struct db_vector *vector, size_t row, struct db_text text)
{
    duckdb_unsafe_vector_assign_string_element_len((duckdb_vector)vector, row, text.bytes,
                                                   text.length);
}

void db_vector_share(struct db_vector *to, struct db_vector *from)
{
    duckdb_vector_reference_vector((duckdb_vector)to, (duckdb_vector)from);
}

enum {
    FIRST_TEXT_BLOCK = 1 << 9,
    LARGEST_TEXT_BLOCK = 1 << 14,
};

/* The only way to get memory that the vector owns is to give it one long string. */
static void take_block(struct db_text_writer *writer, size_t row)
{
    static const char zeros[LARGEST_TEXT_BLOCK];
    size_t size = writer->block_size ? 2 * writer->block_size : FIRST_TEXT_BLOCK;
    writer->room_left = writer->block_size = size < sizeof zeros ? size : sizeof zeros;
    db_vector_set_utf8(writer->vector, row, (struct db_text){zeros, writer->block_size});
    writer->room = ((duckdb_string_t *)writer->data)[row].value.pointer.ptr;
}

void db_write_utf8(struct db_text_writer *writer, size_t row, struct db_text text)
{
    if (!writer->data)
        writer->data = db_vector_data(writer->vector);
    duckdb_string_t *string = (duckdb_string_t *)writer->data + row;
    if (text.length <= sizeof string->value.inlined.inlined) {
        *string = (duckdb_string_t){.value.inlined.length = (uint32_t)text.length};
        memcpy(string->value.inlined.inlined, text.bytes, text.length);
        return;
    }
    if (text.length > writer->room_left) {
        if (text.length > FIRST_TEXT_BLOCK) {
            db_vector_set_utf8(writer->vector, row, text);
            return;
        }
        take_block(writer, row);
    }
    string->value.pointer.length = (uint32_t)text.length;
    memcpy(string->value.pointer.prefix, text.bytes, sizeof string->value.pointer.prefix);
    string->value.pointer.ptr = memcpy(writer->room, text.bytes, text.length);
    writer->room += text.length;
    writer->room_left -= text.length;
}

void db_vector_set_span(struct db_vector *list, size_t row, struct db_span span)
{
    ((duckdb_list_entry *)db_vector_data(list))[row] = (duckdb_list_entry){span.first, span.count};
}

void db_vector_copy(struct db_vector *to, size_t row, struct db_vector *from, size_t from_row)
{
    duckdb_selection_vector selection = duckdb_create_selection_vector(1);
    *duckdb_selection_vector_get_data_ptr(selection) = (sel_t)from_row;
    duckdb_vector_copy_sel((duckdb_vector)from, (duckdb_vector)to, selection, 1, 0, row);
    duckdb_destroy_selection_vector(selection);
}

size_t db_vector_item_count(struct db_vector *list)
{
    return duckdb_list_vector_get_size((duckdb_vector)list);
}

bool db_vector_set_item_count(struct db_vector *list, size_t count)
{
    return duckdb_list_vector_reserve((duckdb_vector)list, count) == DuckDBSuccess &&
           duckdb_list_vector_set_size((duckdb_vector)list, count) == DuckDBSuccess;
}
