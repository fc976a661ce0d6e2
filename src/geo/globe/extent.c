#include "geo/globe/extent.h"

#include <stdlib.h>

/* An edge may pass nearer to a pole than either of its ends. */
static void take_in_bulge(const struct outline_vertex *from, struct globe_box *box)
{
    struct xyz normal = xyz_normal(from->unit, from[1].unit);
    double rise_at_start = xyz_cross(normal, from->unit).z;
    double rise_at_end = xyz_cross(normal, from[1].unit).z;
    if (rise_at_start * rise_at_end >= 0)
        return;
    double highest = atan2(hypot(normal.x, normal.y), fabs(normal.z)) / DEGREE;
    if (rise_at_start > 0)
        box->north = fmax(box->north, highest);
    else
        box->south = fmin(box->south, -highest);
}

/* Its west is from -180 to 180. */
static struct globe_box box_of_path(const struct outline *outline, const struct outline_path *path)
{
    struct globe_box box = {INFINITY, path->pole < 0 ? -90 : 90, -INFINITY,
                            path->pole > 0 ? 90 : -90};
    for (size_t i = 0; i < path->count; i++) {
        const struct outline_vertex *at = &outline->vertices[path->first + i];
        double x = at->degrees.x + 360.0 * at->turns;
        box = (struct globe_box){fmin(box.west, x), fmin(box.south, at->degrees.y),
                                 fmax(box.east, x), fmax(box.north, at->degrees.y)};
        if (!at->is_last)
            take_in_bulge(at, &box);
    }
    double shift = 360 * floor((box.west + 180) / 360);
    box.west -= shift;
    box.east -= shift;
    return box;
}

static int by_west(const void *a, const void *b)
{
    double apart = ((const struct globe_box *)a)->west - ((const struct globe_box *)b)->west;
    return (apart > 0) - (apart < 0);
}

/* All but the widest gap between them. */
static struct globe_box join_boxes(struct globe_box *boxes, size_t count)
{
    qsort(boxes, count, sizeof *boxes, by_west);
    struct globe_box all = boxes[0];
    for (size_t i = 1; i < count; i++)
        all = (struct globe_box){all.west, fmin(all.south, boxes[i].south),
                                 fmax(all.east, boxes[i].east), fmax(all.north, boxes[i].north)};
    double reached = all.east - 360;
    double widest = 0;
    for (size_t i = 0; i < count; i++) {
        if (boxes[i].west - reached > widest) {
            widest = boxes[i].west - reached;
            all.west = boxes[i].west;
        }
        reached = fmax(reached, boxes[i].east);
    }
    all.east = all.west + 360 - widest;
    return all;
}

enum status globe_boxes_around_shape(struct geo_context *context, const GEOSGeometry *shape,
                                     enum earth earth, double metres, struct globe_boxes *boxes,
                                     struct error *error)
{
    *boxes = (struct globe_boxes){0};
    struct outline outline = {0};
    enum status status = outline_read(context, shape, (enum outline_edges)earth, &outline, error);
    size_t count = outline.path_count;
    struct globe_box *each = count ? malloc(count * sizeof *each) : NULL;
    if (each) {
        for (size_t i = 0; i < count; i++)
            each[i] = box_of_path(&outline, &outline.paths[i]);
        *boxes = globe_boxes_around_box(join_boxes(each, count), metres);
    } else if (count) {
        status = error_no_memory(error);
    }
    free(each);
    outline_free(&outline);
    return status;
}
