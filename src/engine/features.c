#include "engine/features.h"

#include "engine/engine.h"

#include <string.h>

void result_features_free(struct result_features *features)
{
    feature_writer_close(&features->writer);
    text_free(&features->json);
}

static enum status open_writer(struct sightline_result *result, struct feature_writer *writer,
                               struct error *error)
{
    feature_writer_close(writer);
    for (size_t i = 0; i < sightline_column_count(result); i++) {
        enum sightline_kind kind = sightline_column_kind(result, i);
        bool is_number = kind == SIGHTLINE_KIND_INTEGER || kind == SIGHTLINE_KIND_NUMBER;
        feature_writer_add_column(writer, sightline_column_name(result, i),
                                  kind == SIGHTLINE_KIND_GEOMETRY ? FEATURE_SHAPE
                                  : is_number                     ? FEATURE_NUMBER
                                                                  : FEATURE_OTHER);
    }
    return feature_writer_open(writer, error);
}

static enum status add_value(const void *result, size_t column, struct text *json,
                             struct error *error)
{
    struct sightline_error failure;
    const char *value = NULL;
    if (!sightline_get_json((struct sightline_result *)result, column, &value, &failure)) {
        text_add_bytes(json, value, strlen(value));
        return STATUS_OK;
    }
    error_format(error, (enum status)failure.status, "%s", failure.message);
    error_hint(error, "%s", failure.hint);
    return error->status;
}

enum sightline_status sightline_get_feature(struct sightline_result *result, const char **json,
                                            struct sightline_error *error)
{
    struct error failure;
    struct result_features *features = result_features(result);
    enum status status =
        features->is_open ? STATUS_OK : open_writer(result, &features->writer, &failure);
    features->is_open = !status;
    features->json.length = 0;
    if (!status && json)
        status =
            feature_writer_write(&features->writer, (struct feature_row){add_value, result, NULL},
                                 &features->json, &failure);
    if (json)
        *json = status ? NULL : features->json.bytes;
    return engine_report(status, &failure, error);
}
