#include "server/sessions.h"

#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_SESSIONS = 128,
    MAX_SESSIONS_OF_CALLER = 16, /* but for admins */
    TICK_MS = 100,
};

struct lasting_session {
    struct lasting_session *next;
    struct sessions *all;
    char id[ID_BYTES];
    struct caller owner;
    struct sightline *handle;
    /* Under the lock: */
    bool is_busy;  /* with a request's SQL */
    bool is_held;  /* by the request that made it, and so never idle */
    bool is_ended; /* it is closed as soon as it is not busy */
    double used_s;
};

struct sessions {
    struct server *server;
    pthread_mutex_t lock;
    struct lasting_session *first;
    pthread_t sweeper;
    atomic_bool must_end;
};

static struct lasting_session *find(struct sessions *all, const char *id)
{
    for (struct lasting_session *one = all->first; one && strlen(id) == ID_BYTES - 1;
         one = one->next)
        if (sodium_memcmp(one->id, id, ID_BYTES) == 0)
            return one->is_ended ? NULL : one;
    return NULL;
}

static bool is_due(struct sessions *all, const struct lasting_session *session)
{
    double idle_s = session->is_held ? 0 : server_clock_s() - session->used_s;
    return !session->is_busy &&
           (session->is_ended || idle_s > all->server->options.session_timeout_s ||
            atomic_load(&all->must_end) || !auth_still_holds(all->server, &session->owner));
}

/* Closing rolls back, which may take a while, so it is done without the lock. */
static void close_due(struct sessions *all)
{
    struct lasting_session *due = NULL;
    pthread_mutex_lock(&all->lock);
    for (struct lasting_session **link = &all->first; *link;) {
        struct lasting_session *one = *link;
        if (is_due(all, one)) {
            *link = one->next;
            one->next = due;
            due = one;
            continue;
        }
        if (one->is_ended)
            sightline_interrupt(one->handle);
        link = &one->next;
    }
    pthread_mutex_unlock(&all->lock);
    while (due) {
        struct lasting_session *next = due->next;
        sightline_close(due->handle);
        sodium_memzero(due, sizeof *due);
        free(due);
        due = next;
    }
}

static void *sweep(void *context)
{
    struct sessions *all = context;
    while (!atomic_load(&all->must_end)) {
        poll(NULL, 0, TICK_MS);
        close_due(all);
    }
    return NULL;
}

struct sessions *sessions_new(struct server *server)
{
    struct sessions *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    all->server = server;
    pthread_mutex_init(&all->lock, NULL);
    if (pthread_create(&all->sweeper, NULL, sweep, all) == 0)
        return all;
    pthread_mutex_destroy(&all->lock);
    free(all);
    return NULL;
}

void sessions_free(struct sessions *sessions)
{
    if (!sessions)
        return;
    atomic_store(&sessions->must_end, true);
    pthread_join(sessions->sweeper, NULL);
    close_due(sessions);
    pthread_mutex_destroy(&sessions->lock);
    free(sessions);
}

static void refuse_unknown(struct request *request)
{
    reply_error(request, MHD_HTTP_NOT_FOUND, "not_found",
                "there is no such session; if it has ended, its transaction was rolled back");
}

struct lasting_session *session_take(struct request *request, const char *id)
{
    struct sessions *all = request->server->sessions;
    pthread_mutex_lock(&all->lock);
    struct lasting_session *found = find(all, id);
    bool is_own = found && caller_is(&found->owner, &request->caller);
    bool is_taken = is_own && !found->is_busy;
    if (is_taken)
        found->is_busy = true;
    pthread_mutex_unlock(&all->lock);
    if (!is_own)
        refuse_unknown(request);
    else if (!is_taken)
        reply_error(request, MHD_HTTP_CONFLICT, "busy", "the session is running another request");
    return is_taken ? found : NULL;
}

void session_give_back(struct lasting_session *session)
{
    struct sessions *all = session->all;
    pthread_mutex_lock(&all->lock);
    session->is_busy = false;
    session->used_s = server_clock_s();
    pthread_mutex_unlock(&all->lock);
}

struct sightline *session_handle(const struct lasting_session *session)
{
    return session->handle;
}

static bool end(struct request *request, const char *id)
{
    struct sessions *all = request->server->sessions;
    pthread_mutex_lock(&all->lock);
    struct lasting_session *found = find(all, id);
    bool is_own = found && caller_is(&found->owner, &request->caller);
    if (is_own)
        found->is_ended = true;
    pthread_mutex_unlock(&all->lock);
    close_due(all);
    return is_own;
}

void route_close_session(struct request *request)
{
    if (end(request, request_parameter(request, "id")))
        reply_empty(request, MHD_HTTP_NO_CONTENT);
    else
        refuse_unknown(request);
}

static bool add(struct sessions *all, struct lasting_session *session)
{
    const struct caller *owner = &session->owner;
    int count = 0, own = 0;
    pthread_mutex_lock(&all->lock);
    for (const struct lasting_session *one = all->first; one; one = one->next) {
        count += one->owner.is_local == owner->is_local;
        own += caller_is(&one->owner, owner);
    }
    bool has_room =
        count < MAX_SESSIONS && (own < MAX_SESSIONS_OF_CALLER || owner->role == ACCESS_ADMIN);
    if (has_room) {
        session->next = all->first;
        all->first = session;
    }
    pthread_mutex_unlock(&all->lock);
    return has_room;
}

static json_t *describe(const struct request *request, const char *id)
{
    json_t *about = json_pack("{ss}", "session", id);
    char *folder = request->caller.is_local ? getcwd(NULL, 0) : NULL;
    if (request->caller.is_local)
        json_object_set_new(about, "url", json_string(request->server->url));
    if (folder)
        json_object_set_new(about, "folder", json_mended(folder, strlen(folder)));
    free(folder);
    return about;
}

/* A session that lasts just as long as the request that made it. */
struct hold {
    struct request *request;
    char id[ID_BYTES];
    double sent_s; /* 0 before the first line */
};

static bool keep_holding(void *context, struct text *out)
{
    struct hold *hold = context;
    struct sessions *all = hold->request->server->sessions;
    if (!hold->sent_s)
        text_add_dumped(out, describe(hold->request, hold->id));
    else
        poll(NULL, 0, TICK_MS);
    if (!hold->sent_s ||
        (!hold->request->caller.is_local && server_clock_s() - hold->sent_s > HEARTBEAT_S)) {
        text_add(out, "\n");
        hold->sent_s = server_clock_s();
    }
    pthread_mutex_lock(&all->lock);
    bool is_open = find(all, hold->id) != NULL;
    pthread_mutex_unlock(&all->lock);
    return is_open;
}

static void let_go(void *context)
{
    struct hold *hold = context;
    end(hold->request, hold->id);
    free(hold);
}

static void reply_opened(struct request *request, const char *id, bool is_held)
{
    struct hold *hold = is_held ? calloc(1, sizeof *hold) : NULL;
    if (hold) {
        hold->request = request;
        memcpy(hold->id, id, ID_BYTES);
        reply_stream(request, JSON_LINES, (struct stream){keep_holding, let_go, hold});
    } else if (is_held) {
        end(request, id);
        reply_no_memory(request);
    } else {
        reply_json(request, MHD_HTTP_OK, describe(request, id));
    }
}

void route_open_session(struct request *request)
{
    json_t *body = request_fields(request, (const char *const[]){"script", NULL});
    if (!body)
        return;
    json_t *script = json_object_get(body, "script");
    if (script && !json_is_boolean(script)) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "script must be true or false");
        return;
    }
    struct sightline *handle = request_connect(request);
    if (!handle)
        return;
    if (json_is_true(script))
        sightline_set_origin(handle, SIGHTLINE_ORIGIN_STDIN);
    char id[ID_BYTES];
    server_make_id(id);
    bool is_held = request_accepts(request, JSON_LINES);
    struct lasting_session *session = calloc(1, sizeof *session);
    if (session) {
        *session = (struct lasting_session){.all = request->server->sessions,
                                            .owner = request->caller,
                                            .handle = handle,
                                            .is_held = is_held,
                                            .used_s = server_clock_s()};
        memcpy(session->id, id, ID_BYTES);
    }
    if (session && add(request->server->sessions, session)) {
        reply_opened(request, id, is_held);
        return;
    }
    sightline_close(handle);
    free(session);
    reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS, "limit",
                "too many sessions are open: a server has at most %d, and a token that is no "
                "admin's %d",
                MAX_SESSIONS, MAX_SESSIONS_OF_CALLER);
}
