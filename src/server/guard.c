/* Keeps other sites' pages out. A browser lets any page send requests to any address, with the
 * user's cookies and from the user's machine, but says truthfully where they come from. */
#include "server/internal.h"

#include <arpa/inet.h>
#include <string.h>

static bool is_listed(const char *list, const char *name)
{
    for (; list && *list; list += *list == ',') {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}

/* A browser lets a page reach loopback as 0.0.0.0, and then does not say where it comes from. */
static bool is_our_address(const struct server *server, const char *name)
{
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, name, &four.sin_addr) == 1)
        return !server->is_loopback || address_is_loopback((struct sockaddr *)&four);
    return inet_pton(AF_INET6, name, &six.sin6_addr) == 1 &&
           (!server->is_loopback || address_is_loopback((struct sockaddr *)&six));
}

/* A page whose own name is made to point here (DNS rebinding) is of our origin to the browser, and
 * only Host tells. An address cannot be made to, and under TLS our certificate would not fit. */
static bool is_our_host(const struct server *server, const char *host)
{
    char name[256];
    bool bracketed = host[0] == '[';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + bracketed, bracketed ? "]" : ":"),
             host + bracketed);
    return server->options.tls_cert || strcasecmp(name, "localhost") == 0 ||
           is_our_address(server, name) || is_listed(server->options.hosts, name);
}

static bool is_our_origin(const struct server *server, const char *origin, const char *host)
{
    bool is_secure = server->options.tls_cert || server->options.behind_tls_proxy;
    const char *scheme = is_secure ? "https://" : "http://";
    if (strncmp(origin, scheme, strlen(scheme)) != 0)
        return false;
    origin += strlen(scheme);
    /* A proxy may have put its own name for us in Host. */
    return (host && strcasecmp(origin, host) == 0) || is_listed(server->options.hosts, origin);
}

static bool header_is(const struct request *request, const char *name, const char *value)
{
    const char *sent = request_header(request, name);
    return sent && strcmp(sent, value) == 0;
}

/* The console's page holds no data, and the page that links to it cannot see or frame it. */
static bool is_link_to_console(const struct request *request, const char *path)
{
    return strcmp(request->method, "GET") == 0 && strcmp(path, "/") == 0 &&
           header_is(request, "Sec-Fetch-Mode", "navigate") &&
           header_is(request, "Sec-Fetch-Dest", "document");
}

bool guard_request(struct request *request, const char *path)
{
    if (request->caller.is_local)
        return true;
    const char *host = request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    const char *site = request_header(request, "Sec-Fetch-Site");
    /* "same-site" is not enough: it takes in every other port of this host. */
    bool is_foreign = site ? strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0
                           : origin && !is_our_origin(request->server, origin, host);
    if (host && !is_our_host(request->server, host))
        reply_error(request, MHD_HTTP_FORBIDDEN, "denied",
                    "this server does not answer to the name in Host; to add one, start it with "
                    "--allow-host NAME");
    else if (is_foreign && !is_link_to_console(request, path))
        reply_error(request, MHD_HTTP_FORBIDDEN, "denied",
                    "a page of another site may not use this server");
    return !request->status;
}
