/* zone_shape(camera, name): a zone as a GEOMETRY in that camera's pixels. */
#include "db/batch_function.h"
#include "geo/shape_wkb.h"
#include "sql/scene/functions.h"
#include "sql/zones/zones.h"

#include <stdlib.h>
#include <string.h>

enum setting {
    SETTING_CAMERA,
    SETTING_NAME,
};

static const char *terminated(struct arena *arena, struct db_text text)
{
    return arena_adopt(arena, strndup(text.bytes ? text.bytes : "", text.length), free);
}

static enum status write_wkb(const char *wkt, struct text *wkb, struct error *error)
{
    struct geo_context context;
    enum status status = geo_context_open(&context, error);
    if (!status)
        status = shape_wkt_to_wkb(&context, wkt, strlen(wkt), wkb, error);
    geo_context_close(&context);
    return status;
}

/* Leaves `wkb` empty if the zone is only on other cameras. */
static enum status find_zone(struct site *site, const struct db_scalar *settings,
                             struct arena *arena, struct text *wkb, struct error *error)
{
    const char *camera = terminated(arena, settings[SETTING_CAMERA].text);
    const char *name = terminated(arena, settings[SETTING_NAME].text);
    if (!camera || !name)
        return error_no_memory(error);
    const struct zone_request request = {.names = &name, .name_count = 1, .kinds = ZONE_ANY};
    const struct zone_outline *outline = NULL;
    size_t count = 0;
    enum status status =
        zones_outlines(site, &request, settings[SETTING_CAMERA].is_null ? NULL : camera,
                       (struct picture_size){0}, arena, &outline, &count, error);
    return status || count == 0 ? status : write_wkb(outline->wkt, wkb, error);
}

static enum status call(const struct db_batch_function *function, const struct db_scalar *settings,
                        struct db_vector *const *arguments, struct db_span rows,
                        struct db_vector *result, struct error *error)
{
    (void)arguments;
    struct arena *arena = arena_create();
    if (!arena)
        return error_no_memory(error);
    struct text wkb = {0};
    enum status status = rows.count == 0 || settings[SETTING_NAME].is_null
                             ? STATUS_OK
                             : find_zone((void *)function->context, settings, arena, &wkb, error);
    struct db_text_writer writer = {.vector = result};
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++) {
        if (wkb.length)
            db_write_utf8(&writer, row, (struct db_text){wkb.bytes, wkb.length});
        else
            db_vector_set_null(result, row);
    }
    text_free(&wkb);
    arena_free(arena);
    return status;
}

enum status zone_shape_register(struct db *db, struct site *site, struct error *error)
{
    const struct db_batch_function function = {
        .parameters = {{.name = "camera", .type = DB_TEXT}, {.name = "name", .type = DB_TEXT}},
        .result.type = DB_GEOMETRY,
        .context = site,
        .call = call,
    };
    return db_add_batch_functions(db, "zone_shape", &function, 1, error);
}
