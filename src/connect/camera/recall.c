/* What positions say of cameras whose sources are not open. */
#include "connect/camera/camera_memory.h"
#include "connect/camera/live_parts.h"
#include "connect/video/camera.h"
#include "connect/video/sources.h"

struct recall {
    const char *source;
    struct site *site;
    struct roster *roster;
};

static bool recall_one(const struct recall *recall, const char *name, bool is_live,
                       const struct camera_report *report)
{
    struct picture_size size = {report->width, report->height};
    return zones_note_picture(recall->site, name, size) &&
           roster_recall(recall->roster, recall->source, name, is_live, report);
}

/* A damaged position is for the reader to tell of. */
static bool recall_live(const struct recall *recall, const char *packed)
{
    struct ledger ledger = {.labels = json_object()};
    struct camera_memories memories = {0};
    struct error ignored;
    bool loaded = camera_memories_load(&memories, packed, &ledger, &ignored) == STATUS_OK;
    bool fits = true;
    for (size_t i = 0; loaded && fits && i < memories.count; i++) {
        struct camera_report report = camera_memory_report(memories.items[i]);
        fits = memories.items[i]->is_retired ||
               recall_one(recall, memories.items[i]->name, true, &report);
    }
    camera_memories_free(&memories);
    ledger_close(&ledger);
    return fits;
}

bool cameras_recall(const char *source, const char *position, struct site *site,
                    struct live_parts *live)
{
    const struct recall recall = {source, site, live->roster};
    json_t *whole =
        position && strstr(position, "\"folder\"") ? json_loads(position, 0, NULL) : NULL;
    bool fits = recall_live(&recall, json_string_value(json_object_get(whole, LIVE_POSITION_KEY)));
    const char *name = NULL;
    json_t *saved = NULL;
    json_object_foreach(json_object_get(whole, "cameras"), name, saved)
    {
        struct camera_report report;
        if (fits && camera_recall(saved, &report))
            fits = recall_one(&recall, name, false, &report);
    }
    json_decref(whole);
    return fits;
}
