#include "geo/globe.h"

#include <geodesic.h>
#include <pthread.h>

enum status globe_check(struct xy degrees, const char *whose, struct error *error)
{
    if (globe_holds(degrees))
        return STATUS_OK;
    bool is_latitude = !(fabs(degrees.y) <= 90);
    const char *name = is_latitude ? "latitude" : "longitude";
    const char *of = whose ? " of " : "";
    double value = is_latitude ? degrees.y : degrees.x;
    int most = is_latitude ? 90 : 180;
    if (!isfinite(value))
        return error_set(error, STATUS_INVALID, "the %s%s%s is not a finite number", name, of,
                         whose ? whose : "");
    /* Ten digits would show a value that is only just out of range as the limit itself. */
    int digits = fabs(value) - most < 1e-6 ? 17 : 10;
    error_format(error, STATUS_INVALID, "the %s%s%s is %.*g, outside -%d to %d", name, of,
                 whose ? whose : "", digits, value, most, most);
    if (globe_holds((struct xy){degrees.y, degrees.x}))
        error_hint(error, "they may be swapped: the longitude comes first, and then the latitude");
    else if (fabs(value) > 360)
        error_hint(error, "the longitude comes first, and then the latitude, both in degrees; "
                          "ST_Transform converts projected coordinates");
    else
        error_hint(error, "the longitude comes first, and then the latitude; west and south are "
                          "negative");
    return STATUS_INVALID;
}

static double square(double value)
{
    return value * value;
}

/* Below this, which is some 250 km, the series have every digit, in a fraction of the time. */
#define SMALL_ANGLE 0.02

static double sine(double x)
{
    double xx = x * x;
    return fabs(x) < SMALL_ANGLE ? x - x * xx * (1.0 / 6 - xx * (1.0 / 120 - xx * (1.0 / 5040)))
                                 : sin(x);
}

static double arcsine(double x)
{
    double xx = x * x;
    return x < SMALL_ANGLE
               ? x + x * xx * (1.0 / 6 + xx * (3.0 / 40 + xx * (15.0 / 336 + xx * (35.0 / 1152))))
               : asin(x);
}

/* The haversine formula, in a form that needs the cosine of only the middle latitude. */
double globe_sphere_distance(struct xy a, struct xy b)
{
    double apart = fabs(b.x - a.x);
    double half_turn = (apart > 180 ? 360 - apart : apart) * (DEGREE / 2);
    double half_rise = (b.y - a.y) * (DEGREE / 2);
    double middle = (a.y + b.y) * (DEGREE / 2);
    double turn = square(sine(half_turn));
    double rest = turn < 0.5 ? 1 - turn : square(cos(half_turn));
    double narrowing = fabs(a.y + b.y) == 180 ? 0 : square(cos(middle));
    double haversine = square(sine(half_rise)) * rest + narrowing * turn;
    if (haversine < 0.9)
        return 2 * GLOBE_MEAN_RADIUS * arcsine(sqrt(haversine));
    /* That loses half its digits near the antipode, so measure from there. */
    haversine = square(cos(half_rise)) * rest + square(sin(middle)) * turn;
    return GLOBE_MEAN_RADIUS * (M_PI - 2 * asin(sqrt(haversine)));
}

static struct geod_geodesic geodesics[2];

/* PROJ's own first-use set-up is not safe among threads either. */
static void make_geodesics(void)
{
    geod_init(&geodesics[EARTH_SPHERE], GLOBE_MEAN_RADIUS, 0);
    geod_init(&geodesics[EARTH_SPHEROID], GLOBE_EQUATOR_RADIUS, GLOBE_FLATTENING);
}

const struct geod_geodesic *globe_geodesic(enum earth earth)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_geodesics);
    return &geodesics[earth];
}

double globe_distance(enum earth earth, struct xy a, struct xy b)
{
    if (earth == EARTH_SPHERE)
        return globe_sphere_distance(a, b);
    double metres = 0;
    geod_inverse(globe_geodesic(earth), a.y, a.x, b.y, b.x, &metres, NULL, NULL);
    return metres;
}

bool globe_within(enum earth earth, struct xy a, struct xy b, double metres)
{
    const double rounding = 1e-6;
    if (fabs(b.y - a.y) * (DEGREE * GLOBE_LEAST_RADIUS) > metres + rounding)
        return false;
    double on_sphere = globe_sphere_distance(a, b);
    if (earth == EARTH_SPHERE)
        return on_sphere <= metres;
    if (on_sphere * (GLOBE_MOST_RADIUS / GLOBE_MEAN_RADIUS) < metres - rounding)
        return true;
    return on_sphere * (GLOBE_LEAST_RADIUS / GLOBE_MEAN_RADIUS) <= metres + rounding &&
           globe_distance(earth, a, b) <= metres;
}

struct globe_boxes globe_boxes_around_box(struct globe_box box, double metres)
{
    const double slack_metres = 0.05; /* for rounding, and for edges between their vertices */
    double reach = (fmax(metres, 0) + slack_metres) / GLOBE_LEAST_RADIUS;
    double south = fmax(box.south - reach / DEGREE, -90);
    double north = fmin(box.north + reach / DEGREE, 90);
    struct globe_boxes band = {1, {{-180, south, 180, north}}};
    if (south == -90 || north == 90)
        return band;
    double ratio = sin(reach) / cos(fmax(fabs(box.south), fabs(box.north)) * DEGREE);
    double widening = asin(fmin(ratio, 1)) / DEGREE;
    double west = box.west - widening;
    double east = box.east + widening;
    if (east - west >= 360)
        return band;
    if (west <= -180)
        return (struct globe_boxes){2,
                                    {{-180, south, east, north}, {west + 360, south, 180, north}}};
    if (east >= 180)
        return (struct globe_boxes){2,
                                    {{-180, south, east - 360, north}, {west, south, 180, north}}};
    return (struct globe_boxes){1, {{west, south, east, north}}};
}

struct globe_boxes globe_boxes_around(struct xy degrees, double metres)
{
    return globe_boxes_around_box((struct globe_box){degrees.x, degrees.y, degrees.x, degrees.y},
                                  metres);
}
