#include "sql/literal.h"

#include "base/array.h"
#include "base/clock.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    MAX_JSON_DEPTH = 100,
    MAX_NUMBER_BYTES = 400,
};

static bool is_utf8(const char *text, size_t length)
{
    json_t *string = json_stringn(text, length);
    json_decref(string);
    return string != NULL;
}

/* A literal cannot hold NUL. */
static void add_string(struct text *sql, const char *text, size_t length)
{
    bool has_nul = memchr(text, '\0', length) != NULL;
    text_add(sql, has_nul ? "system.main.concat('" : "'");
    size_t copied = 0;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '\'' && text[i] != '\0')
            continue;
        text_add_bytes(sql, text + copied, i - copied);
        text_add(sql, text[i] ? "''" : "', system.main.chr(0), '");
        copied = i + 1;
    }
    text_add_bytes(sql, text + copied, length - copied);
    text_add(sql, has_nul ? "')" : "'");
}

static const char *after_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

static bool add_integer(struct text *sql, const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    text_add(sql, "%s%s", *text == '-' ? "-" : "", digits);
    return *digits && !*after_digits(digits);
}

/* With an exponent, which makes it a DOUBLE. */
static bool add_number(struct text *sql, const char *text)
{
    static const char *const words[] = {"nan", "inf", "infinity"};
    const char *sign = *text == '-' ? "-" : "";
    const char *digits = text + (*text == '-' || *text == '+');
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(digits, words[i]) == 0) {
            text_add(sql, "CAST('%s%s' AS DOUBLE)", sign, words[i]);
            return true;
        }
    }
    double value = 0;
    if (digits[strspn(digits, "0123456789.eE+-")] || *digits == '-' || *digits == '+' ||
        !db_parse_number(digits, &value))
        return false;
    const char *rest = after_digits(digits);
    rest = *rest == '.' ? after_digits(rest + 1) : rest;
    text_add(sql, "%s%s%s%s", sign, *digits == '.' ? "0" : "", digits, *rest ? "" : "e0");
    if (*rest != 'e' && *rest != 'E')
        return !*rest;
    rest += 1 + (rest[1] == '-' || rest[1] == '+');
    return *rest && !*after_digits(rest);
}

static bool add_boolean(struct text *sql, const char *text)
{
    bool is_true = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    text_add(sql, is_true ? "true" : "false");
    return is_true || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0;
}

/* In UTC, since a TIMESTAMP literal would drop an offset. */
static bool add_timestamp(struct text *sql, const char *text)
{
    int64_t time_us = 0;
    struct tm parts;
    if (!db_parse_timestamp(text, &time_us))
        return false;
    int64_t micros = (time_us % SECOND_US + SECOND_US) % SECOND_US;
    time_t seconds = (time_t)((time_us - micros) / SECOND_US);
    if (!gmtime_r(&seconds, &parts))
        return false;
    text_add(sql, "TIMESTAMP '%04d-%02d-%02d %02d:%02d:%02d.%06" PRId64 "'", parts.tm_year + 1900,
             parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, micros);
    return true;
}

static enum status add_json(struct text *sql, json_t *value, int depth, struct error *error);

static enum status add_list(struct text *sql, json_t *list, int depth, struct error *error)
{
    enum status status = STATUS_OK;
    text_add(sql, "[");
    for (size_t i = 0; !status && i < json_array_size(list); i++) {
        text_add(sql, "%s", i ? ", " : "");
        status = add_json(sql, json_array_get(list, i), depth + 1, error);
    }
    text_add(sql, "]");
    return status;
}

static enum status add_struct(struct text *sql, json_t *object, int depth, struct error *error)
{
    if (json_object_size(object) == 0)
        return error_set(error, STATUS_INVALID, "has an empty object, which no STRUCT can be");
    enum status status = STATUS_OK;
    const char *separator = "{";
    for (void *at = json_object_iter(object); !status && at;
         at = json_object_iter_next(object, at)) {
        text_add(sql, "%s", separator);
        text_add_string(sql, json_object_iter_key(at));
        text_add(sql, ": ");
        status = add_json(sql, json_object_iter_value(at), depth + 1, error);
        separator = ", ";
    }
    text_add(sql, "}");
    return status;
}

static enum status add_json(struct text *sql, json_t *value, int depth, struct error *error)
{
    if (depth > MAX_JSON_DEPTH)
        return error_set(error, STATUS_LIMIT, "may nest at most %d deep", MAX_JSON_DEPTH);
    if (json_is_array(value))
        return add_list(sql, value, depth, error);
    if (json_is_object(value))
        return add_struct(sql, value, depth, error);
    if (json_is_string(value)) {
        add_string(sql, json_string_value(value), json_string_length(value));
        return STATUS_OK;
    }
    char plain[MAX_NUMBER_BYTES] = "";
    json_dumpb(value, plain, sizeof plain - 1, JSON_ENCODE_ANY);
    if (json_is_real(value))
        add_number(sql, plain);
    else
        text_add(sql, "%s", plain);
    return STATUS_OK;
}

static enum status add_parsed_json(struct text *sql, const struct parameter *value,
                                   struct error *error)
{
    json_error_t failure;
    json_t *json = json_loadb(value->text, value->length,
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &failure);
    enum status status =
        json ? add_json(sql, json, 0, error)
             : error_set(error, STATUS_INVALID, "is not JSON, at byte %d", failure.position);
    json_decref(json);
    return status;
}

enum status literal_add(struct text *sql, const struct parameter *value, struct error *error)
{
    static const struct {
        bool (*add)(struct text *sql, const char *text);
        const char *noun;
    } kinds[] = {
        [KIND_BOOLEAN] = {add_boolean, "true or false"},
        [KIND_INTEGER] = {add_integer, "a whole number"},
        [KIND_NUMBER] = {add_number, "a number"},
        [KIND_TIMESTAMP] = {add_timestamp, "a timestamp"},
    };
    if (!value->text) {
        text_add(sql, "NULL");
        return STATUS_OK;
    }
    if (value->length > SQL_MAX_BYTES)
        return error_set(error, STATUS_LIMIT, "may have at most %d MiB", SQL_MAX_BYTES >> 20);
    if (!is_utf8(value->text, value->length))
        return error_set(error, STATUS_INVALID, "is not UTF-8 text");
    if (value->kind == KIND_OTHER)
        return add_parsed_json(sql, value, error);
    if (value->kind == KIND_TEXT) {
        add_string(sql, value->text, value->length);
        return STATUS_OK;
    }
    if ((size_t)value->kind >= COUNT_OF(kinds))
        return error_set(error, STATUS_INVALID, "has a kind that no parameter can have");
    char text[MAX_NUMBER_BYTES] = "";
    bool fits = value->length < sizeof text && !memchr(value->text, '\0', value->length);
    if (fits)
        memcpy(text, value->text, value->length);
    return fits && kinds[value->kind].add(sql, text)
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "is not %s", kinds[value->kind].noun);
}
