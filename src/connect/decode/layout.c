/* Finds the delimiter and the header of CSV. The header is the line that names the time column. */
#include "connect/ais/sentence.h"
#include "connect/decode/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TITLE_LINES = 100,
    SHOWN_OF_HEADER = 300,
};

/* The comma is last, since a file with any other delimiter may have commas in its numbers. */
static const char usual_delimiters[] = "\t;|,";

struct delimiters {
    char bytes[sizeof usual_delimiters];
};

static struct delimiters delimiters_of(const struct feed *feed)
{
    struct delimiters all = {{feed->layout.delimiter}};
    if (!all.bytes[0])
        all.bytes[0] = feed->decoder->settings.delimiter;
    if (!all.bytes[0])
        memcpy(all.bytes, usual_delimiters, sizeof usual_delimiters);
    return all;
}

static size_t stored_fields(const struct split *split)
{
    return split->count < MAX_FIELDS ? split->count : MAX_FIELDS;
}

static struct db_text name_in(struct db_text field)
{
    return field.bytes ? text_trimmed(field) : (struct db_text){"", 0};
}

/* The first field that has the time column's name, or -1. */
static ptrdiff_t find_time_name(const struct decoder *decoder)
{
    for (size_t i = 0; i < stored_fields(decoder->split); i++)
        if (text_is_word(name_in(decoder->split->fields[i]), decoder->spec->time_column))
            return (ptrdiff_t)i;
    return -1;
}

static size_t count_known_names(const struct decoder *decoder)
{
    size_t count = 0;
    for (size_t i = 0; i < stored_fields(decoder->split); i++)
        count += decoder_find_column(decoder, name_in(decoder->split->fields[i])) >= 0;
    return count;
}

bool layout_is_repeated_header(const struct decoder *decoder)
{
    return decoder->settings.header != HEADER_NEVER && find_time_name(decoder) >= 0 &&
           2 * count_known_names(decoder) > decoder->names.count;
}

static bool has_only_words(const struct decoder *decoder, char delimiter)
{
    for (size_t i = 0; i < stored_fields(decoder->split); i++)
        if (decoder_reads_time(decoder, decoder->split->fields[i], delimiter))
            return false;
    return true;
}

bool layout_is_wrong_header(const struct feed *feed, struct db_text line, char delimiter)
{
    const struct decoder *decoder = feed->decoder;
    return decoder->settings.header != HEADER_NEVER &&
           split_record(decoder->split, line, true, delimiter) == SPLIT_WHOLE &&
           count_known_names(decoder) > 0 && has_only_words(decoder, delimiter);
}

static bool is_header(const struct decoder *decoder)
{
    return decoder->settings.header != HEADER_NEVER && find_time_name(decoder) >= 0;
}

static bool is_row(const struct feed *feed, char delimiter)
{
    const struct decoder *decoder = feed->decoder;
    const struct split *split = decoder->split;
    const struct layout *layout = &feed->layout;
    if (layout->field_count > 0)
        return split->count == layout->field_count &&
               decoder_reads_time(decoder, split->fields[layout->time_field], delimiter);
    if (decoder->inferring)
        return decoder->settings.header == HEADER_NEVER;
    size_t count = stored_fields(split);
    while (count > decoder->names.count && split->fields[count - 1].length == 0)
        count--;
    return !feed->needs_header && count == decoder->names.count && decoder->time_column < count &&
           decoder_reads_time(decoder, split->fields[decoder->time_column], delimiter);
}

bool layout_reads_row(const struct feed *feed, struct db_text line)
{
    struct delimiters delimiters = delimiters_of(feed);
    for (const char *each = delimiters.bytes; *each; each++)
        if (split_record(feed->decoder->split, line, true, *each) == SPLIT_WHOLE &&
            is_row(feed, *each))
            return true;
    return false;
}

struct reading {
    enum record_role role;
    char delimiter;
    size_t field_count;
    size_t time_field; /* of a header */
    bool has_values;   /* a header has a field that is a time or a number */
};

static bool is_better(const struct decoder *decoder, struct reading one, struct reading other)
{
    if ((one.role == ROLE_STRAY) != (other.role == ROLE_STRAY))
        return other.role == ROLE_STRAY;
    if (one.role == ROLE_STRAY && !decoder->inferring && other.field_count == decoder->names.count)
        return false;
    /* Without a header, 1;2,5;3,5 has as many commas as semicolons. */
    if (one.role == ROLE_ROW && decoder->inferring && other.field_count > 1)
        return false;
    return one.field_count > other.field_count || (one.field_count == 1 && other.field_count == 1);
}

static struct reading read_record(const struct feed *feed, struct db_text input, bool final)
{
    const struct decoder *decoder = feed->decoder;
    struct delimiters delimiters = delimiters_of(feed);
    struct reading best = {.role = ROLE_STRAY, .delimiter = delimiters.bytes[0]};
    bool unfinished = false;
    for (const char *each = delimiters.bytes; *each; each++) {
        enum split_outcome outcome = split_record(decoder->split, input, final, *each);
        unfinished |= outcome == SPLIT_UNFINISHED;
        if (outcome != SPLIT_WHOLE)
            continue;
        enum record_role role = is_row(feed, *each)  ? ROLE_ROW
                                : is_header(decoder) ? ROLE_HEADER
                                                     : ROLE_STRAY;
        struct reading reading = {role, *each, .field_count = decoder->split->count};
        if (role == ROLE_HEADER) {
            reading.time_field = (size_t)find_time_name(decoder);
            reading.has_values = !has_only_words(decoder, *each);
        }
        if (is_better(decoder, reading, best))
            best = reading;
    }
    if (unfinished && best.role == ROLE_STRAY)
        best.role = ROLE_UNFINISHED;
    return best;
}

static struct db_text next_line(struct db_text input)
{
    size_t length = line_length(input);
    length += length < input.length;
    return (struct db_text){input.bytes + length, input.length - length};
}

static bool is_row_under(const struct feed *feed, struct reading header, struct db_text input,
                         bool final)
{
    struct split *split = feed->decoder->split;
    return split_record(split, input, final, header.delimiter) == SPLIT_WHOLE &&
           split->count == header.field_count &&
           decoder_reads_time(feed->decoder, split->fields[header.time_field], header.delimiter);
}

/* A title may name the time column too, as in "Date,2026-01-05", but the header is wider. */
static bool is_above_header(const struct feed *feed, struct reading own, struct db_text input,
                            bool final)
{
    for (int64_t line = feed->line; line <= MAX_TITLE_LINES;) {
        input = next_line(input);
        if (input.length == 0 || (own.role == ROLE_HEADER && is_row_under(feed, own, input, final)))
            break;
        line += input.bytes[0] != '\n' || input.bytes[-1] != '\r';
        struct reading later = read_record(feed, input, final);
        if (later.role == ROLE_HEADER &&
            (own.role == ROLE_STRAY || (later.field_count > own.field_count)))
            return true;
        if (later.role != ROLE_STRAY)
            break;
    }
    return false;
}

enum record_role layout_find_role(struct feed *feed, char *delimiter)
{
    bool final = false;
    struct db_text input = feed_window(feed, &final);
    struct reading reading = read_record(feed, input, final);
    *delimiter = reading.delimiter;
    bool may_be_title =
        reading.role == ROLE_STRAY || (reading.role == ROLE_HEADER && reading.has_values);
    return may_be_title && is_above_header(feed, reading, input, final) ? ROLE_TITLE : reading.role;
}

static bool make_layout(const struct decoder *decoder, struct layout *layout, char delimiter,
                        size_t field_count)
{
    free(layout->columns);
    int *columns = calloc(field_count + 1, sizeof *columns);
    *layout = (struct layout){delimiter, columns ? field_count : 0, columns, 0,
                              decoder_number_style(decoder, delimiter)};
    return columns != NULL;
}

static bool is_mapped(const struct layout *layout, size_t field_count, ptrdiff_t column)
{
    for (size_t i = 0; i < field_count; i++)
        if (layout->columns[i] == column)
            return true;
    return false;
}

/* As in DuckDB, a field with no name is column3, and a second `speed` is speed_1. */
static enum status map_field(struct decoder *decoder, struct layout *layout, size_t field,
                             struct db_text given, struct error *error)
{
    struct text name = {0};
    ptrdiff_t column = -1;
    for (size_t repeat = 0; repeat == 0 || (column >= 0 && is_mapped(layout, field, column));
         repeat++) {
        name.length = 0;
        text_add_escaped(&name, given);
        if (given.length == 0)
            text_add(&name, "column%zu", field);
        if (repeat > 0)
            text_add(&name, "_%zu", repeat);
        column = decoder_find_column(decoder, (struct db_text){name.bytes, name.length});
        column = name.failed ? -1 : column;
    }
    enum status status = name.failed ? error_no_memory(error) : STATUS_OK;
    if (!status && column < 0 && decoder->inferring) {
        column = (ptrdiff_t)decoder->names.count;
        status = decoder_add_column(decoder, (struct db_text){name.bytes, name.length}, error);
    }
    layout->columns[field] = (int)column;
    if (column >= 0 && (size_t)column == decoder->time_column)
        layout->time_field = field;
    text_free(&name);
    return status;
}

/* At the start it is likely a slip of the pen; later, it is a file from before the column. */
static enum status check_missing(struct feed *feed, const struct layout *layout,
                                 struct error *error)
{
    struct decoder *decoder = feed->decoder;
    size_t column = 0;
    while (column < decoder->names.count &&
           is_mapped(layout, layout->field_count, (ptrdiff_t)column))
        column++;
    if (column == decoder->names.count || decoder->inferring)
        return STATUS_OK;
    const char *name = decoder->names.items[column];
    if (decoder->survey && !survey_has_rows(decoder->survey))
        return error_set(error, STATUS_INVALID, "%s:%" PRId64 ": the header has no column %s",
                         feed->name, feed->line, name);
    if (!decoder->survey && !decoder->warned_of_missing) {
        decoder->warned_of_missing = true;
        monitor_warn(&decoder->spec->monitor, WARNING_NOTICE,
                     "%s:%" PRId64 ": the header has no column %s, so it is NULL", feed->name,
                     feed->line, name);
    }
    return STATUS_OK;
}

enum status layout_from_header(struct feed *feed, char delimiter, struct layout *layout,
                               struct error *error)
{
    struct decoder *decoder = feed->decoder;
    const struct split *split = decoder->split;
    if (decoder->survey && split->count > MAX_FIELDS)
        return error_set(error, STATUS_LIMIT, "%s has more than %d columns", feed->name,
                         MAX_FIELDS);
    size_t count = stored_fields(split);
    while (count > 1 && split->fields[count - 1].length == 0)
        count--;
    enum status status =
        make_layout(decoder, layout, delimiter, count) ? STATUS_OK : error_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        status = map_field(decoder, layout, i, name_in(split->fields[i]), error);
    return status ? status : check_missing(feed, layout, error);
}

enum status layout_in_order(struct decoder *decoder, char delimiter, struct layout *layout,
                            struct error *error)
{
    size_t count = decoder->inferring ? stored_fields(decoder->split) : decoder->names.count;
    enum status status =
        make_layout(decoder, layout, delimiter, count) ? STATUS_OK : error_no_memory(error);
    layout->time_field = decoder->time_column < count ? decoder->time_column : 0;
    for (size_t i = 0; !status && i < count; i++) {
        layout->columns[i] = (int)i;
        if (decoder->inferring)
            status = map_field(decoder, layout, i, (struct db_text){"", 0}, error);
    }
    return status;
}

/* The first of the lines with the most fields. */
static struct db_text find_widest_line(const struct feed *feed, struct reading *widest,
                                       size_t *line_count)
{
    bool final = false;
    struct db_text input = feed_window(feed, &final), found = {input.bytes, line_length(input)};
    for (; input.length > 0 && *line_count < MAX_TITLE_LINES; input = next_line(input)) {
        struct reading reading = read_record(feed, input, final);
        *line_count += line_length(input) > 0 && reading.role != ROLE_UNFINISHED;
        if (reading.field_count > widest->field_count) {
            *widest = reading;
            found = (struct db_text){input.bytes, line_length(input)};
        }
    }
    return found;
}

enum status layout_refuse(struct feed *feed, struct error *error)
{
    const struct decoder *decoder = feed->decoder;
    struct reading widest = {.delimiter = ','};
    size_t line_count = 0;
    struct db_text line = find_widest_line(feed, &widest, &line_count);
    split_record(decoder->split, line, true, widest.delimiter);
    bool is_list = line.length > 0 && line.bytes[0] == '[';
    bool has_names = has_only_words(decoder, widest.delimiter);
    /* Of a stream, only a title may have come so far. */
    if (survey_has_rows(decoder->survey) ||
        (line_count < 2 && !feed->finite && !feed->is_message) ||
        (!decoder->inferring && decoder->settings.header != HEADER_ALWAYS &&
         (!has_names || widest.field_count < 2 || decoder->settings.header == HEADER_NEVER)))
        return STATUS_OK;
    struct text shown = {0};
    text_add_escaped(&shown, text_head(line, SHOWN_OF_HEADER));
    error_format(error, STATUS_INVALID, "%s has no time column %s: its %s '%s'", feed->name,
                 decoder->spec->time_column, has_names ? "header is" : "first row is",
                 shown.failed ? "" : shown.bytes);
    text_free(&shown);
    if (is_list)
        error_hint(error, "JSON must have one object on each line, with no array around them");
    else if (line_is_ais(line) || (line.length > 0 && line.bytes[0] == '<'))
        error_hint(error, "for AIS or GPX, say WITH (format = 'ais') or WITH (format = 'gpx')");
    else if (!decoder->inferring)
        error_hint(error, "to take its columns in order, whatever their names, say WITH (header = "
                          "false, skip = 1)");
    else if (has_names)
        error_hint(error, "name its time column, as in WITH (time = 'seen_at')");
    else
        error_hint(error, "input with no header needs its columns given, as in CREATE SOURCE s "
                          "(ts TIMESTAMP, speed DOUBLE) FROM ...");
    return STATUS_INVALID;
}
