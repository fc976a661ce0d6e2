#include "sql/traits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool defines_view_or_macro(const struct tokens *tokens)
{
    static const char *const kinds[] = {"view", "macro", "function", NULL};
    const size_t most_words_before = 4; /* CREATE OR REPLACE TEMP */
    bool found = false;
    for (size_t i = 1; i <= most_words_before; i++)
        found |= token_is_any(tokens, i, kinds);
    return found && token_is(tokens, 0, "create");
}

static bool is_pipe(const char *path)
{
    struct stat file;
    return strcmp(path, "/dev/stdin") == 0 ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

bool reads_a_pipe(const struct tokens *tokens)
{
    bool found = false;
    for (size_t i = 0; !found && i < tokens->count; i++) {
        char *path = token_is(tokens, i - 1, "to") ? NULL : token_string(tokens, i);
        found = path && is_pipe(path);
        free(path);
    }
    return found;
}

bool may_have_outer_range_join(const struct tokens *tokens)
{
    static const char *const outer[] = {"left", "right", "full", "outer", NULL};
    static const char *const inequalities[] = {"between", "<", ">", NULL};
    bool joined = false;
    for (size_t i = 0; i < tokens->count; i++) {
        joined |= token_is(tokens, i, "join") && token_is_any(tokens, i - 1, outer);
        if (joined && token_is_any(tokens, i, inequalities))
            return true;
    }
    return false;
}

bool sets_threads(const struct tokens *tokens)
{
    static const char *const verbs[] = {"set", "reset", "pragma", NULL};
    size_t name = 1 + token_is(tokens, 1, "global");
    return token_is_any(tokens, 0, verbs) &&
           (token_names(tokens, name, "threads") || token_names(tokens, name, "worker_threads"));
}
