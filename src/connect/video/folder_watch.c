#include "connect/video/folder_watch.h"

#include "base/clock.h"
#include "base/files.h"
#include "vision/video/inputs.h"
#include "vision/video/path_list.h"

#include <stdlib.h>
#include <sys/stat.h>

#define LOOK_EVERY_US (SECOND_US / 4)
#define LOOK_AT_LEAST_EVERY_US (30 * SECOND_US)

enum {
    /* A large folder is looked at less often, so that looking takes this small a part of the time.
     */
    REST_PER_LOOK = 200,
};

/* `earlier` is the same path at the last look, or NULL. False if it is no regular file. */
static bool examine(struct watched_file *file, const struct watched_file *earlier, int64_t now_us)
{
    struct stat info;
    if (stat(file->path, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    file->size = info.st_size;
    file->modified_us = file_modified_us(&info);
    bool still =
        earlier && earlier->size == file->size && earlier->modified_us == file->modified_us;
    file->still_since_us = still ? earlier->still_since_us : now_us;
    file->named = still && earlier->named;
    return true;
}

/* Takes the paths that it keeps out of `paths`. */
static bool compare_with_last_look(struct folder_watch *watch, struct text_list *paths,
                                   int64_t now_us)
{
    struct watched_file *files = calloc(paths->count + 1, sizeof *files);
    if (!files)
        return false;
    size_t count = 0;
    for (size_t i = 0, old = 0; i < paths->count; i++) {
        int order = -1;
        while (old < watch->count &&
               (order = path_compare_naturally(watch->files[old].path, paths->items[i])) < 0)
            old++;
        files[count].path = paths->items[i];
        if (examine(&files[count], order == 0 ? &watch->files[old] : NULL, now_us)) {
            paths->items[i] = NULL;
            count++;
        }
    }
    folder_watch_free(watch);
    watch->files = files;
    watch->count = count;
    return true;
}

static bool name_whole_files(struct folder_watch *watch, struct text_list *whole, int64_t now_us)
{
    for (size_t i = 0; i < watch->count; i++) {
        struct watched_file *file = &watch->files[i];
        if (file->named || now_us - file->still_since_us < watch->settle_us ||
            path_writers(file->path) == WRITERS_SOME)
            continue;
        if (!text_list_add(whole, file->path))
            return false;
        file->named = true;
    }
    return true;
}

static void plan_next_look(struct folder_watch *watch, int64_t began_us)
{
    int64_t now_us = clock_monotonic_us();
    /* A small folder is cheap, so a slow look at it only means that the machine was busy. */
    int64_t rest_us = watch->count < REST_PER_LOOK ? 0 : (now_us - began_us) * REST_PER_LOOK;
    rest_us = rest_us > LOOK_EVERY_US ? rest_us : LOOK_EVERY_US;
    watch->next_look_us =
        now_us + (rest_us < LOOK_AT_LEAST_EVERY_US ? rest_us : LOOK_AT_LEAST_EVERY_US);
}

enum status folder_watch_look(struct folder_watch *watch, struct text_list *whole,
                              struct error *error)
{
    int64_t now_us = clock_monotonic_us();
    struct text_list paths = {0};
    enum status status = video_files_list(watch->pattern, &paths, error);
    if (!status && paths.count > WATCH_MAX_FILES)
        status = error_set(error, STATUS_LIMIT, "'%s' has more than %d recordings to follow",
                           watch->pattern, WATCH_MAX_FILES);
    if (!status &&
        (!compare_with_last_look(watch, &paths, now_us) || !name_whole_files(watch, whole, now_us)))
        status = error_no_memory(error);
    text_list_free(&paths);
    plan_next_look(watch, now_us);
    return status;
}

void folder_watch_free(struct folder_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        free(watch->files[i].path);
    free(watch->files);
    watch->files = NULL;
    watch->count = 0;
}
