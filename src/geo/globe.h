/* Places on the Earth. Degrees are the longitude as x, and the latitude as y. Shapes on it are in
 * globe/. */
#pragma once

#include "base/error.h"
#include "geo/plane.h"

#define GLOBE_EQUATOR_RADIUS 6378137.0 /* metres, in WGS 84 */
#define GLOBE_FLATTENING (1 / 298.257223563)
#define GLOBE_MEAN_RADIUS (GLOBE_EQUATOR_RADIUS * (1 - GLOBE_FLATTENING / 3)) /* as in PostGIS */

/* An angle between two places, times these, bounds their distance on either Earth. */
#define GLOBE_LEAST_RADIUS (GLOBE_EQUATOR_RADIUS * (1 - GLOBE_FLATTENING) * (1 - GLOBE_FLATTENING))
#define GLOBE_MOST_RADIUS (GLOBE_EQUATOR_RADIUS / (1 - GLOBE_FLATTENING))

enum earth {
    EARTH_SPHERE,   /* of the mean radius */
    EARTH_SPHEROID, /* WGS 84 */
};

/* False for what is not a number, too. */
static inline bool globe_holds(struct xy degrees)
{
    return fabs(degrees.x) <= 180 && fabs(degrees.y) <= 90;
}

/* An error that names the coordinate that is out of range, with a hint if the two may be swapped.
 * `whose` may be NULL, or such as "point 3": "the latitude of point 3 is 118, outside -90 to 90".
 */
enum status globe_check(struct xy degrees, const char *whose, struct error *error);

/* The rest take only places that the globe holds. */

/* Metres along the great circle. */
double globe_sphere_distance(struct xy a, struct xy b);

/* Metres along the shortest way. The spheroid takes some twenty times as long. */
double globe_distance(enum earth earth, struct xy a, struct xy b);

/* Whether that is at most `metres`. It is quick wherever the answer is clear. */
bool globe_within(enum earth earth, struct xy a, struct xy b, double metres);

/* For PROJ's geodesic.h. */
struct geod_geodesic;
const struct geod_geodesic *globe_geodesic(enum earth earth);

/* Never across the antimeridian: west <= east. */
struct globe_box {
    double west, south, east, north;
};

struct globe_boxes {
    size_t count; /* two if they meet at the antimeridian, and none round an empty shape */
    struct globe_box boxes[2];
};

/* Boxes that hold all that is within `metres` of a place, on either Earth, however it is written:
 * with 180 or -180, and with any longitude at a pole. */
struct globe_boxes globe_boxes_around(struct xy degrees, double metres);

/* The same round a box, whose east may be up to 360 degrees past its west. */
struct globe_boxes globe_boxes_around_box(struct globe_box box, double metres);
