/* The parts of scheme://user:password@host:port/path, for the schemes that libcurl does not speak
 * itself. The path is all that follows the slash, since a # is common in an MQTT topic. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum {
    URL_NO_PORT = -1,
};

/* It owns its strings, whose %XX escapes are undone. */
struct url {
    char *user, *password; /* or NULL */
    char *host;            /* an IPv6 address has no brackets */
    int port;
    char *path;     /* without its first slash; may be empty */
    char *endpoint; /* host:port, which is safe to show */
};

/* In any letter case. `scheme` is as in "tcp". */
bool url_has_scheme(const char *url, const char *scheme);

/* With URL_NO_PORT for a default, the URL must have a port. No error quotes the URL. */
enum status url_parse(const char *text, int default_port, struct url *url, struct error *error);
void url_free(struct url *url);
