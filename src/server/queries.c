#include "server/queries.h"

#include <stdlib.h>
#include <string.h>

enum {
    WAITING_FOR_EACH = 8, /* that may run */
    MAX_WAIT_S = 10,
    KEPT_FOR_ADMINS = 2, /* so that one can always get in to drop a token */
    MAX_LIVE = 256,
};

struct queries {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* also at each tick while any waits */
    struct query *first;    /* in the order that they came */
    int most;
    uint64_t turns; /* that have been given */
};

struct queries *queries_new(int most)
{
    struct queries *queries = calloc(1, sizeof *queries);
    if (queries) {
        pthread_mutex_init(&queries->lock, NULL);
        pthread_cond_init(&queries->changed, NULL);
        queries->most = most;
    }
    return queries;
}

void queries_free(struct queries *queries)
{
    if (!queries)
        return;
    pthread_cond_destroy(&queries->changed);
    pthread_mutex_destroy(&queries->lock);
    free(queries);
}

/* Those at a stage; with `like`, only those of its token. */
static int count(const struct queries *queries, unsigned stage, const struct query *like)
{
    int found = 0;
    for (const struct query *one = queries->first; one; one = one->next)
        found += one->stage == stage &&
                 (!like || caller_is(&one->request->caller, &like->request->caller));
    return found;
}

/* Whether there is a place for it among `most`. One token leaves a quarter of them to the others.
 */
static bool has_place(const struct queries *queries, unsigned stage, const struct query *query,
                      int most)
{
    bool is_admins = query->request->caller.role == ACCESS_ADMIN;
    if (is_admins && stage == QUERY_RUNNING)
        most += KEPT_FOR_ADMINS;
    return count(queries, stage, NULL) < most &&
           (is_admins || count(queries, stage, query) < most - most / 4);
}

static void give_turn(struct queries *queries, struct query *query)
{
    query->stage = QUERY_RUNNING;
    query->turn = ++queries->turns;
    for (struct query *one = queries->first; one; one = one->next)
        if (caller_is(&one->request->caller, &query->request->caller))
            one->turn = query->turn;
}

/* Tokens take turns, so that one with many waiting holds up no other for long. */
static void give_turns(struct queries *queries)
{
    for (;;) {
        struct query *next = NULL;
        for (struct query *one = queries->first; one; one = one->next)
            if (one->stage == QUERY_WAITING && (!next || one->turn < next->turn) &&
                !atomic_load(&one->stop) && has_place(queries, QUERY_RUNNING, one, queries->most))
                next = one;
        if (!next)
            break;
        give_turn(queries, next);
    }
    pthread_cond_broadcast(&queries->changed);
}

/* It is in the list, and still outside. */
static void wait_for_turn(struct queries *queries, struct query *query)
{
    if (query->request->caller.is_local) {
        query->stage = QUERY_UNCOUNTED;
        return;
    }
    for (const struct query *one = queries->first; one != query; one = one->next)
        if (caller_is(&one->request->caller, &query->request->caller))
            query->turn = one->turn;
    if (has_place(queries, QUERY_RUNNING, query, queries->most)) {
        give_turn(queries, query);
        return;
    }
    bool may_wait = has_place(queries, QUERY_WAITING, query, WAITING_FOR_EACH * queries->most);
    double end_s = server_clock_s() + MAX_WAIT_S;
    query->stage = QUERY_WAITING;
    while (may_wait && query->stage == QUERY_WAITING && !atomic_load(&query->stop) &&
           server_clock_s() < end_s)
        pthread_cond_wait(&queries->changed, &queries->lock);
    if (query->stage == QUERY_WAITING)
        query->stage = QUERY_OUTSIDE;
}

bool query_enter(struct query *query)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    struct query **end = &queries->first;
    while (*end)
        end = &(*end)->next;
    *end = query;
    wait_for_turn(queries, query);
    bool has_turn = query->stage != QUERY_OUTSIDE;
    pthread_mutex_unlock(&queries->lock);
    if (has_turn)
        return true;
    query_leave(query);
    if (atomic_load(&query->stop) == QUERY_CANCELLED)
        reply_error(query->request, MHD_HTTP_CONFLICT, "interrupted", "cancelled before it ran");
    else
        reply_error(query->request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                    "the server is running as many queries as --max-queries allows, for all or "
                    "for one token; this one has not run");
    return false;
}

void query_run(struct query *query, struct sightline *session, double limit_s)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    query->session = session;
    query->deadline_s = limit_s ? server_clock_s() + limit_s : 0;
    pthread_mutex_unlock(&queries->lock);
}

void query_set_topics(struct query *query, struct topics topics)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    query->topics = topics;
    pthread_mutex_unlock(&queries->lock);
}

void queries_warn(struct queries *queries, enum sightline_warning kind, const char *message)
{
    pthread_mutex_lock(&queries->lock);
    for (struct query *one = queries->first; one; one = one->next)
        if (topics_match(&one->topics, message))
            one->warn(one->context, kind, message);
    pthread_mutex_unlock(&queries->lock);
}

bool query_turn_live(struct query *query, bool keeps_deadline)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    bool has_room = has_place(queries, QUERY_LIVE, query, MAX_LIVE);
    if (has_room) {
        query->stage = QUERY_LIVE;
        query->deadline_s = keeps_deadline ? query->deadline_s : 0;
        give_turns(queries);
    }
    pthread_mutex_unlock(&queries->lock);
    return has_room;
}

static void stop(struct query *query, enum query_stop why)
{
    enum query_stop going = QUERY_GOES_ON;
    atomic_compare_exchange_strong(&query->stop, &going, why);
    if (query->session)
        sightline_interrupt(query->session);
}

void query_stop(struct query *query, enum query_stop why)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    stop(query, why);
    pthread_mutex_unlock(&queries->lock);
}

void query_leave(struct query *query)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    for (struct query **link = &queries->first; *link; link = &(*link)->next) {
        if (*link == query) {
            *link = query->next;
            break;
        }
    }
    query->stage = QUERY_OUTSIDE;
    query->session = NULL;
    give_turns(queries);
    pthread_mutex_unlock(&queries->lock);
}

bool queries_are_running(struct queries *queries)
{
    pthread_mutex_lock(&queries->lock);
    bool has_any = queries->first != NULL;
    pthread_mutex_unlock(&queries->lock);
    return has_any;
}

/* An interrupt that comes just before a statement starts is lost, so it is repeated. */
void queries_check(struct queries *queries)
{
    double now_s = server_clock_s();
    pthread_mutex_lock(&queries->lock);
    for (struct query *one = queries->first; one; one = one->next) {
        if (one->deadline_s && now_s > one->deadline_s)
            stop(one, QUERY_TIMED_OUT);
        else if (atomic_load(&one->stop) || request_is_over(one->request))
            stop(one, QUERY_ABANDONED);
    }
    pthread_cond_broadcast(&queries->changed);
    pthread_mutex_unlock(&queries->lock);
}

/* Ids are the clients' own, and may clash. So an admin's id means another's query only if it has
 * none of its own by that name. */
void route_cancel(struct request *request)
{
    struct queries *queries = request->server->queries;
    const char *id = request_parameter(request, "id");
    bool found = false;
    pthread_mutex_lock(&queries->lock);
    for (int pass = 0; !found && pass <= (request->caller.role == ACCESS_ADMIN); pass++) {
        for (struct query *one = queries->first; one; one = one->next) {
            if (one->id && strcmp(one->id, id) == 0 &&
                (pass || caller_is(&one->request->caller, &request->caller))) {
                stop(one, QUERY_CANCELLED);
                found = true;
            }
        }
    }
    pthread_cond_broadcast(&queries->changed);
    pthread_mutex_unlock(&queries->lock);
    if (found)
        reply_empty(request, MHD_HTTP_NO_CONTENT);
    else
        reply_error(request, MHD_HTTP_NOT_FOUND, "not_found",
                    "no query of yours with that id is running");
}
