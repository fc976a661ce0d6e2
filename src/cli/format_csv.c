/* CSV, with LF to end lines. */
#include "base/markup.h"
#include "cli/output.h"

#include <string.h>

static void end_field(struct output *output, size_t column)
{
    text_add_bytes(&output->line, column + 1 < output->column_count ? "," : "\n", 1);
}

static enum sightline_status write_header(struct output *output)
{
    for (size_t i = 0; !output->style.no_header && i < output->column_count; i++) {
        const char *name = sightline_column_name(output->result, i);
        text_add_csv_field(&output->line, name, strlen(name), output->style.spreadsheet);
        end_field(output, i);
    }
    return output_write_line(output);
}

static bool must_stay_text(const struct output *output, size_t column)
{
    if (!output->style.spreadsheet)
        return false;
    enum sightline_kind kind = sightline_column_kind(output->result, column);
    return kind != SIGHTLINE_KIND_INTEGER && kind != SIGHTLINE_KIND_NUMBER;
}

static enum sightline_status write_row(struct output *output)
{
    for (size_t i = 0; i < output->column_count; i++) {
        const char *text = NULL;
        size_t length = 0;
        if (sightline_get_text(output->result, i, &text, &length, output->error))
            return output->error->status;
        text_add_csv_field(&output->line, text, length, must_stay_text(output, i));
        end_field(output, i);
    }
    return output_write_line(output);
}

const struct output_format csv_format = {
    .name = "csv", .begin = write_header, .row = write_row, .release = output_free_line};
