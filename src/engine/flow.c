/* Subscriptions and ingest. */
#include "base/clock.h"
#include "engine/engine.h"
#include "stream/subscriptions.h"
#include "stream/uploads.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static_assert((int)SIGHTLINE_EVENT_READY == (int)EVENT_READY, "kinds are cast");
static_assert(SIGHTLINE_MAX_INGEST == UPLOAD_BYTES, "one limit");
static_assert(SIGHTLINE_MAX_REASONS == RECEIPT_REASONS, "one limit");

static enum status list_options(const struct sightline_option *options, size_t count,
                                struct option_list *list, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!options[i].name || !options[i].value)
            return error_set(error, STATUS_INVALID, "an option or filter lacks its name or value");
        if (!text_list_add(&list->names, options[i].name) ||
            !text_list_add(&list->values, options[i].value))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

static void free_options(struct option_list *list)
{
    text_list_free(&list->names);
    text_list_free(&list->values);
}

enum sightline_status sightline_subscribe(struct sightline *db, const char *name, const char *after,
                                          const struct sightline_option *filters,
                                          size_t filter_count,
                                          struct sightline_subscription **subscription,
                                          struct sightline_error *error)
{
    struct error failure;
    struct subscription_request request = {.name = name, .after = after};
    struct subscription *opened = NULL;
    enum status status = engine_check_local(db, "a subscription", &failure);
    if (!status)
        status = list_options(filters, filter_count, &request.filters, &failure);
    if (!status)
        status = subscription_open(db->runtime.streams, &request, &opened, &failure);
    free_options(&request.filters);
    *subscription = (struct sightline_subscription *)opened;
    return engine_report(status, &failure, error);
}

enum sightline_status sightline_next_event(struct sightline_subscription *subscription,
                                           double timeout_seconds, struct sightline_event *event,
                                           struct sightline_error *error)
{
    const double endless_s = 1e9;
    struct error failure;
    struct subscription_event found;
    int64_t deadline_us =
        timeout_seconds >= 0 && timeout_seconds < endless_s
            ? clock_monotonic_us() + (int64_t)(timeout_seconds * (double)SECOND_US)
            : INT64_MAX;
    enum status status =
        subscription_next((struct subscription *)subscription, deadline_us, &found, &failure);
    *event = (struct sightline_event){(enum sightline_event_kind)found.kind, found.id,
                                      found.json.bytes, found.json.length};
    return engine_report(status, &failure, error);
}

void sightline_subscription_interrupt(struct sightline_subscription *subscription)
{
    subscription_interrupt((struct subscription *)subscription);
}

void sightline_subscription_free(struct sightline_subscription *subscription)
{
    subscription_free((struct subscription *)subscription);
}

static void copy_receipt(const struct row_receipt *from, struct sightline_receipt *to)
{
    *to = (struct sightline_receipt){.accepted = from->accepted,
                                     .rejected = from->rejected,
                                     .shed = from->shed,
                                     .repeated = from->repeated,
                                     .reason_count = from->reasons.count};
    for (size_t i = 0; i < from->reasons.count; i++) {
        const char *reason = from->reasons.items[i];
        size_t length = strnlen(reason, sizeof to->reasons[i] - 1);
        while (length > 0 && (reason[length] & 0xC0) == 0x80)
            length--;
        memcpy(to->reasons[i], reason, length);
    }
}

enum sightline_status sightline_ingest(struct sightline *db, const struct sightline_rows *rows,
                                       struct sightline_receipt *receipt,
                                       struct sightline_error *error)
{
    struct error failure;
    struct row_receipt got = {0};
    struct upload upload = {.source = rows->source,
                            .body = {rows->length ? rows->text : "", rows->length},
                            .key = rows->key};
    enum status status = engine_check_local(db, "ingest", &failure);
    if (!status)
        status = list_options(rows->options, rows->option_count, &upload.options, &failure);
    if (!status && rows->source)
        status = access_check_insert(&db->runtime, rows->source, &failure);
    if (!status)
        status = upload_rows(db->runtime.streams, &upload, &got, &failure);
    if (receipt)
        copy_receipt(&got, receipt);
    text_list_free(&got.reasons);
    free_options(&upload.options);
    return engine_report(status, &failure, error);
}
