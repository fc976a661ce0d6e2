#include "cli/demo_sql.h"

#include <stdlib.h>
#include <string.h>

enum sightline_status demo_sql_try(struct sightline *db, struct text *sql,
                                   struct sightline_error *error)
{
    *error = (struct sightline_error){SIGHTLINE_ERROR_NO_MEMORY, -1, "out of memory", ""};
    enum sightline_status status = sql->failed ? error->status : SIGHTLINE_OK;
    for (size_t at = 0, length = 1; !status && length && at < sql->length; at += length) {
        length = sightline_statement_length(sql->bytes + at, sql->length - at);
        if (length)
            status = sightline_query(db, sql->bytes + at, length, NULL, error);
    }
    text_free(sql);
    error->position = -1;
    return status;
}

enum exit_status demo_sql_run(struct sightline *db, struct text *sql)
{
    struct sightline_error error;
    return runner_conclude(demo_sql_try(db, sql, &error), &error, NULL);
}

char *demo_sql_variable(struct sightline *db, const char *name)
{
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT getvariable('%s')", name);
    struct sightline_result *result = NULL;
    const char *text = NULL;
    bool has_row = false;
    if (!sightline_query(db, sql, strlen(sql), &result, NULL) &&
        !sightline_next(result, &has_row, NULL))
        sightline_get_text(result, 0, &text, NULL, NULL);
    char *value = text ? strdup(text) : NULL;
    sightline_result_free(result);
    return value;
}

void demo_sql_set(struct text *sql, const char *name, const char *value)
{
    text_add(sql, "SET VARIABLE %s = ", name);
    if (value)
        text_add_string(sql, value);
    text_add(sql, "%s;", value ? "" : "NULL::TEXT");
}
