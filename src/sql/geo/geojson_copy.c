#include "sql/geo/geojson_copy.h"

#include "base/shape_files.h"
#include "db/json_value.h"
#include "geo/feature_writer.h"
#include "geo/geojson.h"
#include "sql/geo/functions.h"

#define TYPE_IS(pattern) "regexp_full_match(typeof(COLUMNS(*)), '" pattern "', 's')"
#define IS_SHAPE TYPE_IS("GEOGRAPHY|GEOMETRY(\\(.*\\))?")
#define IS_NUMBER TYPE_IS("U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\\([0-9,]+\\)")

/* sightline_feature(values, names, kinds). A value is WKB or JSON, the names are an array in JSON,
 * and each kind is a digit of enum feature_kind. */
#define FEATURE                                                                                    \
    "sightline_feature([UNPACK(CASE WHEN " IS_SHAPE " THEN ST_AsWKB(TRY_CAST(COLUMNS(*) AS"        \
    " GEOMETRY)) WHEN " TYPE_IS("VARIANT") " THEN encode(TRY_CAST(COLUMNS(*) AS JSON))"            \
                                           " ELSE encode(to_json(COLUMNS(*))) END)], "             \
                                           "to_json([UNPACK(alias(COLUMNS(*)))]),"                 \
                                           " concat(UNPACK(CASE WHEN " IS_SHAPE                    \
                                           " THEN 2 WHEN " IS_NUMBER " THEN 1 ELSE 0 END)))"

static const struct option_def no_options[] = {{0}};

#define QUERY(format, text)                                                                        \
    {.name = (format),                                                                             \
     .usage = "FORMAT " format " writes each row as a Feature",                                    \
     .takes_relation = true,                                                                       \
     .options = no_options,                                                                        \
     .sql = "SELECT " text " FROM (FROM @0)"}

static const struct expansion collection = QUERY("geojson", FEATURE);
static const struct expansion lines = QUERY("geojsonl", FEATURE);
static const struct expansion sequence = QUERY("geojsonseq", "chr(30) || " FEATURE);

const struct copy_format copy_as_geojson = {
    &collection,
    COPY_AS_IT_IS "PREFIX e'" GEOJSON_HEADER "\\n', NEW_LINE e',\\n', SUFFIX e'\\n" GEOJSON_FOOTER
                  "'",
    ".geojson"};
const struct copy_format copy_as_geojsonl = {&lines, COPY_AS_IT_IS "NEW_LINE e'\\n'", ".geojsonl"};
const struct copy_format copy_as_geojsonseq = {&sequence, COPY_AS_IT_IS "NEW_LINE e'\\n'",
                                               ".geojsons"};

struct row {
    const struct feature_writer *writer;
    struct db_vector *values;
    struct db_span span;
};

static enum status add_value(const void *context, size_t column, struct text *json,
                             struct error *error)
{
    const struct row *row = context;
    if (column >= row->span.count || db_vector_is_null(row->values, row->span.first + column)) {
        text_add(json, "null");
        return STATUS_OK;
    }
    struct db_text value = db_vector_text(row->values, row->span.first + column);
    if (row->writer->kinds[column] == FEATURE_SHAPE)
        return geojson_from_wkb(value.bytes, value.length, GEOJSON_STANDARD, json, error);
    text_add_strict_json(json, value);
    return STATUS_OK;
}

static enum status open_writer(struct db_text names, struct db_text kinds,
                               struct feature_writer *writer, struct error *error)
{
    json_t *list = json_loadb(names.bytes, names.length, 0, NULL);
    for (size_t i = 0; i < kinds.length && json_is_string(json_array_get(list, i)); i++)
        feature_writer_add_column(writer, json_string_value(json_array_get(list, i)),
                                  (enum feature_kind)(kinds.bytes[i] - '0'));
    json_decref(list);
    return feature_writer_open(writer, error);
}

static enum status write_features(const struct db_batch_function *function,
                                  const struct db_scalar *settings,
                                  struct db_vector *const *arguments, struct db_span rows,
                                  struct db_vector *result, struct error *error)
{
    (void)function;
    struct feature_writer writer = {0};
    struct db_text_writer out = {.vector = result};
    struct text json = {0};
    enum status status = open_writer(settings[0].text, settings[1].text, &writer, error);
    for (size_t i = rows.first; !status && i < rows.first + rows.count; i++) {
        struct row row = {.writer = &writer, .values = db_vector_items(arguments[0])};
        if (!db_vector_is_null(arguments[0], i))
            row.span = db_vector_span(arguments[0], i);
        json.length = 0;
        status = feature_writer_write(&writer, (struct feature_row){add_value, &row, NULL}, &json,
                                      error);
        if (!status)
            db_write_utf8(&out, i, (struct db_text){json.bytes, json.length});
    }
    text_free(&json);
    feature_writer_close(&writer);
    return status;
}

enum status geojson_copy_register(struct db *db, struct error *error)
{
    static const struct db_field blob = {.name = "value", .type = DB_BLOB};
    const struct db_batch_function function = {
        .parameters = {{"values", DB_LIST, &blob},
                       {.name = "names", .type = DB_TEXT},
                       {.name = "kinds", .type = DB_TEXT}},
        .first_setting = 1,
        .result.type = DB_TEXT,
        .call = write_features,
    };
    return db_add_batch_functions(db, "sightline_feature", &function, 1, error);
}
