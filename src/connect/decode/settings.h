/* The values of decode_options. */
#pragma once

#include "connect/decode/decoder.h"
#include "geo/shape_reader.h"

enum input_format {
    FORMAT_AUTO,
    FORMAT_CSV,
    FORMAT_JSONL,
    FORMAT_JSON, /* another name for FORMAT_JSONL, which replaces it */
    FORMAT_PARQUET,
    FORMAT_AIS,
    FORMAT_NMEA, /* another name for FORMAT_AIS, which replaces it */
    FORMAT_GPX,
    FORMAT_GEOJSON,
};

/* Whether the format says what the columns are. A source of such a format reads no other. */
static inline bool format_is_fixed(enum input_format format)
{
    return format == FORMAT_AIS || format == FORMAT_GPX;
}

enum header_use {
    HEADER_AUTO,
    HEADER_ALWAYS,
    HEADER_NEVER,
};

enum decimal_mark {
    DECIMAL_UNKNOWN,
    DECIMAL_POINT,
    DECIMAL_COMMA,
    DECIMAL_MIXED,
};

enum time_unit {
    UNIT_BY_SIZE,
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_MICROSECONDS,
    UNIT_NANOSECONDS,
};

struct decode_settings {
    int format, header, decimal; /* of the enums above */
    char *delimiter_text, *encoding, *time_format;
    double skip;
    int64_t max_line;
    struct shape_rules shapes;

    char delimiter;           /* or 0 to find it */
    enum time_unit time_unit; /* of the time column's numbers */
    const char *time_pattern; /* `time_format`, if it is one for strptime */
};

/* Free them even if this fails. */
enum status decode_settings_read(const struct option_list *options,
                                 struct decode_settings *settings, struct error *error);
void decode_settings_free(struct decode_settings *settings);
