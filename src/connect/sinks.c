/* The kinds of sink. */
#include "base/redact.h"
#include "connect/sink.h"

extern const struct sink_def mqtt_sink;
extern const struct sink_def kafka_sink;
extern const struct sink_def tcp_sink;
extern const struct sink_def webhook_sink;
extern const struct sink_def stdout_sink;
extern const struct sink_def parquet_sink;
extern const struct sink_def file_sink;

/* The first that claims a URL gets it. */
static const struct sink_def *const kinds[] = {
    &mqtt_sink,   &kafka_sink,   &tcp_sink,  &webhook_sink,
    &stdout_sink, &parquet_sink, &file_sink, NULL,
};

enum status sink_def_find(const char *url, const struct sink_def **def, struct error *error)
{
    for (size_t i = 0; kinds[i]; i++)
        if (kinds[i]->claims(url)) {
            *def = kinds[i];
            return STATUS_OK;
        }
    error_format(error, STATUS_INVALID, "a sink cannot write to '%s'", url);
    redact_urls(error->message);
    error_hint(error, "give a path, 'stdout', or a tcp, http, https, mqtt, mqtts or kafka URL");
    return STATUS_INVALID;
}

const struct sink_def *sink_def_for_format(const struct sink_def *def, enum sink_format format)
{
    return def == &file_sink && format == SINK_PARQUET ? &parquet_sink : def;
}
