#include "server/internal.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

size_t server_origin_length(const char *url)
{
    size_t scheme = strncmp(url, "https://", 8) == 0 ? 8 : strncmp(url, "http://", 7) == 0 ? 7 : 0;
    size_t host =
        strspn(url + scheme, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:");
    return scheme && host && host < 256 && url[scheme + host] == '/' ? scheme + host : 0;
}

static enum sightline_status look_up(const char *text, struct addrinfo **found,
                                     struct sightline_error *error)
{
    const char *colon = strrchr(text, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    char host[256];
    if (!length || length >= sizeof host || !digits || digits > 5 || colon[1 + digits] ||
        strtol(colon + 1, NULL, 10) > UINT16_MAX || (!bracketed && memchr(text, ':', length)))
        return server_fail(error, SIGHTLINE_ERROR_INVALID,
                           "--listen cannot be '%s': it takes HOST:PORT, such as 127.0.0.1:8470, "
                           "0.0.0.0:8470 or [::1]:8470",
                           text);
    snprintf(host, sizeof host, "%.*s", (int)length - (bracketed ? 2 : 0), text + bracketed);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(host, colon + 1, &wanted, found);
    return failure ? server_fail(error, SIGHTLINE_ERROR_IO, "cannot listen on %s: %s", text,
                                 gai_strerror(failure))
                   : SIGHTLINE_OK;
}

static void describe(struct server *server, int bound)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[INET6_ADDRSTRLEN + 16] = "", port[8] = "";
    getsockname(bound, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_six = address.ss_family == AF_INET6;
    snprintf(server->url, sizeof server->url, "%s://%s%s%s:%s",
             server->options.tls_cert ? "https" : "http", is_six ? "[" : "", host,
             is_six ? "]" : "", port);
    server->port = (int)strtol(port, NULL, 10);
}

static enum sightline_status check_exposure(struct server *server, struct sightline_error *error)
{
    const struct server_options *options = &server->options;
    bool is_shared = !server->is_loopback || options->behind_tls_proxy || options->hosts;
    bool has_tokens = options->needs_tokens || sightline_has_tokens(server->db);
    atomic_store(&server->needs_tokens, has_tokens);
    if (is_shared && !has_tokens) {
        server_fail(error, SIGHTLINE_ERROR_INVALID,
                    "other machines could reach this server, and the database has no tokens");
        server_hint(error, "make one first: sightline --db %s -c \"CREATE TOKEN me ROLE admin\"",
                    options->database ? options->database : "PATH");
        return error->status;
    }
    if (!server->is_loopback && !options->tls_cert && !options->behind_tls_proxy) {
        server_fail(error, SIGHTLINE_ERROR_INVALID,
                    "%s is not loopback, and without TLS its tokens would cross the network in "
                    "the clear",
                    options->listen);
        server_hint(error, "give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy in "
                           "front does TLS");
        return error->status;
    }
    return SIGHTLINE_OK;
}

enum sightline_status address_bind(struct server *server, int *bound, struct sightline_error *error)
{
    const char *text = server->options.listen;
    struct addrinfo *found = NULL;
    if (look_up(text, &found, error) || !found)
        return error->status;
    server->is_loopback = address_is_loopback(found->ai_addr);
    enum sightline_status status = check_exposure(server, error);
    *bound = status ? -1 : socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!status &&
        (*bound < 0 || setsockopt(*bound, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
         bind(*bound, found->ai_addr, found->ai_addrlen) || listen(*bound, SOMAXCONN))) {
        int cause = errno;
        status = server_fail(error, SIGHTLINE_ERROR_IO, "cannot listen on %s: %s", text,
                             strerror(cause));
        if (cause == EADDRINUSE)
            server_hint(error, "choose another port with --listen; port 0 picks a free one");
        if (*bound >= 0)
            close(*bound);
    }
    freeaddrinfo(found);
    if (!status)
        describe(server, *bound);
    return status;
}
