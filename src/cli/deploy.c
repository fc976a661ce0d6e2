#include "cli/deploy.h"

#include "cli/commands.h"
#include "cli/glyphs.h"
#include "cli/runner.h"
#include "server/http.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = SIGHTLINE_MAX_STATEMENT - 1024,
};

enum column {
    COLUMN_ACTION,
    COLUMN_KIND,
    COLUMN_NAME,
    COLUMN_DETAIL,
    COLUMN_COUNT,
};

static enum exit_status cannot_read(const char *path, const char *cause)
{
    struct sightline_error error = {.status = SIGHTLINE_ERROR_IO, .position = -1};
    snprintf(error.message, sizeof error.message, "cannot read '%s': %s", path, cause);
    runner_conclude(error.status, &error, NULL);
    return EXIT_ERROR;
}

static enum exit_status read_script(const char *path, struct text *script)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "rbe");
    if (!file)
        return cannot_read(path, strerror(errno));
    char block[4096];
    while (script->length <= MAX_FILE_BYTES && !feof(file) && !ferror(file)) {
        size_t count = fread(block, 1, sizeof block, file);
        size_t mark = strlen(byte_order_mark);
        bool is_marked =
            !script->length && count >= mark && memcmp(block, byte_order_mark, mark) == 0;
        text_add_bytes(script, block + (is_marked ? mark : 0), count - (is_marked ? mark : 0));
    }
    const char *cause = ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    if (script->failed || !script->bytes)
        cause = "out of memory";
    else if (script->length > MAX_FILE_BYTES)
        cause = "a deploy file must be under 16 MiB";
    else if (strlen(script->bytes) != script->length)
        cause = "it has NUL bytes, so it is no UTF-8 text";
    return cause ? cannot_read(path, cause) : EXIT_OK;
}

/* Between dollar quotes the script stays as it is, and so do positions in it. Gives its start. */
static size_t build_statement(const char *script, const struct deploy_settings *settings,
                              struct text *sql)
{
    char tag[32] = "$deploy";
    for (int i = 0; strstr(script, tag); i++)
        snprintf(tag, sizeof tag, "$deploy%d_", i);
    text_add(sql, "DEPLOY %s$", tag);
    size_t start = sql->length;
    text_add(sql, "%s%s$ WITH (dry_run = %s, lose_history = %s)", script, tag,
             settings->dry_run ? "true" : "false", settings->loses_history ? "true" : "false");
    return start;
}

static void say(const struct deploy_settings *settings, const struct text *line)
{
    if (line->failed)
        return;
    if (settings->logs) {
        server_log("deploy: %s", line->bytes);
        return;
    }
    glyphs_write(stdout, line->bytes, line->length);
    putchar('\n');
}

static enum sightline_status print_step(struct sightline_result *result,
                                        const struct deploy_settings *settings, size_t *changes,
                                        struct sightline_error *error)
{
    const char *cells[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (sightline_get_text(result, i, &cells[i], NULL, error))
            return error->status;
    const char *action = cells[COLUMN_ACTION];
    bool is_change = strcmp(action, "unchanged") != 0 && strcmp(action, "kept") != 0;
    *changes += is_change;
    struct text line = {0};
    text_add(&line, "%-9s %s %s", action, cells[COLUMN_KIND], cells[COLUMN_NAME]);
    if (cells[COLUMN_DETAIL])
        text_add(&line, ": %s", cells[COLUMN_DETAIL]);
    if (is_change || !settings->logs)
        say(settings, &line);
    text_free(&line);
    return SIGHTLINE_OK;
}

static enum sightline_status print_steps(struct sightline_result *result,
                                         const struct deploy_settings *settings,
                                         struct sightline_error *error)
{
    size_t changes = 0;
    bool has_row = false;
    enum sightline_status status = sightline_next(result, &has_row, error);
    while (!status && has_row) {
        status = print_step(result, settings, &changes, error);
        if (!status)
            status = sightline_next(result, &has_row, error);
    }
    struct text line = {0};
    if (changes == 0)
        text_add(&line, "Nothing to change.");
    else
        text_add(&line, "%zu change%s %s.", changes, changes == 1 ? "" : "s",
                 settings->dry_run ? "would be made; this was a dry run" : "made");
    if (!status)
        say(settings, &line);
    text_free(&line);
    return status;
}

enum exit_status deploy_file(struct sightline *db, const struct deploy_settings *settings)
{
    struct text script = {0};
    struct text sql = {0};
    enum exit_status outcome = read_script(settings->file, &script);
    size_t start = outcome ? 0 : build_statement(script.bytes, settings, &sql);
    if (!outcome && sql.failed)
        outcome = cannot_read(settings->file, "out of memory");
    if (!outcome) {
        struct sightline_result *result = NULL;
        struct sightline_error error = {.position = -1};
        enum sightline_status status = sightline_query(db, sql.bytes, sql.length, &result, &error);
        if (!status)
            status = print_steps(result, settings, &error);
        sightline_result_free(result);
        struct source source = {
            settings->file, script.bytes, script.length, 0, script.length, 1, 0};
        error.position -= (ptrdiff_t)start;
        outcome = runner_conclude(status, &error, error.position >= 0 ? &source : NULL);
    }
    text_free(&script);
    text_free(&sql);
    return outcome;
}
