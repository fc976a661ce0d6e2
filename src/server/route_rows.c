/* POST /v1/streams/{name}/rows. */
#include "server/routes.h"

#include <string.h>

enum {
    MAX_OPTIONS = 16,
};

/* NULL for a type that is none of these. */
static const char *format_of(const struct request *request)
{
    static const char *const formats[][2] = {
        {"text/csv", "csv"},
        {"text/tab-separated-values", "csv"},
        {"application/json", "json"},
        {"application/jsonl", "jsonl"},
        {"application/x-ndjson", "jsonl"},
        {"application/x-nmea", "ais"},
        {"application/gpx+xml", "gpx"},
        {"application/geo+json", "geojson"},
        {"application/geo+json-seq", "geojson"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (request_has_type(request, formats[i][0]))
            return formats[i][1];
    return NULL;
}

static json_t *describe(const struct sightline_receipt *receipt)
{
    json_t *reasons = json_array();
    for (size_t i = 0; i < receipt->reason_count; i++)
        json_array_append_new(reasons, json_string(receipt->reasons[i]));
    return json_pack("{sI sI sI sb so}", "accepted", (json_int_t)receipt->accepted, "rejected",
                     (json_int_t)receipt->rejected, "shed", (json_int_t)receipt->shed, "repeated",
                     receipt->repeated, "reasons", reasons);
}

static void refuse(struct request *request, const struct sightline_error *error)
{
    if (error->status == SIGHTLINE_ERROR_SQL)
        reply_error(request, 404, "not_found", "%s", error->message);
    else if (error->status == SIGHTLINE_ERROR_LIMIT)
        reply_failure(request, 413, error);
    else if (error->status == SIGHTLINE_ERROR_IO || error->status == SIGHTLINE_ERROR_NO_MEMORY)
        reply_failure(request, 503, error); /* the rows are not at fault, and may be sent again */
    else
        reply_failure(request, 0, error);
}

void route_rows(struct request *request)
{
    struct sightline_option options[MAX_OPTIONS] = {{"format", format_of(request)}};
    if (!options[0].value) {
        reply_error(request, 415, "invalid",
                    "the Content-Type of rows must be text/csv, application/json, "
                    "application/x-ndjson, application/x-nmea or application/gpx+xml");
        return;
    }
    struct sightline_rows rows = {.source = request_parameter(request, "name"),
                                  .options = options,
                                  .option_count = 1,
                                  .key = request_header(request, "Idempotency-Key")};
    for (size_t i = 0; request_argument_name(request, i) && rows.option_count < MAX_OPTIONS; i++) {
        const char *name = request_argument_name(request, i);
        if (*name)
            options[rows.option_count++] =
                (struct sightline_option){name, request_argument(request, name)};
    }
    rows.text = request_body(request, &rows.length);
    struct sightline_receipt receipt;
    struct sightline_error error;
    struct sightline *db = request_role(request) == ACCESS_ADMIN ? request_database(request)
                                                                 : request_session(request);
    if (!db)
        return;
    if (sightline_ingest(db, &rows, &receipt, &error))
        refuse(request, &error);
    else
        reply_json(request, 200, describe(&receipt));
}
