/* One camera of a video source: turns the frames that it plays into rows. */
#pragma once

#include "connect/camera/roster.h"
#include "connect/video/playlist.h"

struct camera {
    struct camera_log log;
    struct roster_entry *entry;
    struct regions regions; /* that its scans look near */
    struct playlist playlist;
    enum play_step step;    /* never PLAY_BREAK */
    int64_t quiet_since_us; /* by the monotonic clock */
};

/* Set the first three of `log` first. `saved` may be NULL. Close it after a failure too. */
enum status camera_open(struct camera *camera, const struct playlist_settings *settings,
                        struct ledger *ledger, json_t *saved, const struct monitor *monitor,
                        struct error *error);
void camera_close(struct camera *camera);

/* Sets `step`, without waiting. */
enum status camera_peek(struct camera *camera, struct ledger *ledger, struct error *error);

/* After PLAY_FRAME: adds that frame's rows. */
void camera_take(struct camera *camera, struct ledger *ledger);

/* To its entry in the roster. */
void camera_report(const struct camera *camera);

/* What a saved state has for the roster. False if it is damaged. */
bool camera_recall(json_t *saved, struct camera_report *report);

/* NULL when out of memory. */
json_t *camera_save(const struct camera *camera);

/* Closes what is open in the saved state of a camera that the source no longer has. */
enum status camera_retire(const char *name, json_t *saved, struct ledger *ledger,
                          struct error *error);
