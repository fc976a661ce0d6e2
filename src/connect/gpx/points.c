#include "connect/gpx/points.h"

#include "base/array.h"
#include "connect/decode/coordinates.h"
#include "connect/decode/encoding.h"
#include "connect/decode/times.h"
#include "connect/gpx/document.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const struct db_field gpx_columns[] = {
    [FIXED_TS] = {"ts", .type = DB_TIMESTAMP},
    [GPX_KIND] = {"kind", .type = DB_TEXT},
    [GPX_TRACK] = {"track", .type = DB_TEXT},
    [GPX_TRACK_NUMBER] = {"track_number", .type = DB_BIGINT},
    [GPX_SEGMENT] = {"segment", .type = DB_BIGINT},
    [GPX_LONGITUDE] = {"longitude", .type = DB_DOUBLE},
    [GPX_LATITUDE] = {"latitude", .type = DB_DOUBLE},
    [GPX_POSITION] = {"position", .type = DB_GEOMETRY},
    [GPX_ELEVATION] = {"elevation", .type = DB_DOUBLE},
    [GPX_SPEED] = {"speed", .type = DB_DOUBLE},
    [GPX_COURSE] = {"course", .type = DB_DOUBLE},
    [GPX_HEART_RATE] = {"heart_rate", .type = DB_DOUBLE},
    [GPX_CADENCE] = {"cadence", .type = DB_DOUBLE},
    [GPX_POWER] = {"power", .type = DB_DOUBLE},
    [GPX_TEMPERATURE] = {"temperature", .type = DB_DOUBLE},
    [GPX_WATER_TEMPERATURE] = {"water_temperature", .type = DB_DOUBLE},
    [GPX_DEPTH] = {"depth", .type = DB_DOUBLE},
    [GPX_SATELLITES] = {"satellites", .type = DB_BIGINT},
    [GPX_HDOP] = {"hdop", .type = DB_DOUBLE},
    [GPX_NAME] = {"name", .type = DB_TEXT},
    [GPX_COMMENT] = {"comment", .type = DB_TEXT},
    [GPX_DESCRIPTION] = {"description", .type = DB_TEXT},
    [GPX_SYMBOL] = {"symbol", .type = DB_TEXT},
    [GPX_TYPE] = {"type", .type = DB_TEXT},
    [GPX_FILE] = {"file", .type = DB_TEXT},
    [GPX_COLUMN_COUNT] = {0},
};

struct element {
    const char *name;
    int column;
};

/* GPX's own, which count only as a point's children. */
static const struct element own_elements[] = {
    {"ele", GPX_ELEVATION}, {"time", FIXED_TS},        {"sat", GPX_SATELLITES},
    {"hdop", GPX_HDOP},     {"name", GPX_NAME},        {"cmt", GPX_COMMENT},
    {"sym", GPX_SYMBOL},    {"desc", GPX_DESCRIPTION}, {"type", GPX_TYPE},
};

/* At any depth in a point, with any prefix and in any letter case: makers agree on little more. */
static const struct element extensions[] = {
    {"hr", GPX_HEART_RATE},           {"cad", GPX_CADENCE},      {"speed", GPX_SPEED},
    {"course", GPX_COURSE},           {"bearing", GPX_COURSE},   {"heartrate", GPX_HEART_RATE},
    {"cadence", GPX_CADENCE},         {"power", GPX_POWER},      {"PowerInWatts", GPX_POWER},
    {"atemp", GPX_TEMPERATURE},       {"temp", GPX_TEMPERATURE}, {"temperature", GPX_TEMPERATURE},
    {"wtemp", GPX_WATER_TEMPERATURE}, {"depth", GPX_DEPTH},
};

enum {
    NO_COLUMN = -1,
    SHOWN_BYTES = 60,
};

struct gpx_reader {
    struct gpx_setup setup;
    struct xml_document *document;

    int64_t track_number, segment;
    bool in_track; /* or in a route */
    struct text track;

    /* The element whose text is being gathered. */
    int column, column_depth;
    const char *column_element;
    size_t value_start;

    int point_depth; /* 0 outside a point */
    struct gpx_point point;
    char prefix[32];   /* of the point's element, with its colon */
    struct text shown; /* the point's text, which the values of text columns lie in */
    struct db_span spans[GPX_COLUMN_COUNT];
    char problem[320];
};

static const char *local_name(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

static struct db_text text_of(const char *string)
{
    return (struct db_text){string, strlen(string)};
}

static struct db_text without_space(struct db_text text)
{
    while (text.length > 0 && (unsigned char)text.bytes[0] <= ' ')
        text = (struct db_text){text.bytes + 1, text.length - 1};
    while (text.length > 0 && (unsigned char)text.bytes[text.length - 1] <= ' ')
        text.length--;
    return text;
}

static void show(struct gpx_reader *reader, const char *before, const char *text, const char *after)
{
    text_add_bytes(&reader->shown, before, strlen(before));
    text_add_bytes(&reader->shown, text, strlen(text));
    text_add_bytes(&reader->shown, after, strlen(after));
}

/* ---- Values ---- */

static void refuse_value(struct gpx_reader *reader, const char *name, struct db_text value,
                         const char *problem)
{
    struct db_text head = text_head(value, SHOWN_BYTES);
    if (!*reader->problem)
        snprintf(reader->problem, sizeof reader->problem, "%s: '%.*s%s' %s", name, (int)head.length,
                 head.bytes, head.length < value.length ? "..." : "", problem);
}

/* XML's numbers have no commas. */
static const char *read_decimal(struct db_text text, double *value)
{
    static const struct number_style plain = {
        .meanings = {[MARKS_MANY_POINTS] = MEANS_NOTHING_SURE}};
    return memchr(text.bytes, ',', text.length) ? "is not a number with a decimal point"
                                                : read_fraction(text, &plain, value);
}

static const char *read_value(struct fixed_row *row, int column, struct db_text text)
{
    struct instant instant;
    double number = 0;
    const char *problem = column == FIXED_TS ? read_calendar_time(text, ORDER_UNKNOWN, &instant)
                                             : read_decimal(text, &number);
    if (problem)
        return problem == ambiguous_date ? "is not a time as in 2026-01-05T08:00:00Z" : problem;
    if (column == FIXED_TS)
        fixed_row_put(row, column)->whole = instant_microseconds(instant);
    else if (!isfinite(number)) /* as some loggers write what they did not measure */
        return NULL;
    else if (gpx_columns[column].type == DB_DOUBLE)
        fixed_row_put(row, column)->fraction = number;
    else if (number == floor(number) && fabs(number) < INT32_MAX)
        fixed_row_put(row, column)->whole = (int64_t)number;
    else
        return "is not a whole number";
    return NULL;
}

static void end_value(struct gpx_reader *reader)
{
    struct text *shown = &reader->shown;
    struct db_text text = without_space(
        (struct db_text){shown->bytes + reader->value_start, shown->length - reader->value_start});
    if (gpx_columns[reader->column].type == DB_TEXT) {
        reader->spans[reader->column] =
            (struct db_span){(size_t)(text.bytes - shown->bytes), text.length};
    } else if (text.length > 0) {
        const char *problem = read_value(&reader->point.row, reader->column, text);
        if (problem)
            refuse_value(reader, reader->column_element, text, problem);
    }
    show(reader, "</", reader->column_element, ">");
}

static const struct element *find_element(const struct gpx_reader *reader, const char *name)
{
    const char *local = local_name(name);
    size_t prefix_length = (size_t)(local - name);
    bool is_own = xml_depth(reader->document) == reader->point_depth + 1 &&
                  prefix_length == strlen(reader->prefix) &&
                  memcmp(name, reader->prefix, prefix_length) == 0;
    for (size_t i = 0; is_own && i < COUNT_OF(own_elements); i++)
        if (strcmp(local, own_elements[i].name) == 0)
            return &own_elements[i];
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcasecmp(local, extensions[i].name) == 0)
            return &extensions[i];
    return NULL;
}

/* Of two elements for one column, the first counts. */
static void start_value(struct gpx_reader *reader, const char *name)
{
    const struct element *element = find_element(reader, name);
    if (!element || fixed_row_has(&reader->point.row, element->column) ||
        reader->spans[element->column].count > 0)
        return;
    show(reader, "<", element->name, ">");
    reader->column = element->column;
    reader->column_depth = xml_depth(reader->document);
    reader->column_element = element->name;
    reader->value_start = reader->shown.length;
}

/* ---- Points ---- */

static double read_coordinate(struct gpx_reader *reader, const char **attributes, const char *name)
{
    while (*attributes && strcmp(local_name(*attributes), name) != 0)
        attributes += 2;
    if (!*attributes) {
        snprintf(reader->problem, sizeof reader->problem, "the point has no attribute %s", name);
        return 0;
    }
    show(reader, " ", name, "=");
    show(reader, "\"", attributes[1], "\"");
    double degrees = 0;
    struct db_text text = without_space(text_of(attributes[1]));
    const char *problem = text.length > 0 ? read_decimal(text, &degrees) : "is not a number";
    if (problem || !isfinite(degrees))
        refuse_value(reader, name, text, problem ? problem : "is not a number");
    return degrees;
}

static void start_point(struct gpx_reader *reader, const char *name, const char *kind,
                        const char **attributes)
{
    struct fixed_row *row = &reader->point.row;
    reader->point_depth = xml_depth(reader->document);
    reader->point.line = xml_line(reader->document);
    row->present = 0;
    reader->shown.length = 0;
    *reader->problem = '\0';
    memset(reader->spans, 0, sizeof reader->spans);
    size_t prefix_length = (size_t)(local_name(name) - name);
    prefix_length = prefix_length < sizeof reader->prefix ? prefix_length : 0;
    memcpy(reader->prefix, name, prefix_length);
    reader->prefix[prefix_length] = '\0';

    show(reader, "<", local_name(name), "");
    double latitude = read_coordinate(reader, attributes, "lat");
    struct xy point = {read_coordinate(reader, attributes, "lon"), latitude};
    show(reader, "", "", ">");
    if (!*reader->problem)
        coordinates_check(point, reader->problem, sizeof reader->problem);
    fixed_row_put_text(row, GPX_KIND, text_of(kind));
    fixed_row_put(row, GPX_LONGITUDE)->fraction = point.x;
    fixed_row_put(row, GPX_LATITUDE)->fraction = point.y;
    fixed_row_put(row, GPX_POSITION)->point = point;
}

static void end_point(struct gpx_reader *reader)
{
    struct gpx_point *point = &reader->point;
    reader->point_depth = 0;
    for (int column = 0; column < GPX_COLUMN_COUNT; column++) {
        struct db_span span = reader->spans[column];
        fixed_row_put_text(&point->row, column,
                           (struct db_text){reader->shown.bytes + span.first, span.count});
    }
    if (reader->in_track) {
        fixed_row_put(&point->row, GPX_TRACK_NUMBER)->whole = reader->track_number;
        fixed_row_put_text(
            &point->row, GPX_TRACK,
            without_space((struct db_text){reader->track.bytes, reader->track.length}));
    }
    if (reader->in_track && reader->segment > 0)
        fixed_row_put(&point->row, GPX_SEGMENT)->whole = reader->segment;
    point->text = (struct db_text){reader->shown.bytes, reader->shown.length};
    point->problem = *reader->problem ? reader->problem : NULL;
    reader->setup.on_point(reader->setup.context, point);
}

/* ---- The document ---- */

static const char *kind_of_point(const char *local)
{
    static const char *const kinds[][2] = {
        {"trkpt", "track"}, {"rtept", "route"}, {"wpt", "waypoint"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(local, kinds[i][0]) == 0)
            return kinds[i][1];
    return NULL;
}

static bool has_failed(const struct gpx_reader *reader)
{
    return reader->shown.failed || reader->track.failed;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct gpx_reader *reader = context;
    int depth = xml_depth(reader->document);
    const char *local = local_name(name), *kind = kind_of_point(local);
    if (depth == 1 && strcmp(local, "gpx") != 0) {
        struct db_text head = text_head(text_of(name), SHOWN_BYTES);
        xml_refuse(reader->document, "it is not GPX: its first element is <%.*s>", (int)head.length,
                   head.bytes);
    } else if (reader->point_depth) {
        if (kind && depth == reader->point_depth + 1)
            xml_refuse(reader->document, "a <%s> is inside another point", local);
        /* An element with children only wraps values, as Strava's <power> may. */
        reader->column = reader->column != NO_COLUMN && gpx_columns[reader->column].type == DB_TEXT
                             ? reader->column
                             : NO_COLUMN;
        if (reader->column == NO_COLUMN)
            start_value(reader, name);
    } else if (kind) {
        start_point(reader, name, kind, attributes);
    } else if (depth == 2 && (strcmp(local, "trk") == 0 || strcmp(local, "rte") == 0)) {
        reader->in_track = true;
        reader->track_number++;
        reader->segment = 0;
        reader->track.length = 0;
    } else if (depth == 3 && reader->in_track && strcmp(local, "trkseg") == 0) {
        reader->segment++;
    } else if (depth == 3 && reader->in_track && strcmp(local, "name") == 0 &&
               reader->track.length == 0) {
        reader->column = GPX_TRACK;
        reader->column_depth = depth;
    }
}

static void on_end(void *context)
{
    struct gpx_reader *reader = context;
    int depth = xml_depth(reader->document);
    if (has_failed(reader))
        return;
    if (reader->column != NO_COLUMN && depth == reader->column_depth) {
        if (reader->column != GPX_TRACK)
            end_value(reader);
        reader->column = NO_COLUMN;
    } else if (depth == reader->point_depth) {
        end_point(reader);
    }
    reader->in_track &= depth > 2;
    if (reader->point_depth && reader->shown.length > reader->setup.max_token)
        xml_refuse(reader->document, "a point is longer than max_line, which is %zu bytes",
                   reader->setup.max_token);
}

static void on_text(void *context, struct db_text text)
{
    struct gpx_reader *reader = context;
    if (reader->column == NO_COLUMN)
        return;
    struct text *value = reader->column == GPX_TRACK ? &reader->track : &reader->shown;
    if (value->length + text.length > reader->setup.max_token)
        xml_refuse(reader->document, "a %s is longer than max_line, which is %zu bytes",
                   reader->column == GPX_TRACK ? "name" : "point", reader->setup.max_token);
    else
        text_add_bytes(value, text.bytes, text.length);
}

struct gpx_reader *gpx_open(struct gpx_setup setup)
{
    struct gpx_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->setup = setup;
    reader->column = NO_COLUMN;
    reader->document = xml_open((struct xml_handlers){on_start, on_end, on_text, reader},
                                setup.encoding, setup.max_token);
    if (reader->document)
        return reader;
    free(reader);
    return NULL;
}

void gpx_close(struct gpx_reader *reader)
{
    if (!reader)
        return;
    xml_close(reader->document);
    text_free(&reader->track);
    text_free(&reader->shown);
    free(reader);
}

enum status gpx_add(struct gpx_reader *reader, struct db_text bytes, struct error *error)
{
    enum status status = xml_add(reader->document, bytes, error);
    return has_failed(reader) ? error_no_memory(error) : status;
}

bool gpx_is_whole(const struct gpx_reader *reader)
{
    return xml_has_ended(reader->document);
}

int64_t gpx_line(const struct gpx_reader *reader)
{
    return xml_line(reader->document);
}
