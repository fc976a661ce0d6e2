#include "sql/spatial/functions.h"

#include "base/array.h"
#include "db/batch_function.h"
#include "db/rows.h"
#include "geo/index/shape_index.h"
#include "sql/geo/shape_arguments.h"
#include "sql/spatial/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELD_NUMBER,
    FIELD_WKB,
    FIELD_REACH,
    FIELD_LABEL,
};

enum {
    BUILD_NAME,
    BUILD_KIND,
    BUILD_PREDICATE,
    BUILD_SIDE,
    BUILD_SURFACE,
    BUILD_TITLE,
};

enum {
    SEARCH_NAME,
    SEARCH_FORM,
};

static const struct db_field row_fields[] = {
    {.name = "number", .type = DB_BIGINT},
    {.name = "wkb", .type = DB_BLOB},
    {.name = "reach", .type = DB_DOUBLE},
    {.name = "label", .type = DB_TEXT},
    {0},
};

static enum status refuse(struct error *error)
{
    return error_set(error, STATUS_SQL, "this function is for Sightline's own use");
}

/* A place in the list. A row with a NULL reach is near nothing, like one with no shape. */
static struct shape_row read_row(struct db_vector *items, size_t place)
{
    struct db_vector *wkb = db_vector_field(items, FIELD_WKB);
    struct db_vector *reach = db_vector_field(items, FIELD_REACH);
    struct shape_row row = {.number = db_vector_int64(db_vector_field(items, FIELD_NUMBER), place)};
    if (db_vector_is_null(wkb, place) || db_vector_is_null(reach, place))
        return row;
    struct db_text bytes = db_vector_text(wkb, place);
    return (struct shape_row){row.number, bytes.bytes, bytes.length,
                              db_vector_double(reach, place)};
}

static void name_row(struct db_vector *items, size_t place, struct db_text title,
                     struct error *error)
{
    struct db_vector *labels = db_vector_field(items, FIELD_LABEL);
    struct db_text label =
        db_vector_is_null(labels, place) ? (struct db_text){"", 0} : db_vector_text(labels, place);
    if (strstr(error->message, "is not valid") && !*error->hint)
        error_hint(error, "mend it with ST_MakeValid, or leave it out with ST_IsValid");
    error_prefix(error, "row %" PRId64 " of %.*s%s%.*s%s", read_row(items, place).number,
                 (int)title.length, title.bytes, label.length ? " (" : "", (int)label.length,
                 label.bytes, label.length ? ")" : "");
}

static enum status build(struct shape_store *store, const struct db_scalar *settings,
                         struct db_vector *items, struct db_span list, struct error *error)
{
    struct shape_row *rows = calloc(list.count + 1, sizeof *rows);
    if (!rows)
        return error_no_memory(error);
    for (size_t i = 0; i < list.count; i++)
        rows[i] = read_row(items, list.first + i);
    struct shape_question question = {(enum question_kind)settings[BUILD_KIND].whole,
                                      &topology_predicates[settings[BUILD_PREDICATE].whole],
                                      settings[BUILD_SIDE].whole != 0,
                                      (enum surface)settings[BUILD_SURFACE].whole};
    struct shape_index *earlier = shape_store_borrow(store, settings[BUILD_NAME].whole);
    struct shape_index *index = NULL;
    size_t culprit = list.count;
    enum status status =
        shape_index_open(question, rows, list.count, earlier, &index, &culprit, error);
    shape_index_release(earlier);
    free(rows);
    if (status && culprit < list.count)
        name_row(items, list.first + culprit, settings[BUILD_TITLE].text, error);
    return status || shape_store_put(store, settings[BUILD_NAME].whole, index) ? status
                                                                               : refuse(error);
}

static enum status call_build(const struct db_batch_function *function,
                              const struct db_scalar *settings, struct db_vector *const *arguments,
                              struct db_span rows, struct db_vector *result, struct error *error)
{
    size_t predicates = 0;
    while (topology_predicates[predicates].name)
        predicates++;
    if ((uint64_t)settings[BUILD_KIND].whole > QUESTION_NEAREST ||
        (uint64_t)settings[BUILD_PREDICATE].whole >= predicates ||
        (uint64_t)settings[BUILD_SURFACE].whole > SURFACE_SPHEROID)
        return refuse(error);
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        struct db_span list = db_vector_is_null(arguments[0], row)
                                  ? (struct db_span){0}
                                  : db_vector_span(arguments[0], row);
        status = build((struct shape_store *)function->context, settings,
                       db_vector_items(arguments[0]), list, error);
        db_vector_set_int64(result, row, settings[BUILD_NAME].whole);
    }
    return status;
}

/* Adds the numbers that a group of rows has found to their lists. */
static enum status write_lists(const struct shape_search *search, const struct sought_shape *sought,
                               struct db_span rows, int64_t form, struct db_vector *result,
                               struct error *error)
{
    size_t at = db_vector_item_count(result);
    if (!db_vector_set_item_count(result, at + search->count + rows.count))
        return error_no_memory(error);
    int64_t *items = db_vector_data(db_vector_items(result));
    for (size_t i = 0, first = 0; i < rows.count; first = sought[i++].end) {
        size_t end =
            (form & SEARCH_FIRST_ONLY) && sought[i].end > first ? first + 1 : sought[i].end;
        size_t start = at;
        for (size_t found = first; found < end; found++)
            items[at++] = search->numbers[found];
        if ((form & SEARCH_NEVER_EMPTY) && at == start)
            items[at++] = 0;
        db_vector_set_span(result, rows.first + i, (struct db_span){start, at - start});
    }
    return db_vector_set_item_count(result, at) ? STATUS_OK : error_no_memory(error);
}

static enum status search_rows(const struct shape_index *index, struct shape_search *search,
                               int64_t form, struct db_vector *const *arguments,
                               struct db_span rows, struct db_vector *result, struct error *error)
{
    size_t end = rows.first + rows.count;
    struct db_text shapes[DB_BATCH_ROWS];
    db_vector_texts(arguments[0], end, shapes);
    const double *reaches = db_vector_data(arguments[1]);
    bool may_lack_reach = db_vector_may_have_nulls(arguments[1]);
    for (struct db_span group = {rows.first, 0}; group.first < end; group.first += group.count) {
        struct sought_shape sought[SEARCH_GROUP];
        group.count = end - group.first < SEARCH_GROUP ? end - group.first : SEARCH_GROUP;
        for (size_t i = 0, row = group.first; i < group.count; i++, row++)
            sought[i] =
                may_lack_reach && db_vector_is_null(arguments[1], row)
                    ? (struct sought_shape){0}
                    : (struct sought_shape){shapes[row].bytes, shapes[row].length, reaches[row], 0};
        search->count = 0;
        if (shape_index_search_group(index, search, sought, group.count, error) ||
            write_lists(search, sought, group, form, result, error))
            return error->status;
    }
    return STATUS_OK;
}

static enum status call_search(const struct db_batch_function *function,
                               const struct db_scalar *settings, struct db_vector *const *arguments,
                               struct db_span rows, struct db_vector *result, struct error *error)
{
    if (rows.count == 0)
        return STATUS_OK;
    struct shape_index *index =
        shape_store_borrow((struct shape_store *)function->context, settings[SEARCH_NAME].whole);
    if (!index)
        return refuse(error);
    struct shape_search search = {0};
    enum status status = geo_context_open(&search.context, error);
    if (!status)
        status = search_rows(index, &search, settings[SEARCH_FORM].whole, arguments, rows, result,
                             error);
    shape_search_close(&search);
    shape_index_release(index);
    return status;
}

static enum status add_shape(struct db *db, struct error *error)
{
    struct db_batch_function forms[SHAPE_FORMS];
    for (size_t i = 0; i < SHAPE_FORMS; i++)
        forms[i] = (struct db_batch_function){.parameters = {shape_forms[i]},
                                              .first_setting = 1,
                                              .result.type = DB_GEOMETRY,
                                              .call = shape_argument_convert};
    enum status status = db_add_batch_functions(db, "sightline_shape", forms, SHAPE_FORMS, error);
    forms[1].parameters[0].type = DB_GEOGRAPHY;
    return status ? status : db_add_batch_functions(db, "sightline_globe_shape", forms, 2, error);
}

enum status shape_store_register(struct db *db, struct shape_store *store, struct error *error)
{
    static const struct db_field number = {.name = "number", .type = DB_BIGINT};
    const struct db_batch_function building = {
        .parameters = {{.name = "rows", .type = DB_STRUCT_LIST, .fields = row_fields},
                       {.name = "name", .type = DB_BIGINT},
                       {.name = "kind", .type = DB_BIGINT},
                       {.name = "predicate", .type = DB_BIGINT},
                       {.name = "side", .type = DB_BIGINT},
                       {.name = "surface", .type = DB_BIGINT},
                       {.name = "title", .type = DB_TEXT}},
        .first_setting = 1,
        .result.type = DB_BIGINT,
        .context = store,
        .call = call_build,
    };
    const struct db_batch_function searching = {
        .parameters = {{.name = "shape", .type = DB_GEOMETRY},
                       {.name = "reach", .type = DB_DOUBLE},
                       {.name = "built", .type = DB_BIGINT},
                       {.name = "name", .type = DB_BIGINT},
                       {.name = "form", .type = DB_BIGINT}},
        .first_setting = 3,
        .result = {.type = DB_LIST, .fields = &number},
        .context = store,
        .call = call_search,
    };
    enum status status = add_shape(db, error);
    if (!status)
        status = db_add_batch_functions(db, "sightline_index_shapes", &building, 1, error);
    return status ? status : db_add_batch_functions(db, SEARCH_FUNCTION, &searching, 1, error);
}
