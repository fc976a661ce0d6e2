#include "geo/shape_wkt.h"

#include <string.h>

enum status shape_to_wkt(struct geo_context *context, const GEOSGeometry *shape, struct text *wkt,
                         struct error *error)
{
    const int all_digits = 20; /* 17, and the zeros of 0.0001, below which there is an exponent */
    GEOSWKTWriter *writer = GEOSWKTWriter_create_r(context->geos);
    if (!writer)
        return error_no_memory(error);
    GEOSWKTWriter_setRoundingPrecision_r(context->geos, writer, all_digits);
    char *written = GEOSWKTWriter_write_r(context->geos, writer, shape);
    GEOSWKTWriter_destroy_r(context->geos, writer);
    if (!written)
        return geo_failure(context, error);
    text_add_bytes(wkt, written, strlen(written));
    GEOSFree_r(context->geos, written);
    return wkt->failed ? error_no_memory(error) : STATUS_OK;
}
