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

/* The path after `to` without any .gz, for the caller to free; or NULL if a FORMAT is given. */
static char *telling_path(const struct tokens *tokens, size_t to)
{
    char *path = leaves_format_to_path(tokens, to) ? token_string(tokens, to + 1) : NULL;
    if (path && strcasecmp(path_extension(path), ".gz") == 0)
        path[strlen(path) - strlen(".gz")] = '\0';
    return path;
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
    char *path = telling_path(tokens, to);
    for (size_t i = 0; path && i < COUNT_OF(formats); i++)
        if (formats[i]->extension && strcasecmp(path_extension(path), formats[i]->extension) == 0)
            found = formats[i];
    free(path);
    return found;
}

enum status copy_format_check(const struct tokens *tokens, size_t to, struct error *error)
{
    static const char convert[] = "write .geojson, which GDAL's ogr2ogr converts";
    static const struct {
        const char *extension, *hint;
    } mistaken[] = {
        {".geoparquet", "add (FORMAT parquet)"},
        {".ndgeojson", "add (FORMAT geojsonl)"},
        {".geojsonseq", "add (FORMAT geojsonseq)"},
        {".wkt", "select only the shape, and add (FORMAT csv, HEADER false, QUOTE '')"},
        {".gpx", convert},
        {".kml", convert},
        {".shp", convert},
        {".gpkg", convert},
        {".fgb", convert},
    };
    char *path = token_is(tokens, 0, "copy") ? telling_path(tokens, to) : NULL;
    enum status status = STATUS_OK;
    for (size_t i = 0; path && i < COUNT_OF(mistaken); i++) {
        if (strcasecmp(path_extension(path), mistaken[i].extension) != 0)
            continue;
        status = error_set(error, STATUS_SQL, "COPY has no format for %s, and would write CSV",
                           mistaken[i].extension);
        error_hint(error, "%s", mistaken[i].hint);
        error->position = tokens->items[to + 1].start;
    }
    free(path);
    return status;
}
