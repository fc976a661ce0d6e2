#include "connect/files/listing.h"

#include "base/array.h"
#include "base/files.h"
#include "base/shape_files.h"
#include "connect/decode/numbers.h"
#include "vision/video/path_list.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

enum input_format format_of_name(const char *path)
{
    static const struct {
        const char *extension;
        enum input_format format;
    } known[] = {{".csv", FORMAT_CSV},      {".tsv", FORMAT_CSV},    {".jsonl", FORMAT_JSONL},
                 {".ndjson", FORMAT_JSONL}, {".json", FORMAT_JSONL}, {".parquet", FORMAT_PARQUET},
                 {".nmea", FORMAT_AIS},     {".ais", FORMAT_AIS},    {".gpx", FORMAT_GPX}};
    const char *end = path_extension(path);
    if (strcasecmp(end, ".gz") != 0)
        end += strlen(end);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t length = strlen(known[i].extension);
        if ((size_t)(end - path) >= length &&
            text_is_word((struct db_text){end - length, length}, known[i].extension))
            return known[i].format;
    }
    enum shape_file shapes = shape_file_of(path, NULL);
    return shapes && shapes != SHAPE_FILE_WKT ? FORMAT_GEOJSON : FORMAT_AUTO;
}

static bool is_folder(const char *pattern)
{
    return !*path_name(pattern) || path_is_folder(pattern);
}

bool pattern_is_many(const char *pattern)
{
    return !path_is_file(pattern) &&
           (is_folder(pattern) || path_has_wildcard(path_name(pattern)) || strpbrk(pattern, "*?"));
}

/* Programs write under such names, and rename the file when it is whole. */
static bool is_unfinished(const char *name)
{
    static const char *const extensions[] = {".tmp", ".part", ".partial", ".crdownload"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcasecmp(path_extension(name), extensions[i]) == 0)
            return true;
    return false;
}

/* GPX has one extension, and its folders are full of photos and other formats of the same rides. */
static bool is_foreign(enum input_format format, const char *name)
{
    return format == FORMAT_GPX && strcasecmp(path_extension(name), ".xml") != 0;
}

static bool takes_name(const char *pattern, bool folder, enum input_format format, const char *name)
{
    const char *wanted = path_name(pattern);
    if (!folder && strcmp(wanted, name) == 0)
        return true;
    if (is_unfinished(name) && !is_unfinished(wanted))
        return false;
    if (!folder && strspn(wanted, "*") < strlen(wanted))
        return fnmatch(wanted, name, FNM_PERIOD) == 0;
    enum input_format named = format_of_name(name);
    if (!format)
        return name[0] != '.' && named && !format_is_fixed(named);
    return name[0] != '.' &&
           (named == format || (!named && name[0] != '_' && !is_foreign(format, name)));
}

bool pattern_takes_name(const char *pattern, enum input_format format, const char *name)
{
    return takes_name(pattern, is_folder(pattern), format, name);
}

enum status pattern_list(const char *pattern, enum input_format format, struct text_list *paths,
                         struct error *error)
{
    if (!pattern_is_many(pattern))
        return !path_is_file(pattern) || text_list_add(paths, pattern) ? STATUS_OK
                                                                       : error_no_memory(error);
    struct text_list all = {0};
    enum status status = path_list_expand(&all, pattern, error);
    bool folder = is_folder(pattern);
    for (size_t i = 0; !status && i < all.count; i++) {
        const char *name = path_name(all.items[i]);
        /* A glob that matches a folder stands for the files in it. */
        bool inside = folder || fnmatch(path_name(pattern), name, 0) != 0;
        if (takes_name(pattern, inside, format, name) && path_is_file(all.items[i]) &&
            !text_list_add(paths, all.items[i]))
            status = error_no_memory(error);
    }
    text_list_free(&all);
    return status;
}

char *path_folder(const char *path)
{
    size_t length = (size_t)(path_name(path) - path);
    return length > 0 ? strndup(path, length) : strdup("./");
}

char *pattern_folder(const char *pattern)
{
    if (path_is_folder(pattern))
        return strdup(pattern);
    char *folder = path_folder(pattern);
    while (folder && path_has_wildcard(folder) && !path_is_folder(folder)) {
        folder[strlen(folder) - 1] = '\0';
        char *outer = path_folder(folder);
        free(folder);
        folder = outer;
    }
    return folder;
}

const char *pattern_short_name(const char *pattern, const char *path)
{
    const char *name = path;
    for (size_t i = 0; path[i] && path[i] == pattern[i]; i++)
        if (path[i] == '/')
            name = path + i + 1;
    return name;
}
