/* read_ais and read_gpx. They run a source's decoder over the files, so they give a source's rows.
 */
#include "stream/run/file_functions.h"

#include "base/files.h"
#include "connect/ais/columns.h"
#include "connect/files/data_file.h"
#include "connect/files/listing.h"
#include "connect/gpx/points.h"
#include "sql/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    STEP_BYTES = 1 << 19,
};

struct call {
    enum input_format format;
    const struct db_field *columns;
    bool ignores_errors;
    struct option_list options;
    struct source_spec spec;
    struct text_list paths, patterns; /* side by side */

    /* Of one run. */
    struct file_source source;
    uint32_t used;
    struct db_schema schema; /* of the columns that are used */
    struct intake intake;
    size_t next_path, next_batch;
    struct data_file *file;
    struct piece piece;
    bool has_warned;
    int64_t left_out; /* since the last warning */
    char first_left_out[1024];
};

static void end_run(struct call *call)
{
    data_file_close(call->file);
    decoder_close(call->source.decoder);
    db_schema_free(&call->schema);
    call->file = NULL;
    call->source.decoder = NULL;
    call->piece = (struct piece){0};
    call->next_path = call->next_batch = 0;
    call->left_out = 0;
    call->has_warned = false;
}

static void unbind(void *bound)
{
    struct call *call = bound;
    end_run(call);
    decode_settings_free(&call->source.decoding);
    text_list_free(&call->options.names);
    text_list_free(&call->options.values);
    text_list_free(&call->paths);
    text_list_free(&call->patterns);
    free(call);
}

/* ---- Binding ---- */

static enum status add_files(struct call *call, const char *given, struct error *error)
{
    char *pattern = NULL;
    size_t before = call->paths.count;
    enum status status = path_make_absolute(given, &pattern, error);
    if (!status)
        status = pattern_list(pattern, call->format, &call->paths, error);
    while (!status && call->patterns.count < call->paths.count)
        status = text_list_add(&call->patterns, pattern) ? STATUS_OK : error_no_memory(error);
    struct stat info;
    if (!status && call->paths.count == before)
        status = pattern_is_many(pattern)
                     ? error_set(error, STATUS_IO, "'%s' has no %s file", given,
                                 call->format == FORMAT_AIS ? "AIS" : "GPX")
                     : error_set(error, STATUS_IO, "cannot open '%s': %s", given,
                                 stat(pattern, &info) ? strerror(errno) : "it is not a plain file");
    free(pattern);
    return status;
}

static enum status take_options(struct call *call, const struct db_table_function *function,
                                const struct db_argument *arguments, struct error *error)
{
    static const struct option_def own_options[] = {
        {"ignore_errors", OPTION_BOOLEAN, .offset = offsetof(struct call, ignores_errors)}, {0}};
    for (size_t i = 0; function->options[i]; i++) {
        if (arguments[i].is_list)
            return error_set(error, STATUS_INVALID, "%s takes one value", function->options[i]);
        if (arguments[i].given &&
            (!text_list_add(&call->options.names, function->options[i]) ||
             !text_list_add(&call->options.values, arguments[i].texts.items[0])))
            return error_no_memory(error);
    }
    enum status status = options_take(own_options, &call->options, call, error);
    if (!status)
        status = decode_settings_read(&call->options, &call->source.decoding, error);
    call->source.decoding.format = call->format;
    return status;
}

static enum status bind(const struct db_table_function *function,
                        const struct db_argument *arguments, void **bound, struct error *error)
{
    if (arguments[0].texts.count == 0)
        return error_set(error, STATUS_INVALID,
                         "%s takes a path, a glob or a folder, or a list of them", function->name);
    struct call *call = calloc(1, sizeof *call);
    if (!call)
        return error_no_memory(error);
    call->columns = function->columns;
    call->format = function->columns == ais_columns ? FORMAT_AIS : FORMAT_GPX;
    call->spec = (struct source_spec){.db = function->context,
                                      .name = function->name,
                                      .options = &call->options,
                                      .time_column = "ts",
                                      .monitor = ((struct session *)db_caller())->monitor};
    call->source.spec = &call->spec;
    enum status status = take_options(call, function, arguments + 1, error);
    for (size_t i = 0; !status && i < arguments[0].texts.count; i++)
        status = add_files(call, arguments[0].texts.items[i], error);
    if (status)
        unbind(call);
    else
        *bound = call;
    return status;
}

/* ---- Reading ---- */

static enum status start(void *bound, uint32_t columns, struct error *error)
{
    struct call *call = bound;
    end_run(call);
    call->used = columns | UINT32_C(1) << FIXED_TS;
    call->intake = (struct intake){.schema = &call->schema, .time_column = FIXED_TS};
    struct decoder **decoder = &call->source.decoder;
    bool failed = decoder_open(&call->spec, decoder, error) ||
                  decoder_fix_format(*decoder, call->format, true, error) ||
                  decoder_describe_fixed(*decoder, call->used, &call->schema, error) ||
                  decoder_start(*decoder, &call->intake, error);
    return failed ? error->status : STATUS_OK;
}

static enum status heed_rejects(struct call *call, struct error *error)
{
    const struct arrival *arrival = &call->piece.arrival;
    if (arrival->reject_count == 0)
        return STATUS_OK;
    const struct reject *first = &arrival->rejects[0];
    if (!call->ignores_errors) {
        error_format(error, STATUS_INVALID, "%s: %s", first->place, first->reason);
        error_hint(error,
                   "%s(..., ignore_errors := true) passes over what cannot be read, and a "
                   "source lists it in sightline.rejected",
                   call->spec.name);
        return STATUS_INVALID;
    }
    if (call->left_out == 0)
        snprintf(call->first_left_out, sizeof call->first_left_out, "%s: %s", first->place,
                 first->reason);
    call->left_out += (int64_t)arrival->reject_count;
    return STATUS_OK;
}

static bool has_more(const struct call *call)
{
    return call->file || call->next_path < call->paths.count;
}

/* Of the first at once, since a query with a LIMIT may not reach the end, and of the rest there. */
static void warn_of_rejects(struct call *call)
{
    if (call->left_out == 0 || (call->has_warned && has_more(call)))
        return;
    monitor_warn(&call->spec.monitor, WARNING_NOTICE,
                 "%s left out %" PRId64 " %s%s%s that cannot be read, the first at %s",
                 call->spec.name, call->left_out, call->has_warned ? "more " : "",
                 call->format == FORMAT_AIS ? "line" : "point", call->left_out > 1 ? "s" : "",
                 call->first_left_out);
    call->left_out = 0;
    call->has_warned = true;
}

static enum status read_piece(struct call *call, struct error *error)
{
    enum status status = STATUS_OK;
    if (!call->file) {
        call->source.pattern = call->patterns.items[call->next_path];
        status =
            data_file_open(&call->source, call->paths.items[call->next_path++], &call->file, error);
    }
    if (status)
        return status;
    struct read_plan plan = {.complete = true, .most = STEP_BYTES};
    call->next_batch = 0;
    status = data_file_read(call->file, plan, &call->piece, error);
    if (!status && call->piece.state == INPUT_REWRITTEN)
        status = error_set(error, STATUS_IO, "%s was changed while it was read", call->file->name);
    if (heed_rejects(call, error))
        return STATUS_INVALID;
    if (status || call->piece.state != INPUT_FLOWING) {
        data_file_close(call->file);
        call->file = NULL;
    }
    if (status != STATUS_INVALID || !call->ignores_errors)
        return status;
    monitor_warn(&call->spec.monitor, WARNING_NOTICE, "%s; the rest of that file is left out",
                 error->message);
    return STATUS_OK;
}

static enum status read_rows(void *bound, struct db_vector *const *columns, size_t capacity,
                             size_t *count, struct error *error)
{
    (void)capacity; /* a batch's */
    struct call *call = bound;
    *count = 0;
    while (call->next_batch == call->piece.arrival.rows.batch_count) {
        if (!has_more(call))
            return STATUS_OK;
        if (monitor_cancelled(&call->spec.monitor))
            return error_interrupted(error);
        if (read_piece(call, error))
            return error->status;
        warn_of_rejects(call);
    }
    const struct db_batch *batch = call->piece.arrival.rows.batches[call->next_batch++];
    for (size_t i = 0, used = 0; call->columns[i].name; used += call->used >> i++ & 1)
        if (columns[i])
            db_vector_share(columns[i], db_batch_column(batch, used));
    *count = db_batch_size(batch);
    return STATUS_OK;
}

static bool is_ais_path(const char *path)
{
    return format_of_name(path) == FORMAT_AIS;
}

static bool is_gpx_path(const char *path)
{
    return format_of_name(path) == FORMAT_GPX;
}

enum status file_functions_register(struct db *db, struct error *error)
{
    struct db_table_function ais = {.name = "read_ais",
                                    .columns = ais_columns,
                                    .options = {"ignore_errors", "skip", "time_format"},
                                    .context = db,
                                    .bind = bind,
                                    .unbind = unbind,
                                    .start = start,
                                    .read = read_rows};
    struct db_table_function gpx = ais;
    gpx.name = "read_gpx";
    gpx.columns = gpx_columns;
    gpx.options[1] = "encoding";
    gpx.options[2] = "max_line";
    bool failed = db_add_table_function(db, &ais, error) ||
                  db_add_table_function(db, &gpx, error) ||
                  db_add_path_function(db, ais.name, is_ais_path, error) ||
                  db_add_path_function(db, gpx.name, is_gpx_path, error);
    return failed ? error->status : STATUS_OK;
}
