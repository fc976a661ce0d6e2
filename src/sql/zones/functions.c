/* The scalar functions of zones. Stored views call them, the private ones too. */
#include "base/array.h"
#include "base/text_list.h"
#include "sql/scene/numbers.h"
#include "sql/session.h"
#include "sql/zones/zone_call.h"

#include <stdlib.h>
#include <string.h>

/* NULL if the row's camera does not have it. */
static struct placed_zone *only_zone(const struct zone_row *row)
{
    const struct zone_reader *reader = row->reader;
    const struct placed_zones *list = reader->lines->count ? reader->lines : reader->polygons;
    return list->count ? list->items[0] : NULL;
}

static bool holds_foot(const struct zone_row *row, struct figure *figure)
{
    return figure_has_point(figure, xywh_foot(row->box));
}

static bool give_in_zone(const struct zone_row *row)
{
    struct placed_zone *placed = only_zone(row);
    db_vector_set_bool(row->result, row->index, placed && holds_foot(row, &placed->figure));
    return true;
}

static bool give_overlap(const struct zone_row *row)
{
    struct placed_zone *placed = only_zone(row);
    double share = placed ? figure_share_in(&placed->figure, bounds_of_box(row->box)) : 0;
    db_vector_set_double(row->result, row->index, share);
    return !isnan(share);
}

static bool give_distance(const struct zone_row *row)
{
    struct placed_zone *placed = only_zone(row);
    if (!placed) {
        db_vector_set_null(row->result, row->index);
        return true;
    }
    struct figure *figure = &placed->figure;
    double distance = !figure->is_line && holds_foot(row, figure)
                          ? 0
                          : figure_edge_distance(figure, xywh_foot(row->box));
    db_vector_set_double(row->result, row->index, distance);
    return !isnan(distance);
}

/* Extends `span`, the row's list. `zones` is NULL if memory ran out, and `passes` is NULL for all
 * of them. */
static bool add_names(const struct zone_row *row, const struct placed_zones *zones,
                      bool (*passes)(const struct zone_row *row, struct figure *figure),
                      struct db_span *span)
{
    for (size_t i = 0; zones && i < zones->count; i++) {
        if (passes && !passes(row, &zones->items[i]->figure))
            continue;
        if (!db_vector_set_item_count(row->result, span->first + span->count + 1))
            return false;
        db_vector_set_text(db_vector_items(row->result), span->first + span->count++,
                           zones->items[i]->zone->name);
    }
    db_vector_set_span(row->result, row->index, *span);
    return zones != NULL;
}

static bool give_names(const struct zone_row *row, const struct placed_zones *zones,
                       bool (*passes)(const struct zone_row *row, struct figure *figure))
{
    return add_names(row, zones, passes, &(struct db_span){db_vector_item_count(row->result), 0});
}

static bool give_zones_at(const struct zone_row *row)
{
    return give_names(row, zone_reader_near(row->reader, bounds_around(xywh_foot(row->box), 0)),
                      holds_foot);
}

/* With no zone named, all is one place, whose name is NULL. */
static bool give_places(const struct zone_row *row)
{
    if (row->reader->request.name_count > 0)
        return give_zones_at(row);
    struct db_span span = {db_vector_item_count(row->result), 1};
    if (!db_vector_set_item_count(row->result, span.first + 1))
        return false;
    db_vector_set_null(db_vector_items(row->result), span.first);
    db_vector_set_span(row->result, row->index, span);
    return true;
}

static bool is_covered(const struct zone_row *row, struct figure *figure)
{
    struct bounds box = bounds_of_box(row->box);
    struct bounds own = figure->bounds;
    double at_most = (fmin(box.right, own.right) - fmax(box.left, own.left)) *
                     (fmin(box.bottom, own.bottom) - fmax(box.top, own.top));
    return at_most > row->number * figure->area && figure_share_in(figure, box) > row->number;
}

static bool give_covered(const struct zone_row *row)
{
    return give_names(row, zone_reader_near(row->reader, bounds_of_box(row->box)), is_covered);
}

static bool give_polygons(const struct zone_row *row)
{
    return give_names(row, row->reader->polygons, NULL);
}

static bool give_polygons_and_lines(const struct zone_row *row)
{
    struct db_span span = {db_vector_item_count(row->result), 0};
    return add_names(row, row->reader->polygons, NULL, &span) &&
           add_names(row, row->reader->lines, NULL, &span);
}

static const struct db_field name_item = {.name = "item", .type = DB_TEXT};

static const struct zone_function functions[] = {
    {.name = "in_zone",
     .takes_box = true,
     .choosing = CHOOSES_ONE,
     .named_kinds = ZONE_POLYGONS,
     .result = {.type = DB_BOOLEAN},
     .give = give_in_zone},
    {.name = "zone_overlap",
     .takes_box = true,
     .choosing = CHOOSES_ONE,
     .named_kinds = ZONE_POLYGONS,
     .result = {.type = DB_DOUBLE},
     .give = give_overlap},
    {.name = "zone_distance",
     .takes_box = true,
     .choosing = CHOOSES_ONE,
     .named_kinds = ZONE_ANY,
     .result = {.type = DB_DOUBLE},
     .give = give_distance},
    {.name = "zones_at",
     .takes_box = true,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_zones_at},
    {.name = "sightline_zones_at",
     .takes_box = true,
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_POLYGONS,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_zones_at},
    {.name = "sightline_places",
     .takes_box = true,
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_POLYGONS,
     .null_takes_none = true,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_places},
    {.name = "sightline_zone_names",
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_ANY,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_polygons_and_lines},
    {.name = "sightline_zones_covered",
     .takes_box = true,
     .number_name = "share",
     .number_limit = 1,
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_POLYGONS,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_covered},
    {.name = "sightline_polygons",
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_POLYGONS,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_LIST, .fields = &name_item},
     .give = give_polygons},
    {.name = "sightline_crossing_readings",
     .takes_box = true,
     .number_name = "margin",
     .number_limit = 100,
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_ANY,
     .unnamed_kinds = ZONE_LINES,
     .result = {.type = DB_BLOB},
     .give = give_crossing_readings},
    {.name = "sightline_visit_readings",
     .takes_box = true,
     .number_name = "margin",
     .number_limit = 100,
     .choosing = CHOOSES_SOME,
     .named_kinds = ZONE_POLYGONS,
     .unnamed_kinds = ZONE_POLYGONS,
     .result = {.type = DB_BLOB},
     .give = give_visit_readings},
};

static enum status read_json_names(struct db_text text, struct text_list *names,
                                   struct error *error)
{
    json_t *json = json_loadb(text.bytes, text.length, JSON_DECODE_ANY, NULL);
    size_t count = json_is_array(json) ? json_array_size(json) : 1;
    bool are_names = count > 0;
    bool fits = true;
    for (size_t i = 0; are_names && fits && i < count; i++) {
        const char *name = json_string_value(json_is_array(json) ? json_array_get(json, i) : json);
        are_names = name != NULL;
        fits = !name || text_list_add(names, name);
    }
    json_decref(json);
    if (!are_names)
        return error_set(
            error, STATUS_INVALID,
            "zone is %.*s, but it must be a name in quotes, or a list of one or more",
            (int)(text.length < SITE_MAX_NAME_BYTES ? text.length : SITE_MAX_NAME_BYTES),
            text.bytes);
    return fits ? STATUS_OK : error_no_memory(error);
}

static enum status read_settings(const struct zone_function *function,
                                 const struct db_scalar *settings, struct text_list *names,
                                 struct error *error)
{
    if (function->number_name && (settings->is_null || !(settings->fraction >= 0) ||
                                  settings->fraction > function->number_limit))
        return error_set(error, STATUS_INVALID, "%s must be a number from 0 to %g",
                         function->number_name, function->number_limit);
    const struct db_scalar *zones = &settings[function->number_name != NULL];
    if (function->choosing == CHOOSES_NOTHING || zones->is_null)
        return STATUS_OK;
    if (function->choosing == CHOOSES_SOME)
        return read_json_names(zones->text, names, error);
    return text_list_take(names, strndup(zones->text.bytes, zones->text.length))
               ? STATUS_OK
               : error_no_memory(error);
}

static enum status give_rows(const struct zone_function *function, struct zone_row *row,
                             struct db_vector *const *arguments, struct db_span rows,
                             struct error *error)
{
    struct session *session = db_caller();
    const struct db_field box_type = {.type = DB_STRUCT, .fields = scene_xywh_fields};
    struct numbers boxes =
        function->takes_box ? numbers_of(arguments[1], &box_type) : (struct numbers){0};
    bool lacks_name = function->choosing == CHOOSES_ONE && row->reader->request.name_count == 0;
    bool may_lack_camera = db_vector_may_have_nulls(arguments[0]);
    for (row->index = rows.first; row->index < rows.first + rows.count; row->index++) {
        if (function->takes_box)
            row->box = numbers_box(&boxes, row->index);
        if (lacks_name || !xywh_is_sound(row->box)) {
            db_vector_set_null(row->result, row->index);
            continue;
        }
        struct db_text camera = may_lack_camera && db_vector_is_null(arguments[0], row->index)
                                    ? (struct db_text){0}
                                    : db_vector_text(arguments[0], row->index);
        if (zone_reader_turn(row->reader, camera, (struct picture_size){0}, error))
            return error->status;
        if (function->choosing != CHOOSES_NOTHING &&
            (!function->null_takes_none || row->reader->request.name_count > 0))
            zone_reader_note_use(row->reader, &session->zone_use);
        if (!function->give(row))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

static enum status call(const struct db_batch_function *batch, const struct db_scalar *settings,
                        struct db_vector *const *arguments, struct db_span rows,
                        struct db_vector *result, struct error *error)
{
    const struct zone_function *function = functions;
    while (function->name != batch->result.name)
        function++;
    struct text_list names = {0};
    if (read_settings(function, settings, &names, error)) {
        text_list_free(&names);
        return error->status;
    }
    const struct zone_request request = {
        (const char *const *)names.items, names.count,
        names.count ? function->named_kinds : function->unnamed_kinds,
        function->choosing != CHOOSES_SOME || function->null_takes_none};
    struct zone_reader reader;
    struct text scratch = {0};
    struct zone_row row = {.reader = &reader,
                           .number = function->number_name ? settings->fraction : 0,
                           .result = result,
                           .scratch = &scratch};
    enum status status = zone_reader_open(&reader, (struct site *)batch->context, &request, error);
    if (!status && rows.count > 0)
        status = give_rows(function, &row, arguments, rows, error);
    zone_reader_close(&reader);
    text_free(&scratch);
    text_list_free(&names);
    return status;
}

enum status zone_functions_register(struct db *db, struct site *site, struct error *error)
{
    enum status status = macro_options_register(db, error);
    for (size_t i = 0; !status && i < COUNT_OF(functions); i++) {
        const struct zone_function *function = &functions[i];
        struct db_batch_function batch = {
            .result = function->result, .context = site, .call = call};
        batch.result.name = function->name; /* by which a call finds it again */
        struct db_field *next = batch.parameters;
        *next++ = (struct db_field){"camera", DB_TEXT, NULL};
        if (function->takes_box)
            *next++ = (struct db_field){"box", DB_STRUCT, scene_xywh_fields};
        batch.first_setting = (size_t)(next - batch.parameters);
        if (function->number_name)
            *next++ = (struct db_field){function->number_name, DB_DOUBLE, NULL};
        if (function->choosing != CHOOSES_NOTHING)
            *next = (struct db_field){"zone", DB_TEXT, NULL};
        status = db_add_batch_functions(db, function->name, &batch, 1, error);
    }
    return status;
}
