/* Zones: named polygons and lines on the pictures of one camera or of all. All of this is safe on
 * any thread. */
#pragma once

#include "base/arena.h"
#include "geo/figure.h"

struct db;
struct monitor;
struct session;
struct site;

extern const struct site_kind zone_kind;

enum zone_kinds {
    ZONE_NO_KIND = 0,
    ZONE_POLYGONS = 1,
    ZONE_LINES = 2,
    ZONE_ANY = ZONE_POLYGONS | ZONE_LINES,
};

/* In pixels. All zeros is unknown. */
struct picture_size {
    int width, height;
};

/* The named zones, which must exist and be of those kinds; or with no names, all of those kinds. */
struct zone_request {
    const char *const *names;
    size_t name_count;
    enum zone_kinds kinds;
    bool may_be_none; /* with no names, it is otherwise an error if no camera has such a zone */
};

/* A zone on one camera's picture, in pixels. */
struct zone_outline {
    const char *name, *wkt;
    bool is_line;
    struct bounds bounds;
    const struct figure_path *paths;
    size_t path_count;
};

/* Whether the request makes sense for some camera. */
enum status zones_check(struct site *site, const struct zone_request *request, struct error *error);

/* Those that apply to the camera, which may be NULL, by name; there may be none. They last as long
 * as the arena. An unknown `size` stands for what is known of the camera's. It is an error if one
 * of them lies outside the picture, or is in fractions of one whose size is unknown. */
enum status zones_outlines(struct site *site, const struct zone_request *request,
                           const char *camera, struct picture_size size, struct arena *arena,
                           const struct zone_outline **outlines, size_t *count,
                           struct error *error);

/* Says what size a camera's pictures have now. It is quick enough for each frame. False when out of
 * memory. */
bool zones_note_picture(struct site *site, const char *camera, struct picture_size size);

/* The size that was last noted, or else the one that the camera's zones declare. */
struct picture_size zones_picture_size(struct site *site, const char *camera);

/* An import makes its views before its zones, so while it runs no name is checked. */
void zones_begin_statement(struct session *session, bool imports);

/* Gives a notice if the query asked about zones and no camera of its rows had one of them, which is
 * more likely a slip in a camera's name than what was meant. */
void zones_end_query(struct session *session);

enum status zone_functions_register(struct db *db, struct site *site, struct error *error);
