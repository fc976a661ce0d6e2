#include "remote/internal.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/http.h"
#include "base/socket_path.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_S = 30, /* for what the server does at once */
};

static enum status make(const struct monitor *monitor, struct remote **remote, struct error *error)
{
    *remote = calloc(1, sizeof **remote);
    if (!*remote)
        return error_no_memory(error);
    (*remote)->monitor = monitor;
    (*remote)->socket_folder = -1;
    (*remote)->wants_script = true;
    return waker_open(&(*remote)->waker, error);
}

static enum status finish_opening(enum status status, struct remote **remote, struct error *error)
{
    if (!status)
        status = remote_ensure_session(*remote, error);
    if (status) {
        remote_close(*remote);
        *remote = NULL;
    }
    return status;
}

static bool names_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static enum status read_url(const char *url, struct endpoint *endpoint, struct error *error)
{
    bool is_secure = strncasecmp(url, "https://", strlen("https://")) == 0;
    CURLU *parts = curl_url();
    char *host = NULL;
    bool is_good = (is_secure || strncasecmp(url, "http://", strlen("http://")) == 0) &&
                   !strpbrk(url, "@?#") && parts && !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                   !curl_url_get(parts, CURLUPART_HOST, &host, 0);
    endpoint->is_loopback = is_good && names_loopback(host);
    curl_free(host);
    curl_url_cleanup(parts);
    if (!is_good)
        return error_set(error, STATUS_INVALID,
                         "a server's URL is https://HOST:PORT, with no user and no query");
    if (!is_secure && !endpoint->is_loopback)
        return error_set(error, STATUS_INVALID,
                         "a server on another machine must be reached by https://, or the token "
                         "would cross the network in the clear");
    size_t length = strlen(url);
    endpoint->base = strndup(url, length - (url[length - 1] == '/'));
    snprintf(endpoint->name, sizeof endpoint->name, "%s", url);
    return endpoint->base ? STATUS_OK : error_no_memory(error);
}

static enum status read_credentials(const char *token, const char *ca_file,
                                    struct endpoint *endpoint, struct error *error)
{
    for (const char *at = token; at && *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_set(error, STATUS_INVALID, "the token has a character that no token has");
    if (ca_file && access(ca_file, R_OK) != 0)
        return error_set(error, STATUS_IO, "cannot read '%s': %s", ca_file, strerror(errno));
    bool has_token = token && *token;
    endpoint->authorization = has_token ? path_format("Authorization: Bearer %s", token) : NULL;
    endpoint->ca_file = ca_file ? strdup(ca_file) : NULL;
    return (has_token && !endpoint->authorization) || (ca_file && !endpoint->ca_file)
               ? error_no_memory(error)
               : STATUS_OK;
}

enum status remote_open(const char *url, const char *token, const char *ca_file,
                        const struct monitor *monitor, struct remote **remote, struct error *error)
{
    enum status status = make(monitor, remote, error);
    if (!status)
        status = read_url(url, &(*remote)->endpoint, error);
    if (!status)
        status = read_credentials(token, ca_file, &(*remote)->endpoint, error);
    return finish_opening(status, remote, error);
}

/* In a shared folder, anyone could put a socket beside the file, and be sent its statements. */
static bool is_trusted(char *path)
{
    struct stat socket, database;
    char *suffix = strrchr(path, '.');
    bool is_socket = lstat(path, &socket) == 0 && S_ISSOCK(socket.st_mode);
    *suffix = '\0';
    bool has_file = stat(path, &database) == 0;
    *suffix = '.';
    return is_socket && has_file &&
           (socket.st_uid == geteuid() || socket.st_uid == database.st_uid || socket.st_uid == 0);
}

/* Gives errno. */
static int knock(const struct sockaddr_un *address)
{
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno;
    int cause = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    return cause;
}

static enum status use_socket(struct remote *remote, const char *path,
                              const struct sockaddr_un *address, struct error *error)
{
    struct endpoint *endpoint = &remote->endpoint;
    endpoint->base = strdup("http://localhost");
    endpoint->socket_path = strdup(address->sun_path);
    endpoint->is_loopback = true;
    snprintf(endpoint->name, sizeof endpoint->name, "'%s'", path);
    return endpoint->base && endpoint->socket_path ? STATUS_OK : error_no_memory(error);
}

enum status remote_open_local(const char *database, const struct monitor *monitor,
                              struct remote **remote, struct error *error)
{
    *remote = NULL;
    struct sockaddr_un address;
    int folder = -1;
    char *path = socket_path_of(database);
    bool is_there = path && is_trusted(path) && socket_path_address(path, &address, &folder);
    int cause = is_there ? knock(&address) : ENOENT;
    enum status status = STATUS_OK;
    if (cause == EACCES) {
        status = error_set(error, STATUS_DENIED, "another user's server holds '%s'", database);
        error_hint(error, "run this as that user, or give --server URL and SIGHTLINE_TOKEN");
    } else if (!cause) {
        status = make(monitor, remote, error);
        if (!status)
            status = use_socket(*remote, path, &address, error);
        status = finish_opening(status, remote, error);
    }
    if (*remote)
        (*remote)->socket_folder = folder;
    else if (folder >= 0)
        close(folder);
    free(path);
    return status;
}

long remote_delete(struct remote *remote, const char *collection, const char *id)
{
    struct error ignored;
    char *path = path_format("/v1/%s/%s", collection, id);
    enum status status =
        path ? exchange_start(&remote->side, &remote->endpoint, "DELETE", path, NULL, &ignored)
             : STATUS_NO_MEMORY;
    free(path);
    int64_t end_us = clock_monotonic_us() + PATIENCE_S * SECOND_US / 6;
    while (!status && !remote->side.has_ended && clock_monotonic_us() < end_us)
        exchange_wait(&remote->side, &remote->waker, REMOTE_TICK_MS);
    long http_status = status ? 0 : exchange_status(&remote->side);
    exchange_drop(&remote->side);
    return http_status;
}

void remote_forget_session(struct remote *remote)
{
    exchange_drop(&remote->hold);
    json_decref(remote->session);
    remote->session = NULL;
}

/* Hanging up would do, but then the next command might come before the rollback. */
static void end_session(struct remote *remote)
{
    if (remote->session)
        remote_delete(remote, "sessions",
                      json_string_value(json_object_get(remote->session, "session")));
    remote_forget_session(remote);
}

static enum status read_session(struct remote *remote, struct error *error)
{
    const char *line = NULL;
    size_t length = 0;
    int64_t end_us = clock_monotonic_us() + PATIENCE_S * SECOND_US;
    while (!exchange_take_line(&remote->hold, &line, &length)) {
        if (remote->hold.has_ended && exchange_status(&remote->hold) != 200)
            return exchange_failure(&remote->hold, &remote->endpoint, error);
        if (monitor_cancelled(remote->monitor))
            return error_interrupted(error);
        if (remote->hold.has_ended || clock_monotonic_us() > end_us)
            break;
        exchange_wait(&remote->hold, &remote->waker, REMOTE_TICK_MS);
    }
    json_t *about = line ? json_loadb(line, length, 0, NULL) : NULL;
    if (json_is_string(json_object_get(about, "session"))) {
        remote->session = about;
        return STATUS_OK;
    }
    json_decref(about);
    return error_set(error, STATUS_IO, "%s does not answer as Sightline does",
                     remote->endpoint.name);
}

enum status remote_ensure_session(struct remote *remote, struct error *error)
{
    if (remote->session && remote->is_script == remote->wants_script) {
        const char *line = NULL;
        size_t length = 0;
        exchange_wait(&remote->hold, &remote->waker, 0);
        while (exchange_take_line(&remote->hold, &line, &length))
            continue; /* heartbeats */
        return STATUS_OK;
    }
    end_session(remote);
    remote->is_script = remote->wants_script;
    json_t *body = json_pack("{sb}", "script", remote->is_script);
    enum status status =
        body ? exchange_start(&remote->hold, &remote->endpoint, "POST", "/v1/sessions", body, error)
             : error_no_memory(error);
    if (!status)
        status = read_session(remote, error);
    if (status)
        remote_forget_session(remote);
    return status;
}

void remote_close(struct remote *remote)
{
    if (!remote)
        return;
    remote_end(remote);
    end_session(remote);
    exchange_free(&remote->hold);
    exchange_free(&remote->statement);
    exchange_free(&remote->side);
    waker_close(&remote->waker);
    if (remote->socket_folder >= 0)
        close(remote->socket_folder);
    free(remote->endpoint.base);
    free(remote->endpoint.authorization);
    free(remote->endpoint.ca_file);
    free(remote->endpoint.socket_path);
    free(remote);
}

const char *remote_url(const struct remote *remote)
{
    const char *told = json_string_value(json_object_get(remote->session, "url"));
    return told ? told : remote->endpoint.base;
}

void remote_interrupt(struct remote *remote)
{
    waker_wake(&remote->waker);
}

void remote_set_script(struct remote *remote, bool is_script)
{
    remote->wants_script = is_script;
}

void remote_set_time_limit(struct remote *remote, double seconds)
{
    const double longest = 1e9;
    remote->time_limit_s = seconds > 0 && seconds < longest ? seconds : 0;
}
