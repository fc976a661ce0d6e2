/* Follows a growing or rotated file, or all the files of a folder or a glob. */
#include "base/clock.h"
#include "base/files.h"
#include "connect/files/followed.h"
#include "connect/files/listing.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_FOLLOWED_FILES = 10000,
    MAX_OPEN_FILES = 32,
    /* Looks are this far apart, and further where there are many files. */
    LOOK_US = 1000000,
    UNWATCHED_LOOK_US = 100000,
    LOOK_US_PER_FILE = 1000,
    /* A program may go on writing to a file for a while after it has been renamed. */
    LINGER_US = 5000000,
    /* A file in a folder that ends without a line end is whole when it has been still this long:
     * with no writer, and where the system cannot tell. */
    SETTLE_US = 2000000,
    BLIND_SETTLE_US = 60000000,
};

static int64_t quiet_us(const struct followed *followed)
{
    return clock_monotonic_us() - followed->active_us;
}

static bool is_tracked(const struct follower *follower, int64_t inode)
{
    for (size_t i = 0; i < follower->count; i++)
        if (follower->files[i]->stamp.inode == inode)
            return true;
    return false;
}

/* Whether a file that took its name afterwards is followed too. */
static bool is_superseded(const struct follower *follower, size_t index)
{
    for (size_t i = index + 1; i < follower->count; i++)
        if (strcmp(follower->files[i]->path, follower->files[index]->path) == 0)
            return true;
    return false;
}

/* Files that were both started and rotated while we were away are read next. */
static bool add_later_rotations(struct follower *follower, size_t index,
                                const struct sightings *rotated, size_t first,
                                const struct sightings *listed)
{
    const char *path = follower->files[index]->path;
    for (size_t i = first; i < rotated->count; i++) {
        struct stamp stamp = rotated->items[i].stamp;
        if (!rotated->items[i].is_original && !is_tracked(follower, stamp.inode) &&
            !sightings_find(listed, stamp.inode, path) &&
            !follower_insert(follower, ++index, path, stamp))
            return false;
    }
    return true;
}

/* Looks for a closed file that is not where it was, and opens it. `opening` is OPENING_OTHER_FILE
 * if it is nowhere. */
static enum status find_rotated(struct follower *follower, size_t index,
                                const struct sightings *listed, enum opening *opening,
                                struct error *error)
{
    struct followed *followed = follower->files[index];
    struct sightings rotated = {0};
    bool thorough = !follower->many || !followed->caught_up || path_is_file(followed->path);
    struct stamp was = followed->stamp;
    /* With no fingerprint, any file that got the inode next would be taken for it. */
    if (data_file_saved_nothing(followed->saved))
        was.inode = 0;
    enum status status = sightings_of_rotation(followed->path, was, thorough, &rotated, error);
    size_t next = 0;
    *opening = OPENING_OTHER_FILE;
    /* Its own inode is the best sign, since a file of just a header is like the start of any. */
    for (int by_inode = 1; !status && by_inode >= 0 && *opening == OPENING_OTHER_FILE; by_inode--)
        for (next = 0; next < rotated.count && *opening == OPENING_OTHER_FILE; next++) {
            int64_t inode = rotated.items[next].stamp.inode;
            if (by_inode ? inode == followed->stamp.inode : !is_tracked(follower, inode))
                *opening = followed_open(follower, followed, &rotated.items[next]);
        }
    if (*opening == OPENING_DONE && !is_superseded(follower, index) &&
        !add_later_rotations(follower, index, &rotated, next, listed))
        status = error_no_memory(error);
    sightings_free(&rotated);
    return status;
}

static void warn_of_loss(const struct follower *follower, const struct followed *followed)
{
    const struct source_spec *spec = follower->source->spec;
    if (!data_file_saved_nothing(followed->saved) &&
        (!follower->many || path_is_file(followed->path)))
        monitor_warn(&spec->monitor, WARNING_NOTICE,
                     "%s: '%s' was emptied, replaced or removed, and no copy of it is beside it; "
                     "any rows that were added to it just before are missing",
                     spec->name, followed->path);
}

static bool is_unchanged(const struct followed *followed, struct stamp stamp)
{
    return followed->caught_up && stamp.size == followed->stamp.size &&
           stamp.modified_us == followed->stamp.modified_us;
}

static enum status claim(struct follower *follower, struct followed *followed,
                         struct sighting *sighting, struct error *error)
{
    if (followed->listed && !sighting)
        followed->active_us = clock_monotonic_us();
    followed->listed = sighting != NULL;
    if (!sighting)
        return STATUS_OK;
    sighting->claimed = true;
    bool named = strcmp(followed->path, sighting->path) == 0 ||
                 followed_rename(follower, followed, sighting->path);
    return named ? STATUS_OK : error_no_memory(error);
}

/* Whether the writer has gone on to a new file under the old name. */
static bool has_successor(const struct followed *followed)
{
    struct stamp stamp;
    return stamp_of_path(followed->path, &stamp) && stamp.inode != followed->stamp.inode &&
           stamp.size > 0;
}

static bool has_settled(const struct followed *followed, int64_t length_us)
{
    struct stamp stamp;
    bool deleted = false;
    return quiet_us(followed) >= length_us &&
           (!stamp_of_open_file(followed->file->descriptor, &stamp, &deleted) ||
            stamp.size == followed->stamp.size);
}

static bool is_finished_with(const struct follower *follower, const struct followed *followed)
{
    struct stamp stamp;
    bool deleted = false;
    if (followed->listed || !has_settled(followed, LINGER_US))
        return false;
    stamp_of_open_file(followed->file->descriptor, &stamp, &deleted);
    return deleted || follower->many || has_successor(followed);
}

/* Whether a last line with no line end is whole. A writer may have stopped in the middle of one. */
static bool is_complete(const struct follower *follower, const struct followed *followed,
                        bool is_newest)
{
    if (!followed->listed)
        return has_successor(followed);
    if (!follower->many || followed->caught_up)
        return false;
    /* Its last line is whole, so nothing is gained by giving up on the rest in haste. */
    if (data_file_awaits_end(followed->file) && (is_newest || !has_settled(followed, SETTLE_US)))
        return false;
    enum writers writers = path_writers(followed->path);
    /* Waiting would make the row late, if the next file's rows went first. */
    if (writers == WRITERS_NONE)
        return !is_newest || has_settled(followed, SETTLE_US);
    return writers == WRITERS_UNKNOWN && has_settled(followed, BLIND_SETTLE_US);
}

/* Once a file has a row, the writer has left the one that it replaced, whose last rows go first. */
static enum status drain_in_order(struct follower *follower, struct followed *followed,
                                  bool complete, bool *rewritten, struct error *error)
{
    struct stamp stamp;
    bool deleted = false;
    if (data_file_saved_nothing(followed->saved) &&
        stamp_of_open_file(followed->file->descriptor, &stamp, &deleted) && stamp.size == 0)
        return STATUS_OK;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && follower->open_count > 1 && follower->files[i] != followed; i++) {
        struct followed *earlier = follower->files[i];
        bool ignored = false;
        if (earlier->file && strcmp(earlier->path, followed->path) == 0)
            status = followed_drain(follower, earlier, true, &ignored, error);
    }
    return status ? status : followed_drain(follower, followed, complete, rewritten, error);
}

static enum status read_open_file(struct follower *follower, struct followed *followed,
                                  bool is_newest, bool *rewritten, bool *finished,
                                  struct error *error)
{
    *finished = is_finished_with(follower, followed);
    enum status status =
        drain_in_order(follower, followed, *finished || is_complete(follower, followed, is_newest),
                       rewritten, error);
    *finished |= !followed->listed && !followed->file && !*rewritten;
    if (follower->many && followed->listed &&
        (follower->open_count > MAX_OPEN_FILES ||
         (quiet_us(followed) > LINGER_US && !data_file_awaits_end(followed->file))))
        followed_close(follower, followed);
    return status;
}

/* Reads what is new in one file. `keep` is false if it is not to be followed any more. */
static enum status tend(struct follower *follower, size_t index, const struct sightings *listed,
                        bool *keep, struct error *error)
{
    struct followed *followed = follower->files[index];
    enum status status = STATUS_OK;
    struct sighting *sighting = NULL;
    bool rewritten = true, finished = false;
    /* Twice, so that what a truncated file had is read from its copy before what it has now. */
    for (int round = 0; !status && rewritten && round < 2; round++) {
        if (sighting)
            sighting->claimed = false;
        sighting = sightings_find(listed, followed->stamp.inode, followed->path);
        enum opening opening = followed->file ? OPENING_DONE : OPENING_OTHER_FILE;
        if (!followed->file && sighting)
            opening = (follower->many || followed->rests) && is_unchanged(followed, sighting->stamp)
                          ? OPENING_PUT_OFF
                          : followed_open(follower, followed, sighting);
        if (opening == OPENING_OTHER_FILE) {
            status = find_rotated(follower, index, listed, &opening, error);
            sighting = sightings_find(listed, followed->stamp.inode, followed->path);
        }
        *keep = opening != OPENING_OTHER_FILE;
        if (!status && !*keep && !is_superseded(follower, index))
            warn_of_loss(follower, followed);
        if (!status && *keep)
            status = claim(follower, followed, sighting, error);
        rewritten = false;
        bool is_newest = index + 1 == follower->count && follower->count >= listed->count;
        if (!status && opening == OPENING_DONE)
            status = read_open_file(follower, followed, is_newest, &rewritten, &finished, error);
    }
    *keep &= !finished;
    return status;
}

static enum status tend_from(struct follower *follower, size_t index, struct sightings *listed,
                             struct error *error)
{
    enum status status = STATUS_OK;
    while (!status && index < follower->count && !waker_stopped(&follower->source->waker)) {
        bool keep = true;
        status = tend(follower, index, listed, &keep, error);
        if (keep || waker_stopped(&follower->source->waker))
            index++;
        else
            follower_remove(follower, index);
    }
    return status;
}

static void watch_folders(struct follower *follower, const struct text_list *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i], *last = i > 0 ? paths->items[i - 1] : "";
        ptrdiff_t length = path_name(path) - path;
        if (length == path_name(last) - last && strncmp(path, last, (size_t)length) == 0)
            continue;
        char *folder = path_folder(path);
        if (folder)
            notices_add_folder(&follower->watch, folder, true);
        free(folder);
    }
}

static enum status list_files(struct follower *follower, struct sightings *listed,
                              struct error *error)
{
    const struct file_source *source = follower->source;
    char *folder = pattern_folder(source->pattern);
    follower->many = pattern_is_many(source->pattern);
    if (!folder)
        return error_no_memory(error);
    notices_add_folder(&follower->watch, folder, follower->many);
    enum status status =
        path_is_folder(folder)
            ? pattern_list(source->pattern, source->decoding.format, &listed->paths, error)
            : error_set(error, STATUS_IO, "the folder '%s' does not exist", folder);
    free(folder);
    if (follower->many)
        watch_folders(follower, &listed->paths);
    return !status && !sightings_look(listed) ? error_no_memory(error) : status;
}

static enum status add_new_files(struct follower *follower, struct sightings *listed,
                                 struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < listed->count && !waker_stopped(&follower->source->waker);
         i++) {
        if (listed->items[i].claimed)
            continue;
        if (follower->count >= MAX_FOLLOWED_FILES) {
            snprintf(follower->trouble, sizeof follower->trouble,
                     "'%s' has more than %d files; new ones wait until old ones are moved away",
                     follower->source->pattern, MAX_FOLLOWED_FILES);
            break;
        }
        if (!follower_insert(follower, follower->count, listed->items[i].path,
                             listed->items[i].stamp))
            return error_no_memory(error);
        status = tend_from(follower, follower->count - 1, listed, error);
    }
    return status;
}

static enum status look(struct follower *follower, struct error *error)
{
    struct file_source *source = follower->source;
    struct sightings listed = {0};
    follower->trouble[0] = '\0';
    enum status status = list_files(follower, &listed, error);
    /* Taking a folder that cannot be listed for an empty one would have its files read twice. */
    bool unlisted = status == STATUS_IO;
    if (unlisted)
        snprintf(follower->trouble, sizeof follower->trouble, "%s", error->message);
    if (!status)
        status = tend_from(follower, 0, &listed, error);
    if (!status)
        status = add_new_files(follower, &listed, error);
    if (!status)
        status = follower_flush(follower, error);
    if (!status && follower->count == 0 && !follower->many)
        snprintf(follower->trouble, sizeof follower->trouble, "'%s' does not exist yet",
                 source->pattern);
    source->intake->report(source->intake->context, *follower->trouble ? follower->trouble : NULL);
    sightings_free(&listed);
    return unlisted ? STATUS_OK : status;
}

struct news {
    const struct follower *follower;
    bool of_open_files, needs_look;
};

static bool has_open_file_named(const struct follower *follower, const char *name)
{
    for (size_t i = follower->count; i-- > 0;) {
        const struct followed *followed = follower->files[i];
        if (followed->watch_number >= 0 && strcmp(path_name(followed->path), name) == 0)
            return true;
    }
    return false;
}

static void on_change(void *context, struct change change)
{
    struct news *news = context;
    const struct file_source *source = news->follower->source;
    if (news->needs_look)
        return;
    if (change.is_write && (!change.name || has_open_file_named(news->follower, change.name)))
        news->of_open_files = true;
    else
        news->needs_look =
            !change.name || change.is_folder ||
            pattern_takes_name(source->pattern, source->decoding.format, change.name);
}

/* The quick way for a write: no listing. */
static enum status read_open_files(struct follower *follower, bool *needs_look, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && !*needs_look && i < follower->count; i++) {
        struct followed *followed = follower->files[i];
        if (followed->file)
            status = drain_in_order(follower, followed, false, needs_look, error);
    }
    return status ? status : follower_flush(follower, error);
}

enum status follow_files(struct file_source *source, struct error *error)
{
    struct follower follower = {.source = source};
    notices_open(&follower.watch);
    enum status status = follower_load(&follower, error);
    int64_t next_look_us = 0;
    while (!status && !waker_stopped(&source->waker)) {
        struct news news = {.follower = &follower};
        notices_wait(&follower.watch, &source->waker, next_look_us - clock_monotonic_us(),
                     on_change, &news);
        news.needs_look |= clock_monotonic_us() >= next_look_us;
        if (news.of_open_files)
            status = read_open_files(&follower, &news.needs_look, error);
        if (status || !news.needs_look)
            continue;
        status = look(&follower, error);
        next_look_us = clock_monotonic_us() + LOOK_US_PER_FILE * (int64_t)follower.count +
                       (follower.watch.descriptor < 0 ? UNWATCHED_LOOK_US : LOOK_US);
    }
    follower_free(&follower);
    notices_close(&follower.watch);
    return status;
}
