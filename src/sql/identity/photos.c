#include "sql/identity/photos.h"

#include "base/array.h"
#include "base/files.h"
#include "db/batch_function.h"
#include "sql/identity/embeddings.h"
#include "sql/models/models.h"
#include "sql/session.h"
#include "vision/detect/model_store.h"
#include "vision/identity/photo.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    KEPT_PHOTOS = 256,
};

struct photo_settings {
    char *label;
    bool whole;
    char *model, *embedder;
    char *label_file; /* of a registered detector */
};

const struct option_def photo_options[] = {
    {.name = "label", .offset = offsetof(struct photo_settings, label)},
    {.name = "whole", .type = OPTION_BOOLEAN, .offset = offsetof(struct photo_settings, whole)},
    {.name = "model", .offset = offsetof(struct photo_settings, model)},
    {.name = "embedder", .offset = offsetof(struct photo_settings, embedder)},
    {0},
};

struct kept_photo {
    char *key;
    struct photo_embedding embedding;
};

struct photos {
    struct turn_lock turn;         /* of all below */
    const struct monitor *monitor; /* of the session that has it */
    char *detector_stamp, *embedder_stamp;
    struct model *detector;
    struct crop_model *embedder;
    struct kept_photo kept[KEPT_PHOTOS];
    size_t oldest;
};

/* Text that changes with the file. `noun` is for errors. */
static enum status stamp_file(const char *noun, const char *path, char **stamp, struct error *error)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return error_set(error, STATUS_IO, "cannot read the %s '%s': %s", noun, path,
                         strerror(errno));
    if (!S_ISREG(info.st_mode))
        return error_set(error, STATUS_INVALID, "the %s '%s' is not a file", noun, path);
    *stamp = path_format("%ju %jd %" PRId64 " %zu %s", (uintmax_t)info.st_ino,
                         (intmax_t)info.st_size, file_modified_us(&info), strlen(path), path);
    return *stamp ? STATUS_OK : error_no_memory(error);
}

static enum status open_embedder(struct photos *photos, const char *path, struct error *error)
{
    crop_model_close(photos->embedder);
    photos->embedder = NULL;
    return crop_model_open(path, MODEL_EMBEDDER, NULL, &(struct network_options){.threads = 1},
                           &photos->embedder, error);
}

static enum status open_detector(struct photos *photos, const char *path, const char *label_file,
                                 struct error *error)
{
    model_free(photos->detector);
    photos->detector = NULL;
    return model_load(path, label_file, &(struct network_options){.threads = 1}, &photos->detector,
                      error);
}

static enum status have_model(struct photos *photos, enum model_kind kind,
                              const struct photo_settings *settings, struct error *error)
{
    bool detects = kind == MODEL_DETECTOR;
    char **held = detects ? &photos->detector_stamp : &photos->embedder_stamp;
    char *path = NULL;
    char *stamp = NULL;
    enum status status = detects ? model_store_find(settings->model, photos->monitor, &path, error)
                                 : embedder_find(settings->embedder, photos->monitor, &path, error);
    if (!status)
        status = stamp_file("model", path, &stamp, error);
    if (!status && detects && settings->label_file) {
        char *both = path_format("%s %s", stamp, settings->label_file);
        free(stamp);
        stamp = both;
        status = both ? STATUS_OK : error_no_memory(error);
    }
    if (!status && !(*held && strcmp(*held, stamp) == 0))
        status = detects ? open_detector(photos, path, settings->label_file, error)
                         : open_embedder(photos, path, error);
    free(*held);
    *held = status ? NULL : stamp;
    if (status)
        free(stamp);
    free(path);
    return status;
}

/* Takes `key`. */
static enum status find_or_compute(struct photos *photos, char *key, const char *path,
                                   const struct photo_settings *settings,
                                   const struct photo_embedding **found, struct error *error)
{
    for (size_t i = 0; i < KEPT_PHOTOS; i++) {
        if (photos->kept[i].key && strcmp(photos->kept[i].key, key) == 0) {
            free(key);
            *found = &photos->kept[i].embedding;
            return STATUS_OK;
        }
    }
    struct photo_embedding embedding = {.length = crop_model_length(photos->embedder)};
    memcpy(embedding.model, crop_model_identity(photos->embedder), sizeof embedding.model);
    embedding.values = calloc(embedding.length, sizeof(float));
    enum status status = embedding.values ? photo_embed(path, settings->label,
                                                        settings->whole ? NULL : photos->detector,
                                                        photos->embedder, embedding.values, error)
                                          : error_no_memory(error);
    struct kept_photo spare = {key, embedding};
    if (!status) {
        struct kept_photo *place = &photos->kept[photos->oldest++ % KEPT_PHOTOS];
        spare = *place;
        *place = (struct kept_photo){key, embedding};
        *found = &place->embedding;
    }
    free(spare.key);
    free(spare.embedding.values);
    return status;
}

static enum status embed_locked(struct photos *photos, const char *path, const char *stamp,
                                const struct photo_settings *settings,
                                struct photo_embedding *embedding, struct error *error)
{
    if (have_model(photos, MODEL_EMBEDDER, settings, error) ||
        (!settings->whole && have_model(photos, MODEL_DETECTOR, settings, error)))
        return error->status;
    char *key = path_format("%s %s %s %s", stamp, photos->embedder_stamp,
                            settings->whole ? "" : photos->detector_stamp,
                            settings->label ? settings->label : "");
    if (!key)
        return error_no_memory(error);
    const struct photo_embedding *found = NULL;
    enum status status = find_or_compute(photos, key, path, settings, &found, error);
    if (status)
        return status;
    *embedding = *found;
    embedding->values = malloc(found->length * sizeof(float));
    if (!embedding->values)
        return error_no_memory(error);
    memcpy(embedding->values, found->values, found->length * sizeof(float));
    return STATUS_OK;
}

enum status photos_embed(const struct session *session, char *const arguments[PHOTO_ARGUMENTS],
                         struct photo_embedding *embedding, struct error *error)
{
    struct photos *photos = session->photos;
    *embedding = (struct photo_embedding){0};
    if (db_setting_is_aside(session->db, "enable_external_access", "false"))
        return error_set(error, STATUS_INVALID,
                         "cannot read a photo, since enable_external_access is off");
    if (strstr(arguments[PHOTO_PATH], "://")) /* not quoted back, since it may hold a password */
        return error_set(error, STATUS_INVALID, "a photo must be a file, not a URL");
    if (monitor_cancelled(&session->monitor))
        return error_interrupted(error);
    struct photo_settings settings = {0};
    char *path = NULL;
    char *stamp = NULL;
    enum status status = STATUS_OK;
    for (size_t i = PHOTO_LABEL; !status && i < PHOTO_ARGUMENTS; i++)
        if (arguments[i])
            status = option_set(&photo_options[i - PHOTO_LABEL], arguments[i], &settings, error);
    if (!status && settings.whole && settings.label)
        status = error_set(error, STATUS_INVALID, "embed takes a label or whole := true, not both");
    if (!status)
        status = model_resolve(session->site, MODEL_DETECTOR, &settings.model, &settings.label_file,
                               error);
    if (!status)
        status = model_resolve(session->site, MODEL_EMBEDDER, &settings.embedder, NULL, error);
    if (!status)
        status = path_make_absolute(arguments[PHOTO_PATH], &path, error);
    if (!status)
        status = stamp_file("photo", path, &stamp, error);
    if (!status && !turn_take(&photos->turn, session->monitor.cancelled, INT64_MAX))
        status = error_interrupted(error);
    if (!status) {
        photos->monitor = &session->monitor;
        status = embed_locked(photos, path, stamp, &settings, embedding, error);
        turn_end(&photos->turn);
    }
    options_free(photo_options, &settings);
    free(settings.label_file);
    free(path);
    free(stamp);
    return status;
}

static enum status embed_row(const struct session *session, struct db_vector *const *vectors,
                             size_t row, struct db_vector *result, struct error *error)
{
    char *arguments[PHOTO_ARGUMENTS] = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < PHOTO_ARGUMENTS && vectors[i]; i++) {
        if (db_vector_is_null(vectors[i], row))
            continue;
        struct db_text text = db_vector_text(vectors[i], row);
        arguments[i] = strndup(text.bytes, text.length);
        status = arguments[i] ? STATUS_OK : error_no_memory(error);
    }
    struct photo_embedding embedding = {0};
    if (!status && arguments[PHOTO_PATH])
        status = photos_embed(session, arguments, &embedding, error);
    if (!status && embedding.values)
        status =
            embedding_write(result, row, (struct bytes){embedding.model, strlen(embedding.model)},
                            embedding.values, embedding.length, error);
    else if (!status)
        embedding_write_null(result, row, embedding_fields);
    free(embedding.values);
    for (size_t i = 0; i < PHOTO_ARGUMENTS; i++)
        free(arguments[i]);
    return status;
}

static enum status embed_rows(const struct db_batch_function *function,
                              const struct db_scalar *settings, struct db_vector *const *arguments,
                              struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)function;
    (void)settings;
    const struct session *session = db_caller();
    enum status status = STATUS_OK;
    for (size_t row = rows.first; !status && row < rows.first + rows.count; row++)
        status = embed_row(session, arguments, row, result, error);
    return status;
}

static struct db_batch_function with_arguments(size_t count)
{
    struct db_batch_function function = {
        .first_setting = count,
        .result = {.type = DB_STRUCT, .fields = embedding_fields},
        .call = embed_rows,
    };
    for (size_t i = 0; i < count; i++)
        function.parameters[i] = (struct db_field){.name = "argument", .type = DB_TEXT};
    return function;
}

enum status photos_create(struct db *db, struct photos **photos, struct error *error)
{
    *photos = calloc(1, sizeof **photos);
    if (!*photos)
        return error_no_memory(error);
    turn_init(&(*photos)->turn);
    const struct db_batch_function plain[] = {with_arguments(1), with_arguments(2)};
    const struct db_batch_function full = with_arguments(PHOTO_ARGUMENTS);
    enum status status = db_add_batch_functions(db, "embed", plain, COUNT_OF(plain), error);
    return status ? status : db_add_batch_functions(db, "sightline_embed", &full, 1, error);
}

void photos_destroy(struct photos *photos)
{
    if (!photos)
        return;
    for (size_t i = 0; i < KEPT_PHOTOS; i++) {
        free(photos->kept[i].key);
        free(photos->kept[i].embedding.values);
    }
    model_free(photos->detector);
    crop_model_close(photos->embedder);
    free(photos->detector_stamp);
    free(photos->embedder_stamp);
    turn_destroy(&photos->turn);
    free(photos);
}
