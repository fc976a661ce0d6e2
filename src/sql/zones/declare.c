/* CREATE ZONE and SHOW ZONES. An entry's body is {wkt, line, fractions, width, height}, where the
 * last two are those of the option `picture`, or 0. */
#include "base/files.h"
#include "base/text.h"
#include "sql/statement.h"
#include "sql/zones/zone_set.h"

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct zone_settings {
    int units;
    char *picture;
};

static const char *const units[] = {"pixels", "fraction", NULL};

static const struct option_def options[] = {
    {.name = "units",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct zone_settings, units),
     .choices = units},
    {.name = "picture", .type = OPTION_TEXT, .offset = offsetof(struct zone_settings, picture)},
    {0},
};

/* 0 if there is none, or it is too large. */
static int read_side(const char **text)
{
    char *end = (char *)*text;
    long side = isdigit((unsigned char)**text) ? strtol(*text, &end, 10) : 0;
    *text = end;
    return side <= ZONE_MAX_PIXELS ? (int)side : 0;
}

static enum status read_picture(const char *text, struct picture_size *size, struct error *error)
{
    const char *at = text;
    size->width = read_side(&at);
    if (*at == 'x' || *at == 'X') {
        at++;
        size->height = read_side(&at);
    }
    if (size->width && size->height && !*at)
        return STATUS_OK;
    return error_set(error, STATUS_INVALID,
                     "picture is '%s', but it must be a width and a height, as in '1920x1080'",
                     text);
}

static enum status read_options(struct parser *parser, struct zone *zone)
{
    struct option_list list = {0};
    struct zone_settings settings = {0};
    struct error *error = parser->error;
    bool failed =
        parser_read_options(parser, &list) ||
        options_check_known((const struct option_def *[]){options, NULL}, &list, "a zone", error) ||
        options_take(options, &list, &settings, error) ||
        (settings.picture && read_picture(settings.picture, &zone->picture, error));
    zone->in_fractions = settings.units != 0;
    options_free(options, &settings);
    text_list_free(&list.names);
    text_list_free(&list.values);
    return failed ? error->status : STATUS_OK;
}

static double farthest_coordinate(struct bounds bounds)
{
    return fmax(fmax(-bounds.left, bounds.right), fmax(-bounds.top, bounds.bottom));
}

/* The shape alone, in its own units. */
static enum status check_shape(struct session *session, struct zone *zone, struct error *error)
{
    const double most_fraction = 2;
    struct figure figure;
    enum status status = figure_open(&figure, zone->wkt, (struct xy){1, 1}, error);
    double farthest = farthest_coordinate(figure.bounds);
    zone->is_line = figure.is_line;
    figure_close(&figure);
    if (status)
        return status;
    if (zone->in_fractions && farthest > most_fraction) {
        error_format(error, STATUS_INVALID,
                     "it reaches %.10g, but fractions of the picture run from 0 to 1", farthest);
        error_hint(error, "for pixels, leave out units = 'fraction'");
        return STATUS_INVALID;
    }
    if (farthest > ZONE_MAX_PIXELS)
        return error_set(error, STATUS_LIMIT, "it reaches %.10g, and the limit is %d pixels",
                         farthest, ZONE_MAX_PIXELS);
    if (!zone->in_fractions && farthest <= 1)
        monitor_warn(&session->monitor, WARNING_NOTICE,
                     "zone %s lies within one pixel; for fractions of the picture, add "
                     "WITH (units = 'fraction')",
                     zone->name);
    return STATUS_OK;
}

static bool is_of_same_camera(const struct zone *a, const struct zone *b)
{
    return a->camera && b->camera ? strcmp(a->camera, b->camera) == 0 : a->camera == b->camera;
}

static bool is_declared(struct session *session, const struct zone *zone)
{
    struct site_loan loan = site_borrow(session->site, &zone_kind);
    const struct zone_set *set = loan.compiled;
    bool found = false;
    for (const struct zone *old = set->zones; !found && old < set->zones + set->count; old++)
        found = is_of_same_camera(zone, old) && strcasecmp(zone->name, old->name) == 0 &&
                strcmp(zone->wkt, old->wkt) == 0 && zone->in_fractions == old->in_fractions &&
                memcmp(&zone->picture, &old->picture, sizeof zone->picture) == 0;
    site_give_back(loan);
    return found;
}

static enum status check_place(struct session *session, const struct zone *zone,
                               struct error *error)
{
    /* A deploy that was applied once must apply again, whatever size the camera has by now. */
    if (is_declared(session, zone))
        return STATUS_OK;
    struct picture_size size =
        zone->picture.width ? zone->picture : zones_picture_size(session->site, zone->camera);
    if (zone->in_fractions)
        size = (struct picture_size){1, 1};
    struct figure figure;
    enum status status = zone_place(zone, size, &figure, error);
    figure_close(&figure);
    return status;
}

/* With two sizes for one camera, the later would move the other zone for rows that are no video's.
 */
static void warn_of_other_size(struct session *session, const struct zone *zone)
{
    struct site_loan loan = site_borrow(session->site, &zone_kind);
    const struct zone_set *set = loan.compiled;
    for (const struct zone *other = set->zones; other < set->zones + set->count; other++) {
        if (!is_of_same_camera(zone, other) || !other->picture.width ||
            strcasecmp(zone->name, other->name) == 0 ||
            memcmp(&zone->picture, &other->picture, sizeof zone->picture) == 0)
            continue;
        monitor_warn(
            &session->monitor, WARNING_NOTICE,
            "zone %s has a picture of %dx%d; rows that come from no video are now taken to "
            "be of %dx%d, and it is scaled to that",
            other->name, other->picture.width, other->picture.height, zone->picture.width,
            zone->picture.height);
        break;
    }
    site_give_back(loan);
}

/* The roles' checks do not look inside this statement, so only an admin's may hold SQL. */
static enum status compute_shape(struct session *session, struct parser *parser, char **wkt)
{
    const struct tokens *tokens = parser->tokens;
    struct token open = tokens->items[parser->at], close = tokens->items[open.partner];
    struct error *error = parser->error;
    if (session->role != ROLE_ADMIN)
        return error_set(error, STATUS_DENIED,
                         "only an admin may compute a zone's shape; give it as WKT");
    char *sql = path_format("SELECT coalesce(%.*s::GEOMETRY::VARCHAR, '')",
                            (int)(close.end - open.start), tokens->text + open.start);
    enum status status =
        sql ? db_select_text_apart(session->db, sql, wkt, error) : error_no_memory(error);
    free(sql);
    if (!status && !**wkt) {
        free(*wkt);
        status = error_set(error, STATUS_INVALID, "the shape is NULL, or its query gave no row");
    }
    if (status)
        error->position = open.start;
    parser->at = open.partner + 1;
    return status;
}

static enum status read_zone(struct session *session, struct parser *parser,
                             struct site_entry *entry)
{
    struct error *error = parser->error;
    char *wkt = NULL;
    if (!parser_take(parser, "as"))
        return parser_expected(parser, "AS");
    bool is_computed =
        token_is(parser->tokens, parser->at, "(") && parser->tokens->items[parser->at].partner;
    if (is_computed ? compute_shape(session, parser, &wkt)
                    : parser_read_string(parser, "a shape as WKT, in quotes", &wkt))
        return error->status;
    struct zone zone = {.name = entry->name, .camera = entry->camera, .wkt = wkt};
    bool failed = (parser_take(parser, "with") && read_options(parser, &zone)) ||
                  check_shape(session, &zone, error) || check_place(session, &zone, error);
    if (!failed && zone.picture.width)
        warn_of_other_size(session, &zone);
    if (!failed)
        entry->body = json_pack("{ss sb sb si si}", "wkt", wkt, "line", zone.is_line, "fractions",
                                zone.in_fractions, "width", zone.picture.width, "height",
                                zone.picture.height);
    free(wkt);
    return failed ? error->status : entry->body ? STATUS_OK : error_no_memory(error);
}

static const char *copy_text(struct arena *arena, const char *text)
{
    char *copy = text ? arena_alloc(arena, strlen(text) + 1, 1) : NULL;
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static int side_of(const json_t *body, const char *name)
{
    json_int_t side = json_integer_value(json_object_get(body, name));
    return side > 0 && side <= ZONE_MAX_PIXELS ? (int)side : 0;
}

/* The shape is read only when a query needs it, and is checked again then. So a start costs little,
 * and so does each of a thousand CREATE ZONEs. */
static bool copy_zone(struct zone_set *set, const struct site_entry *entry)
{
    const char *wkt = json_string_value(json_object_get(entry->body, "wkt"));
    struct picture_size picture = {side_of(entry->body, "width"), side_of(entry->body, "height")};
    struct zone *zone = &set->zones[set->count];
    *zone = (struct zone){.name = copy_text(set->arena, entry->name),
                          .camera = copy_text(set->arena, entry->camera),
                          .wkt = copy_text(set->arena, wkt ? wkt : ""),
                          .is_line = json_is_true(json_object_get(entry->body, "line")),
                          .in_fractions = json_is_true(json_object_get(entry->body, "fractions")),
                          .picture =
                              picture.width && picture.height ? picture : (struct picture_size){0},
                          .age = set->count++};
    set->kinds |= zone->is_line ? ZONE_LINES : ZONE_POLYGONS;
    return zone->name && zone->wkt && (zone->camera || !entry->camera);
}

static int compare_zones(const void *one, const void *other)
{
    const struct zone *a = one;
    const struct zone *b = other;
    int order = strcasecmp(a->name, b->name);
    if (order || !a->camera || !b->camera)
        return order ? order : (a->camera != NULL) - (b->camera != NULL);
    return strcmp(a->camera, b->camera);
}

static void release(void *compiled)
{
    struct zone_set *set = compiled;
    for (size_t i = 0; i < set->layout_count; i++)
        layout_free(set->layouts[i]);
    free((void *)set->layouts);
    json_decref(set->layout_of_camera);
    noted_sizes_release(set->sizes);
    pthread_mutex_destroy(&set->lock);
    arena_free(set->arena);
    free(set);
}

static enum status compile(const struct site_entry *entries, size_t count, const void *before,
                           void **compiled, struct error *error)
{
    struct zone_set *set = calloc(1, sizeof *set);
    if (!set)
        return error_no_memory(error);
    pthread_mutex_init(&set->lock, NULL);
    set->sizes = noted_sizes_share(before ? ((const struct zone_set *)before)->sizes : NULL);
    set->arena = arena_create();
    set->zones = set->arena ? arena_alloc(set->arena, count, sizeof *set->zones) : NULL;
    bool fits = set->sizes && set->zones;
    for (size_t i = 0; fits && i < count; i++)
        fits = copy_zone(set, &entries[i]);
    if (!fits) {
        release(set);
        return error_no_memory(error);
    }
    qsort(set->zones, count, sizeof *set->zones, compare_zones);
    *compiled = set;
    return STATUS_OK;
}

static void add_row(struct text *sql, const struct zone *zone)
{
    text_add(sql, ", (");
    text_add_string(sql, zone->name);
    text_add(sql, ", ");
    text_add_string(sql, zone->camera ? zone->camera : "");
    text_add(sql, ", '%s', '%s', '%dx%d', ", zone->is_line ? "line" : "polygon",
             units[zone->in_fractions], zone->picture.width, zone->picture.height);
    text_add_string(sql, zone->wkt);
    text_add(sql, ")");
}

static char *show(struct session *session, const void *compiled)
{
    (void)session;
    const struct zone_set *set = compiled;
    struct text sql = {0};
    text_add(&sql,
             "SELECT name, nullif(camera, '') AS camera, kind, units,"
             " nullif(picture, '0x0') AS picture, shape FROM (VALUES ('', '', '', '', '', '')");
    for (size_t i = 0; i < set->count; i++)
        add_row(&sql, &set->zones[i]);
    text_add(&sql, ") t(name, camera, kind, units, picture, shape) WHERE kind <> ''");
    return text_take(&sql);
}

const struct site_kind zone_kind = {
    .noun = "zone",
    .plural = "zones",
    .usage =
        "write CREATE ZONE name [ON camera] AS 'POLYGON((x y, ...))' or 'LINESTRING(x y, ...)' "
        "[WITH (units = 'fraction', picture = '1920x1080')]",
    .has_name = true,
    .takes_camera = true,
    .read = read_zone,
    .compile = compile,
    .release = release,
    .show = show,
};
