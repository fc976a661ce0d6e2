/* What zones keep of a session's present statement. */
#include "sql/session.h"
#include "sql/zones/zone_set.h"

#include <stdio.h>

void zone_reader_note_use(const struct zone_reader *reader, struct zone_use *use)
{
    if (atomic_load(&use->was_met))
        return;
    if (reader->lines->count + reader->polygons->count > 0) {
        atomic_store(&use->was_met, true);
    } else if (!atomic_load(&use->was_missed) && !atomic_exchange(&use->was_missed, true)) {
        struct db_text camera = reader->camera;
        snprintf(use->missed_camera, sizeof use->missed_camera,
                 camera.bytes ? "'%.*s'" : "NULL%.*s", (int)camera.length,
                 camera.bytes ? camera.bytes : "");
        atomic_store(&use->is_named, true);
    }
}

void zones_begin_statement(struct session *session, bool imports)
{
    struct zone_use *use = &session->zone_use;
    atomic_store(&use->was_met, false);
    if (atomic_exchange(&use->is_named, false))
        atomic_store(&use->was_missed, false);
    struct site_loan loan = site_borrow(session->site, &zone_kind);
    atomic_store(&((struct zone_set *)loan.compiled)->is_importing, imports);
    site_give_back(loan);
}

void zones_end_query(struct session *session)
{
    const struct zone_use *use = &session->zone_use;
    if (atomic_load(&use->is_named) && !atomic_load(&use->was_met))
        monitor_warn(&session->monitor, WARNING_NOTICE,
                     "none of the query's zones is for the camera %s; SHOW ZONES gives their "
                     "cameras, and a zone without ON is for all",
                     use->missed_camera);
}
