/* GET / and /assets/{name}: the console's files, which are kept compressed. */
#include "server/console_files.h"
#include "server/routes.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

static const struct console_file *find_file(const char *folder, const char *name)
{
    size_t length = strlen(folder);
    for (const struct console_file *file = console_files; file->path; file++)
        if (strncmp(file->path, folder, length) == 0 && strcmp(file->path + length, name) == 0)
            return file;
    return NULL;
}

static bool accepts_gzip(const struct request *request)
{
    const char *accepted = request_header(request, "Accept-Encoding");
    const char *gzip = accepted ? strcasestr(accepted, "gzip") : NULL;
    if (!gzip)
        return false;
    const char *weight = gzip + strlen("gzip");
    weight += strspn(weight, " ;");
    if (strncasecmp(weight, "q=", 2) != 0)
        return true;
    weight += 2;
    return strspn(weight, "0.") < strspn(weight, "0123456789.");
}

/* NULL for want of memory. */
static unsigned char *unpack(const struct console_file *file)
{
    unsigned char *bytes = malloc(file->size);
    z_stream stream = {.next_in = file->gzip,
                       .avail_in = (uInt)file->gzip_size,
                       .next_out = bytes,
                       .avail_out = (uInt)file->size};
    bool whole = bytes && inflateInit2(&stream, MAX_WBITS + 16) == Z_OK &&
                 inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    if (whole)
        return bytes;
    free(bytes);
    return NULL;
}

static void reply_with_file(struct request *request, const struct console_file *file,
                            const char *caching)
{
    const char *known = request_header(request, "If-None-Match");
    if (known && strstr(known, file->etag + strlen("W/"))) {
        reply_empty(request, 304);
    } else if (accepts_gzip(request)) {
        reply_static(request, file->type, file->gzip, file->gzip_size);
        reply_header(request, "Content-Encoding", "gzip");
    } else {
        unsigned char *bytes = unpack(file);
        bool failed = !bytes;
        reply_taken(request, 200, file->type, bytes, file->size);
        if (failed)
            return;
    }
    reply_header(request, "Cache-Control", caching);
    reply_header(request, "ETag", file->etag);
    reply_header(request, "Vary", "Accept-Encoding");
}

void route_console_page(struct request *request)
{
    /* A 304 carries it too, since a browser takes the headers of that over those that it kept. */
    static const char policy[] =
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
        "connect-src 'self'; media-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; img-src 'self' data: blob:";
    reply_with_file(request, find_file("/", "index.html"), "no-cache");
    const char *tiles = request_options(request)->map_tiles;
    char with_tiles[sizeof policy + 300];
    if (tiles)
        snprintf(with_tiles, sizeof with_tiles, "%s %.*s", policy, (int)server_origin_length(tiles),
                 tiles);
    reply_header(request, "Content-Security-Policy", tiles ? with_tiles : policy);
}

void route_console_asset(struct request *request)
{
    const struct console_file *file = find_file("/assets/", request_parameter(request, "name"));
    if (file)
        reply_with_file(request, file, "public, max-age=31536000, immutable");
    else
        reply_error(request, 404, "not_found", "the console has no such file; reload its page");
}
