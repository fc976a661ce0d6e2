/* What a session's statements may do. Each role may do all that those before it may. */
#pragma once

enum role {
    ROLE_READER = 1,
    ROLE_WRITER,
    ROLE_ADMIN,
};
