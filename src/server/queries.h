/* The requests that are running SQL, or waiting to: their number, time limits and cancellation. */
#pragma once

#include "server/internal.h"
#include "server/topics.h"

enum query_stop {
    QUERY_GOES_ON,
    QUERY_CANCELLED,
    QUERY_TIMED_OUT,
    QUERY_ABANDONED, /* its request is over */
};

struct query {
    struct request *request;
    const char *id; /* or NULL */
    sightline_warning_callback warn;
    void *context;
    _Atomic enum query_stop stop;

    /* Under the lock of the queries: */
    struct query *next;
    enum {
        QUERY_OUTSIDE,
        QUERY_WAITING,
        QUERY_RUNNING,
        QUERY_UNCOUNTED,
        QUERY_LIVE
    } stage;
    uint64_t turn; /* the last that its token was given, or 0 */
    struct sightline *session;
    struct topics topics; /* of its present statement */
    double deadline_s;    /* 0 for none */
};

struct queries *queries_new(int most);
void queries_free(struct queries *queries);

/* Waits a little for its turn. If that does not come, replies and gives false. */
bool query_enter(struct query *query);

/* From now on it can be interrupted, and will be after `limit_s`, unless that is 0. */
void query_run(struct query *query, struct sightline *session, double limit_s);

void query_set_topics(struct query *query, struct topics topics);

/* Hands a stream's warning to those whose topics it names. */
void queries_warn(struct queries *queries, enum sightline_warning kind, const char *message);

/* EMIT CHANGES mostly waits, so it gives up its turn. False if too many have. */
bool query_turn_live(struct query *query, bool keeps_deadline);

/* Interrupts it, if it has not been stopped already. */
void query_stop(struct query *query, enum query_stop why);

/* Does nothing to one that is outside. */
void query_leave(struct query *query);

bool queries_are_running(struct queries *queries);

/* At each tick. */
void queries_check(struct queries *queries);
