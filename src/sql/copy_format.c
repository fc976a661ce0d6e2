#include "sql/copy_format.h"

#include "base/array.h"
#include "base/files.h"
#include "sql/concepts/graph_formats.h"
#include "sql/geo/geojson_copy.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct copy_format *const formats[] = {&mot_format,       &turtle_format,
                                                    &jsonld_format,    &copy_as_geojson,
                                                    &copy_as_geojsonl, &copy_as_geojsonseq};

/* Whether the path is all that follows TO, but for options in parentheses that name no format. */
static bool leaves_format_to_path(const struct tokens *tokens, size_t to)
{
    size_t open = to + 2 + token_is(tokens, to + 2, "with");
    if (open >= tokens->count)
        return to + 2 == tokens->count;
    for (size_t i = open; i < tokens->count; i++)
        if (token_names(tokens, i, "format"))
            return false;
    return token_is(tokens, open, "(") && tokens->items[open].partner + 1 == tokens->count;
}

const struct copy_format *copy_format_find(const struct tokens *tokens, size_t to, size_t *name)
{
    if (!token_is(tokens, 0, "copy"))
        return NULL;
    for (*name = to + 2; *name < tokens->count; ++*name)
        for (size_t i = 0; token_is(tokens, *name - 1, "format") && i < COUNT_OF(formats); i++)
            if (token_names(tokens, *name, formats[i]->query->name))
                return formats[i];
    *name = 0;
    const struct copy_format *found = NULL;
    char *path = leaves_format_to_path(tokens, to) ? token_string(tokens, to + 1) : NULL;
    if (path && strcasecmp(path_extension(path), ".gz") == 0)
        path[strlen(path) - strlen(".gz")] = '\0';
    for (size_t i = 0; path && i < COUNT_OF(formats); i++)
        if (formats[i]->extension && strcasecmp(path_extension(path), formats[i]->extension) == 0)
            found = formats[i];
    free(path);
    return found;
}
