/* An array of objects, one object to a line, or a GeoJSON FeatureCollection. */
#include "cli/output.h"

#include "base/json_keys.h"
#include "base/shape_files.h"

#include <stdlib.h>

static enum sightline_status make_keys(struct output *output)
{
    struct text_list names = {0};
    output->state = calloc(1, sizeof(struct text_list));
    bool made = output->state != NULL;
    for (size_t i = 0; made && i < output->column_count; i++)
        made = text_list_add(&names, sightline_column_name(output->result, i));
    made = made && json_keys_make(&names, output->state);
    text_list_free(&names);
    return made ? SIGHTLINE_OK : output_no_memory(output);
}

static void free_keys(struct output *output)
{
    if (output->state)
        text_list_free(output->state);
    free(output->state);
}

static enum sightline_status write_object(struct output *output)
{
    const struct text_list *keys = output->state;
    const char *separator = "";
    putc('{', output->stream);
    for (size_t i = 0; i < output->column_count; i++) {
        const char *value = NULL;
        if (sightline_get_json(output->result, i, &value, output->error))
            return output->error->status;
        fprintf(output->stream, "%s%s:%s", separator, keys->items[i], value);
        separator = ",";
    }
    putc('}', output->stream);
    return SIGHTLINE_OK;
}

static enum sightline_status begin_array(struct output *output)
{
    putc('[', output->stream);
    return make_keys(output);
}

static enum sightline_status write_item(struct output *output)
{
    fputs(output->rows_written ? ",\n" : "", output->stream);
    return write_object(output);
}

static void end_array(struct output *output)
{
    fputs("]\n", output->stream);
}

static enum sightline_status write_line(struct output *output)
{
    enum sightline_status status = write_object(output);
    putc('\n', output->stream);
    return status;
}

static enum sightline_status begin_features(struct output *output)
{
    enum sightline_status status = sightline_get_feature(output->result, NULL, output->error);
    if (!status)
        fputs(GEOJSON_HEADER, output->stream);
    return status;
}

static enum sightline_status write_feature(struct output *output)
{
    const char *feature = NULL;
    enum sightline_status status = sightline_get_feature(output->result, &feature, output->error);
    if (!status)
        fprintf(output->stream, "%s\n%s", output->rows_written ? "," : "", feature);
    return status;
}

static void end_features(struct output *output)
{
    fputs("\n" GEOJSON_FOOTER, output->stream);
}

const struct output_format json_format = {.name = "json",
                                          .begin = begin_array,
                                          .row = write_item,
                                          .end = end_array,
                                          .release = free_keys};

const struct output_format jsonl_format = {
    .name = "jsonl", .begin = make_keys, .row = write_line, .release = free_keys};

const struct output_format geojson_format = {
    .name = "geojson", .begin = begin_features, .row = write_feature, .end = end_features};
