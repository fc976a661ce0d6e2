/* The check of a row's place on the Earth, for formats in which the two have names and no order. */
#pragma once

#include "geo/globe.h"

#include <stdio.h>

/* If it is false, `problem` says why. */
static inline bool coordinates_check(struct xy degrees, char *problem, size_t size)
{
    struct error error;
    if (globe_holds(degrees) || !globe_check(degrees, NULL, &error))
        return true;
    snprintf(problem, size, "%.120s%s", error.message,
             globe_holds((struct xy){degrees.y, degrees.x})
                 ? "; the longitude and the latitude may be swapped"
                 : "");
    return false;
}
