/* Takes CSV records from a feed, and gives their fields to the columns. */
#include "connect/decode/internal.h"

#include <stdlib.h>

static bool fields_are_empty(const struct split *split, size_t from)
{
    for (size_t i = from; i < split->count && i <= MAX_FIELDS; i++)
        if (split->fields[i].length > 0)
            return false;
    return true;
}

/* On a slow stream, waiting for the closing quote could hold later rows up for hours. So a whole
 * row after the opening one shows that it was a mistake. */
static bool is_followed_by_row(const struct feed *feed, struct db_text window)
{
    size_t end = window.length;
    while (end > 0 && window.bytes[end - 1] != '\n' && window.bytes[end - 1] != '\r')
        end--;
    while (end > 0 && (window.bytes[end - 1] == '\n' || window.bytes[end - 1] == '\r'))
        end--;
    size_t start = end;
    while (start > 0 && window.bytes[start - 1] != '\n' && window.bytes[start - 1] != '\r')
        start--;
    struct db_text line = {window.bytes + start, end - start};
    return start > 0 && (is_punctuation(line) || layout_reads_row(feed, line));
}

static bool quote_is_abandoned(const struct feed *feed, struct db_text window)
{
    return line_length(window) < window.length &&
           (window.length > (size_t)feed->decoder->settings.max_line || feed->cut_off ||
            (!feed->finite && is_followed_by_row(feed, window)));
}

/* Only its first line is lost: the others may be rows. */
static void reject_bad_quote(struct feed *feed, struct db_text window, bool final)
{
    size_t length = line_length(window);
    if (length == window.length && !final)
        return;
    struct record record = feed_record(feed, length);
    harvest_reject(&feed->decoder->harvest, &record,
                   "a quote is not closed where its field ends; inside quotes, write it twice");
    feed_pass(feed, length, 0);
}

static bool fits(const struct split *split, const struct layout *layout)
{
    return split->count >= layout->field_count && fields_are_empty(split, layout->field_count);
}

static enum status take_header(struct feed *feed, char delimiter, bool *taken, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    struct layout layout = {0}, *old = &feed->layout;
    enum status status = layout_from_header(feed, delimiter, &layout, error);
    /* A file's position holds one layout, so an arrival from a file must have only one. */
    if (!status && feed->is_file && old->field_count > 0 && decoder->decoded > 0 &&
        (old->field_count != layout.field_count ||
         memcmp(old->columns, layout.columns, layout.field_count * sizeof *layout.columns) != 0))
        decoder->full = true;
    *taken = !status && !decoder->full;
    free(*taken ? old->columns : layout.columns);
    if (*taken) {
        *old = layout;
        feed->format = FORMAT_CSV;
    }
    return status;
}

static enum status take_row(struct feed *feed, const struct layout *layout,
                            const struct record *record, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    const struct split *split = decoder->split;
    if (!fits(split, layout)) {
        harvest_reject(&decoder->harvest, record, "expected %zu field%s%s, found %zu",
                       layout->field_count, layout->field_count == 1 ? "" : "s",
                       feed->format ? "" : " or a JSON object", split->count);
        return STATUS_OK;
    }
    enum status status = decoder->json_lines ? json_lines_flush(decoder, error) : STATUS_OK;
    memset(decoder->cells, 0, decoder->names.count * sizeof *decoder->cells);
    for (size_t i = 0; i < layout->field_count; i++)
        if (layout->columns[i] >= 0)
            decoder->cells[layout->columns[i]] = split->fields[i];
    struct row row = {.record = *record,
                      .cells = decoder->cells,
                      .delimiter = layout->delimiter,
                      .style = layout->style};
    return status ? status : decoder_add_row(decoder, &row, error);
}

/* Files that were joined end to end have a header in the middle. */
static bool is_another_header(const struct feed *feed)
{
    const struct split *split = feed->decoder->split;
    struct db_text time = split->fields[feed->layout.time_field];
    bool may_be_row =
        split->count == feed->layout.field_count && time.length > 0 && is_digit(time.bytes[0]);
    return !may_be_row && layout_is_repeated_header(feed->decoder);
}

static enum status take_record(struct feed *feed, const struct layout *layout, bool is_header,
                               struct db_text window, bool final, struct error *error)
{
    struct split *split = feed->decoder->split;
    enum split_outcome outcome = split_record(split, window, final, layout->delimiter);
    if (outcome == SPLIT_UNFINISHED && !quote_is_abandoned(feed, window))
        return STATUS_OK;
    size_t length = split->length, inner_lines = split->inner_lines;
    if (outcome != SPLIT_WHOLE || (inner_lines > 0 && !is_header && !fits(split, layout))) {
        reject_bad_quote(feed, window, final);
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    bool taken = true;
    struct record record = feed_record(feed, length);
    if (!fields_are_empty(split, 0) && feed_check_encoding(feed, &record)) {
        if (record.text.bytes != window.bytes)
            split_record(split, record.text, true, layout->delimiter);
        if (is_header || (layout == &feed->layout && is_another_header(feed)))
            status = take_header(feed, layout->delimiter, &taken, error);
        else
            status = take_row(feed, layout, &record, error);
    }
    if (taken)
        feed_pass(feed, length, inner_lines);
    return status;
}

/* A line that comes before any header or row is tried as a row, to say what is wrong with it. */
static enum status take_stray(struct feed *feed, char delimiter, struct db_text window, bool final,
                              struct error *error)
{
    struct decoder *decoder = feed->decoder;
    enum status status = decoder->survey ? layout_refuse(feed, error) : STATUS_OK;
    struct db_text line = {window.bytes, line_length(window)};
    feed->needs_header |= layout_is_wrong_header(feed, line, delimiter);
    if (!status && (decoder->inferring || feed->needs_header)) {
        struct record record = feed_record(feed, line.length);
        harvest_reject(&decoder->harvest, &record, "expected a header with the column %s",
                       decoder->spec->time_column);
        feed_pass(feed, record.text.length, 0);
        return STATUS_OK;
    }
    struct layout layout = {0};
    if (!status)
        status = layout_in_order(decoder, delimiter, &layout, error);
    if (!status)
        status = take_record(feed, &layout, false, window, final, error);
    free(layout.columns);
    return status;
}

enum status csv_decode(struct feed *feed, struct error *error)
{
    bool final = false;
    struct db_text window = feed_window(feed, &final);
    if (feed->layout.field_count > 0)
        return take_record(feed, &feed->layout, false, window, final, error);
    char delimiter = 0;
    enum record_role role = layout_find_role(feed, &delimiter);
    if (role == ROLE_UNFINISHED && !quote_is_abandoned(feed, window))
        return STATUS_OK;
    if (role == ROLE_TITLE) {
        feed_pass(feed, line_length(window), 0);
        return STATUS_OK;
    }
    if (role == ROLE_HEADER)
        return take_record(feed, &(struct layout){.delimiter = delimiter}, true, window, final,
                           error);
    if (role != ROLE_ROW)
        return take_stray(feed, delimiter, window, final, error);
    feed->format = FORMAT_CSV;
    split_record(feed->decoder->split, window, final, delimiter);
    enum status status = layout_in_order(feed->decoder, delimiter, &feed->layout, error);
    return status ? status : take_record(feed, &feed->layout, false, window, final, error);
}
