/* Places as vectors from the centre of a sphere of radius 1. */
#pragma once

#include "geo/plane.h"

struct xyz {
    double x, y, z;
};

static inline struct xyz xyz_minus(struct xyz a, struct xyz b)
{
    return (struct xyz){a.x - b.x, a.y - b.y, a.z - b.z};
}

/* a + b * factor */
static inline struct xyz xyz_add(struct xyz a, struct xyz b, double factor)
{
    return (struct xyz){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

static inline double xyz_dot(struct xyz a, struct xyz b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline double xyz_length(struct xyz a)
{
    return sqrt(xyz_dot(a, a));
}

static inline struct xyz xyz_cross(struct xyz a, struct xyz b)
{
    return (struct xyz){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* a x b, in a way that keeps its digits when the two are close. It points to the left of one who
 * walks from a to b. */
static inline struct xyz xyz_normal(struct xyz a, struct xyz b)
{
    return xyz_cross(a, xyz_minus(b, a));
}

static inline double xyz_angle(struct xyz a, struct xyz b)
{
    return atan2(xyz_length(xyz_normal(a, b)), xyz_dot(a, b));
}

/* All ways to write one place give the same bits. */
static inline struct xyz xyz_of_degrees(struct xy degrees)
{
    double outwards = fabs(degrees.y) == 90 ? 0 : cos(degrees.y * DEGREE);
    double around = (degrees.x == -180 ? 180 : degrees.x) * DEGREE;
    return (struct xyz){outwards * cos(around), outwards * sin(around), sin(degrees.y * DEGREE)};
}

/* Of a vector of any length. */
static inline struct xy xyz_degrees(struct xyz a)
{
    return (struct xy){atan2(a.y, a.x) / DEGREE, atan2(a.z, hypot(a.x, a.y)) / DEGREE};
}
