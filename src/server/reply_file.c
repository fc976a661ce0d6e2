/* Range requests (RFC 9110, section 14). A header that asks for several ranges, or that makes no
 * sense, is ignored, as it may be. */
#include "server/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* False if there are no digits. Too many give the greatest value. */
static bool read_offset(const char **text, uint64_t *value)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits)
        *value = strtoull(*text, NULL, 10);
    *text += digits;
    return digits > 0;
}

/* Gives the status. `*end` is past the last byte. */
static int choose_range(const char *header, uint64_t size, uint64_t *start, uint64_t *end)
{
    if (!header || strncasecmp(header, "bytes=", strlen("bytes=")) != 0)
        return MHD_HTTP_OK;
    header += strlen("bytes=");
    uint64_t first = 0, last = UINT64_MAX;
    bool has_first = read_offset(&header, &first);
    if (*header++ != '-')
        return MHD_HTTP_OK;
    bool has_last = read_offset(&header, &last);
    if (*header || (!has_first && !has_last) || last < first)
        return MHD_HTTP_OK;
    *start = has_first ? first : last < size ? size - last : 0;
    *end = has_first && last < size ? last + 1 : size;
    return *start < *end ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_RANGE_NOT_SATISFIABLE;
}

void reply_file(struct request *request, const char *type, int file)
{
    struct stat about;
    if (fstat(file, &about) != 0) {
        reply_error(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "io", "cannot read the file: %s",
                    strerror(errno));
        close(file);
        return;
    }
    uint64_t size = (uint64_t)about.st_size, start = 0, end = size;
    char tag[64], range[80];
    snprintf(tag, sizeof tag, "\"%" PRIx64 "-%" PRIx64 "\"", (uint64_t)about.st_mtime, size);
    const char *condition = request_header(request, MHD_HTTP_HEADER_IF_RANGE);
    int status =
        condition && strcmp(condition, tag) != 0
            ? MHD_HTTP_OK
            : choose_range(request_header(request, MHD_HTTP_HEADER_RANGE), size, &start, &end);
    struct MHD_Response *response = NULL;
    if (status == MHD_HTTP_RANGE_NOT_SATISFIABLE) {
        reply_error(request, status, "invalid", "the range is outside the %" PRIu64 " bytes", size);
        snprintf(range, sizeof range, "bytes */%" PRIu64, size);
    } else {
        response = MHD_create_response_from_fd_at_offset64(end - start, file, start);
        reply_with(request, status, type, response);
        reply_header(request, MHD_HTTP_HEADER_ETAG, tag);
        snprintf(range, sizeof range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, start, end - 1,
                 size);
    }
    if (!response)
        close(file);
    reply_header(request, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    if (status != MHD_HTTP_OK)
        reply_header(request, MHD_HTTP_HEADER_CONTENT_RANGE, range);
}
