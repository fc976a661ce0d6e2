/* The named options of snapshot, crop, clip and heatmap, and where they send the picture. */
#pragma once

#include "db/options.h"
#include "vision/render/darkroom.h"

struct picture_options {
    char *path, *folder;
    int format; /* an index into the choices; -1 if not given */
    bool blur, zones;
    int boxes;
    double margin, radius, width;
    char *recording;
    struct optional_time started_at;
    double fps;
    bool has_no_place; /* path or folder was given as NULL */
};

extern const struct option_def picture_option_defs[];

/* Sets those in one row of a list of texts: a name, its value, the next name, and so on. One whose
 * value is NULL is left as it is; but blur is then true. `list` may be NULL. Free the options with
 * options_free, also after a failure. */
enum status picture_options_read(struct db_vector *list, size_t row,
                                 struct picture_options *options, struct error *error);

/* What a file in a `folder` is named after. */
struct picture_name {
    const char *camera;
    const int64_t *times_us; /* at most two */
    size_t time_count;
    const char *rest; /* what else tells it from other pictures; safe in a name */
};

/* A picture's file: the user's, or a temporary one for a BLOB. */
struct picture_file {
    struct print_target target;
    char *path;
    char *private_folder; /* of a temporary one */
};

/* `usual` is the extension if none is asked for, and says whether it is a video. Makes the folders
 * that are missing. Close it after a failure too. */
enum status picture_file_open(struct picture_file *file, const struct picture_options *options,
                              const struct picture_name *name, const char *usual,
                              struct error *error);

/* Once it has been written: gives its path, or the bytes of a temporary one. */
enum status picture_file_give(const struct picture_file *file, struct db_vector *result, size_t row,
                              struct error *error);
void picture_file_close(struct picture_file *file);

/* A copy for the caller to free, or NULL when out of memory. NULL becomes "". */
char *picture_text_at(struct db_vector *vector, size_t row);
