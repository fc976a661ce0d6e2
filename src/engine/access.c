#include "engine/engine.h"

#include "sql/access/tokens.h"

bool sightline_has_tokens(struct sightline *db)
{
    return !db->remote && access_has_tokens(db->session.site);
}

enum sightline_status sightline_authenticate(struct sightline *db, const char *token,
                                             enum sightline_role *role,
                                             struct sightline_error *error)
{
    struct error failure;
    enum role found = ROLE_READER;
    enum status status = engine_check_local(db, "checking a token", &failure);
    if (!status)
        status = access_authenticate(db->session.site, token, &found, &failure);
    if (!status)
        *role = (enum sightline_role)found;
    return engine_report(status, &failure, error);
}
