/* What one camera is told: the options of its source, and over those the columns of its row. */
#pragma once

#include "connect/video/camera_list.h"
#include "vision/link/link.h"

/* How a live camera is reached and served. A column of such a name never becomes one of rows. */
extern const struct option_def camera_option_defs[];

/* What describes a camera of any kind: title, tags, longitude and latitude. */
extern const struct option_def card_option_defs[];

/* All zeros is none. */
struct camera_settings {
    struct link_settings link;
    int priority;
    int64_t latency_us, look_ahead_us;
    struct option_list options; /* all that hold for it, of any table */
    char *ca_file;
};

/* Free them after a failure too. */
enum status camera_settings_read(const struct source_spec *spec, const struct camera_list *list,
                                 size_t number, struct camera_settings *settings,
                                 struct error *error);
void camera_settings_free(struct camera_settings *settings);

/* For roster_join. `settings` is NULL for a camera that reads files. */
enum status camera_card_make(const struct source_spec *spec, const struct camera_list *list,
                             size_t number, const struct camera_settings *settings, json_t **card,
                             struct error *error);
