#include "sql/moving/fence_functions.h"

#include "db/batch_function.h"
#include "db/rows.h"
#include "events/moving/machines.h"
#include "sql/moving/fence_shelf.h"
#include "sql/moving/reports.h"

static const struct db_field fence_fields[] = {
    {.name = "name", .type = DB_TEXT},
    {.name = "wkb", .type = DB_BLOB},
    {0},
};

/* A pack goes in a list of one, since DuckDB would copy a bare BLOB for each batch of reports. */
static const struct db_field pack_item = {.name = "pack", .type = DB_BLOB};

/* No bytes, if it is not such a list. */
static struct db_text pack_at(struct db_vector *lists, size_t row)
{
    struct db_vector *items = db_vector_items(lists);
    struct db_span span =
        db_vector_is_null(lists, row) ? (struct db_span){0} : db_vector_span(lists, row);
    return span.count == 1 && !db_vector_is_null(items, span.first)
               ? db_vector_text(items, span.first)
               : (struct db_text){"", 0};
}

static enum status give_pack(struct db_vector *lists, size_t row, const struct text *pack,
                             struct error *error)
{
    size_t item = db_vector_item_count(lists);
    if (!db_vector_set_item_count(lists, item + 1))
        return error_no_memory(error);
    db_vector_set_span(lists, row, (struct db_span){item, 1});
    db_vector_set_utf8(db_vector_items(lists), item, (struct db_text){pack->bytes, pack->length});
    return STATUS_OK;
}

static enum status pack_list(struct db_vector *list, size_t row, struct text *pack,
                             struct error *error)
{
    struct db_vector *items = db_vector_items(list);
    struct db_vector *names = db_vector_field(items, 0);
    struct db_vector *shapes = db_vector_field(items, 1);
    struct db_span span =
        db_vector_is_null(list, row) ? (struct db_span){0} : db_vector_span(list, row);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        if (db_vector_is_null(items, i) || db_vector_is_null(shapes, i))
            continue;
        if (db_vector_is_null(names, i))
            return error_set(error, STATUS_INVALID, "the name of a fence is NULL");
        fence_pack_add(pack, db_vector_text(names, i), db_vector_text(shapes, i));
    }
    fence_pack_seal(pack);
    if (pack->length > INT32_MAX)
        return error_set(error, STATUS_LIMIT, "the fences take more than 2 GiB");
    return pack->failed ? error_no_memory(error) : STATUS_OK;
}

static enum status call_pack(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)function;
    struct fence_rules rules = {settings[0].fraction, settings[1].whole != 0};
    if (settings[0].is_null || !isfinite(rules.margin) || rules.margin < 0)
        return error_set(error, STATUS_SQL, "margin must be a distance of 0 or more");
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        struct text pack = {0};
        fence_pack_begin(&pack, rules);
        status = pack_list(arguments[0], row, &pack, error);
        if (!status)
            status = give_pack(result, row, &pack, error);
        text_free(&pack);
    }
    return status;
}

static enum status call_keep(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        status = fence_shelf_keep((struct fence_shelf *)function->context,
                                  pack_at(arguments[0], row), settings[0].whole, error);
        db_vector_set_int64(result, row, settings[0].whole);
    }
    return status;
}

struct lookup {
    struct named_fences *fences;
    struct shape_search search;
    struct text found;
    struct db_text_writer writer;
};

static void write_found(struct lookup *lookup, const struct sought_point *point, size_t row)
{
    const struct named_fences *fences = lookup->fences;
    struct text *found = &lookup->found;
    found->length = 0;
    for (size_t i = point->first; i < point->end; i++) {
        const size_t *end = &fences->starts[lookup->search.numbers[i]];
        text_add_bytes(found, i < point->first_near ? FENCE_HOLDS : FENCE_IS_NEAR, 1);
        text_add_bytes(found, fences->labels.bytes + end[-1], end[0] - end[-1]);
    }
    if (point->is_null)
        db_vector_set_null(lookup->writer.vector, row);
    else
        db_write_utf8(&lookup->writer, row,
                      (struct db_text){found->bytes ? found->bytes : "", found->length});
}

static enum status look_up(struct lookup *lookup, const struct db_text *shapes,
                           struct db_span group, struct error *error)
{
    struct sought_point points[SEARCH_GROUP] = {0};
    for (size_t i = 0; i < group.count; i++)
        if (position_read(shapes[group.first + i], lookup->fences->rules.is_planar, &points[i].at,
                          &points[i].is_null, error))
            return error->status;
    if (fence_set_search(lookup->fences->set, &lookup->search, points, group.count, error))
        return error->status;
    for (size_t i = 0; i < group.count; i++)
        write_found(lookup, &points[i], group.first + i);
    return lookup->found.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status call_at(const struct db_batch_function *function,
                           const struct db_scalar *settings, struct db_vector *const *arguments,
                           struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    size_t end = rows.first + rows.count;
    struct db_text shapes[DB_BATCH_ROWS];
    db_vector_texts(arguments[0], end, shapes);
    struct lookup lookup = {.writer.vector = result};
    enum status status = geo_context_open(&lookup.search.context, error);
    /* The rows of a group have one pack, as all rows do as a rule. */
    for (struct db_span group = {rows.first, 0}; !status && group.first < end;
         group.first += group.count) {
        size_t pack = db_vector_span(arguments[1], group.first).first;
        for (group.count = 1;
             group.count < SEARCH_GROUP && group.first + group.count < end &&
             db_vector_span(arguments[1], group.first + group.count).first == pack;)
            group.count++;
        status = fence_shelf_borrow((struct fence_shelf *)function->context,
                                    pack_at(arguments[1], group.first), &lookup.fences, error);
        if (!status)
            status = look_up(&lookup, shapes, group, error);
        named_fences_release(lookup.fences);
    }
    shape_search_close(&lookup.search);
    text_free(&lookup.found);
    return status;
}

enum status fence_functions_register(struct db *db, struct fence_shelf *shelf, struct error *error)
{
    const struct db_batch_function packing = {
        .parameters = {{.name = "fences", .type = DB_STRUCT_LIST, .fields = fence_fields},
                       {.name = "margin", .type = DB_DOUBLE},
                       {.name = "planar", .type = DB_BIGINT}},
        .first_setting = 1,
        .result = {.type = DB_LIST, .fields = &pack_item},
        .call = call_pack,
    };
    const struct db_batch_function keeping = {
        .parameters = {{.name = "pack", .type = DB_LIST, .fields = &pack_item},
                       {.name = "name", .type = DB_BIGINT}},
        .first_setting = 1,
        .result.type = DB_BIGINT,
        .context = shelf,
        .call = call_keep,
    };
    const struct db_batch_function finding = {
        .parameters = {{.name = "point", .type = DB_GEOMETRY},
                       {.name = "pack", .type = DB_LIST, .fields = &pack_item}},
        .first_setting = 2,
        .result.type = DB_BLOB,
        .context = shelf,
        .call = call_at,
    };
    enum status status = db_add_batch_functions(db, FENCE_PACK_FUNCTION, &packing, 1, error);
    if (!status)
        status = db_add_batch_functions(db, "sightline_keep_fences", &keeping, 1, error);
    return status ? status : db_add_batch_functions(db, "sightline_fences_at", &finding, 1, error);
}
