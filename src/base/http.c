#include "base/http.h"

#include "base/array.h"
#include "base/files.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum status http_name_server(const char *url, char *server, size_t size, struct error *error)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    char *port = NULL;
    char *rest = NULL;
    bool valid = parts && !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                 !curl_url_get(parts, CURLUPART_HOST, &host, 0) &&
                 !curl_url_set(parts, CURLUPART_USER, NULL, 0) &&
                 !curl_url_set(parts, CURLUPART_PASSWORD, NULL, 0) &&
                 !curl_url_get(parts, CURLUPART_URL, &rest, 0) &&
                 /* A password with a slash in it makes the user's name read as the host. */
                 !strchr(rest, '@');
    if (valid) {
        curl_url_get(parts, CURLUPART_PORT, &port, 0);
        snprintf(server, size, "%s%s%s", host, port ? ":" : "", port ? port : "");
    }
    curl_free(host);
    curl_free(port);
    curl_free(rest);
    curl_url_cleanup(parts);
    if (!valid)
        return error_set(error, STATUS_INVALID,
                         "the address is not a valid http:// or https:// URL");
    return STATUS_OK;
}

const char *http_find_certificates(void)
{
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    static const char *const files[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Arch, Alpine */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, Red Hat */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* macOS, BSD */
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *file = getenv(variables[i]);
        if (file && *file)
            return file;
    }
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (path_is_file(files[i]))
            return files[i];
    return NULL;
}
