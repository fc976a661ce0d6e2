#include "server/internal.h"

bool auth_has_tokens(const struct server *server)
{
    (void)server;
    return false;
}

bool auth_still_holds(struct server *server, const char *token)
{
    (void)token;
    return !auth_has_tokens(server);
}

bool auth_request(struct request *request)
{
    request->role = ACCESS_ADMIN;
    return true;
}

void route_me(struct request *request)
{
    reply_json(request, MHD_HTTP_OK,
               json_pack("{ss sb ss}", "role", "admin", "needs_token", false, "version",
                         sightline_version()));
}
