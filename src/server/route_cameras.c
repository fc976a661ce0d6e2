/* GET /v1/cameras. */
#include "server/internal.h"

#include <string.h>

void route_cameras(struct request *request)
{
    struct sightline_error error;
    char *text = NULL;
    if (sightline_list_cameras(request_database(request), &text, &error))
        reply_failure(request, MHD_HTTP_SERVICE_UNAVAILABLE, &error);
    else
        reply_taken(request, MHD_HTTP_OK, "application/json", text, strlen(text));
}
