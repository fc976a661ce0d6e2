/* What every use of libcurl needs. */
#pragma once

#include "base/error.h"

/* The URL's host and port. Users and passwords can stand before the host, and tokens after it, so
 * only this is shown. */
enum status http_name_server(const char *url, char *server, size_t size, struct error *error);

/* The file of trusted certificates, or NULL. A bundled library was built for another machine, so
 * its own default names no file here. */
const char *http_find_certificates(void);
