#include "vision/link/address.h"

#include "base/array.h"
#include "base/text.h"
#include "base/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* FFmpeg cuts longer ones short without a word. */
    MAX_RTSP_CREDENTIALS = 127,
    MAX_LENGTH = 1000,
};

static const struct scheme {
    const char *name;
    enum address_kind kind;
    bool uses_tls;
} schemes[] = {
    {"rtsp", ADDRESS_RTSP, false},
    {"rtsps", ADDRESS_RTSP, true},
    {"http", ADDRESS_HTTP, false},
    {"https", ADDRESS_HTTP, true},
};

struct piece {
    const char *bytes; /* NULL if it is absent */
    size_t length;
};

struct parts {
    struct piece user, password, server, host;
    const char *rest; /* from the slash or question mark on */
};

static const struct scheme *scheme_of(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (url_has_scheme(text, schemes[i].name))
            return &schemes[i];
    return NULL;
}

enum address_kind address_kind_of(const char *text)
{
    const struct scheme *scheme = scheme_of(text);
    if (scheme)
        return scheme->kind;
    bool is_device = strncmp(text, "/dev/video", strlen("/dev/video")) == 0 ||
                     strncmp(text, "/dev/v4l/", strlen("/dev/v4l/")) == 0;
    return is_device ? ADDRESS_DEVICE : ADDRESS_FILE;
}

static bool split_server(struct piece server, struct piece *host)
{
    const char *at = server.bytes;
    const char *end = at + server.length;
    bool bracketed = at < end && *at == '[';
    at += bracketed;
    host->bytes = at;
    while (at < end && (isalnum((unsigned char)*at) || strchr(bracketed ? ":.%" : "-._", *at)))
        at++;
    host->length = (size_t)(at - host->bytes);
    if (host->length == 0 || (bracketed && (at == end || *at != ']')))
        return false;
    at += bracketed;
    if (at == end)
        return true;
    size_t digits = strspn(at + 1, "0123456789");
    long port = strtol(at + 1, NULL, 10);
    return *at == ':' && at + 1 + digits == end && port >= 1 && port <= 65535;
}

/* Reads the first `length` bytes as [user[:password]@]host[:port]. */
static bool split_at(const char *text, size_t length, struct parts *parts)
{
    const char *at = memrchr(text, '@', length);
    const char *server = at ? at + 1 : text;
    *parts =
        (struct parts){.server = {server, (size_t)(text + length - server)}, .rest = text + length};
    if (at) {
        const char *colon = memchr(text, ':', (size_t)(at - text));
        parts->user = (struct piece){text, (size_t)((colon ? colon : at) - text)};
        if (colon)
            parts->password = (struct piece){colon + 1, (size_t)(at - colon - 1)};
        if (strcspn(text, "/?") < parts->user.length)
            return false;
    }
    return split_server(parts->server, &parts->host);
}

/* The host may end at any slash or question mark, since a password may hold those. Guessing among
 * several places could send a part of the password to a stranger. */
static enum status split(const char *text, bool has_password_option, struct parts *parts,
                         struct error *error)
{
    size_t found = 0;
    for (size_t end = strcspn(text, "/?");; end += 1 + strcspn(text + end + 1, "/?")) {
        struct parts reading;
        if (split_at(text, end, &reading) && found++ == 0)
            *parts = reading;
        if (!text[end] || (found && has_password_option && !parts->password.bytes))
            break;
    }
    if (found == 1)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "%s",
                 found ? "the camera's address can be read in two ways, since it has an @ after a "
                         "/ or a ?"
                       : "the camera's address has no host, or a bad port");
    error_hint(error, "%s",
               found ? "Give the password as WITH (user = '...', password = '...'). Or write / as "
                       "%2F and ? as %3F in the password, and @ as %40 in the path."
                     : "After the scheme, write user:password@host:port/path; only the host is "
                       "needed.");
    return STATUS_INVALID;
}

static bool is_escape(struct piece piece, size_t at)
{
    return piece.bytes[at] == '%' && at + 2 < piece.length &&
           isxdigit((unsigned char)piece.bytes[at + 1]) &&
           isxdigit((unsigned char)piece.bytes[at + 2]) && strncmp(piece.bytes + at, "%00", 3) != 0;
}

/* Whether it has a %, and each starts an escape. */
static bool looks_escaped(struct piece piece)
{
    bool any = false;
    for (size_t i = 0; i < piece.length; i++) {
        if (piece.bytes[i] == '%' && !is_escape(piece, i))
            return false;
        any |= piece.bytes[i] == '%';
    }
    return any;
}

static void add_escaped(struct text *url, struct piece piece, const char *special)
{
    for (size_t i = 0; i < piece.length; i++) {
        unsigned char byte = (unsigned char)piece.bytes[i];
        if (byte <= ' ' || byte > '~' || strchr(special, byte))
            text_add(url, "%%%02X", byte);
        else
            text_add_bytes(url, piece.bytes + i, 1);
    }
}

static void add_credential(struct text *url, struct piece piece, bool is_escaped)
{
    add_escaped(url, piece, is_escaped ? "/?#@[]\\" : "%/?#@[]\\");
}

static struct piece whole(const char *text)
{
    return (struct piece){text, strlen(text)};
}

static enum status add_reading(struct address *address, const struct scheme *scheme,
                               const struct parts *parts, const bool escaped[2],
                               struct error *error)
{
    struct text url = {0};
    text_add(&url, "%s://", scheme->name);
    size_t start = url.length;
    add_credential(&url, parts->user, escaped[0]);
    if (address->has_credentials)
        text_add(&url, ":");
    add_credential(&url, parts->password, escaped[1]);
    size_t credentials = url.length - start;
    text_add(&url, "%s%s", address->has_credentials ? "@" : "", address->place);
    add_escaped(&url, whole(parts->rest), "");
    size_t length = url.length;
    address->readings[address->reading_count] = text_take(&url);
    if (!address->readings[address->reading_count++])
        return error_no_memory(error);
    if (scheme->kind == ADDRESS_RTSP && credentials > MAX_RTSP_CREDENTIALS)
        return error_set(error, STATUS_LIMIT,
                         "an RTSP user and password may have %d bytes together; one that a URL "
                         "must escape counts as three",
                         MAX_RTSP_CREDENTIALS - 1);
    if (length > MAX_LENGTH)
        return error_set(error, STATUS_LIMIT, "a camera's address may have %d bytes", MAX_LENGTH);
    return STATUS_OK;
}

/* Some cameras take their password in the path, as in /user=admin&password=secret. */
static char *show(const struct scheme *scheme, const struct address *address, const char *rest)
{
    size_t length = strcspn(rest, "?=&;#");
    struct text shown = {0};
    text_add(&shown, "%s://%s%s", scheme->name, address->has_credentials ? "***@" : "",
             address->place);
    add_escaped(&shown, (struct piece){rest, length}, "@");
    if (rest[length])
        text_add(&shown, "%c***", rest[length]);
    return text_take(&shown);
}

static enum status parse_url(const struct scheme *scheme, const char *text, const char *user,
                             const char *password, struct address *address, struct error *error)
{
    struct parts parts = {0};
    if (split(strstr(text, "://") + strlen("://"), password != NULL, &parts, error))
        return error->status;
    const bool escaped[2] = {!user && looks_escaped(parts.user),
                             !password && looks_escaped(parts.password)};
    parts.user = user ? whole(user) : parts.user;
    parts.password = password ? whole(password) : parts.password;
    if (password && !parts.user.bytes)
        return error_set(error, STATUS_INVALID, "a camera with a password needs a user too");
    if (user && strchr(user, ':'))
        return error_set(error, STATUS_INVALID, "a camera's user cannot have a colon in its name");
    address->uses_tls = scheme->uses_tls;
    address->has_credentials = parts.user.bytes != NULL;
    address->host = strndup(parts.host.bytes, parts.host.length);
    address->place = strndup(parts.server.bytes, parts.server.length);
    address->shown = address->place ? show(scheme, address, parts.rest) : NULL;
    if (!address->host || !address->shown)
        return error_no_memory(error);
    if (add_reading(address, scheme, &parts, escaped, error))
        return error->status;
    return escaped[1] ? add_reading(address, scheme, &parts, (bool[]){escaped[0], false}, error)
                      : STATUS_OK;
}

enum status address_parse(const char *text, const char *user, const char *password,
                          struct address *address, struct error *error)
{
    *address = (struct address){.kind = address_kind_of(text)};
    const struct scheme *scheme = scheme_of(text);
    if (scheme)
        return parse_url(scheme, text, user, password, address, error);
    if (strstr(text, "://"))
        return error_set(error, STATUS_INVALID,
                         "a camera's address starts with rtsp, rtsps, http, https or /dev/video");
    address->readings[address->reading_count++] = strdup(text);
    address->place = strdup(text);
    address->shown = strdup(text);
    return address->readings[0] && address->place && address->shown ? STATUS_OK
                                                                    : error_no_memory(error);
}

void address_free(struct address *address)
{
    for (size_t i = 0; i < address->reading_count; i++)
        free(address->readings[i]);
    free(address->host);
    free(address->place);
    free(address->shown);
    *address = (struct address){0};
}
