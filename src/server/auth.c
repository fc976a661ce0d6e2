/* Who is calling, and the routes that sign a browser in and out. */
#include "server/internal.h"

#include <netdb.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FREE_FAILURES = 10,
    DELAY_STEP_MS = 100,
    MAX_DELAY_MS = 2000,
};

/* Or dropping the last token would make an admin of whoever it was meant to shut out. */
bool server_needs_tokens(struct server *server)
{
    if (!atomic_load(&server->needs_tokens) && sightline_has_tokens(server->db))
        atomic_store(&server->needs_tokens, true);
    return atomic_load(&server->needs_tokens);
}

static enum access role_of(struct server *server, const struct caller *caller)
{
    if (caller->is_local || !server_needs_tokens(server))
        return ACCESS_ADMIN;
    enum sightline_role role = SIGHTLINE_ROLE_READER;
    return *caller->token && !sightline_authenticate(server->db, caller->token, &role, NULL)
               ? (enum access)role
               : ACCESS_ANYONE;
}

bool auth_still_holds(struct server *server, const struct caller *caller)
{
    struct caller again = *caller;
    return (!*again.cookie || logins_find(server->logins, &again)) &&
           role_of(server, &again) >= caller->role;
}

bool caller_is(const struct caller *one, const struct caller *other)
{
    return one->is_local == other->is_local &&
           sodium_memcmp(one->token, other->token, sizeof one->token) == 0;
}

/* Only wrong tokens wait, so that nobody is locked out by another at the same address. */
static void slow_down(struct request *request)
{
    const struct sockaddr *client =
        MHD_get_connection_info(request->http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    int failures = logins_count_failure(request->server->logins, client);
    if (failures == FREE_FAILURES + 1) {
        char name[INET6_ADDRSTRLEN + 16] = "an unknown address";
        getnameinfo(client,
                    client->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                                 : sizeof(struct sockaddr_in6),
                    name, sizeof name, NULL, 0, NI_NUMERICHOST);
        server_log("warning: wrong tokens keep coming from %s, and are answered slowly", name);
    }
    int delay_ms = (failures - FREE_FAILURES) * DELAY_STEP_MS;
    if (delay_ms > 0) /* until the connection is cut, to make room or to stop */
        poll(&(struct pollfd){.fd = request->connection->socket}, 1,
             delay_ms < MAX_DELAY_MS ? delay_ms : MAX_DELAY_MS);
}

static bool refuse(struct request *request, const char *message)
{
    reply_error(request, MHD_HTTP_UNAUTHORIZED, "unauthorized", "%s", message);
    reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"sightline\"");
    return false;
}

static bool take_token(struct request *request, const char *token)
{
    struct caller *caller = &request->caller;
    *caller = (struct caller){.is_local = caller->is_local};
    if (!caller->is_local && server_needs_tokens(request->server) &&
        strlen(token) < MAX_TOKEN_BYTES)
        memcpy(caller->token, token, strlen(token));
    caller->role = role_of(request->server, caller);
    if (caller->role)
        return true;
    slow_down(request);
    return refuse(request, "the token is wrong, has expired or was dropped");
}

/* Browsers share cookies between the ports of a host, so two servers there need two names. */
static void name_cookie(const struct server *server, char *name, size_t size)
{
    snprintf(name, size, "sightline_%d", server->port);
}

static void take_cookie(struct request *request)
{
    char name[32];
    name_cookie(request->server, name, sizeof name);
    const char *sent = MHD_lookup_connection_value(request->http, MHD_COOKIE_KIND, name);
    struct caller found = request->caller;
    if (sent && strlen(sent) == ID_BYTES - 1) {
        memcpy(found.cookie, sent, ID_BYTES);
        if (logins_find(request->server->logins, &found))
            request->caller = found;
    }
    request->caller.role = role_of(request->server, &request->caller);
}

static const char *name_of(enum access role)
{
    static const char *const names[] = {NULL, "reader", "writer", "admin"};
    return role <= ACCESS_ADMIN ? names[role] : NULL;
}

/* Another scheme than Bearer is for a proxy in front. */
bool auth_request(struct request *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        take_cookie(request);
    else if (!take_token(request, header + strlen(scheme) + strspn(header + strlen(scheme), " ")))
        return false;
    enum access role = request->caller.role, needed = request->route->role;
    if (role >= needed)
        return true;
    if (!role)
        return refuse(request, "this needs a token, as Authorization: Bearer TOKEN");
    reply_error(request, MHD_HTTP_FORBIDDEN, "denied",
                "this needs the role %s, and the token's is %s", name_of(needed), name_of(role));
    return false;
}

void route_me(struct request *request)
{
    struct server *server = request->server;
    enum access role = request->caller.role;
    json_t *me = json_pack("{ss? sb ss? ss? ss?}", "role", name_of(role), "needs_token",
                           !request->caller.is_local && server_needs_tokens(server), "version",
                           role ? sightline_version() : NULL, "map_tiles",
                           role ? server->options.map_tiles : NULL, "map_credit",
                           role ? server->options.map_credit : NULL);
    reply_json(request, MHD_HTTP_OK, me);
}

static void set_cookie(struct request *request, const char *value)
{
    const struct server_options *options = &request->server->options;
    char name[32], header[256];
    name_cookie(request->server, name, sizeof name);
    snprintf(header, sizeof header, "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s", name,
             value, *value ? LOGIN_SECONDS : 0,
             options->tls_cert || options->behind_tls_proxy ? "; Secure" : "");
    reply_header(request, MHD_HTTP_HEADER_SET_COOKIE, header);
}

void route_login(struct request *request)
{
    json_t *body = request_fields(request, (const char *const[]){"token", NULL});
    if (!body)
        return;
    const char *token = json_string_value(json_object_get(body, "token"));
    struct caller before = request->caller;
    if (!token) {
        reply_error(request, MHD_HTTP_BAD_REQUEST, "invalid", "token must be a string");
    } else if (take_token(request, token)) {
        logins_remove(request->server->logins, &before);
        route_me(request);
        if (*request->caller.token) {
            logins_add(request->server->logins, &request->caller);
            set_cookie(request, request->caller.cookie);
        }
    }
}

void route_logout(struct request *request)
{
    logins_remove(request->server->logins, &request->caller);
    reply_empty(request, MHD_HTTP_NO_CONTENT);
    set_cookie(request, "");
}
