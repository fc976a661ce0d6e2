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

/* Of those before `end`, which may be NULL. */
static int count(const struct queries *queries, unsigned stage, const struct query *end)
{
    int found = 0;
    for (const struct query *one = queries->first; one != end; one = one->next)
        found += one->stage == stage;
    return found;
}

static bool may_run(const struct queries *queries, const struct query *query)
{
    int running = count(queries, QUERY_RUNNING, NULL);
    return query->request->caller.role == ACCESS_ADMIN
               ? running < queries->most + KEPT_FOR_ADMINS
               : running + count(queries, QUERY_WAITING, query) < queries->most;
}

static void wait_for_turn(struct queries *queries, struct query *query)
{
    if (query->request->caller.is_local) {
        query->stage = QUERY_UNCOUNTED;
        return;
    }
    bool has_room = count(queries, QUERY_WAITING, query) < WAITING_FOR_EACH * queries->most;
    double end_s = server_clock_s() + MAX_WAIT_S;
    while (has_room && !may_run(queries, query) && !atomic_load(&query->stop) &&
           server_clock_s() < end_s)
        pthread_cond_wait(&queries->changed, &queries->lock);
    if (may_run(queries, query) && !atomic_load(&query->stop))
        query->stage = QUERY_RUNNING;
}

bool query_enter(struct query *query)
{
    struct queries *queries = query->request->server->queries;
    pthread_mutex_lock(&queries->lock);
    struct query **end = &queries->first;
    while (*end)
        end = &(*end)->next;
    *end = query;
    query->stage = QUERY_WAITING;
    wait_for_turn(queries, query);
    bool has_turn = query->stage != QUERY_WAITING;
    pthread_mutex_unlock(&queries->lock);
    if (has_turn)
        return true;
    query_leave(query);
    if (atomic_load(&query->stop) == QUERY_CANCELLED)
        reply_error(query->request, MHD_HTTP_CONFLICT, "interrupted", "cancelled before it ran");
    else
        reply_error(query->request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                    "the server is running as many queries as --max-queries allows; this one has "
                    "not run");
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
    bool has_room = count(queries, QUERY_LIVE, NULL) < MAX_LIVE;
    if (has_room) {
        query->stage = QUERY_LIVE;
        query->deadline_s = keeps_deadline ? query->deadline_s : 0;
        pthread_cond_broadcast(&queries->changed);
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
    pthread_cond_broadcast(&queries->changed);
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
