#include "sql/session.h"

#include "base/clock.h"
#include "sql/chance/evidence_functions.h"
#include "sql/geo/functions.h"
#include "sql/identity/functions.h"
#include "sql/identity/photos.h"
#include "sql/learn/learn_fluent.h"
#include "sql/learn/weighted_rules.h"
#include "sql/logic.h"
#include "sql/machine/function.h"
#include "sql/moving/calls.h"
#include "sql/moving/fence_shelf.h"
#include "sql/pictures/pictures.h"
#include "sql/scene/functions.h"
#include "sql/site/site.h"
#include "sql/sketch/functions.h"
#include "sql/spatial/plain_views.h"
#include "sql/spatial/store.h"
#include "sql/states/allen.h"
#include "sql/track.h"
#include "sql/window_functions.h"
#include "sql/zones/zones.h"

#include <stdlib.h>

static const int64_t longest_try_us = SECOND_US / 10;

static enum status find_stored_range_joins(struct session *session, struct error *error)
{
    char *found = NULL;
    enum status status = db_select_text_aside(
        session->db,
        "SELECT max(view_name) FROM duckdb_views() WHERE NOT internal AND "
        "regexp_matches(sql, '(LEFT|RIGHT|FULL|OUTER) JOIN.*(<|>|BETWEEN)', 's')",
        &found, error);
    session->shared->hides_range_join = found && *found;
    free(found);
    return status;
}

static enum status register_functions(struct session *session, struct error *error)
{
    static enum status (*const registrations[])(struct db *, struct error *) = {
        scans_register,
        track_register,
        evidence_functions_register,
        window_functions_register,
        weighted_rules_register,
        learn_fluent_register,
        similarity_register,
        allen_register,
        logic_register,
        geo_functions_register,
        machine_functions_register,
        NULL,
    };
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && registrations[i]; i++)
        status = registrations[i](session->db, error);
    if (!status)
        status = photos_create(session->db, &session->photos, error);
    if (!status)
        status = scene_functions_register(session->db, session->site, error);
    if (!status)
        status = sketch_functions_register(session->db, session->shared->shelf, error);
    if (!status)
        status = shape_store_register(session->db, session->shared->shapes, error);
    if (!status)
        status = moving_functions_register(session->db, session->shared->shapes,
                                           &session->shared->fences, error);
    session->shared->concepts.site = session->site;
    if (!status)
        status = is_a_register(session->db, &session->shared->concepts, error);
    return status ? status : zone_functions_register(session->db, session->site, error);
}

static enum status open_own_parts(struct session *session, struct error *error)
{
    db_set_owner(session->db, session);
    session->catalog.site = session->site;
    session->catalog.shelf = session->shared->shelf;
    session->catalog.session = session;
    enum status status =
        scans_create(session->db, session->site, &session->monitor, &session->scans, error);
    return status ? status : pictures_create(session, &session->pictures, error);
}

enum status session_open(struct session *session, const char *path, struct error *error)
{
    session->shared = calloc(1, sizeof *session->shared);
    if (!session->shared)
        return error_no_memory(error);
    session->shared->first = session;
    session->shared->may_have_macros = path != NULL;
    turn_init(&session->shared->turn);
    session->role = ROLE_ADMIN;
    session->shared->shapes = shape_store_create();
    session->shared->shelf = shelf_create();
    enum status status = session->shared->shelf && session->shared->shapes
                             ? db_open(path, &session->db, error)
                             : error_no_memory(error);
    if (!status)
        status = site_open(session->db, &session->site, error);
    if (!status)
        status = open_own_parts(session, error);
    if (!status)
        status = register_functions(session, error);
    if (!status && path)
        status = find_stored_range_joins(session, error);
    if (!status && path)
        status = spatial_views_find(session, error);
    if (status)
        session_close(session);
    return status;
}

enum status session_join(struct session *session, const struct session *other, enum role role,
                         struct error *error)
{
    session->shared = other->shared;
    session->site = other->site;
    session->photos = other->photos;
    session->role = role;
    enum status status = db_join(other->db, &session->db, error);
    if (!status)
        status = open_own_parts(session, error);
    if (status)
        session_close(session);
    return status;
}

void session_close(struct session *session)
{
    if (!session->shared)
        return;
    db_close(session->db);
    pictures_destroy(session->pictures);
    scans_destroy(session->scans);
    if (session_is_first(session)) {
        photos_destroy(session->photos);
        site_close(session->site);
        shelf_destroy(session->shared->shelf);
        fence_shelf_destroy(session->shared->fences);
        shape_store_destroy(session->shared->shapes);
        turn_destroy(&session->shared->turn);
        free(session->shared);
    }
    *session = (struct session){.monitor = session->monitor};
}

static bool take_turn(struct session *session, int64_t deadline_us)
{
    bool taken = session->turns > 0 ||
                 turn_take(&session->shared->turn, session->monitor.cancelled, deadline_us);
    session->turns += taken;
    return taken;
}

enum status session_take_turn(struct session *session, struct error *error)
{
    return take_turn(session, INT64_MAX) ? STATUS_OK : error_interrupted(error);
}

void session_insist_on_turn(struct session *session)
{
    if (session->turns++ == 0)
        turn_take(&session->shared->turn, NULL, INT64_MAX);
}

bool session_try_turn(struct session *session)
{
    return take_turn(session, clock_monotonic_us() + longest_try_us);
}

void session_end_turn(struct session *session)
{
    if (--session->turns == 0)
        turn_end(&session->shared->turn);
}

size_t session_yield_turn(struct session *session)
{
    size_t turns = session->turns;
    session->turns = 0;
    if (turns > 0)
        turn_end(&session->shared->turn);
    return turns;
}

void session_resume_turn(struct session *session, size_t turns)
{
    if (turns > 0)
        turn_take(&session->shared->turn, NULL, INT64_MAX);
    session->turns = turns;
}
