#include "sql/names.h"

#include <stdlib.h>
#include <string.h>

char *token_name(const struct tokens *tokens, size_t index)
{
    if (index >= tokens->count)
        return NULL;
    struct token token = tokens->items[index];
    if (token.kind == TOKEN_WORD)
        return strndup(tokens->text + token.start, token.end - token.start);
    if (token.kind != TOKEN_QUOTED_NAME)
        return token_string(tokens, index);
    char *name = malloc(token.end - token.start);
    if (!name)
        return NULL;
    size_t length = 0;
    for (size_t i = token.start + 1; i + 1 < token.end; i++) {
        name[length++] = tokens->text[i];
        i += tokens->text[i] == '"';
    }
    name[length] = '\0';
    return name;
}

static bool is_name(const struct tokens *tokens, size_t index)
{
    if (index >= tokens->count)
        return false;
    struct token token = tokens->items[index];
    return token.kind == TOKEN_WORD ||
           (token.kind == TOKEN_QUOTED_NAME && token.end - token.start > strlen("\"\""));
}

enum status qualified_name_read(const struct tokens *tokens, size_t index,
                                struct qualified_name *name, struct error *error)
{
    *name = (struct qualified_name){.first = index, .end = index};
    for (; !name->catalog && is_name(tokens, index); index += 2) {
        name->catalog = name->schema;
        name->schema = name->name;
        name->name = token_name(tokens, index);
        name->end = index + 1;
        if (!name->name)
            return error_no_memory(error);
        if (!token_is(tokens, index + 1, "."))
            break;
    }
    return STATUS_OK;
}

void qualified_name_free(struct qualified_name *name)
{
    free(name->catalog);
    free(name->schema);
    free(name->name);
    *name = (struct qualified_name){0};
}
