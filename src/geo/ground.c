#include "geo/ground.h"

#include "geo/globe.h"

#include <stdio.h>

static const char swapped_hint[] = "the longitude comes first, and then the latitude";

static enum status check_degrees(const struct xy *places, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        char whose[32];
        snprintf(whose, sizeof whose, "point %zu", i + 1);
        enum status status = globe_check(places[i], whose, error);
        if (status)
            return status;
    }
    return STATUS_OK;
}

static enum status fit_on_map(const struct xy *pixels, const struct xy *places, size_t count,
                              struct ground *ground, struct homography_error *residual,
                              struct error *error)
{
    enum status status = check_degrees(places, count, error);
    if (status)
        return status;
    struct xy metres[HOMOGRAPHY_MAX_POINTS];
    ground->map = local_map_at(places[0]);
    for (size_t i = 0; i < count; i++) {
        metres[i] = local_map_metres(&ground->map, places[i]);
        if (!xy_is_finite(metres[i]))
            return error_set(error, STATUS_INVALID, "point %zu is more than %d km from the first",
                             i + 1, LOCAL_MAP_REACH_METRES / 1000);
    }
    status = homography_fit(pixels, metres, count, &ground->homography, residual, error);
    /* A picture's y goes down and a map's goes up, so a camera above the ground reverses turns. */
    if (status || !homography_keeps_turns(&ground->homography))
        return status;
    error_format(error, STATUS_INVALID,
                 "the places are a mirror image of the pixels, as if seen from under the ground");
    error_hint(error, "%s; or the places may go round the other way than the pixels", swapped_hint);
    return STATUS_INVALID;
}

enum status ground_fit(const struct xy *pixels, const struct xy *places, size_t count,
                       bool is_on_map, struct ground *ground, struct homography_error *residual,
                       struct error *error)
{
    *ground = (struct ground){.is_on_map = is_on_map};
    return is_on_map && count >= HOMOGRAPHY_MIN_POINTS && count <= HOMOGRAPHY_MAX_POINTS
               ? fit_on_map(pixels, places, count, ground, residual, error)
               : homography_fit(pixels, places, count, &ground->homography, residual, error);
}

struct xy ground_metres(const struct ground *ground, struct xy pixel)
{
    return ground ? homography_place(&ground->homography, pixel) : (struct xy){NAN, NAN};
}

struct xy ground_degrees(const struct ground *ground, struct xy pixel)
{
    return ground && ground->is_on_map
               ? local_map_degrees(&ground->map, ground_metres(ground, pixel))
               : (struct xy){NAN, NAN};
}

double ground_kmh(const struct ground *ground, struct xy pixel, struct xy velocity)
{
    const double kmh = 3.6;
    return ground ? kmh * xy_length(homography_step(&ground->homography, pixel, velocity)) : NAN;
}

/* A step on a map, as its parts towards the east and the north, of any scale. */
static struct xy by_compass(const struct ground *ground, struct xy metres, struct xy step)
{
    struct xy north = local_map_north(&ground->map, metres);
    return (struct xy){xy_cross(step, north), xy_dot(step, north)};
}

double ground_heading(const struct ground *ground, struct xy pixel, struct xy step)
{
    if (!xy_is_finite(step) || (step.x == 0 && step.y == 0))
        return NAN;
    struct xy way = {step.x, -step.y};
    if (ground && ground->is_on_map)
        way = by_compass(ground, ground_metres(ground, pixel),
                         homography_step(&ground->homography, pixel, step));
    double angle = atan2(way.x, way.y);
    /* Rounded, so that due north is 0 and not 359.9999999999. */
    const double parts = 1e6;
    double heading = nearbyint(angle / DEGREE * parts);
    return (heading < 0 ? heading + 360 * parts : fabs(heading)) / parts;
}

enum quarter ground_quarter(const struct ground *ground, struct xy pixel, double heading,
                            struct xy other)
{
    struct xy ahead = {sin(heading * DEGREE), -cos(heading * DEGREE)};
    struct xy step = xy_minus(other, pixel);
    double rightwards = xy_cross(ahead, step);
    if (ground) {
        struct xy here = homography_place(&ground->homography, pixel);
        step = xy_minus(homography_place(&ground->homography, other), here);
        if (ground->is_on_map) {
            step = by_compass(ground, here, step);
            step.y = -step.y; /* as on a picture with north at its top */
            rightwards = xy_cross(ahead, step);
        } else {
            /* The user's axes may turn either way, so the picture tells left from right. */
            ahead = homography_step(&ground->homography, pixel, ahead);
        }
    }
    const double rounding = 1e-9;
    double along = xy_dot(ahead, step);
    double across = fabs(xy_cross(ahead, step));
    if (!(fabs(along) + across > 0))
        return QUARTER_UNKNOWN;
    if (fabs(along) >= across * (1 - rounding))
        return along > 0 ? QUARTER_FRONT : QUARTER_BACK;
    return rightwards > 0 ? QUARTER_RIGHT : QUARTER_LEFT;
}

const char *ground_compass_point(const struct ground *ground, struct xy pixel, struct xy other)
{
    static const char *const names[3][3] = {
        {"southwest", "south", "southeast"},
        {"west", NULL, "east"},
        {"northwest", "north", "northeast"},
    };
    struct xy way = {other.x - pixel.x, pixel.y - other.y};
    if (ground && ground->is_on_map) {
        struct xy here = homography_place(&ground->homography, pixel);
        way =
            by_compass(ground, here, xy_minus(homography_place(&ground->homography, other), here));
    }
    const double slope = M_SQRT2 - 1; /* of 22.5 degrees */
    int east = (way.x > slope * fabs(way.y)) - (-way.x > slope * fabs(way.y));
    int north = (way.y > slope * fabs(way.x)) - (-way.y > slope * fabs(way.x));
    return names[1 + north][1 + east];
}
