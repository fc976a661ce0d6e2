/* CREATE TOKEN, DROP TOKEN and SHOW TOKENS. The site keeps the hash of each secret. */
#pragma once

#include "base/role.h"
#include "sql/site/site.h"

extern const struct site_kind access_token_kind;

/* Both are safe on any thread. An expired token counts, so that time alone opens no server. */
bool access_has_tokens(struct site *site);
enum status access_authenticate(struct site *site, const char *secret, enum role *role,
                                struct error *error);
