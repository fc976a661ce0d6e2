#include "sql/pictures/studio.h"

#include "sql/statement.h"

#include <stdlib.h>

enum status pictures_create(struct session *session, struct pictures **pictures,
                            struct error *error)
{
    struct pictures *created = calloc(1, sizeof *created);
    if (!created)
        return error_no_memory(error);
    created->session = session;
    created->user.pictures = created->live.pictures = created;
    created->live.live = true;
    pthread_mutex_init(&created->user.lock, NULL);
    pthread_mutex_init(&created->live.lock, NULL);
    *pictures = created;
    if (!session_is_first(session))
        return STATUS_OK;
    enum status status = shot_functions_register(created, error);
    return status ? status : heatmap_function_register(created, error);
}

void studio_clear(struct studio *studio)
{
    scan_window_close(&studio->window, &studio->footage);
    scan_set_destroy(studio->own_scans);
    darkroom_clear(&studio->room);
    footage_free(&studio->footage);
    zone_outlines_free(&studio->zones);
    text_list_free(&studio->heat_paths);
    free(studio->probed.items);
    studio->probed = (struct probed_files){0};
    studio->own_scans = NULL;
    studio->own_scan_count = 0;
    studio->used = studio->warned = false;
}

void pictures_destroy(struct pictures *pictures)
{
    if (!pictures)
        return;
    studio_clear(&pictures->user);
    studio_clear(&pictures->live);
    scan_history_free(&pictures->history);
    pthread_mutex_destroy(&pictures->user.lock);
    pthread_mutex_destroy(&pictures->live.lock);
    free(pictures);
}

void pictures_use_sources(struct pictures *pictures, struct footage_sources sources)
{
    pictures->sources = sources;
}

void pictures_end_statement(struct pictures *pictures, struct scan_set *scans,
                            enum statement_outcome outcome)
{
    if (pictures->user.used) {
        studio_clear(&pictures->user);
        scan_history_rest(&pictures->history);
    }
    if (scans && outcome != STATEMENT_FAILED)
        scan_history_add(&pictures->history, scans, outcome == STATEMENT_STORED_ROWS);
    else
        scan_set_destroy(scans);
}

enum status studio_enter(const struct db_outside_call *call, struct studio **entered,
                         struct error *error)
{
    struct pictures *pictures = ((struct session *)db_caller())->pictures;
    const struct footage_sources *sources = &pictures->sources;
    struct monitor monitor = pictures->session->monitor;
    if (call->caller &&
        !(sources->is_live && sources->is_live(sources->context, call->caller, &monitor.cancelled)))
        return error_set(error, STATUS_SQL,
                         "pictures can be made in a query, a view or a rule, but not in the "
                         "conditions of a pattern or the query of a source");
    if (db_setting_is_aside(pictures->session->db, "enable_external_access", "false"))
        return error_set(error, STATUS_INVALID,
                         "cannot make pictures, since enable_external_access is off");
    struct studio *studio = call->caller ? &pictures->live : &pictures->user;
    if (studio->live)
        monitor.on_progress = NULL;
    pthread_mutex_lock(&studio->lock);
    studio->used = true;
    enum status status = darkroom_prepare(&studio->room, &monitor, error);
    if (status)
        studio_leave(studio);
    else
        *entered = studio;
    return status;
}

void studio_leave(struct studio *studio)
{
    pthread_mutex_unlock(&studio->lock);
}
