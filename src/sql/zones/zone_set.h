/* The compiled form of zones, and a way to read it for many rows. Only this folder includes it. */
#pragma once

#include "db/vector.h"
#include "sql/site/site.h"
#include "sql/zones/zones.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    ZONE_MAX_PIXELS = 1000 * 1000, /* of a coordinate, and of a picture's side */
};

/* As it was declared. */
struct zone {
    const char *name, *camera, *wkt;
    bool is_line, in_fractions;
    struct picture_size picture;
    size_t age; /* greater for one that was made later */
};

/* A zone in the pixels of one size of picture. */
struct placed_zone {
    const struct zone *zone;
    struct figure figure;
    uint64_t fingerprint; /* of its name and its points */
    struct error *fault;  /* why it cannot be used, or NULL */
};

struct placed_zones {
    struct placed_zone **items; /* by name */
    size_t count, capacity;
};

/* The zones of a camera. Cameras that have none of their own share one for each size. */
struct layout {
    const char *camera;
    struct picture_size size;
    struct placed_zone *zones; /* by name */
    size_t count;
    struct placed_zones lines, polygons;
    const struct placed_zone *faulty_line, *faulty_polygon; /* the first of each */
    struct figure_index *index;                             /* of the polygons */
    uint64_t fingerprint;                                   /* of the polygons */
};

/* It passes from each zone_set to the next. */
struct noted_sizes {
    atomic_size_t owners;
    pthread_mutex_t lock;
    json_t *by_camera;
    _Atomic uint64_t version;
};

struct zone_set {
    struct arena *arena;
    struct zone *zones; /* by name in any letter case, and then by camera, with none first */
    size_t count;
    enum zone_kinds kinds; /* that there are */
    struct noted_sizes *sizes;

    /* Of the rest, which is made when it is first needed, and of GEOS's work on it. */
    pthread_mutex_t lock;
    struct layout **layouts;
    size_t layout_count, layout_capacity;
    json_t *layout_of_camera; /* to an index of those, as of this version of the sizes */
    uint64_t sizes_version;

    atomic_bool is_importing;
};

/* `before` is shared if it is not NULL. NULL when out of memory. */
struct noted_sizes *noted_sizes_share(struct noted_sizes *before);
void noted_sizes_release(struct noted_sizes *sizes);

/* A camera with no bytes is NULL. */
struct picture_size noted_size(struct noted_sizes *sizes, struct db_text camera);

/* The noted size, or else the one that its own newest zone declares, or else a shared one. */
struct picture_size zone_set_picture_size(const struct zone_set *set, const char *camera,
                                          struct picture_size noted);

/* Opens the zone's figure for a picture of that size, and checks that it is in the picture. Close
 * the figure after a failure too. The error does not name the zone. */
enum status zone_place(const struct zone *zone, struct picture_size size, struct figure *figure,
                       struct error *error);

/* With the lock held. An unknown `size` stands for the noted one. NULL when out of memory. */
struct layout *layout_find(struct zone_set *set, struct db_text camera, struct picture_size size);
void layout_free(struct layout *layout);

/* It holds the set's lock from its opening to its closing. */
struct zone_reader {
    struct site_loan loan;
    struct zone_set *set;
    struct zone_request request;
    struct db_text camera;
    struct layout *layout;
    /* The camera's zones that were asked for. */
    const struct placed_zones *lines, *polygons;
    struct placed_zones named_lines, named_polygons, near;
};

/* Borrows the request's names. Close it after a failure too. */
enum status zone_reader_open(struct zone_reader *reader, struct site *site,
                             const struct zone_request *request, struct error *error);
void zone_reader_close(struct zone_reader *reader);

/* Turns to a camera, whose text it borrows. `size` is as for layout_find, and always the same. */
enum status zone_reader_turn(struct zone_reader *reader, struct db_text camera,
                             struct picture_size size, struct error *error);

/* Notes, for zones_end_query, whether the camera that it is turned to has any of the zones. */
struct zone_use;
void zone_reader_note_use(const struct zone_reader *reader, struct zone_use *use);

/* Those of `polygons` whose bounds meet these, until the next call. NULL when out of memory. */
const struct placed_zones *zone_reader_near(struct zone_reader *reader, struct bounds near);
