/* Holds a feed's bytes, and cuts them into records. */
#include "connect/decode/features.h"
#include "connect/decode/senders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_OF_LONG_LINE = 200,
    /* A larger buffer is given back once it is nearly empty, since connections can be many. */
    KEPT_BUFFER_BYTES = 1 << 16,
};

enum status feed_open(struct decoder *decoder, const char *name, struct feed **feed,
                      struct error *error)
{
    struct feed *opened = malloc(sizeof *opened);
    char *copy = strdup(name);
    if (!opened || !copy) {
        free(opened);
        free(copy);
        return error_no_memory(error);
    }
    *opened = (struct feed){.decoder = decoder,
                            .name = copy,
                            .next = decoder->feeds,
                            .line = 1,
                            .needs_header = decoder->settings.header == HEADER_ALWAYS,
                            .format = decoder->settings.format};
    if (decoder->feeds)
        decoder->feeds->previous = opened;
    *feed = decoder->feeds = opened;
    return STATUS_OK;
}

static size_t rest_of(const struct feed *feed)
{
    return feed->buffer.length - feed->start;
}

bool feed_has_rest(const struct feed *feed)
{
    return rest_of(feed) > 0;
}

bool feed_awaits_end(const struct feed *feed)
{
    const struct fixed_format *format = feed->decoder->fixed.format;
    return format && format->awaits(feed);
}

void feed_enqueue(struct feed *feed)
{
    struct decoder *decoder = feed->decoder;
    if (feed->queued)
        return;
    feed->queued = true;
    feed->next_queued = NULL;
    *(decoder->first_queued ? &decoder->last_queued->next_queued : &decoder->first_queued) = feed;
    decoder->last_queued = feed;
}

static void dequeue(struct feed *feed)
{
    struct decoder *decoder = feed->decoder;
    struct feed *before = NULL, **link = &decoder->first_queued;
    while (*link && *link != feed) {
        before = *link;
        link = &before->next_queued;
    }
    if (*link)
        *link = feed->next_queued;
    if (decoder->last_queued == feed)
        decoder->last_queued = before;
}

void feed_discard(struct feed *feed)
{
    if (!feed)
        return;
    struct decoder *decoder = feed->decoder;
    if (feed->queued)
        dequeue(feed);
    *(feed->previous ? &feed->previous->next : &decoder->feeds) = feed->next;
    if (feed->next)
        feed->next->previous = feed->previous;
    decoder->backlog -= rest_of(feed);
    text_free(&feed->buffer);
    if (feed->fixed.state)
        decoder->fixed.format->free_state(feed->fixed.state);
    free(feed->fixed.sender);
    free(feed->layout.columns);
    free(feed->crs);
    free(feed->name);
    free(feed);
}

struct db_text feed_recent_bytes(const struct feed *feed)
{
    size_t length = feed->start < FINGERPRINT_BYTES ? feed->start : FINGERPRINT_BYTES;
    return (struct db_text){length ? feed->buffer.bytes + feed->start - length : "", length};
}

static void drop_decoded(struct feed *feed)
{
    size_t dropped = feed->start - feed_recent_bytes(feed).length;
    if (dropped == 0)
        return;
    feed->start -= dropped;
    feed->buffer.length -= dropped;
    memmove(feed->buffer.bytes, feed->buffer.bytes + dropped, feed->buffer.length);
}

static void shrink(struct feed *feed)
{
    if (feed->is_file || feed->closed || feed->buffer.capacity <= KEPT_BUFFER_BYTES ||
        rest_of(feed) > KEPT_BUFFER_BYTES / 4)
        return;
    drop_decoded(feed);
    char *smaller = realloc(feed->buffer.bytes, KEPT_BUFFER_BYTES);
    if (smaller) {
        feed->buffer.bytes = smaller;
        feed->buffer.capacity = KEPT_BUFFER_BYTES;
    }
}

enum status feed_add(struct feed *feed, const char *bytes, size_t length, struct error *error)
{
    if (length == 0)
        return STATUS_OK;
    drop_decoded(feed);
    text_add_bytes(&feed->buffer, bytes, length);
    if (feed->buffer.failed)
        return error_no_memory(error);
    feed->decoder->backlog += length;
    feed_enqueue(feed);
    return STATUS_OK;
}

int64_t feed_row_count(const struct feed *feed)
{
    return feed->row_count;
}

void feed_end_line(struct feed *feed)
{
    feed->ends_line = true;
    feed_enqueue(feed);
}

void feed_close(struct feed *feed, bool whole)
{
    feed->closed = true;
    feed->cut_off = !whole;
    feed->ends_line = whole;
    feed_enqueue(feed);
}

void feed_set_file(struct feed *feed, enum input_format format, bool finite)
{
    feed->is_file = true;
    feed->finite = finite;
    feed->format = feed->format ? feed->format : format;
}

enum status decoder_add_message_from(struct decoder *decoder, struct dispatch dispatch,
                                     const char *bytes, size_t length, struct error *error)
{
    struct feed *feed = NULL;
    enum status status = feed_open(decoder, dispatch.place, &feed, error);
    if (!status && dispatch.sender && decoder_joins_messages(decoder)) {
        feed->fixed.sent_us = dispatch.sent_us;
        feed->fixed.sender = strdup(dispatch.sender);
        status = feed->fixed.sender ? STATUS_OK : error_no_memory(error);
    }
    if (!status)
        status = feed_add(feed, bytes, length, error);
    if (status) {
        feed_discard(feed);
        return status;
    }
    feed->is_message = true;
    feed_close(feed, true);
    return STATUS_OK;
}

enum status decoder_add_message(struct decoder *decoder, const char *place, const char *bytes,
                                size_t length, struct error *error)
{
    return decoder_add_message_from(decoder, (struct dispatch){.place = place}, bytes, length,
                                    error);
}

struct db_text feed_window(const struct feed *feed, bool *final)
{
    size_t rest = rest_of(feed), limit = (size_t)feed->decoder->settings.max_line;
    *final = feed->ends_line && rest <= limit;
    return (struct db_text){feed->buffer.bytes + feed->start, rest <= limit ? rest : limit + 1};
}

struct place feed_place(const struct feed *feed)
{
    return (struct place){.name = feed->place_name, .line = feed->line, .offset = feed->offset};
}

struct record feed_record(struct feed *feed, size_t length)
{
    struct decoder *decoder = feed->decoder;
    if (feed->harvest_number != decoder->harvest_number) {
        feed->harvest_number = decoder->harvest_number;
        feed->place_name = harvest_add_name(&decoder->harvest, feed->name);
    }
    struct record record = {{feed->buffer.bytes + feed->start, length}, feed_place(feed)};
    record.place.message = decoder->message_count;
    /* These others may be freed before the arrival is finished. */
    if (!feed->closed && !feed->is_file && !decoder->survey)
        record.place.tally = &feed->row_count;
    if (feed->is_message && feed->line == 1 && rest_of(feed) <= length + 2)
        record.place.line = 0;
    return record;
}

static void advance(struct feed *feed, size_t length)
{
    feed->start += length;
    feed->offset += (int64_t)length;
    feed->waiting = 0;
    feed->decoder->backlog -= length;
    feed->decoder->decoded += length;
}

void feed_pass(struct feed *feed, size_t length, size_t inner_lines)
{
    const char *end = feed->buffer.bytes + feed->start + length;
    size_t rest = rest_of(feed) - length;
    feed->after_cr = rest == 1 && end[0] == '\r';
    feed->line += (int64_t)inner_lines + (rest > 0);
    advance(feed, length + (rest > 1 && end[0] == '\r' && end[1] == '\n' ? 2 : rest > 0));
}

void feed_skip(struct feed *feed, size_t length)
{
    feed->line +=
        (int64_t)text_count_lines((struct db_text){feed->buffer.bytes + feed->start, length});
    advance(feed, length);
}

static void reject_long_line(struct feed *feed, struct db_text window)
{
    struct decoder *decoder = feed->decoder;
    struct record record = feed_record(feed, text_head(window, SHOWN_OF_LONG_LINE).length);
    char reason[80];
    snprintf(reason, sizeof reason, "the line is longer than max_line, which is %" PRId64 " bytes",
             decoder->settings.max_line);
    if (decoder->fixed.format)
        fixed_reject(feed, record, reason);
    else
        harvest_reject(&decoder->harvest, &record, "%s", reason);
    feed->discarding = true;
}

static void discard_line(struct feed *feed)
{
    size_t length = line_length((struct db_text){feed->buffer.bytes + feed->start, rest_of(feed)});
    feed->discarding = length == rest_of(feed);
    feed_pass(feed, length, 0);
}

/* A message that is one object over several lines, as people type them. */
static bool is_spread_object(const struct feed *feed, struct db_text line)
{
    return feed->is_message && feed->line == 1 && line.bytes[0] == '{' &&
           !memchr(line.bytes, '}', line.length) && feed->format != FORMAT_CSV &&
           !format_is_fixed(feed->format) &&
           rest_of(feed) <= (size_t)feed->decoder->settings.max_line &&
           (line.length == 1 || line.bytes[line.length - 1] == ',');
}

static enum status decode_line(struct feed *feed, size_t length, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    struct db_text line = text_trimmed((struct db_text){feed->buffer.bytes + feed->start, length});
    enum status status = STATUS_OK;
    if (line.length > 0 && (double)feed->line > decoder->settings.skip) {
        bool punctuation = is_punctuation(line);
        if (!feed->format && line.bytes[0] == '{')
            feed->format = FORMAT_JSONL;
        if (!punctuation && feed->format != FORMAT_JSONL && !decoder->fixed.format)
            return csv_decode(feed, error);
        if (is_spread_object(feed, line))
            length = rest_of(feed);
        struct record record = feed_record(feed, length);
        if (punctuation && !feed->finite && !decoder->survey)
            status = punctuation_decode(feed, &record, error);
        else if (!punctuation && decoder->fixed.format)
            status = decoder->fixed.format->decode_line(feed, &record, error);
        else if (!punctuation && feed_check_encoding(feed, &record))
            status = json_lines_add(decoder, &record, error);
    }
    feed_pass(feed, length, 0);
    return status;
}

static enum status decode_record(struct feed *feed, struct error *error)
{
    bool final = false;
    struct db_text window = feed_window(feed, &final);
    char first = window.bytes[0];
    if (feed->line == 1 && features_are_next(feed))
        feed->format = FORMAT_GEOJSON;
    if (feed->format == FORMAT_GEOJSON)
        return features_decode(feed, error);
    if (feed->layout.field_count > 0 && first != '#' && first != '{' && first != ' ') {
        size_t start = feed->start;
        enum status status = csv_decode(feed, error);
        if (status || feed->start > start || feed->decoder->full)
            return status;
    }
    size_t length = line_length(window);
    if (length < window.length || final)
        return decode_line(feed, length, error);
    if (length > (size_t)feed->decoder->settings.max_line)
        reject_long_line(feed, window);
    return STATUS_OK;
}

/* Spares a long line that comes in small pieces from being split again for each. */
static bool is_still_waiting(const struct feed *feed)
{
    struct db_text added = {feed->buffer.bytes + feed->start + feed->waiting,
                            rest_of(feed) - feed->waiting};
    return feed->waiting > 0 && feed->format != FORMAT_GEOJSON && !feed->ends_line &&
           !feed->closed && rest_of(feed) <= (size_t)feed->decoder->settings.max_line &&
           line_length(added) == added.length;
}

static void reject_cut_rest(struct feed *feed)
{
    struct record record = feed_record(feed, rest_of(feed));
    if (text_trimmed(record.text).length > 0)
        harvest_reject(&feed->decoder->harvest, &record, "the input was cut off in this line");
    advance(feed, rest_of(feed));
}

/* It moves on even after a failure, since the rows before that are kept. */
static enum status decode_bytes(struct feed *feed, struct error *error)
{
    const size_t step = 1 << 16;
    struct db_text bytes = {feed->buffer.bytes + feed->start,
                            rest_of(feed) < step ? rest_of(feed) : step};
    enum status status = feed->decoder->fixed.format->decode_bytes(feed, bytes, error);
    advance(feed, bytes.length);
    return status;
}

enum status feed_decode(struct feed *feed, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    const struct fixed_format *fixed = decoder->fixed.format;
    bool stuck = feed_has_rest(feed) && is_still_waiting(feed);
    while (!stuck && feed_has_rest(feed) && (feed->is_message || !decoder_is_full(decoder))) {
        const char *next = feed->buffer.bytes + feed->start;
        size_t start = feed->start;
        if (fixed && fixed->decode_bytes) {
            enum status status = decode_bytes(feed, error);
            if (status)
                return status;
        } else if (feed->after_cr) {
            feed->after_cr = false;
            advance(feed, next[0] == '\n');
        } else if (feed->discarding) {
            discard_line(feed);
        } else if (!feed->split.part && next[0] == '\xef' && rest_of(feed) >= 3 &&
                   !memcmp(next, "\xef\xbb\xbf", 3)) {
            advance(feed, 3);
        } else {
            enum status status = decode_record(feed, error);
            if (status)
                return status;
            stuck = feed->start == start && !feed->discarding && !decoder->full;
        }
    }
    if (stuck && feed->cut_off)
        reject_cut_rest(feed);
    if (!feed_has_rest(feed) && (feed->closed || (feed->finite && feed->ends_line)))
        features_end(feed);
    feed->waiting = stuck ? rest_of(feed) : 0;
    bool ended = feed_has_rest(feed) ? feed->fixed.stops && stuck
                                     : feed->fixed.stops || feed->ends_line || feed->closed;
    feed->ends_line &= feed_has_rest(feed);
    shrink(feed);
    return fixed ? fixed->pause(feed, ended, error) : STATUS_OK;
}
