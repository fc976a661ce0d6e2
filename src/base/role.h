/* What a session's statements may do. Each role may do all that those before it may. */
#pragma once

enum role {
    ROLE_NONE, /* which no session has */
    ROLE_READER,
    ROLE_WRITER,
    ROLE_ADMIN,
};

static inline const char *role_name(enum role role)
{
    if (role == ROLE_ADMIN)
        return "admin";
    return role == ROLE_WRITER ? "writer" : "reader";
}
