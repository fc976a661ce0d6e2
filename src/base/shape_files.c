#include "base/shape_files.h"

#include "base/array.h"
#include "base/files.h"

#include <string.h>
#include <strings.h>

enum shape_file shape_file_of(const char *path, size_t *stem)
{
    static const struct {
        const char *extension;
        enum shape_file kind;
    } known[] = {{".geojson", SHAPE_FILE_GEOJSON},
                 {".geojsonl", SHAPE_FILE_GEOJSON_LINES},
                 {".geojsons", SHAPE_FILE_GEOJSON_LINES},
                 {".geojsonseq", SHAPE_FILE_GEOJSON_LINES},
                 {".ndgeojson", SHAPE_FILE_GEOJSON_LINES},
                 {".wkt", SHAPE_FILE_WKT},
                 {".ewkt", SHAPE_FILE_WKT}};
    const char *name = path_name(path), *last = path_extension(name);
    size_t length = strcasecmp(last, ".gz") == 0 ? (size_t)(last - name) : strlen(name);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t size = strlen(known[i].extension);
        if (length < size || strncasecmp(name + length - size, known[i].extension, size) != 0)
            continue;
        if (stem)
            *stem = length - size;
        return known[i].kind;
    }
    return SHAPE_FILE_NONE;
}
