/* From DuckDB's messages to struct error. */
#include "db/internal.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char failure_marker[] = "a Sightline function failed";

const char *db_keep_failure(struct db *db, const struct error *error)
{
    pthread_mutex_lock(&db->failure_lock);
    db->failure = *error;
    pthread_mutex_unlock(&db->failure_lock);
    return failure_marker;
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

static void take_failure(struct db *db, struct error *error)
{
    pthread_mutex_lock(&db->failure_lock);
    if (db->failure.status)
        *error = db->failure;
    db->failure.status = STATUS_OK;
    pthread_mutex_unlock(&db->failure_lock);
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
    room_heed_error(db, type, text);
    if (strstr(text, failure_marker))
        take_failure(db, error);
    const char *position = member(report, "position");
    if (*position)
        error->position = strtol(position, NULL, 10);
    json_decref(report);
    return error->status;
}
