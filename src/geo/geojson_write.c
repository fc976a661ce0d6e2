#include "geo/geojson.h"
#include "geo/shape.h"
#include "geo/wkb.h"

enum {
    EXACT_DIGITS = 20, /* 17, and the zeros of 0.0001, below which GEOS writes an exponent */
};

const char *const geojson_types[8] = {
    "",           "Point",           "LineString",   "Polygon",
    "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"};

struct writer {
    struct geojson_style style;
    struct text *json;
    bool is_finite;
};

static void add(struct writer *writer, const char *text)
{
    text_add_bytes(writer->json, text, strlen(text));
}

static size_t print_number(double number, int digits, char *text)
{
    const double least_with_exponent = 1e17;
    bool is_exact = digits < 0 || digits >= EXACT_DIGITS || fabs(number) >= least_with_exponent;
    if (!is_exact && fabs(number) < 1) {
        /* GEOS would keep further digits, rather than round a small number to zero. */
        double scale = pow(10, digits);
        number = nearbyint(number * scale) / scale + 0.0;
    }
    return (size_t)GEOS_printDouble(number, is_exact ? EXACT_DIGITS : (unsigned)digits, text);
}

static void add_position(struct writer *writer, const struct wkb_path *path, size_t index)
{
    struct wkb_vertex vertex = wkb_vertex_at(path, index);
    const double numbers[] = {vertex.x, vertex.y, vertex.z};
    char text[128];
    size_t length = 0;
    for (size_t i = 0; i < (path->extras & WKB_Z ? 3 : 2); i++) {
        writer->is_finite &= isfinite(numbers[i]) != 0;
        text[length++] = i ? ',' : '[';
        length +=
            print_number(writer->is_finite ? numbers[i] : 0, writer->style.digits, text + length);
    }
    text[length++] = ']';
    text_add_bytes(writer->json, text, length);
}

/* Twice the area; positive if the ring runs anticlockwise. */
static double signed_area(const struct wkb_path *ring)
{
    double sum = 0;
    for (size_t i = 1; i + 1 < ring->count; i++)
        sum += (wkb_xy_at(ring, i).x - wkb_xy_at(ring, 0).x) *
               (wkb_xy_at(ring, i + 1).y - wkb_xy_at(ring, i - 1).y);
    return sum;
}

static void add_path(struct writer *writer, const struct wkb_path *path, bool reverses)
{
    add(writer, "[");
    for (size_t i = 0; i < path->count; i++) {
        text_add_bytes(writer->json, ",", i > 0);
        add_position(writer, path, reverses ? path->count - 1 - i : i);
    }
    add(writer, "]");
}

static void add_coordinates(struct writer *writer, const struct wkb *simple)
{
    if (simple->type != WKB_POLYGON) {
        struct wkb_path path = wkb_path_at(simple, 0);
        if (simple->type == WKB_POINT && path.count > 0)
            add_position(writer, &path, 0);
        else
            add_path(writer, &path, false);
        return;
    }
    add(writer, "[");
    bool is_hole = false;
    for (struct wkb_path ring = {0}; wkb_next_path(simple, &ring); is_hole = true) {
        text_add_bytes(writer->json, ",", is_hole);
        add_path(writer, &ring,
                 writer->style.rewinds && (is_hole ? -1 : 1) * signed_area(&ring) < 0);
    }
    add(writer, "]");
}

static void add_geometry(struct writer *writer, const struct wkb *shape)
{
    add(writer, "{\"type\":\"");
    add(writer, geojson_types[shape->type]);
    add(writer, shape->type == WKB_COLLECTION ? "\",\"geometries\":" : "\",\"coordinates\":");
    if (!wkb_has_parts(shape)) {
        add_coordinates(writer, shape);
        add(writer, "}");
        return;
    }
    add(writer, "[");
    bool has_parts = false;
    for (struct wkb part = {0}; wkb_next_part(shape, &part);) {
        if (shape->type == WKB_MULTIPOINT && wkb_count(&part) == 0)
            continue; /* a position cannot be empty */
        text_add_bytes(writer->json, ",", has_parts);
        (shape->type == WKB_COLLECTION ? add_geometry : add_coordinates)(writer, &part);
        has_parts = true;
    }
    add(writer, "]}");
}

enum status geojson_from_wkb(const char *wkb, size_t length, struct geojson_style style,
                             struct text *json, struct error *error)
{
    struct writer writer = {.style = style, .json = json, .is_finite = true};
    struct wkb shape;
    if (wkb_open(wkb, length, &shape, error))
        return error->status;
    add_geometry(&writer, &shape);
    if (!writer.is_finite)
        return error_set(error, STATUS_INVALID,
                         "GeoJSON cannot hold this geometry: its coordinates must be finite");
    return json->failed ? error_no_memory(error) : STATUS_OK;
}
