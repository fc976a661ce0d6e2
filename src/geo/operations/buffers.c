/* ST_Buffer and ST_OffsetCurve, and the text that gives their style. */
#include "geo/operations/operation.h"

#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_QUAD_SEGS = 8,
    MAX_QUAD_SEGS = 1000,
    MAX_SETTING_LENGTH = 63,
};

enum side {
    SIDE_BOTH,
    SIDE_LEFT,
    SIDE_RIGHT,
};

struct style {
    int cap, join, side;
    double quad_segs, mitre_limit;
};

static bool choose(const char *setting, bool has_ends, struct style *style)
{
    const struct {
        const char *setting;
        int *field;
        int value;
    } choices[] = {
        {"join=round", &style->join, GEOSBUF_JOIN_ROUND},
        {"join=mitre", &style->join, GEOSBUF_JOIN_MITRE},
        {"join=miter", &style->join, GEOSBUF_JOIN_MITRE},
        {"join=bevel", &style->join, GEOSBUF_JOIN_BEVEL},
        {"endcap=round", &style->cap, GEOSBUF_CAP_ROUND},
        {"endcap=flat", &style->cap, GEOSBUF_CAP_FLAT},
        {"endcap=butt", &style->cap, GEOSBUF_CAP_FLAT},
        {"endcap=square", &style->cap, GEOSBUF_CAP_SQUARE},
        {"side=both", &style->side, SIDE_BOTH},
        {"side=left", &style->side, SIDE_LEFT},
        {"side=right", &style->side, SIDE_RIGHT},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (strcmp(setting, choices[i].setting) == 0) {
            *choices[i].field = choices[i].value;
            return has_ends || choices[i].field == &style->join;
        }
    return false;
}

/* Digits with at most one point, whatever the locale. */
static bool read_number(const char *setting, const char *key, double *number)
{
    if (strncmp(setting, key, strlen(key)) != 0)
        return false;
    const char *whole = setting + strlen(key);
    size_t digits = strspn(whole, "0123456789");
    const char *fraction = whole + digits + (whole[digits] == '.');
    size_t decimals = strspn(fraction, "0123456789");
    if (digits + decimals == 0 || fraction[decimals])
        return false;
    char scientific[2 * MAX_SETTING_LENGTH];
    snprintf(scientific, sizeof scientific, "%.*s%se-%zu", (int)digits, whole, fraction, decimals);
    *number = strtod(scientific, NULL);
    return true;
}

static enum status read_setting(struct operation_call *call, struct operation_text text,
                                bool has_ends, struct style *style)
{
    char setting[MAX_SETTING_LENGTH + 1] = "";
    for (size_t i = 0; i < text.length && i < MAX_SETTING_LENGTH; i++)
        setting[i] = (char)(text.bytes[i] > ' ' && text.bytes[i] <= '~' ? text.bytes[i] : '?');
    if (text.length <= MAX_SETTING_LENGTH &&
        (choose(setting, has_ends, style) ||
         read_number(setting, "quad_segs=", &style->quad_segs) ||
         read_number(setting, "mitre_limit=", &style->mitre_limit) ||
         read_number(setting, "miter_limit=", &style->mitre_limit)))
        return STATUS_OK;
    error_format(call->error, STATUS_INVALID, "the style cannot have \"%s\"", setting);
    error_hint(call->error,
               "with spaces between them: quad_segs=8 join=round|mitre|bevel mitre_limit=5%s",
               has_ends ? " endcap=round|flat|square side=both|left|right" : "");
    return STATUS_INVALID;
}

static enum status read_style(struct operation_call *call, bool has_ends, struct style *style)
{
    *style = (struct style){GEOSBUF_CAP_ROUND, GEOSBUF_JOIN_ROUND, SIDE_BOTH,
                            operation_number_or(call, 1, USUAL_QUAD_SEGS), 5};
    struct operation_text text = call->text_count ? call->texts[0] : (struct operation_text){0};
    enum status status = STATUS_OK;
    for (size_t start = 0, end = 0; !status && start < text.length; start = end + 1) {
        const char *space = memchr(text.bytes + start, ' ', text.length - start);
        end = space ? (size_t)(space - text.bytes) : text.length;
        if (end > start)
            status = read_setting(call, (struct operation_text){text.bytes + start, end - start},
                                  has_ends, style);
    }
    if (!status)
        status = operation_need_range(call, style->quad_segs, 1, MAX_QUAD_SEGS, "quad_segs");
    size_t vertices = call->shapes[0].held->vertex_count;
    if (!status && (style->quad_segs - USUAL_QUAD_SEGS) * (double)vertices > OPERATION_MAX_MADE)
        return error_set(call->error, STATUS_LIMIT,
                         "quad_segs=%g is too many for a shape of %zu points", style->quad_segs,
                         vertices);
    return status;
}

static enum status buffer(struct operation_call *call)
{
    struct style style;
    enum status status = read_style(call, true, &style);
    if (status)
        return status;
    GEOSContextHandle_t geos = call->context.geos;
    GEOSBufferParams *settings = GEOSBufferParams_create_r(geos);
    if (!settings)
        return error_no_memory(call->error);
    GEOSBufferParams_setEndCapStyle_r(geos, settings, style.cap);
    GEOSBufferParams_setJoinStyle_r(geos, settings, style.join);
    GEOSBufferParams_setMitreLimit_r(geos, settings, style.mitre_limit);
    GEOSBufferParams_setQuadrantSegments_r(geos, settings, (int)style.quad_segs);
    GEOSBufferParams_setSingleSided_r(geos, settings, style.side != SIDE_BOTH);
    double radius = style.side == SIDE_RIGHT ? -call->numbers[0] : call->numbers[0];
    GEOSGeometry *made = GEOSBufferWithParams_r(geos, operation_shape(call, 0), settings, radius);
    GEOSBufferParams_destroy_r(geos, settings);
    return operation_give_made(call, made, 0);
}

static enum status offset_curve(struct operation_call *call)
{
    struct style style;
    enum status status = read_style(call, false, &style);
    const struct wkb *shape = &call->shapes[0].wkb;
    if (!status && shape->type != WKB_MULTILINE)
        status = operation_need_type(call, shape, WKB_LINE, "the shape");
    if (status || call->numbers[0] == 0 || call->shapes[0].held->vertex_count == 0)
        return status ? status : operation_give_copy(call, shape);
    return operation_give_made(call,
                               GEOSOffsetCurve_r(call->context.geos, operation_shape(call, 0),
                                                 call->numbers[0], (int)style.quad_segs, style.join,
                                                 style.mitre_limit),
                               0);
}

const struct operation buffer_operations[] = {
    {"ST_Buffer", "pd pdi pdt", GIVES_SHAPE, 0, buffer},
    {"ST_OffsetCurve", "gd gdt", GIVES_SHAPE, 0, offset_curve},
    {0},
};
