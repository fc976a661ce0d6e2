#include "base/redact.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define HIDDEN "\x1A" /* stands for a byte until its run is shortened */
#define MASK "***"

static bool is_webhook(const char *url)
{
    return strncasecmp(url, "http://", strlen("http://")) == 0 ||
           strncasecmp(url, "https://", strlen("https://")) == 0;
}

/* `host` is what follows the scheme, in a URL whose user information is hidden already. */
static void hide_path(char *host)
{
    char *path = host + strcspn(host, "/ \t\r\n\"'");
    if (*path == '/')
        memset(path + 1, *HIDDEN, strcspn(path + 1, " \t\r\n\"'"));
}

static bool ends_with(const char *text, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - text) >= length && strncasecmp(end - length, word, length) == 0;
}

/* Whether the URL whose "://" is at `colon` comes as in INTO 'https://... or NOTIFY 'https://... */
static bool is_sinks_webhook(const char *text, const char *colon)
{
    const char *at = colon;
    while (at > text && isalpha((unsigned char)at[-1]))
        at--;
    if (!is_webhook(at))
        return false;
    while (at > text && strchr(" \t\r\n'$", at[-1]))
        at--;
    return ends_with(text, at, "into") || ends_with(text, at, "notify");
}

static bool ends_with_secret_name(const char *text, const char *end)
{
    static const char *const names[] = {
        "password",   "passwd", "pwd",    "pass", "psw",       "pas",        "secret",      "token",
        "passphrase", "auth",   "apikey", "_key", "signature", "credential", "credentials", NULL};
    for (const char *const *name = names; *name; name++)
        if (ends_with(text, end, *name))
            return true;
    return false;
}

bool is_secret_name(const char *name)
{
    return ends_with_secret_name(name, name + strlen(name)) || strcasestr(name, "password") ||
           strcasecmp(name, "pw") == 0;
}

/* The value of the first key that names a secret or a user, from `text` up to `end`; or NULL. */
static const char *find_secret_value(const char *text, const char *end, bool *is_secret)
{
    const char *first = NULL;
    *is_secret = false;
    for (const char *at = text; at < end; at++) {
        if (*at != '=')
            continue;
        bool names_secret = ends_with_secret_name(text, at);
        *is_secret |= names_secret;
        if (!first &&
            (names_secret || ends_with(text, at, "user") || ends_with(text, at, "username")))
            first = at + 1;
    }
    return *is_secret ? first : NULL;
}

/* A URL in a text, from after its "://". */
struct found_url {
    const char *start, *end;
    const char *colon;  /* the first, if it comes before any slash; or NULL */
    bool has_bad_port;  /* so what follows that colon is a password */
    const char *at;     /* that ends the user information, or NULL */
    const char *secret; /* from here to the end; or NULL */
};

static void find_colon(struct found_url *url)
{
    const char *host_end = url->start;
    if (*host_end == '[')
        host_end += strcspn(host_end, "]" SPACES);
    host_end += strcspn(host_end, ":/\"'" SPACES);
    if (*host_end != ':')
        return;
    url->colon = host_end;
    const char *port = host_end + 1;
    /* Our own hints say scheme://host:port. */
    size_t length = strncasecmp(port, "port", strlen("port")) == 0 ? strlen("port")
                                                                   : strspn(port, "0123456789");
    url->has_bad_port = !strchr(length ? "/?,.:;)'\"" SPACES : "'\"" SPACES, port[length]);
}

/* Where the quotes that a URL starts in close, with '' as one; or NULL if it is in none. */
static const char *find_closing_quote(const char *text, const char *scheme, const char *start)
{
    if (scheme == text || !strchr("'\"", scheme[-1]))
        return NULL;
    const char *at = start;
    while (*at && *at != '\n' && (*at != scheme[-1] || at[1] == scheme[-1]))
        at += *at == scheme[-1] ? 2 : 1;
    return at;
}

/* The end of the line, or the start of the next URL on it. */
static const char *find_furthest_end(const char *from)
{
    size_t length = strcspn(from, "\r\n");
    const char *next = memmem(from, length, "://", strlen("://"));
    return next ? next : from + length;
}

/* It takes the last @, since people leave slashes, quotes, spaces and @ in passwords unescaped. */
static struct found_url read_url(const char *text, const char *separator)
{
    const char *scheme = separator;
    while (scheme > text && (isalnum((unsigned char)scheme[-1]) || scheme[-1] == '+'))
        scheme--;
    struct found_url url = {.start = separator + strlen("://")};
    const char *closing = find_closing_quote(text, scheme, url.start);
    const char *word_end = url.start + strcspn(url.start, "\"" SPACES);
    find_colon(&url);
    /* In 'one','other' or 'one'||x the word goes on past its string. */
    bool is_closed =
        closing && closing < word_end && strchr(",;)]|", closing[1]) &&
        (!url.colon || !url.has_bad_port || memchr(url.start, '@', (size_t)(closing - url.start)));
    url.end = closing && (is_closed || closing + 1 >= word_end) ? closing : word_end;
    url.at = memrchr(url.start, '@', (size_t)(url.end - url.start));
    if (url.colon && (closing ? url.has_bad_port && !url.at : true)) {
        const char *later = memrchr(url.end, '@', (size_t)(find_furthest_end(url.end) - url.end));
        url.at = later ? later : url.at;
        url.end = later ? later + strcspn(later, "\"'" SPACES) : url.end;
    }
    bool is_secret = false;
    url.secret = find_secret_value(url.start, url.end, &is_secret);
    if (url.secret && scheme == text)
        url.end += strcspn(url.end, "\r\n");
    return url;
}

static void hide(char *text, const char *from, const char *end)
{
    if (from < end)
        memset(text + (from - text), *HIDDEN, (size_t)(end - from));
}

static void hide_credentials(char *text, struct found_url url)
{
    /* A question mark before the @ is the password's if a port cannot follow the colon. */
    const char *rest = url.at && url.has_bad_port ? url.at : url.start;
    const char *query = memchr(rest, '?', (size_t)(url.end - rest));
    if (query)
        hide(text, query + 1, url.end);
    if (url.secret)
        hide(text, url.secret, url.end);
    if (url.at)
        hide(text, url.start, url.at);
    else if (url.has_bad_port) /* its @ was forgotten, or has been cut off */
        hide(text, url.colon + 1, url.end);
}

/* As in admin:secret@host, whose scheme was left out or mistyped. */
static void hide_bare_logins(char *text)
{
    static const char breaks[] = "\"'" SPACES;
    for (char *word = text + strspn(text, breaks); *word; word += strspn(word, breaks)) {
        size_t length = strcspn(word, breaks);
        const char *colon = memchr(word, ':', length);
        const char *at = memrchr(word, '@', length);
        if (colon && at && colon > word && !memmem(word, length, "://", strlen("://")))
            hide(text, colon + 1, at);
        word += length;
    }
}

/* So that the asterisks do not tell a password's length. */
static void shorten_hidden(char *text)
{
    char *to = text;
    size_t run = 0;
    for (const char *from = text; *from; from++) {
        run = *from == *HIDDEN ? run + 1 : 0;
        if (run <= strlen(MASK))
            *to++ = *(run ? MASK : from);
    }
    *to = '\0';
}

static void hide_urls(char *text)
{
    for (const char *at = strstr(text, "://"); at; at = strstr(at, "://")) {
        bool hides_path = is_sinks_webhook(text, at);
        struct found_url url = read_url(text, at);
        hide_credentials(text, url);
        if (hides_path)
            hide_path(text + (url.start - text));
        at = url.end;
    }
    hide_bare_logins(text);
}

void redact_urls(char *text)
{
    hide_urls(text);
    shorten_hidden(text);
}

bool has_credentials(const char *text)
{
    for (const char *at = strstr(text, "://"); at; at = strstr(at + 1, "://")) {
        struct found_url url = read_url(text, at);
        bool has_user = url.at && (url.colon || url.at < url.start + strcspn(url.start, "/"));
        if (has_user || url.secret)
            return true;
    }
    return false;
}

bool may_be_part_of_login(const char *text)
{
    bool is_secret = false;
    find_secret_value(text, text + strlen(text), &is_secret);
    return is_secret || strchr(text, '@');
}

void redact_sink_url(char *url)
{
    hide_urls(url);
    if (is_webhook(url))
        hide_path(strstr(url, "://") + strlen("://"));
    shorten_hidden(url);
}
