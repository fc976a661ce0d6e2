/* From a sink's definition to its writer and feed. */
#include "base/clock.h"
#include "stream/sink/sink.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_OPTION_TABLES = 8,
    DEFAULT_PARCEL_ROWS = 65536,
    DEFAULT_PARCEL_BYTES = 1 << 20,
};

static const char *const format_names[] = {"jsonl", "csv",     "xml",      "parquet",
                                           "json",  "geojson", "geojsonl", NULL};
static const enum sink_format formats[] = {SINK_JSONL, SINK_CSV,     SINK_XML,     SINK_PARQUET,
                                           SINK_JSONL, SINK_GEOJSON, SINK_GEOJSONL};

#define AT(member) offsetof(struct sink_settings, member)

static const struct option_def sink_options[] = {
    {.name = "format", .type = OPTION_CHOICE, .offset = AT(format), .choices = format_names},
    {.name = "start", .type = OPTION_TEXT, .offset = AT(start)},
    {.name = "header", .type = OPTION_BOOLEAN, .offset = AT(header)},
    {.name = "spreadsheet", .type = OPTION_BOOLEAN, .offset = AT(spreadsheet)},
    {.name = "batch_rows", .type = OPTION_NUMBER, .offset = AT(batch_rows), .min = 1, .max = 1e6},
    {.name = "batch_wait", .type = OPTION_INTERVAL, .offset = AT(batch_wait_us)},
    {.name = "max_backoff", .type = OPTION_INTERVAL, .offset = AT(max_backoff_us)},
    {0},
};

static bool has_option(const struct sink *sink, const char *name)
{
    return option_list_get(&sink->definition.options, name) != NULL;
}

static enum status check_known(const struct sink *sink, struct error *error)
{
    const struct option_def *tables[MAX_OPTION_TABLES + 2] = {sink_options};
    for (size_t i = 0; i < MAX_OPTION_TABLES && sink->def->options[i]; i++)
        tables[i + 1] = sink->def->options[i];
    char owner[64];
    snprintf(owner, sizeof owner, "this %s sink", sink->def->name);
    return options_check_known(tables, &sink->definition.options, owner, error);
}

enum status sink_configure(struct sink *sink, struct error *error)
{
    struct sink_settings *settings = &sink->settings;
    *settings =
        (struct sink_settings){.format = -1, .header = true, .max_backoff_us = 10 * SECOND_US};
    sink->def = alert_sink_for(sink->definition.url);
    enum status status =
        sink->def ? STATUS_OK : sink_def_find(sink->definition.url, &sink->def, error);
    if (!status)
        status = options_take(sink_options, &sink->definition.options, settings, error);
    if (status)
        return status;
    if (settings->batch_rows != floor(settings->batch_rows))
        return error_set(error, STATUS_INVALID, "batch_rows must be a whole number");
    if (settings->max_backoff_us < SECOND_US / 100)
        return error_set(error, STATUS_INVALID, "max_backoff must be at least 10 milliseconds");
    if (settings->format >= 0) {
        sink->def = sink_def_for_format(sink->def, formats[settings->format]);
        if (!(sink->def->formats & 1U << formats[settings->format]))
            return error_set(error, STATUS_INVALID, "this %s sink cannot write the format '%s'",
                             sink->def->name, format_names[settings->format]);
    }
    return check_known(sink, error);
}

enum status sink_find_start(const struct sink *sink, int64_t *id, struct error *error)
{
    const char *start = sink->settings.start ? sink->settings.start : "earliest";
    int64_t first = atomic_load(&sink->relation->first_stored_id);
    int64_t end = atomic_load(&sink->relation->committed_id);
    if (strcasecmp(start, "earliest") == 0 || strcasecmp(start, "latest") == 0) {
        /* What such a relation has stored is only passing through, on the way to another sink. */
        *id = strcasecmp(start, "latest") == 0 || sink->relation->keeps_nothing ? end : first;
        return STATUS_OK;
    }
    char *rest = NULL;
    *id = strtoll(start, &rest, 10);
    if (*rest || *id < first || *id > end)
        return error_set(
            error, STATUS_INVALID,
            "start cannot be '%s': it takes 'earliest', 'latest' or an id from %" PRId64
            " to %" PRId64,
            start, first, end);
    return STATUS_OK;
}

static enum status open_writer(struct sink *sink, bool is_new, struct error *error)
{
    const struct sink_settings *settings = &sink->settings;
    sink->spec = (struct sink_spec){
        .db = sink->all->streams->db,
        .alerts = &sink->all->alerts,
        .name = sink->definition.name,
        .url = sink->definition.url,
        .options = &sink->definition.options,
        .schema = &sink->schema,
        .identity = sink->cursor.identity,
        .is_new = is_new,
        .position = sink->cursor.position,
        .format_given = settings->format >= 0,
        .format = settings->format >= 0 ? formats[settings->format] : SINK_JSONL,
        .monitor = sink->all->streams->monitor,
    };
    sink->spec.monitor.cancelled = NULL;
    sink->needs = (struct sink_needs){.format = sink->spec.format,
                                      .max_rows = DEFAULT_PARCEL_ROWS,
                                      .max_bytes = DEFAULT_PARCEL_BYTES,
                                      .key_column = -1};
    enum status status = sink->def->open(&sink->spec, &sink->needs, &sink->writer, error);
    sink->spec.position = NULL; /* the next checkpoint frees it */
    size_t batch_rows = (size_t)settings->batch_rows;
    if (batch_rows > 0 && (batch_rows < sink->needs.max_rows || sink->needs.takes_more_rows))
        sink->needs.max_rows = batch_rows;
    if (has_option(sink, "batch_wait"))
        sink->needs.gather_us = settings->batch_wait_us;
    return status;
}

static enum status open_feed(struct sink *sink, struct error *error)
{
    bool spreadsheet_given = has_option(sink, "spreadsheet");
    if (sink->needs.format != SINK_CSV && (spreadsheet_given || has_option(sink, "header")))
        return error_set(error, STATUS_INVALID, "%s is an option only of the format 'csv'",
                         spreadsheet_given ? "spreadsheet" : "header");
    struct encoding encoding = {
        .format = sink->needs.format,
        .header = sink->settings.header,
        .spreadsheet =
            spreadsheet_given ? sink->settings.spreadsheet : sink->needs.for_spreadsheets,
    };
    return sink_feed_open(sink->worker, sink->relation, &sink->schema, &sink->needs, encoding,
                          &sink->feed, error);
}

static enum status begin(struct sink *sink, struct error *error)
{
    struct parcel empty = feed_empty_parcel(sink->feed);
    enum status status = sink->def->begin(sink->writer, &empty, error);
    return status || !sink->def->checkpoint
               ? status
               : sink->def->checkpoint(sink->writer, &sink->cursor.position, error);
}

enum status sink_connect(struct sink *sink, bool is_new, struct error *error)
{
    char sql[sizeof sink->relation->table + 16];
    snprintf(sql, sizeof sql, "FROM %s", sink->relation->table);
    enum status status = db_worker_describe(sink->worker, sql, &sink->schema, error);
    if (!status)
        status = open_writer(sink, is_new, error);
    if (!status)
        status = open_feed(sink, error);
    return !status && is_new && sink->def->begin ? begin(sink, error) : status;
}

void sink_disconnect(struct sink *sink)
{
    if (sink->writer)
        sink->def->close(sink->writer);
    sink_feed_close(sink->feed);
    db_schema_free(&sink->schema);
    options_free(sink_options, &sink->settings);
    sink->writer = NULL;
    sink->feed = NULL;
    sink->settings = (struct sink_settings){0};
}
