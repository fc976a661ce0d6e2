/* A camera's address, as people type it: with any characters in its password. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum address_kind {
    ADDRESS_FILE,
    ADDRESS_DEVICE,
    ADDRESS_RTSP,
    ADDRESS_HTTP,
};

enum {
    MAX_READINGS = 2,
};

/* All zeros is none. */
struct address {
    enum address_kind kind;
    bool uses_tls, has_credentials;
    /* For FFmpeg, with the credentials escaped. A typed password with %41 in it has two readings:
     * the first takes that for an A. */
    char *readings[MAX_READINGS];
    size_t reading_count;
    char *host;  /* without brackets; NULL for a file or a device */
    char *place; /* host:port, or the path: for messages */
    char *shown; /* all but what may be secret */
};

/* ADDRESS_FILE also for a scheme that no camera has. */
enum address_kind address_kind_of(const char *text);

/* `user` and `password` may be NULL, and replace those in the text. No error quotes any of the
 * three. Free it after a failure too. */
enum status address_parse(const char *text, const char *user, const char *password,
                          struct address *address, struct error *error);
void address_free(struct address *address);
