/* Columns and values, from the lines of an answer with "values": "both". */
#include "remote/internal.h"

#include <errno.h>
#include <locale.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

size_t remote_column_count(const struct remote *remote)
{
    return json_array_size(json_object_get(remote->heading, "columns"));
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

struct remote_column remote_column(const struct remote *remote, size_t column)
{
    const json_t *about = json_array_get(json_object_get(remote->heading, "columns"), column);
    struct remote_column found = {text_at(about, "name"), text_at(about, "type"), KIND_OTHER};
    const char *kind = text_at(about, "kind");
    for (int i = 0; remote_kind_names[i]; i++)
        if (strcmp(remote_kind_names[i], kind) == 0)
            found.kind = (enum db_kind)i;
    return found;
}

bool remote_is_live(const struct remote *remote)
{
    return json_is_true(json_object_get(remote->heading, "live"));
}

size_t remote_rows_ready(const struct remote *remote)
{
    return remote->rows_ready;
}

bool remote_is_on_row(const struct remote *remote)
{
    return remote->row != NULL;
}

static const json_t *text_of(const struct remote *remote, size_t column)
{
    const json_t *cell = json_array_get(remote->row, column);
    return json_is_array(cell) ? json_array_get(cell, 0) : cell;
}

bool remote_is_null(const struct remote *remote, size_t column)
{
    return !json_is_string(text_of(remote, column));
}

static struct db_text borrow(const json_t *string)
{
    return (struct db_text){json_string_value(string), json_string_length(string)};
}

/* Takes `string`, and keeps it until the next row. */
static enum status keep(struct remote *remote, json_t *string, struct db_value *value,
                        struct error *error)
{
    if (!remote->made)
        remote->made = json_array();
    if (json_array_append_new(remote->made, string))
        return error_no_memory(error);
    value->text = borrow(string);
    return STATUS_OK;
}

static bool is_numeric(enum db_kind kind)
{
    return kind == KIND_INTEGER || kind == KIND_NUMBER;
}

static enum status read_json(struct remote *remote, size_t column, struct db_value *value,
                             struct error *error)
{
    const json_t *cell = json_array_get(remote->row, column);
    const json_t *json = json_array_get(cell, 1);
    if (json_is_array(cell) && !json_is_string(json))
        return error_from_json(json, error);
    enum db_kind kind = remote_column(remote, column).kind;
    if (json)
        value->text = borrow(json);
    if (json || is_numeric(kind) || kind == KIND_BOOLEAN)
        return STATUS_OK;
    char *quoted = json_dumps(cell, JSON_ENCODE_ANY);
    json_t *string = json_string_nocheck(quoted);
    free(quoted);
    return keep(remote, string, value, error);
}

/* DuckDB prints a byte that is not plain as \xHH. */
static enum status read_blob(struct remote *remote, struct db_value *value, struct error *error)
{
    struct db_text text = value->text;
    struct text bytes = {0};
    for (size_t at = 0; at < text.length;) {
        unsigned char byte = (unsigned char)text.bytes[at];
        bool is_escape = byte == '\\' && at + 4 <= text.length &&
                         sodium_hex2bin(&byte, 1, text.bytes + at + 2, 2, NULL, NULL, NULL) == 0;
        text_add_bytes(&bytes, (const char *)&byte, 1);
        at += is_escape ? 4 : 1;
    }
    json_t *string =
        bytes.failed ? NULL : json_stringn_nocheck(bytes.bytes ? bytes.bytes : "", bytes.length);
    text_free(&bytes);
    return keep(remote, string, value, error);
}

static void read_integer(const struct remote *remote, size_t column, enum db_kind kind,
                         struct db_value *value)
{
    const json_t *microseconds = json_array_get(json_array_get(remote->row, column), 2);
    errno = 0;
    value->integer = kind == KIND_INTEGER   ? strtoll(value->text.bytes, NULL, 10)
                     : kind == KIND_BOOLEAN ? strcmp(value->text.bytes, "true") == 0
                                            : json_integer_value(microseconds);
    value->is_null = errno || !(kind == KIND_INTEGER || kind == KIND_BOOLEAN || microseconds);
    if (value->is_null)
        value->integer = 0;
}

static enum status read_double(const char *type, struct db_value *value, struct error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return error_no_memory(error);
    value->number = strcmp(type, "FLOAT") == 0 ? strtof_l(value->text.bytes, NULL, plain)
                                               : strtod_l(value->text.bytes, NULL, plain);
    freelocale(plain);
    return STATUS_OK;
}

enum status remote_value(struct remote *remote, size_t column, enum db_form form,
                         struct db_value *value, struct error *error)
{
    *value = (struct db_value){.is_null = remote_is_null(remote, column)};
    if (value->is_null)
        return STATUS_OK;
    value->text = borrow(text_of(remote, column));
    if (form == FORM_TEXT)
        return STATUS_OK;
    if (form == FORM_JSON)
        return read_json(remote, column, value, error);
    struct remote_column about = remote_column(remote, column);
    if (form == FORM_DOUBLE && is_numeric(about.kind))
        return read_double(about.type, value, error);
    if (form == FORM_BLOB && strcmp(about.type, "BLOB") == 0)
        return read_blob(remote, value, error);
    if (form == FORM_INT64)
        read_integer(remote, column, about.kind, value);
    else
        value->is_null = form != FORM_BLOB || about.kind != KIND_TEXT;
    return STATUS_OK;
}
