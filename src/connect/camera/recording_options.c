#include "connect/camera/recording_options.h"

#include "base/files.h"
#include "connect/camera/live_parts.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_CAMERA_BYTES = 16 * 1000,
};

struct given {
    char *folder;
    int64_t retention_us, max_bytes, buffer_us;
};

#define GIVEN(member) .offset = offsetof(struct given, member)

const struct option_def recording_option_defs[] = {
    {.name = "record", .type = OPTION_TEXT, GIVEN(folder)},
    {.name = "record_retention", .type = OPTION_INTERVAL, GIVEN(retention_us)},
    {.name = "record_max_size", .type = OPTION_BYTES, GIVEN(max_bytes)},
    {.name = "buffer", .type = OPTION_INTERVAL, GIVEN(buffer_us)},
    {0},
};

/* Later on, a folder that cannot be written is a trouble that may pass. */
static enum status check_folder(const char *folder, struct error *error)
{
    char *inside = path_format("%s/.", folder);
    if (!inside)
        return error_no_memory(error);
    path_make_folders(inside);
    enum status status =
        access(inside, W_OK) == 0
            ? STATUS_OK
            : error_set(error, STATUS_IO, "cannot record in '%s': %s", folder, strerror(errno));
    free(inside);
    return status;
}

static enum status check(const struct source_spec *spec, const struct given *given,
                         size_t camera_count, struct error *error)
{
    bool has_size = option_list_get(spec->options, "record_max_size") != NULL;
    if (!given->folder && (has_size || option_list_get(spec->options, "record_retention")))
        return error_set(error, STATUS_INVALID, "%s needs record = 'folder'",
                         has_size ? "record_max_size" : "record_retention");
    if (given->folder && (*given->folder != '/' || strstr(given->folder, "://")))
        return error_set(error, STATUS_INVALID,
                         "record takes the path of a folder, as in record = 'recordings'");
    if (given->retention_us < SECOND_US)
        return error_set(error, STATUS_INVALID, "record_retention must be at least a second");
    if (has_size && given->max_bytes / (int64_t)camera_count < LEAST_CAMERA_BYTES)
        return error_set(error, STATUS_INVALID, "record_max_size must be at least %d KB a camera",
                         LEAST_CAMERA_BYTES / 1000);
    if (given->buffer_us > RECORD_MAX_BUFFER_US)
        return error_set(error, STATUS_LIMIT,
                         "buffer may be %g seconds at most; use record for more",
                         to_seconds(RECORD_MAX_BUFFER_US));
    return given->folder && !spec->position ? check_folder(given->folder, error) : STATUS_OK;
}

enum status recording_open(const struct source_spec *spec, const char *camera, size_t camera_count,
                           struct recorder **recorder, struct error *error)
{
    struct given given = {.retention_us = RECORD_DEFAULT_RETENTION_US,
                          .buffer_us = RECORD_DEFAULT_BUFFER_US};
    bool failed =
        options_take(recording_option_defs, spec->options, &given, error) ||
        check(spec, &given, camera_count, error) ||
        recorder_open(spec->live->archive,
                      &(struct recorder_settings){camera, given.folder, given.retention_us,
                                                  given.max_bytes / (int64_t)camera_count,
                                                  given.buffer_us, spec->monitor},
                      recorder, error);
    options_free(recording_option_defs, &given);
    return failed ? error->status : STATUS_OK;
}
