#include "connect/shapes/geoparquet.h"

#include "base/array.h"
#include "base/files.h"
#include "connect/decode/casts.h"
#include "geo/geojson.h"
#include "geo/shape_reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void text_add_plain_path(struct text *sql, const char *path)
{
    struct text literal = {0};
    for (; *path; path++)
        text_add(&literal, strchr("*?[", *path) ? "[%c]" : "%c", *path);
    sql->failed |= literal.failed;
    text_add_string(sql, literal.failed ? "" : literal.bytes);
    text_free(&literal);
}

/* WGS 84 is known by its code, which spares PROJ's start. Any other keeps its whole definition. */
static json_t *crs_as_text(json_t *crs)
{
    const json_t *id = json_object_get(crs, "id"), *code = json_object_get(id, "code");
    if (!json_is_object(crs))
        return json_incref(crs);
    const char *authority = json_string_value(json_object_get(id, "authority"));
    if (authority && ((strcmp(authority, "EPSG") == 0 && json_integer_value(code) == 4326) ||
                      (json_is_string(code) && crs_is_degrees(json_string_value(code)))))
        return json_string(CRS_DEGREES);
    char *definition = json_dumps(crs, JSON_COMPACT);
    json_t *text = definition ? json_string(definition) : NULL;
    free(definition);
    return text;
}

/* `type` is as in GeometryType(crs=EPSG:3857). `metadata` has the file's keys and values. */
static json_t *crs_of_type(const char *type, const json_t *metadata)
{
    const char *start = strstr(type, "crs=");
    const char *end =
        strstr(type, ", algorithm=") ? strstr(type, ", algorithm=") : strrchr(type, ')');
    char *crs =
        start && end > start + 4 ? strndup(start + 4, (size_t)(end - start - 4)) : strdup("");
    if (!crs)
        return NULL;
    const char *kept = strncmp(crs, "projjson:", 9) == 0
                           ? json_string_value(json_object_get(metadata, crs + 9))
                           : NULL;
    json_t *definition = json_loads(kept ? kept : crs, 0, NULL);
    json_t *text = definition                            ? crs_as_text(definition)
                   : !*crs || strcmp(crs, "<null>") == 0 ? json_string(CRS_DEGREES)
                   : strcmp(crs, "srid:0") == 0          ? json_null()
                   : strncmp(crs, "srid:", 5) == 0       ? json_sprintf("EPSG:%s", crs + 5)
                                                         : json_string(crs);
    json_decref(definition);
    free(crs);
    return text;
}

static bool add_columns(json_t *columns, const json_t *metadata, json_t *types)
{
    const char *name = NULL, *text = json_string_value(json_object_get(metadata, "geo"));
    json_t *geo = text ? json_loads(text, 0, NULL) : NULL, *about = NULL;
    bool failed = false;
    json_object_foreach(types, name, about) failed |= json_object_set_new(
        columns, name, json_pack("{so}", "crs", crs_of_type(json_string_value(about), metadata)));
    json_object_foreach(json_object_get(geo, "columns"), name, about)
    {
        json_t *crs = json_object_get(about, "crs");
        failed |= json_object_set_new(columns, name,
                                      json_pack("{so sO?}", "crs",
                                                crs ? crs_as_text(crs) : json_string(CRS_DEGREES),
                                                "encoding", json_object_get(about, "encoding")));
    }
    json_decref(geo);
    return !failed;
}

enum status geoparquet_describe(struct db_worker *worker, const char *path, json_t **columns,
                                struct error *error)
{
    struct text file = {0};
    struct db_rows rows = {0};
    text_add_plain_path(&file, path);
    enum status status =
        file.failed ? error_no_memory(error)
                    : db_worker_runf(
                          worker, &rows, error,
                          "SELECT json_array((SELECT json_group_object(k, v) FROM (SELECT "
                          "TRY(decode(key)) k,"
                          " TRY(decode(value)) v FROM parquet_kv_metadata(%s)) WHERE k NOT NULL "
                          "AND k <> 'ARROW:schema'),"
                          " (SELECT json_group_object(name, logical_type) FROM parquet_schema(%s)"
                          " WHERE logical_type LIKE 'Geo%%'))",
                          file.bytes, file.bytes);
    if (!status) {
        struct db_text text = db_vector_text(db_batch_column(rows.batches[0], 0), 0);
        json_t *pair = json_loadb(text.bytes, text.length, JSON_ALLOW_NUL, NULL);
        *columns = json_object();
        if (!pair || !*columns ||
            !add_columns(*columns, json_array_get(pair, 0), json_array_get(pair, 1)))
            status = error_no_memory(error);
        json_decref(pair);
    }
    db_rows_free(&rows);
    text_free(&file);
    return status;
}

const char *geoparquet_crs(const json_t *columns, const char *name)
{
    return json_string_value(json_object_get(json_object_get(columns, name), "crs"));
}

/* GeoArrow's nested lists of points have the very form of GeoJSON's coordinates. */
static void add_arrow_as_geojson(struct text *sql, const char *name, const char *type, size_t kind)
{
    static const int depths[] = {0, 0, 1, 2, 1, 2, 3};
    text_add(sql, "encode(list_transform([");
    text_add_name(sql, name);
    text_add(sql,
             "], lambda p0: CASE WHEN p0 NOT NULL THEN json_object('type', '%s', 'coordinates', ",
             geojson_types[kind]);
    int depth = depths[kind];
    for (int i = 0; i < depth; i++)
        text_add(sql, "list_transform(p%d, lambda p%d: ", i, i + 1);
    text_add(sql, "CASE WHEN isnan(p%d.x) THEN [] ELSE [p%d.x, p%d.y", depth, depth, depth);
    if (strstr(type, " z "))
        text_add(sql, ", p%d.z", depth);
    text_add(sql, "] END%.*s) END)[1])", depth, ")))");
}

bool text_add_shape_bytes(struct text *sql, const json_t *columns, const char *name,
                          const char *type)
{
    const char *encoding =
        json_string_value(json_object_get(json_object_get(columns, name), "encoding"));
    for (size_t kind = 1; encoding && kind + 1 < COUNT_OF(geojson_types); kind++) {
        if (strcasecmp(encoding, geojson_types[kind]) == 0) {
            add_arrow_as_geojson(sql, name, type, kind);
            return true;
        }
    }
    bool is_text = strcmp(type, "VARCHAR") == 0 || strcmp(type, "JSON") == 0;
    if (!is_text && !type_is_geometry(type) && strcmp(type, "BLOB") != 0)
        return false;
    text_add(sql, "%s(", is_text ? "encode" : type_is_geometry(type) ? "ST_AsWKB" : "");
    text_add_name(sql, name);
    text_add(sql, ")");
    return true;
}
