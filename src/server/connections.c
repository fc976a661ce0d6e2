/* All open connections, and the thread that watches them. A route that blocks cannot see its client
 * leave, and libmicrohttpd's only timeout starts anew with each byte, so both are done here. */
#include "base/array.h"
#include "server/queries.h"

#include <poll.h>
#include <stdlib.h>
#include <time.h>

enum {
    TICK_MS = 100,
    TOKEN_CHECK_MS = 450,
    DRAIN_S = 2,
};

#ifndef POLLRDHUP
#define POLLRDHUP 0
#endif

/* Its own thread then sees the end of its input, and closes it. */
static void cut(struct connections *all, struct connection *connection)
{
    if (connection->is_cut)
        return;
    shutdown(connection->socket, SHUT_RDWR);
    connection->is_cut = true;
    all->count--;
}

/* Of those that wait for their client, the one that has waited longest. */
static void make_room(struct connections *all)
{
    struct connection *oldest = NULL;
    for (struct connection *one = all->first; one; one = one->next)
        if (!one->is_cut && !(one->request && one->request->is_running) &&
            (!oldest || one->idle_since_s < oldest->idle_since_s))
            oldest = one;
    if (oldest)
        cut(all, oldest);
}

static void await_request(const struct server *server, struct connection *connection)
{
    connection->request = NULL;
    connection->idle_since_s = server_clock_s();
    connection->deadline_s =
        connection->is_local ? 0 : connection->idle_since_s + server->options.request_timeout_s;
}

static struct connection *add(const struct listener *listener, struct MHD_Connection *http)
{
    struct connections *all = &listener->server->connections;
    struct connection *added = calloc(1, sizeof *added);
    if (!added)
        return NULL;
    added->socket = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    added->is_local = listener->is_local;
    await_request(listener->server, added);
    added->next = all->first;
    if (all->first)
        all->first->previous = added;
    all->first = added;
    if (++all->count > listener->server->options.max_connections)
        make_room(all);
    return added;
}

static void drop(struct connections *all, struct connection *connection)
{
    if (connection->next)
        connection->next->previous = connection->previous;
    *(connection->previous ? &connection->previous->next : &all->first) = connection->next;
    all->count -= !connection->is_cut;
    free(connection);
}

/* The socket is closed only after this is told, so its number is good while it is in the list. */
void connections_notify(void *context, struct MHD_Connection *http, void **state,
                        enum MHD_ConnectionNotificationCode what)
{
    const struct listener *listener = context;
    struct connections *all = &listener->server->connections;
    pthread_mutex_lock(&all->lock);
    if (what == MHD_CONNECTION_NOTIFY_STARTED)
        *state = add(listener, http);
    else if (*state)
        drop(all, *state);
    pthread_mutex_unlock(&all->lock);
}

void connection_begin(struct request *request, double body_seconds)
{
    struct connections *all = &request->server->connections;
    pthread_mutex_lock(&all->lock);
    request->connection->request = request;
    request->connection->idle_since_s = request->started_s;
    if (!request->caller.is_local)
        request->connection->deadline_s = request->started_s + body_seconds;
    all->requests++;
    pthread_mutex_unlock(&all->lock);
}

void connection_run(struct request *request)
{
    struct connections *all = &request->server->connections;
    pthread_mutex_lock(&all->lock);
    request->connection->deadline_s = 0;
    request->is_running = true;
    request->checked_s = server_clock_s();
    pthread_mutex_unlock(&all->lock);
}

void connection_send(struct request *request, double seconds)
{
    struct connections *all = &request->server->connections;
    pthread_mutex_lock(&all->lock);
    request->is_running = false;
    request->connection->idle_since_s = server_clock_s();
    if (seconds && !request->caller.is_local)
        request->connection->deadline_s = request->connection->idle_since_s + seconds;
    pthread_mutex_unlock(&all->lock);
}

void connection_end(struct request *request)
{
    struct connections *all = &request->server->connections;
    pthread_mutex_lock(&all->lock);
    await_request(request->server, request->connection);
    all->requests--;
    pthread_mutex_unlock(&all->lock);
}

bool request_is_over(const struct request *request)
{
    return atomic_load(&request->is_over) || atomic_load(&request->server->is_stopping);
}

void request_on_over(struct request *request, void (*wake)(void *context), void *context)
{
    pthread_mutex_lock(&request->server->connections.lock);
    request->wake = wake;
    request->wake_context = context;
    pthread_mutex_unlock(&request->server->connections.lock);
}

/* It takes two checks in a row, so that the request that makes the first token, or drops its own,
 * can still give its answer. */
static bool has_lost_its_token(struct request *request, double now_s)
{
    if (request->route->role == ACCESS_ANYONE || now_s - request->checked_s < TOKEN_CHECK_MS / 1e3)
        return false;
    bool was_doubted = request->is_doubted;
    request->checked_s = now_s;
    request->is_doubted = !auth_still_holds(request->server, &request->caller);
    return was_doubted && request->is_doubted;
}

/* An interrupt that comes between two statements is lost, so it is repeated at each tick. */
static void check_request(struct request *request, bool has_hung_up, double now_s)
{
    if (has_hung_up || (!request_is_over(request) && has_lost_its_token(request, now_s)))
        atomic_store(&request->is_over, true);
    if (!request_is_over(request))
        return;
    if (request->session)
        sightline_interrupt(request->session);
    if (request->wake)
        request->wake(request->wake_context);
}

static bool is_running(const struct connection *connection)
{
    return connection->request && connection->request->is_running;
}

static void check_all(struct connections *all, struct pollfd **sockets, size_t *capacity)
{
    double now_s = server_clock_s();
    size_t count = 0;
    bool can_poll = ARRAY_RESERVE(*sockets, *capacity, (size_t)all->requests + 1);
    for (struct connection *one = all->first; one; one = one->next) {
        if (one->deadline_s && now_s > one->deadline_s)
            cut(all, one);
        if (can_poll && is_running(one))
            (*sockets)[count++] = (struct pollfd){.fd = one->socket, .events = POLLRDHUP};
    }
    can_poll = count && poll(*sockets, count, 0) > 0;
    count = 0;
    for (struct connection *one = all->first; one; one = one->next)
        if (is_running(one))
            check_request(one->request, can_poll && (*sockets)[count++].revents, now_s);
}

static void *watch(void *context)
{
    struct server *server = context;
    struct connections *all = &server->connections;
    struct pollfd *sockets = NULL;
    size_t capacity = 0;
    while (!atomic_load(&all->must_end)) {
        pthread_mutex_lock(&all->lock);
        check_all(all, &sockets, &capacity);
        pthread_mutex_unlock(&all->lock);
        queries_check(server->queries);
        poll(NULL, 0, atomic_load(&server->is_stopping) ? TICK_MS / 10 : TICK_MS);
    }
    free(sockets);
    return NULL;
}

bool connections_start(struct server *server)
{
    struct connections *all = &server->connections;
    all->is_watched = pthread_create(&all->watcher, NULL, watch, server) == 0;
    return all->is_watched;
}

void connections_drain(struct server *server)
{
    struct connections *all = &server->connections;
    for (double end_s = server_clock_s() + DRAIN_S; server_clock_s() < end_s;) {
        pthread_mutex_lock(&all->lock);
        int left = all->requests;
        pthread_mutex_unlock(&all->lock);
        if (!left)
            break;
        if (queries_are_running(server->queries)) /* which must be waited for in any case */
            end_s = server_clock_s() + DRAIN_S;
        poll(NULL, 0, TICK_MS / 10);
    }
}

void connections_stop(struct server *server)
{
    atomic_store(&server->connections.must_end, true);
    if (server->connections.is_watched)
        pthread_join(server->connections.watcher, NULL);
}
