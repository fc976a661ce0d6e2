/* Subscribers to the committed rows of a source, view or notifying rule, as JSON.
 *
 * A subscription has no thread and no queue: it is a place in the stream. Its owner's thread reads
 * the rows, once for all who are at the same place. No function here may be called with the
 * engine's lock. */
#pragma once

#include "stream/streams.h"

struct subscription;

struct subscription_request {
    const char *name;
    const char *after;          /* an event's id, a row's number, or NULL for from now on */
    struct option_list filters; /* columns, and the values of which each must have one */
};

/* STATUS_SQL if there is no such stream; STATUS_LIMIT if the rows that follow `after` are not to be
 * had. `streams` may be NULL, if the database has none. Free it before the streams are closed. */
enum status subscription_open(struct streams *streams, const struct subscription_request *request,
                              struct subscription **subscription, struct error *error);

/* `subscription` may be NULL. */
void subscription_free(struct subscription *subscription);

enum event_kind {
    EVENT_NONE, /* the time ran out */
    EVENT_ROW,
    EVENT_RESET, /* the rows so far no longer count, and all of the view's follow */
    EVENT_READY, /* all of an in-place view's rows have been given, and its changes follow */
};

/* Its texts are valid until the next call. */
struct subscription_event {
    enum event_kind kind;
    const char *id; /* from which to go on after it; NULL within a snapshot */
    struct db_text json;
};

/* The deadline is by the monotonic clock. After a failure, the subscription can only be freed. */
enum status subscription_next(struct subscription *subscription, int64_t deadline_us,
                              struct subscription_event *event, struct error *error);

/* From any thread. This and all later calls of subscription_next fail. */
void subscription_interrupt(struct subscription *subscription);
