#include "cli/output.h"

#include <strings.h>

static const struct output_format *const formats[] = {
    &table_format, &csv_format, &json_format, &jsonl_format, &xml_format, &geojson_format, NULL,
};

const char output_format_names[] = "table, csv, json, jsonl, xml or geojson";

const struct output_format *output_format_find(const char *name)
{
    for (size_t i = 0; formats[i]; i++)
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

enum sightline_status output_no_memory(struct output *output)
{
    *output->error = (struct sightline_error){
        .status = SIGHTLINE_ERROR_NO_MEMORY, .position = -1, .message = "out of memory"};
    return SIGHTLINE_ERROR_NO_MEMORY;
}

enum sightline_status output_write_line(struct output *output)
{
    if (output->line.failed)
        return output_no_memory(output);
    if (output->line.length > 0)
        fwrite(output->line.bytes, 1, output->line.length, output->stream);
    output->line.length = 0;
    return SIGHTLINE_OK;
}

void output_free_line(struct output *output)
{
    text_free(&output->line);
}
