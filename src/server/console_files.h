/* The console's files. web/build.mjs writes the table. */
#pragma once

#include <stddef.h>

struct console_file {
    const char *path; /* "/index.html", or "/assets/" and a name that holds its content's hash */
    const char *type;
    const char *etag;
    const unsigned char *gzip;
    size_t gzip_size, size;
};

/* Ends with a NULL path. */
extern const struct console_file console_files[];
