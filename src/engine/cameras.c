/* The call of include/sightline.h that lists cameras. */
#include "engine/engine.h"
#include "stream/run/camera_listing.h"

enum sightline_status sightline_list_cameras(struct sightline *db, char **json,
                                             struct sightline_error *error)
{
    struct error failure;
    *json = NULL;
    if (engine_check_local(db, "a list of cameras", &failure))
        return engine_report(failure.status, &failure, error);
    json_t *whole = json_pack("{so}", "cameras", camera_listing(&db->runtime));
    *json = whole ? json_dumps(whole, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;
    json_decref(whole);
    return engine_report(*json ? STATUS_OK : error_no_memory(&failure), &failure, error);
}
