#include "connect/files/followed.h"

#include "base/array.h"
#include "base/clock.h"
#include "connect/decode/encoding.h"

#include <stdio.h>
#include <stdlib.h>

struct followed *follower_insert(struct follower *follower, size_t index, const char *path,
                                 struct stamp stamp)
{
    struct followed *followed = malloc(sizeof *followed);
    char *copy = strdup(path);
    if (!followed || !copy ||
        !ARRAY_RESERVE(follower->files, follower->capacity, follower->count + 1)) {
        free(followed);
        free(copy);
        return NULL;
    }
    *followed = (struct followed){
        .path = copy, .stamp = stamp, .watch_number = -1, .active_us = clock_monotonic_us()};
    memmove((void *)&follower->files[index + 1], (void *)&follower->files[index],
            (follower->count++ - index) * sizeof(struct followed *));
    follower->unsaved = true;
    return follower->files[index] = followed;
}

static void forget_stored(struct followed *followed)
{
    free(followed->stored);
    followed->stored = NULL;
}

bool followed_rename(struct follower *follower, struct followed *followed, const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return false;
    free(followed->path);
    followed->path = copy;
    forget_stored(followed);
    follower->unsaved = true;
    return true;
}

void followed_close(struct follower *follower, struct followed *followed)
{
    if (followed->file)
        forget_stored(followed);
    follower->open_count -= followed->file != NULL;
    notices_remove(&follower->watch, followed->watch_number);
    data_file_close(followed->file);
    followed->file = NULL;
    followed->watch_number = -1;
}

void follower_remove(struct follower *follower, size_t index)
{
    struct followed *followed = follower->files[index];
    followed_close(follower, followed);
    json_decref(followed->saved);
    free(followed->stored);
    free(followed->path);
    free(followed);
    memmove((void *)&follower->files[index], (void *)&follower->files[index + 1],
            (--follower->count - index) * sizeof(struct followed *));
    follower->unsaved = true;
}

void follower_free(struct follower *follower)
{
    while (follower->count > 0)
        follower_remove(follower, follower->count - 1);
    free((void *)follower->files);
}

enum status follower_load(struct follower *follower, struct error *error)
{
    const json_t *files = json_object_get(follower->source->position, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const json_t *size = json_object_get(file, "size");
        struct stamp stamp = {json_integer_value(json_object_get(file, "inode")),
                              json_integer_value(size),
                              json_integer_value(json_object_get(file, "modified_us"))};
        char *path = path_of_json(json_object_get(file, "path"));
        struct followed *followed = path ? follower_insert(follower, i, path, stamp) : NULL;
        free(path);
        if (!followed)
            return error_no_memory(error);
        followed->caught_up = size != NULL;
        followed->saved = json_incref(json_object_get(file, "read"));
    }
    follower->unsaved = !files;
    return STATUS_OK;
}

static json_t *save(const struct followed *followed)
{
    const struct stamp *stamp = &followed->stamp;
    return json_pack("{so sI sI so* sO*}", "path", json_of_path(followed->path), "inode",
                     (json_int_t)stamp->inode, "modified_us", (json_int_t)stamp->modified_us,
                     "size", followed->caught_up ? json_integer(stamp->size) : NULL, "read",
                     followed->saved);
}

/* The position is the whole list. */
static enum status follower_deliver(struct follower *follower, struct arrival *arrival,
                                    struct error *error)
{
    struct text files = {0};
    text_add(&files, "\"files\":[");
    for (size_t i = 0; i < follower->count && !files.failed; i++) {
        struct followed *followed = follower->files[i];
        if (followed->file || !followed->stored) {
            json_t *saved = save(followed);
            forget_stored(followed);
            followed->stored = json_dumps(saved, JSON_COMPACT);
            json_decref(saved);
        }
        text_add_bytes(&files, ",", i > 0);
        if (followed->stored)
            text_add_bytes(&files, followed->stored, strlen(followed->stored));
        files.failed |= !followed->stored;
    }
    text_add(&files, "]");
    follower->unsaved = false;
    enum status status = files.failed ? error_no_memory(error)
                                      : file_source_deliver(follower->source, arrival,
                                                            json_object(), files.bytes, error);
    text_free(&files);
    return status;
}

enum status follower_flush(struct follower *follower, struct error *error)
{
    struct piece piece = {0};
    enum status status = take_held_rows(follower->source, &piece, error);
    if (status || (!piece.found && !follower->unsaved))
        return status;
    return follower_deliver(follower, &piece.arrival, error);
}

static enum opening put_off(struct follower *follower, const struct error *cause)
{
    if (cause && !follower->trouble[0])
        snprintf(follower->trouble, sizeof follower->trouble, "%s", cause->message);
    return OPENING_PUT_OFF;
}

static enum opening check_opened(struct follower *follower, struct data_file *file,
                                 const struct followed *followed, const struct sighting *sighting)
{
    struct stamp stamp;
    struct error cause;
    bool deleted = false, same = false;
    if (!stamp_of_open_file(file->descriptor, &stamp, &deleted) ||
        stamp.inode != sighting->stamp.inode)
        return put_off(follower, NULL);
    enum status status = data_file_restore(file, followed->saved, &same, &cause);
    if (status && status != STATUS_INVALID)
        return put_off(follower, &cause);
    if (status || !same)
        return OPENING_OTHER_FILE;
    if (!data_file_lacks_footer(file))
        return OPENING_DONE;
    error_format(&cause, STATUS_INVALID, "%s is not a whole Parquet file yet", file->name);
    return put_off(follower, &cause);
}

enum opening followed_open(struct follower *follower, struct followed *followed,
                           const struct sighting *sighting)
{
    struct data_file *file = NULL;
    struct error cause;
    if (data_file_open(follower->source, sighting->path, &file, &cause))
        return put_off(follower, &cause);
    enum opening opening = check_opened(follower, file, followed, sighting);
    if (opening != OPENING_DONE) {
        data_file_close(file);
        return opening;
    }
    followed->file = file;
    followed->stamp.inode = sighting->stamp.inode;
    followed->watch_number = notices_add_file(&follower->watch, sighting->path);
    follower->open_count++;
    return OPENING_DONE;
}

/* A damaged file must not stop the others. It is tried again only if it changes. */
static enum status give_up(struct follower *follower, struct followed *followed,
                           struct error *error)
{
    struct text texts = {0};
    text_add_escaped(&texts, (struct db_text){error->message, strlen(error->message)});
    size_t place = texts.length + 1;
    text_add_bytes(&texts, "", 1);
    text_add_escaped(&texts, (struct db_text){followed->file->name, strlen(followed->file->name)});
    followed_close(follower, followed);
    followed->caught_up = followed->rests = true;
    if (texts.failed) {
        text_free(&texts);
        return error_no_memory(error);
    }
    struct reject reject = {texts.bytes, "", texts.bytes + place};
    enum status status =
        follower_deliver(follower, &(struct arrival){.rejects = &reject, .reject_count = 1}, error);
    text_free(&texts);
    return status;
}

static enum status take_piece(struct follower *follower, struct followed *followed,
                              struct piece *piece, struct error *error)
{
    json_decref(followed->saved);
    followed->saved = data_file_save(followed->file, NULL);
    followed->caught_up = piece->state == INPUT_DRY && !data_file_has_rest(followed->file);
    if (!followed->saved)
        return error_no_memory(error);
    return piece->found ? follower_deliver(follower, &piece->arrival, error) : STATUS_OK;
}

enum status followed_drain(struct follower *follower, struct followed *followed, bool complete,
                           bool *rewritten, struct error *error)
{
    struct stamp stamp = followed->stamp;
    bool deleted = false;
    stamp_of_open_file(followed->file->descriptor, &stamp, &deleted);
    if (stamp.size != followed->stamp.size)
        followed->active_us = clock_monotonic_us();
    struct read_plan plan = {.complete = complete, .holds_back = true, .most = SIZE_MAX};
    struct piece piece = {0};
    enum status status = followed->file->is_parquet ? follower_flush(follower, error) : STATUS_OK;
    while (!status && piece.state == INPUT_FLOWING && !waker_stopped(&follower->source->waker)) {
        struct error cause;
        enum status read = data_file_read(followed->file, plan, &piece, &cause);
        /* The old stamp tells which copies are of the file as it was. */
        if (piece.state != INPUT_REWRITTEN)
            followed->stamp = stamp;
        if (!read || read == STATUS_INVALID)
            status = take_piece(follower, followed, &piece, error);
        if (!status && read) {
            *error = cause;
            return read == STATUS_INVALID ? give_up(follower, followed, error) : read;
        }
    }
    if (!status)
        status = courier_wait(&follower->source->courier, error);
    *rewritten = piece.state == INPUT_REWRITTEN;
    followed->rests = followed->file->is_parquet;
    if (*rewritten || followed->rests)
        followed_close(follower, followed);
    return status;
}
