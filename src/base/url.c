#include "base/url.h"

#include "base/files.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool url_has_scheme(const char *url, const char *scheme)
{
    size_t length = strlen(scheme);
    return strncasecmp(url, scheme, length) == 0 && strncmp(url + length, "://", 3) == 0;
}

/* A part that is not there is no failure. */
static bool copy_part(CURLU *parts, CURLUPart which, CURLUcode missing, char **copy)
{
    char *part = NULL;
    CURLUcode code = curl_url_get(parts, which, &part, CURLU_URLDECODE);
    *copy = part ? strdup(part) : NULL;
    curl_free(part);
    return *copy || code == missing;
}

static bool parse_server(const char *server, struct url *url)
{
    CURLU *parts = curl_url();
    char *port = NULL;
    bool valid = parts && !curl_url_set(parts, CURLUPART_URL, server, CURLU_NON_SUPPORT_SCHEME) &&
                 copy_part(parts, CURLUPART_USER, CURLUE_NO_USER, &url->user) &&
                 copy_part(parts, CURLUPART_PASSWORD, CURLUE_NO_PASSWORD, &url->password) &&
                 copy_part(parts, CURLUPART_PORT, CURLUE_NO_PORT, &port) &&
                 copy_part(parts, CURLUPART_HOST, CURLUE_NO_HOST, &url->host) && url->host;
    if (port)
        url->port = (int)strtol(port, NULL, 10);
    free(port);
    curl_url_cleanup(parts);
    return valid;
}

static char *unescape(const char *path)
{
    int length = 0;
    char *plain = curl_easy_unescape(NULL, path, 0, &length);
    char *copy = plain && strlen(plain) == (size_t)length ? strdup(plain) : NULL;
    curl_free(plain);
    return copy;
}

static void drop_brackets(char *host)
{
    size_t length = strlen(host);
    if (host[0] == '[') {
        memmove(host, host + 1, length - 2);
        host[length - 2] = '\0';
    }
}

static enum status not_valid(const char *hint, struct error *error)
{
    error_format(error, STATUS_INVALID, "the URL is not valid");
    error_hint(error, "%s", hint);
    return STATUS_INVALID;
}

static enum status parse(const char *text, struct url *url, struct error *error)
{
    const char *form = "write it as scheme://host:port/path";
    const char *authority = strstr(text, "://");
    if (!authority)
        return not_valid(form, error);
    const char *rest = authority + 3 + strcspn(authority + 3, "/#?");
    /* An unescaped password would be read as the host and the path, and then be shown. */
    if (strchr(rest, '@'))
        return not_valid("in a password or a path, write / as %2F, # as %23, ? as %3F and @ as %40",
                         error);
    if (strchr(rest, '?'))
        return not_valid("options go in WITH (...), not after a question mark", error);
    char *server = strndup(text, (size_t)(rest - text));
    bool valid = server && *rest != '#' && parse_server(server, url);
    free(server);
    url->path = unescape(rest + (*rest == '/'));
    if (!valid || !url->path)
        return not_valid(form, error);
    if (url->port == URL_NO_PORT)
        return error_set(error, STATUS_INVALID, "the URL needs a port, as in %s:9000", url->host);
    url->endpoint = path_format("%s:%d", url->host, url->port);
    drop_brackets(url->host);
    return url->endpoint ? STATUS_OK : error_no_memory(error);
}

enum status url_parse(const char *text, int default_port, struct url *url, struct error *error)
{
    *url = (struct url){.port = default_port};
    enum status status = parse(text, url, error);
    if (status)
        url_free(url);
    return status;
}

void url_free(struct url *url)
{
    free(url->user);
    free(url->password);
    free(url->host);
    free(url->path);
    free(url->endpoint);
    *url = (struct url){0};
}
