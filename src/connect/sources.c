/* The kinds of source. */
#include "connect/source.h"

#include "base/redact.h"
#include "connect/video/sources.h"

extern const struct source_def tcp_client_source;
extern const struct source_def tcp_source;
extern const struct source_def udp_source;
extern const struct source_def mqtt_source;
extern const struct source_def kafka_source;
extern const struct source_def file_source;

/* The first that claims a URL gets it. */
static const struct source_def *const kinds[] = {
    &tcp_client_source, &tcp_source,    &udp_source,   &mqtt_source, &kafka_source,
    &detections_source, &camera_source, &video_source, &file_source, NULL,
};

enum status source_def_find(const struct source_spec *spec, const struct source_def **def,
                            struct error *error)
{
    for (size_t i = 0; kinds[i]; i++)
        if (kinds[i]->claims(spec)) {
            *def = kinds[i];
            return STATUS_OK;
        }
    if (!spec->url)
        return error_set(error, STATUS_INVALID, "no kind of source reads FROM this query");
    error_format(error, STATUS_INVALID, "no kind of source reads '%s'", spec->url);
    redact_urls(error->message);
    error_hint(
        error,
        "a source reads a path, a glob, a folder, 'stdin', tcp://, udp://, mqtt://, mqtts:// "
        "or kafka://, or a camera by rtsp://, rtsps://, http:// or https://");
    return STATUS_INVALID;
}
