#include "connect/video/recordings.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "connect/video/ledger.h"
#include "connect/video/name_time.h"
#include "vision/scan/cache.h"
#include "vision/video/path_list.h"
#include "vision/video/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TAIL_BYTES = 4096,
    PATH_DIGITS = 8,
    CONTENT_DIGITS = 14,
    /* Marks of files that are gone are kept up to this many, in case a disk was only unmounted. */
    SPARE_MARKS = 1000,
};

static int64_t finish_hash(struct key_builder *builder, size_t digits)
{
    struct cache_key key = key_finish(builder);
    int64_t hash = 0;
    for (size_t i = 0; i < digits / 2; i++)
        hash = hash << 8 | key.bytes[i];
    return hash;
}

static int64_t hash_path(const char *path)
{
    struct key_builder builder;
    key_start(&builder);
    key_add_text(&builder, path);
    return finish_hash(&builder, PATH_DIGITS);
}

/* The mark that the input had when its last file was `size` long. */
static struct file_mark mark_at(const struct video_input *input, int64_t size)
{
    char tail[TAIL_BYTES];
    size_t length = size < TAIL_BYTES ? (size_t)size : TAIL_BYTES;
    int file = open(input->files[input->file_count - 1], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t count = file < 0 ? -1 : pread(file, tail, length, size - (int64_t)length);
    if (file >= 0)
        close(file);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, size);
    struct key_builder builder;
    key_start(&builder);
    key_add_text(&builder, input->path);
    key_add_text(&builder, digits);
    key_add(&builder, tail, count > 0 ? (size_t)count : 0);
    return (struct file_mark){hash_path(input->path), finish_hash(&builder, CONTENT_DIGITS), size};
}

/* Where a mark with that content is in the list of those read, or would be. */
static size_t place_among_read(const struct recordings *recordings, int64_t content, bool *found)
{
    size_t low = 0;
    for (size_t high = recordings->read_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (recordings->read[middle].content < content)
            low = middle + 1;
        else
            high = middle;
    }
    *found = low < recordings->read_count && recordings->read[low].content == content;
    return low;
}

bool recordings_mark_read(struct recordings *recordings, const struct file_mark *mark)
{
    bool found = false;
    size_t place = place_among_read(recordings, mark->content, &found);
    if (found)
        return true;
    if (!ARRAY_RESERVE(recordings->read, recordings->read_capacity, recordings->read_count + 1))
        return false;
    memmove(recordings->read + place + 1, recordings->read + place,
            (recordings->read_count++ - place) * sizeof *mark);
    recordings->read[place] = *mark;
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a;
    int64_t y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static void forget_deleted_files(struct recordings *recordings)
{
    const struct folder_watch *watch = &recordings->watch;
    if (watch->count == 0 || recordings->read_count <= 2 * watch->count + SPARE_MARKS)
        return;
    int64_t *present = calloc(watch->count, sizeof *present);
    if (!present)
        return;
    for (size_t i = 0; i < watch->count; i++)
        present[i] = hash_path(watch->files[i].path);
    qsort(present, watch->count, sizeof *present, compare_numbers);
    size_t kept = 0;
    for (size_t i = 0; i < recordings->read_count; i++)
        if (bsearch(&recordings->read[i].path, present, watch->count, sizeof *present,
                    compare_numbers))
            recordings->read[kept++] = recordings->read[i];
    recordings->read_count = kept;
    free(present);
}

static void find_clue(const struct recordings *recordings, struct recording *recording,
                      int64_t modified_us)
{
    const struct video_input *input = recording->inputs.items;
    struct video_info info = {0};
    struct error ignored; /* the scan will say what is wrong with it */
    bool readable = !video_probe(input, recordings->rules.fps, &info, &ignored);
    recording->start_us = info.started_at_us;
    if (readable && (info.started_at_us != 0 ||
                     (recordings->several && name_time_find(input->path, &recording->start_us)))) {
        recording->clue = CLUE_STATED;
        recording->order_us = recording->start_us;
    } else if (recordings->rules.follow) {
        recording->clue = CLUE_MODIFIED;
        recording->order_us = modified_us;
        recording->start_us = modified_us - info.duration_us;
    }
}

static enum status enqueue(struct recordings *recordings, const struct video_input *input,
                           const struct monitor *monitor, struct error *error)
{
    if (monitor_cancelled(monitor))
        return error_interrupted(error);
    struct stat info;
    if (stat(input->files[input->file_count - 1], &info) != 0)
        info = (struct stat){0};
    struct recording recording = {.mark = mark_at(input, info.st_size)};
    bool read = false;
    place_among_read(recordings, recording.mark.content, &read);
    if (read)
        return STATUS_OK;
    if (!ARRAY_RESERVE(recordings->queue, recordings->capacity, recordings->count + 1))
        return error_no_memory(error);
    if (video_inputs_copy_one(input, &recording.inputs, error))
        return error->status;
    /* Without a clue, it stays behind the one whose name comes before. */
    recording.order_us =
        recordings->count ? recordings->queue[recordings->count - 1].order_us : INT64_MIN;
    if (!recordings->rules.ignores_clues)
        find_clue(recordings, &recording, file_modified_us(&info));
    recordings->queue[recordings->count++] = recording;
    return STATUS_OK;
}

static int compare_recordings(const void *a, const void *b)
{
    const struct recording *x = a;
    const struct recording *y = b;
    int order = compare_numbers(&x->order_us, &y->order_us);
    return order ? order : path_compare_naturally(x->inputs.items->path, y->inputs.items->path);
}

static void sort_queue(struct recordings *recordings)
{
    if (recordings->count > 1)
        qsort(recordings->queue, recordings->count, sizeof *recordings->queue, compare_recordings);
}

static void drop_earlier_version(struct recordings *recordings, const char *path)
{
    int64_t hash = hash_path(path);
    for (size_t i = recordings->count; i-- > 0;) {
        const struct recording *queued = &recordings->queue[i];
        if (queued->mark.path == hash && strcmp(queued->inputs.items->path, path) == 0) {
            struct recording dropped = recordings_take(recordings, i);
            video_inputs_free(&dropped.inputs);
        }
    }
}

enum status recordings_look(struct recordings *recordings, const struct monitor *monitor,
                            struct error *error)
{
    struct text_list whole = {0};
    enum status status = folder_watch_look(&recordings->watch, &whole, error);
    for (size_t i = 0; recordings->count > 0 && i < whole.count; i++)
        drop_earlier_version(recordings, whole.items[i]);
    for (size_t i = 0; !status && i < whole.count; i++) {
        struct video_input input = {whole.items[i], (char[]){""}, &whole.items[i], 1};
        status = enqueue(recordings, &input, monitor, error);
    }
    if (!status && whole.count > 0) {
        sort_queue(recordings);
        forget_deleted_files(recordings);
    }
    text_list_free(&whole);
    return status;
}

static enum status list_once(struct recordings *recordings, bool first_time,
                             const struct monitor *monitor, struct error *error)
{
    struct video_inputs inputs;
    struct video_info info;
    double fps = recordings->rules.fps;
    enum status status = video_inputs_find(recordings->watch.pattern, fps > 0, &inputs, error);
    recordings->several = inputs.expanded;
    if (!status && first_time && !inputs.expanded)
        status = video_probe(inputs.items, fps, &info, error);
    for (size_t i = 0; !status && i < inputs.count; i++)
        status = enqueue(recordings, &inputs.items[i], monitor, error);
    sort_queue(recordings);
    video_inputs_free(&inputs);
    return status;
}

static enum status check_followable(const char *pattern, struct error *error)
{
    if (strstr(pattern, "://"))
        return error_set(error, STATUS_INVALID, "only local folders can be followed");
    char *path = NULL;
    enum status status = path_make_absolute(pattern, &path, error);
    if (!status && !path_is_folder(path) && !path_has_wildcard(path)) {
        status =
            error_set(error, STATUS_INVALID, "cannot follow '%s': it is not a folder", pattern);
        error_hint(error, "A source follows a folder or a glob, and reads each new recording.");
    }
    free(path);
    return status;
}

static int64_t read_hex(const char *digits, int count)
{
    char text[CONTENT_DIGITS + 1];
    snprintf(text, sizeof text, "%.*s", count, digits);
    return strtoll(text, NULL, 16);
}

static enum status load_read(struct recordings *recordings, const char *saved, struct error *error)
{
    const size_t step = PATH_DIGITS + CONTENT_DIGITS;
    size_t length = strlen(saved);
    if (length % step != 0)
        return ledger_bad_position(error);
    for (size_t at = 0; at < length; at += step) {
        struct file_mark mark = {.path = read_hex(saved + at, PATH_DIGITS),
                                 .content = read_hex(saved + at + PATH_DIGITS, CONTENT_DIGITS)};
        if (!recordings_mark_read(recordings, &mark))
            return error_no_memory(error);
    }
    return STATUS_OK;
}

enum status recordings_open(struct recordings *recordings, const char *pattern,
                            const struct recording_rules *rules, const char *saved,
                            const struct monitor *monitor, struct error *error)
{
    *recordings = (struct recordings){.rules = *rules,
                                      .watch = {.pattern = pattern, .settle_us = rules->settle_us},
                                      .several = true};
    if (sodium_init() < 0)
        return error_set(error, STATUS_IO, "libsodium cannot start");
    if (saved && load_read(recordings, saved, error))
        return error->status;
    if (!rules->follow)
        return list_once(recordings, !saved, monitor, error);
    return saved ? STATUS_OK : check_followable(pattern, error);
}

void recordings_close(struct recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++)
        video_inputs_free(&recordings->queue[i].inputs);
    free(recordings->queue);
    free(recordings->read);
    folder_watch_free(&recordings->watch);
}

ptrdiff_t recordings_find(const struct recordings *recordings, const struct file_mark *mark)
{
    for (size_t i = 0; i < recordings->count; i++) {
        const struct recording *queued = &recordings->queue[i];
        if (queued->mark.path == mark->path && queued->mark.size >= mark->size &&
            mark_at(queued->inputs.items, mark->size).content == mark->content)
            return (ptrdiff_t)i;
    }
    return -1;
}

struct recording recordings_take(struct recordings *recordings, size_t index)
{
    struct recording taken = recordings->queue[index];
    memmove(recordings->queue + index, recordings->queue + index + 1,
            (--recordings->count - index) * sizeof taken);
    return taken;
}

int64_t recordings_earliest(const struct recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++)
        if (recordings->queue[i].clue == CLUE_STATED)
            return recordings->queue[i].start_us;
    return INT64_MAX;
}

json_t *recordings_save(const struct recordings *recordings)
{
    struct text digits = {0};
    for (size_t i = 0; i < recordings->read_count; i++)
        text_add(&digits, "%0*" PRIx64 "%0*" PRIx64, PATH_DIGITS, recordings->read[i].path,
                 CONTENT_DIGITS, recordings->read[i].content);
    json_t *saved = digits.failed ? NULL : json_string(digits.bytes ? digits.bytes : "");
    text_free(&digits);
    return saved;
}
