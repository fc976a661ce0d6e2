#include "geo/transform.h"

#include "base/array.h"
#include "base/files.h"
#include "geo/globe.h"
#include "geo/transform_files.h"

#include <dlfcn.h>
#include <proj.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct transform {
    char *from, *to;
    PJ_CONTEXT *context;
    PJ *operation;
    bool takes_degrees;
};

/* Those that nobody has, with the latest last. They belong to no database. */
static struct {
    pthread_mutex_t lock;
    struct transform *idle[32];
    size_t count;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The start of a definition, for a message. */
struct shown {
    char bytes[64];
};

static struct shown shown(const char *text)
{
    struct shown start = {0};
    size_t most = sizeof start.bytes - sizeof "...";
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    snprintf(start.bytes, sizeof start.bytes, "%.*s%s", (int)length, text,
             text[length] ? "..." : "");
    return start;
}

static void destroy(struct transform *transform)
{
    if (!transform)
        return;
    proj_destroy(transform->operation);
    if (transform->context)
        proj_context_destroy(transform->context);
    free(transform->from);
    free(transform->to);
    free(transform);
}

static struct transform *take_idle(size_t index)
{
    struct transform *taken = kept.idle[index];
    for (kept.count--; index < kept.count; index++)
        kept.idle[index] = kept.idle[index + 1];
    return taken;
}

void transform_give_back(struct transform *transform)
{
    if (!transform)
        return;
    pthread_mutex_lock(&kept.lock);
    struct transform *oldest = kept.count == COUNT_OF(kept.idle) ? take_idle(0) : NULL;
    kept.idle[kept.count++] = transform;
    pthread_mutex_unlock(&kept.lock);
    destroy(oldest);
}

/* The one that came with the library: beside it in our package, or where PROJ installs it.
 * PROJ_DATA may name that of another version. */
static bool open_database(PJ_CONTEXT *context)
{
    static const char *const places[] = {"proj.db", "../share/proj/proj.db"};
    Dl_info library;
    bool is_found = false;
    for (size_t i = 0; !is_found && i < COUNT_OF(places) && dladdr((void *)proj_info, &library);
         i++) {
        char *path = path_format("%.*s%s", (int)(path_name(library.dli_fname) - library.dli_fname),
                                 library.dli_fname, places[i]);
        is_found = path && access(path, R_OK) == 0 &&
                   proj_context_set_database_path(context, path, NULL, NULL);
        free(path);
    }
    return is_found || proj_context_get_database_path(context);
}

static void ignore_message(void *user, int level, const char *message)
{
    (void)user;
    (void)level;
    (void)message;
}

static enum status open_context(struct transform *transform, struct error *error)
{
    transform->context = proj_context_create();
    if (!transform->context)
        return error_no_memory(error);
    proj_log_func(transform->context, NULL, ignore_message);
    proj_context_set_enable_network(transform->context, 0);
    if (!open_database(transform->context)) {
        error_format(error, STATUS_IO, "cannot open proj.db, PROJ's list of coordinate systems");
        error_hint(error, "set PROJ_DATA to the folder that has it");
        return STATUS_IO;
    }
    return transform_shut_files(transform->context)
               ? STATUS_OK
               : error_set(error, STATUS_IO, "this PROJ cannot be kept from opening files");
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_code(const char *text)
{
    return is_number(text) || (strchr(text, ':') && !strpbrk(text, " =[{("));
}

static enum status read_system(PJ_CONTEXT *context, const char *text, PJ **system,
                               struct error *error)
{
    bool is_string = !strpbrk(text, "[{(") && strchr(text, '=');
    char *whole =
        path_format("%s%s%s", is_number(text) ? "EPSG:" : "", text, is_string ? " +type=crs" : "");
    if (!whole)
        return error_no_memory(error);
    /* PROJ would take any other text for the system with the most similar name. */
    *system =
        is_code(text) || is_string || strpbrk(text, "[{") ? proj_create(context, whole) : NULL;
    free(whole);
    if (*system && proj_is_crs(*system))
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "'%s' is not a known coordinate system", shown(text).bytes);
    error_hint(
        error,
        "write a code such as 'EPSG:4326', a PROJ string that names no file, WKT or PROJJSON");
    return STATUS_INVALID;
}

static bool is_in_degrees(PJ_CONTEXT *context, const PJ *system)
{
    PJ_TYPE type = proj_get_type(system);
    if (type == PJ_TYPE_COMPOUND_CRS || type == PJ_TYPE_BOUND_CRS) {
        PJ *inner = type == PJ_TYPE_BOUND_CRS ? proj_get_source_crs(context, system)
                                              : proj_crs_get_sub_crs(context, system, 0);
        bool answer = inner && is_in_degrees(context, inner);
        proj_destroy(inner);
        return answer;
    }
    if (type != PJ_TYPE_GEOGRAPHIC_2D_CRS && type != PJ_TYPE_GEOGRAPHIC_3D_CRS)
        return false;
    PJ *axes = proj_crs_get_coordinate_system(context, system);
    double radians = 0;
    if (axes)
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &radians, NULL, NULL, NULL);
    proj_destroy(axes);
    return fabs(radians - DEGREE) < 1e-12;
}

static enum status find_operation(struct transform *transform, PJ *from, PJ *to,
                                  struct error *error)
{
    /* A ballpark operation takes two datums for one, and may be out by hundreds of metres. That is
     * what a PROJ string without a datum asks for. */
    bool has_datums = is_code(transform->from) && is_code(transform->to);
    const char *const options[] = {has_datums ? "ALLOW_BALLPARK=NO" : NULL, NULL};
    PJ *found = proj_create_crs_to_crs_from_pj(transform->context, from, to, NULL, options);
    transform->operation =
        found ? proj_normalize_for_visualization(transform->context, found) : NULL;
    proj_destroy(found);
    transform->takes_degrees = is_in_degrees(transform->context, from);
    if (transform->operation)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "no way is known from '%s' to '%s' that needs no grid file",
                 shown(transform->from).bytes, shown(transform->to).bytes);
    error_hint(error,
               "give one as a PROJ string, with +towgs84 for the shift between their datums");
    return STATUS_INVALID;
}

static enum status make(struct transform *transform, struct error *error)
{
    PJ *from = NULL;
    PJ *to = NULL;
    enum status status = open_context(transform, error);
    if (!status)
        status = read_system(transform->context, transform->from, &from, error);
    if (!status)
        status = read_system(transform->context, transform->to, &to, error);
    if (!status)
        status = find_operation(transform, from, to, error);
    proj_destroy(from);
    proj_destroy(to);
    return status;
}

enum status transform_borrow(const char *from, const char *to, struct transform **transform,
                             struct error *error)
{
    *transform = NULL;
    if (strlen(from) > TRANSFORM_MAX_DEFINITION || strlen(to) > TRANSFORM_MAX_DEFINITION)
        return error_set(error, STATUS_LIMIT, "a coordinate system takes at most %d bytes",
                         TRANSFORM_MAX_DEFINITION);
    pthread_mutex_lock(&kept.lock);
    for (size_t i = kept.count; !*transform && i-- > 0;)
        if (strcmp(kept.idle[i]->from, from) == 0 && strcmp(kept.idle[i]->to, to) == 0)
            *transform = take_idle(i);
    pthread_mutex_unlock(&kept.lock);
    if (*transform)
        return STATUS_OK;
    struct transform *made = malloc(sizeof *made);
    if (made)
        *made = (struct transform){.from = strdup(from), .to = strdup(to)};
    enum status status =
        made && made->from && made->to ? make(made, error) : error_no_memory(error);
    if (status)
        destroy(made);
    else
        *transform = made;
    return status;
}

/* A height that is not a number is none, and stays so. */
static enum status move(struct transform *transform, struct xy *point, double *z,
                        struct error *error)
{
    enum status status = transform->takes_degrees ? globe_check(*point, NULL, error) : STATUS_OK;
    if (status)
        return status;
    PJ_COORD moved = proj_trans(transform->operation, PJ_FWD,
                                proj_coord(point->x, point->y, isnan(*z) ? 0 : *z, HUGE_VAL));
    if (!isfinite(moved.xyz.x) || !isfinite(moved.xyz.y) || !isfinite(moved.xyz.z)) {
        proj_errno_reset(transform->operation);
        return error_set(error, STATUS_INVALID, "(%.10g %.10g) in '%s' has no place in '%s'",
                         point->x, point->y, shown(transform->from).bytes,
                         shown(transform->to).bytes);
    }
    *point = (struct xy){moved.xyz.x, moved.xyz.y};
    *z = isnan(*z) ? *z : moved.xyz.z;
    return STATUS_OK;
}

enum status transform_point(struct transform *transform, struct xy *point, struct error *error)
{
    return move(transform, point, &(double){NAN}, error);
}

struct moving {
    struct transform *transform;
    enum status status;
    struct error *error;
};

static int move_vertex(double *x, double *y, double *z, void *user)
{
    struct moving *moving = user;
    struct xy point = {*x, *y};
    if (!moving->status)
        moving->status = move(moving->transform, &point, z, moving->error);
    *x = point.x;
    *y = point.y;
    return !moving->status;
}

static int move_flat_vertex(double *x, double *y, void *user)
{
    return move_vertex(x, y, &(double){NAN}, user);
}

enum status transform_shape(struct transform *transform, struct geo_context *context,
                            const GEOSGeometry *shape, GEOSGeometry **moved, struct error *error)
{
    struct moving moving = {transform, STATUS_OK, error};
    *moved = GEOSHasZ_r(context->geos, shape) == 1
                 ? GEOSGeom_transformXYZ_r(context->geos, shape, move_vertex, &moving)
                 : GEOSGeom_transformXY_r(context->geos, shape, move_flat_vertex, &moving);
    return *moved ? STATUS_OK : moving.status ? moving.status : geo_failure(context, error);
}
