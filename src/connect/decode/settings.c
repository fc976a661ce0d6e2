#include "connect/decode/settings.h"

#include "base/array.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum {
    USUAL_MAX_LINE = 1 << 20,
    LEAST_MAX_LINE = 16,
    GREATEST_MAX_LINE = 1 << 26,
};

static const char *const formats[] = {"auto", "csv",  "jsonl", "json",    "parquet",
                                      "ais",  "nmea", "gpx",   "geojson", NULL};
static const char *const header_uses[] = {"auto", "true", "false", NULL};
static const char *const decimal_marks[] = {"auto", ".", ",", NULL};

#define AT(member) .offset = offsetof(struct decode_settings, member)

const struct option_def decode_options[] = {
    {"format", OPTION_CHOICE, AT(format), .choices = formats},
    {"delimiter", OPTION_TEXT, AT(delimiter_text)},
    {"header", OPTION_CHOICE, AT(header), .choices = header_uses},
    {"skip", OPTION_NUMBER, AT(skip), .max = 1e9},
    {"decimal", OPTION_CHOICE, AT(decimal), .choices = decimal_marks},
    {"encoding", OPTION_TEXT, AT(encoding)},
    {"time_format", OPTION_TEXT, AT(time_format)},
    {"max_line", OPTION_BYTES, AT(max_line)},
    {"crs", OPTION_TEXT, AT(shapes.crs)},
    {"invalid_shapes", OPTION_CHOICE, AT(shapes.invalid), .choices = invalid_shapes_names},
    {0},
};

static enum status read_delimiter(struct decode_settings *settings, struct error *error)
{
    const char *text = strcmp(settings->delimiter_text, "\\t") ? settings->delimiter_text : "\t";
    settings->delimiter = text[0];
    if (text[1] || !isascii(text[0]) || isalnum(text[0]) || strchr("\"\r\n", text[0]))
        return error_set(error, STATUS_INVALID,
                         "delimiter cannot be '%s': it takes one ASCII character that is not a "
                         "letter, a digit, a quote or a line end, or '\\t'",
                         text);
    return STATUS_OK;
}

static enum status read_time_format(struct decode_settings *settings, struct error *error)
{
    static const char *const units[] = {"epoch", "epoch_ms", "epoch_us", "epoch_ns"};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(settings->time_format, units[i]) == 0) {
            settings->time_unit = (enum time_unit)(UNIT_SECONDS + i);
            return STATUS_OK;
        }
    settings->time_pattern = settings->time_format;
    if (strchr(settings->time_format, '%'))
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "time_format cannot be '%s': it takes a pattern such as '%%d/%%m/%%Y "
                     "%%H:%%M', or 'epoch', 'epoch_ms', 'epoch_us' or 'epoch_ns'",
                     settings->time_format);
}

enum status decode_settings_read(const struct option_list *options,
                                 struct decode_settings *settings, struct error *error)
{
    *settings = (struct decode_settings){.max_line = USUAL_MAX_LINE};
    enum status status = options_take(decode_options, options, settings, error);
    if (!status && settings->delimiter_text)
        status = read_delimiter(settings, error);
    if (!status && settings->time_format)
        status = read_time_format(settings, error);
    if (status)
        return status;
    if (settings->format == FORMAT_JSON)
        settings->format = FORMAT_JSONL;
    if (settings->format == FORMAT_NMEA)
        settings->format = FORMAT_AIS;
    if (settings->skip != floor(settings->skip))
        return error_set(error, STATUS_INVALID, "skip takes a whole number of lines");
    if (settings->max_line < LEAST_MAX_LINE || settings->max_line > GREATEST_MAX_LINE)
        return error_set(error, STATUS_INVALID, "max_line takes a size from 16 B to 64 MiB");
    return STATUS_OK;
}

void decode_settings_free(struct decode_settings *settings)
{
    options_free(decode_options, settings);
}
