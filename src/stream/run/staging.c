#include "stream/run/staging.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static void rename_in(char *message, size_t size, const char *name)
{
    struct text renamed = {0};
    const char *rest = message;
    for (const char *at = strstr(rest, STAGING_NAME); at; at = strstr(rest, STAGING_NAME)) {
        text_add(&renamed, "%.*s%s", (int)(at - rest), rest, name);
        rest = at + strlen(STAGING_NAME);
    }
    text_add(&renamed, "%s", rest);
    if (!renamed.failed)
        snprintf(message, size, "%s", renamed.bytes);
    text_free(&renamed);
}

enum status staging_end(struct runtime *runtime, const char *name, enum status status,
                        struct error *error)
{
    struct error ignored;
    while (db_run(runtime->session->db, "DROP TABLE IF EXISTS " STAGING_TABLE, &ignored) ==
           STATUS_INTERRUPTED)
        continue;
    if (status)
        rename_in(error->message, sizeof error->message, name);
    return status;
}
