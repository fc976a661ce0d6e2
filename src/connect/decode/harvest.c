#include "connect/decode/harvest.h"

#include "base/array.h"
#include "connect/decode/encoding.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_VALUE_BYTES = 80,
    LABEL_SIZE = 4200,
};

static size_t add_string(struct harvest *harvest, struct db_text text)
{
    size_t start = harvest->strings.length;
    text_add_escaped(&harvest->strings, text);
    text_add_bytes(&harvest->strings, "", 1);
    return start;
}

size_t harvest_add_name(struct harvest *harvest, const char *name)
{
    return add_string(harvest, (struct db_text){name, strlen(name)});
}

void harvest_add_place(struct harvest *harvest, struct place place)
{
    if (harvest->place_count < harvest->place_capacity ||
        ARRAY_RESERVE(harvest->places, harvest->place_capacity, harvest->place_count + 1))
        harvest->places[harvest->place_count++] = place;
    else
        harvest->failed = true;
}

void harvest_add_promise(struct harvest *harvest, int64_t tick)
{
    size_t count = harvest->promise_count;
    if (count > 0 && harvest->promises[count - 1].row == harvest->place_count)
        count--;
    if (!ARRAY_RESERVE(harvest->promises, harvest->promise_capacity, count + 1)) {
        harvest->failed = true;
        return;
    }
    harvest->promises[count] = (struct promise){harvest->place_count, tick};
    harvest->promise_count = count + 1;
}

struct place harvest_withdraw_place(struct harvest *harvest, size_t from_end)
{
    struct place *at = harvest->places + harvest->place_count-- - from_end;
    struct place place = *at;
    memmove(at, at + 1, (from_end - 1) * sizeof *at);
    size_t row = (size_t)(at - harvest->places);
    for (size_t i = harvest->promise_count; i > 0 && harvest->promises[i - 1].row > row; i--)
        harvest->promises[i - 1].row--;
    return place;
}

void harvest_label(const struct harvest *harvest, struct place place, char *label, size_t size)
{
    const char *name = harvest->strings.failed ? "" : harvest->strings.bytes + place.name;
    char line[24] = "";
    if (place.line > 0)
        snprintf(line, sizeof line, ":%" PRId64, place.line);
    size_t room = size > strlen(line) ? size - strlen(line) - 1 : 0;
    struct db_text head = text_head((struct db_text){name, strlen(name)}, room);
    snprintf(label, size, "%.*s%s", (int)head.length, name, line);
}

void harvest_reject(struct harvest *harvest, const struct record *record, const char *format, ...)
{
    if (!ARRAY_RESERVE(harvest->misreads, harvest->misread_capacity, harvest->reject_count + 1)) {
        harvest->failed = true;
        return;
    }
    struct text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_va(&reason, format, arguments);
    va_end(arguments);
    char label[LABEL_SIZE];
    harvest_label(harvest, record->place, label, sizeof label);
    struct misread *misread = &harvest->misreads[harvest->reject_count++];
    misread->place = record->place;
    misread->reason = add_string(harvest, (struct db_text){reason.bytes, reason.length});
    misread->row = add_string(harvest, record->text);
    misread->label = harvest_add_name(harvest, label);
    harvest->failed |= reason.failed;
    text_free(&reason);
}

void harvest_reject_value(struct harvest *harvest, const struct record *record, const char *column,
                          struct db_text value, const char *problem)
{
    struct db_text head = text_head(value, SHOWN_VALUE_BYTES);
    struct text shown = {0};
    text_add_escaped(&shown, head);
    harvest_reject(harvest, record, "%s: '%s%s' %s", column, shown.failed ? "" : shown.bytes,
                   head.length < value.length ? "..." : "", problem);
    text_free(&shown);
}

static void find_place(void *context, size_t row, char *place, size_t size)
{
    const struct harvest *harvest = context;
    harvest_label(harvest, harvest->places[row], place, size);
}

static int compare_misreads(const void *one, const void *other)
{
    const struct place *a = &((const struct misread *)one)->place;
    const struct place *b = &((const struct misread *)other)->place;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void count_record(struct place place)
{
    if (place.tally)
        ++*place.tally;
}

enum status harvest_finish(struct harvest *harvest, struct arrival *arrival, struct error *error)
{
    if (harvest->failed || harvest->strings.failed ||
        !ARRAY_RESERVE(harvest->rejects, harvest->reject_capacity, harvest->reject_count + 1))
        return error_no_memory(error);
    if (harvest->reject_count > 1)
        qsort(harvest->misreads, harvest->reject_count, sizeof *harvest->misreads,
              compare_misreads);
    for (size_t i = 0; i < harvest->place_count; i++)
        count_record(harvest->places[i]);
    const char *strings = harvest->strings.bytes;
    for (size_t i = 0; i < harvest->reject_count; i++) {
        const struct misread *misread = &harvest->misreads[i];
        count_record(misread->place);
        harvest->rejects[i] = (struct reject){strings + misread->reason, strings + misread->row,
                                              strings + misread->label};
    }
    *arrival = (struct arrival){.rows = harvest->rows,
                                .promises = harvest->promises,
                                .promise_count = harvest->promise_count,
                                .rejects = harvest->rejects,
                                .reject_count = harvest->reject_count,
                                .find_place = find_place,
                                .context = harvest};
    return STATUS_OK;
}

void harvest_clear(struct harvest *harvest)
{
    db_rows_free(&harvest->rows);
    harvest->place_count = harvest->promise_count = harvest->reject_count = 0;
    harvest->strings.length = 0;
}

void harvest_free(struct harvest *harvest)
{
    db_rows_free(&harvest->rows);
    free(harvest->places);
    free(harvest->promises);
    free(harvest->misreads);
    free(harvest->rejects);
    text_free(&harvest->strings);
    *harvest = (struct harvest){0};
}
