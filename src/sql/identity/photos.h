/* The embeddings of photos. It keeps the last models and results, since DuckDB computes a constant
 * each time that it plans. Safe on any thread. */
#pragma once

#include "db/options.h"
#include "vision/attribute/crop_model.h"

enum photo_argument {
    PHOTO_PATH = 0,
    PHOTO_LABEL = 1, /* and the other `photo_options`, in order */
    PHOTO_ARGUMENTS = 5,
};

extern const struct option_def photo_options[];

struct photo_embedding {
    char model[CROP_IDENTITY_SIZE];
    float *values;
    size_t length;
};

struct photos;
struct session;

/* Registers embed. Destroy it after the database has closed. */
enum status photos_create(struct db *db, struct photos **photos, struct error *error);
void photos_destroy(struct photos *photos);

/* Any argument but the path may be NULL. The caller frees `embedding->values`. */
enum status photos_embed(const struct session *session, char *const arguments[PHOTO_ARGUMENTS],
                         struct photo_embedding *embedding, struct error *error);
