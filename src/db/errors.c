/* From DuckDB's messages to struct error. */
#include "db/internal.h"

#include "base/redact.h"

#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* DuckDB carries only a message from our functions to their caller. So the whole error travels in
 * that, in hex, where it cannot reach another statement. The marker before it is random, so that
 * no value that an error quotes is taken for one. */
void db_choose_failure_marker(struct db_shared *shared)
{
    snprintf(shared->failure_marker, sizeof shared->failure_marker,
             "a Sightline function failed %08x ", sodium_init() < 0 ? 0 : randombytes_random());
}

static char *add_hex(char *to, const char *text)
{
    size_t length = strlen(text);
    sodium_bin2hex(to, 2 * length + 1, (const unsigned char *)text, length);
    to[2 * length] = '.';
    to[2 * length + 1] = '\0';
    return to + 2 * length + 1;
}

const char *db_keep_failure(struct db *db, const struct error *error)
{
    static _Thread_local char message[128 + 2 * (ERROR_MESSAGE_SIZE + ERROR_HINT_SIZE)];
    struct error shown = *error; /* json_serialize_plan gives such a message as a value */
    redact_urls(shown.message);
    redact_urls(shown.hint);
    int length = snprintf(message, sizeof message, "%s%d %td ", db->shared->failure_marker,
                          (int)error->status, error->position);
    add_hex(add_hex(message + length, shown.message), shown.hint);
    return message;
}

/* Gives what follows the point after it, or NULL. */
static const char *read_hex(const char *hex, char *text, size_t size)
{
    size_t length = 0;
    const char *end = NULL;
    if (sodium_hex2bin((unsigned char *)text, size - 1, hex, strlen(hex), NULL, &length, &end))
        return NULL;
    text[length] = '\0';
    return *end == '.' ? end + 1 : NULL;
}

static const char *member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static enum status status_of(const char *type)
{
    if (strcmp(type, "IO") == 0)
        return STATUS_IO;
    return strcmp(type, "Out of Memory") == 0 ? STATUS_NO_MEMORY : STATUS_SQL;
}

static void take_failure(const char *kept, struct error *error)
{
    struct error failure;
    char *at = NULL;
    long status = strtol(kept, &at, 10);
    failure.status = (enum status)status;
    failure.position = strtol(at, &at, 10);
    const char *hint = *at ? read_hex(at + 1, failure.message, sizeof failure.message) : NULL;
    if (status > STATUS_OK && status <= STATUS_DENIED && hint &&
        read_hex(hint, failure.hint, sizeof failure.hint))
        *error = failure;
}

bool is_pruning_fault(const char *message)
{
    return message && strstr(message, "Attempted to access index 0 within vector of size 0");
}

enum status db_fail(struct db *db, const char *message, struct error *error)
{
    if (!message)
        return error_set(error, STATUS_SQL, "DuckDB failed and gave no reason");
    /* Some errors skip errors_as_json, and some put their kind before the object. */
    const char *brace = strstr(message, "{\"exception_type\"");
    json_t *report = brace ? json_loads(brace, JSON_ALLOW_NUL, NULL) : NULL;
    const char *type = member(report, "exception_type");
    const char *text = report ? member(report, "exception_message") : message;
    if (strcmp(type, "INTERRUPT") == 0 || strncmp(text, "INTERRUPT", strlen("INTERRUPT")) == 0)
        error_interrupted(error);
    else
        error_format(error, status_of(type), "%s", text);
    if (strcmp(type, "INTERNAL") == 0 && is_pruning_fault(text))
        error_hint(error,
                   "DuckDB can fail so on a min or max of no rows; write max(x) FILTER (true)");
    if (strstr(text, "GEOMETRY columns with coordinate reference system identifiers"))
        error_hint(error, "cast the column to plain GEOMETRY, or read its file with ST_Read");
    room_heed_error(db, type, text);
    const char *marker = strstr(text, db->shared->failure_marker);
    if (marker)
        take_failure(marker + strlen(db->shared->failure_marker), error);
    const char *position = member(report, "position");
    if (*position)
        error->position = strtol(position, NULL, 10);
    json_decref(report);
    return error->status;
}
