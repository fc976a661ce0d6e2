/* GET /v1/cameras/{camera}/frame. */
#include "server/internal.h"

#include <string.h>

enum {
    USUAL_WIDTH = 640,
    MIN_WIDTH = 16,
    MAX_WIDTH = 16384,
};

void route_frame(struct request *request)
{
    int64_t width = USUAL_WIDTH;
    if (!request_integer(request, "width", MIN_WIDTH, MAX_WIDTH, &width))
        return;
    struct sightline_error error;
    char *text = NULL;
    if (!sightline_get_frame(request_database(request), request_parameter(request, "camera"),
                             (int)width, &text, &error))
        reply_taken(request, MHD_HTTP_OK, "application/json", text, strlen(text));
    else if (error.status == SIGHTLINE_ERROR_INVALID)
        reply_error(request, MHD_HTTP_NOT_FOUND, "not_found", "%s", error.message);
    else
        reply_failure(request, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
}
