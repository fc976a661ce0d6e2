/* What the files of this folder share. */
#pragma once

#include "sql/pictures/zone_outlines.h"
#include "stream/alert/alerts.h"
#include "vision/render/darkroom.h"

#define NO_TIME INT64_MIN

/* One firing of a rule. It owns its strings, and any but `row` may be NULL. */
struct alert {
    int64_t firing;
    char *row; /* as JSON */
    char *camera, *label;
    int64_t ts_us;                   /* or NO_TIME */
    int64_t start_us, end_us;        /* both are `ts_us`, unless the row is an interval */
    int64_t track_ids[MAX_SUBJECTS]; /* negative for none */

    int64_t id; /* in sightline.alerts; 0 until it is there */
    bool lacks_clip;
};

/* ---- alert_row.c ---- */

/* Refuses columns from which no clip could be found. */
enum status alert_check_columns(const struct db_schema *schema, struct error *error);

/* Free it after a failure too. */
enum status alert_read(struct db_text row, int64_t firing, struct alert *alert,
                       struct error *error);
void alert_free(struct alert *alert);

/* ---- alert_log.c: the table ---- */

struct alert_log {
    struct alert_desk *desk;
    struct db_worker *worker;
    char *schema;
    const char *rule, *identity;
};

/* Set the desk, the rule and its identity first. Close it after a failure too. */
enum status alert_log_open(struct alert_log *log, struct db *db, struct error *error);
void alert_log_close(struct alert_log *log);

/* The rule's last firing that is in the table; 0 if none is. */
enum status alert_log_last(struct alert_log *log, int64_t *firing, struct error *error);

/* Adds firings that follow that one, and sets their ids. `images` has a JPEG in base64, or NULL,
 * for each. */
enum status alert_log_add(struct alert_log *log, struct alert *alerts, char *const *images,
                          size_t count, struct error *error);

/* Sets `id` and `lacks_clip` of one that was added before a restart. */
enum status alert_log_recall(struct alert_log *log, struct alert *alert, struct error *error);

/* One of `path` and `trouble` is NULL. */
enum status alert_log_set_clip(struct alert_log *log, const struct alert *alert, const char *path,
                               const char *trouble, struct error *error);

/* Deletes some of the rule's alerts that were raised before that time, and their clips. */
enum status alert_log_expire(struct alert_log *log, int64_t before_us, struct error *error);

/* ---- evidence.c: the pictures ---- */

/* Zero it and set the first three to start. */
struct evidence {
    struct streams *streams;
    struct monitor monitor;
    bool blur;
    struct darkroom room;
    struct zone_outlines zones;
};

/* A JPEG in base64, for the caller to free; NULL if none can be made. */
char *evidence_snapshot(struct evidence *evidence, const struct alert *alert);

/* Waits until the camera's rows have come up to the end, or have stopped coming. */
enum status evidence_clip(struct evidence *evidence, const struct alert *alert,
                          struct scan_bounds ts_us, const char *path, struct error *error);

/* Gives back its memory and its files. It can be used again afterwards. */
void evidence_rest(struct evidence *evidence);
