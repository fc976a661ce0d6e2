#include "base/markup.h"
#include "cli/output.h"

static enum sightline_status begin(struct output *output)
{
    fputs(XML_HEADER, output->stream);
    return SIGHTLINE_OK;
}

static enum sightline_status write_row(struct output *output)
{
    text_add_bytes(&output->line, XML_ROW_START, sizeof XML_ROW_START - 1);
    for (size_t i = 0; i < output->column_count; i++) {
        const char *text = NULL;
        size_t length = 0;
        if (sightline_get_text(output->result, i, &text, &length, output->error))
            return output->error->status;
        text_add_xml_field(&output->line, sightline_column_name(output->result, i), text, length);
    }
    text_add_bytes(&output->line, XML_ROW_END, sizeof XML_ROW_END - 1);
    return output_write_line(output);
}

static void end(struct output *output)
{
    fputs(XML_FOOTER, output->stream);
}

const struct output_format xml_format = {
    .name = "xml", .begin = begin, .row = write_row, .end = end, .release = output_free_line};
