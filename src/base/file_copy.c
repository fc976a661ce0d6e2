#include "base/file_copy.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 1 << 20,
    /* One sync of it all would hold up the commits on the same disk. */
    SYNC_BYTES = 32 * BLOCK_BYTES,
    MEGABYTE = 1000000,
};

static enum status cannot_write(const struct file_copy *copy, struct error *error)
{
    return error_set(error, STATUS_IO, "cannot write '%s': %s", copy->path, strerror(errno));
}

/* A file with no name vanishes even if the process is killed, but not every system has them. */
static int open_nameless(const char *folder)
{
#ifdef O_TMPFILE
    if (path_is_folder("/proc/self/fd"))
        return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
#else
    (void)folder;
#endif
    return -1;
}

static enum status open_draft(struct file_copy *copy, int *file, struct error *error)
{
    char *draft = path_format("%s.part-XXXXXX", copy->path);
    if (!draft)
        return error_no_memory(error);
    *file = mkostemp(draft, O_CLOEXEC);
    enum status status = *file < 0 ? cannot_write(copy, error) : STATUS_OK;
    if (status)
        free(draft);
    else
        copy->draft = draft;
    return status;
}

enum status file_copy_open(struct file_copy *copy, const char *path, int64_t needed_bytes,
                           struct error *error)
{
    int folder_length = (int)(path_name(path) - path);
    *copy = (struct file_copy){path, path_format("%.*s.", folder_length, path), NULL, -1};
    if (!copy->folder)
        return error_no_memory(error);
    struct statvfs disk;
    if (statvfs(copy->folder, &disk) != 0)
        return cannot_write(copy, error);
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    if (disk.f_blocks > 0 && free_bytes < needed_bytes)
        return error_set(error, STATUS_IO,
                         "cannot write '%s': that needs %" PRId64 " MB, and its disk has %" PRId64
                         " MB free",
                         path, (needed_bytes + MEGABYTE - 1) / MEGABYTE, free_bytes / MEGABYTE);
    copy->file = open_nameless(copy->folder);
    return copy->file >= 0 ? STATUS_OK : open_draft(copy, &copy->file, error);
}

static enum status copy_block(struct file_copy *copy, int from, char *block, int64_t size,
                              int64_t *done, struct error *error)
{
    size_t wanted = size - *done < BLOCK_BYTES ? (size_t)(size - *done) : BLOCK_BYTES;
    ssize_t count = pread(from, block, wanted, *done);
    if (count == 0 || (count < 0 && errno != EINTR))
        return error_set(error, STATUS_IO, "cannot read the file that is copied to '%s': %s",
                         copy->path, count ? strerror(errno) : "it has become shorter");
    if (count > 0)
        count = pwrite(copy->file, block, (size_t)count, *done);
    if (count < 0)
        return errno == EINTR ? STATUS_OK : cannot_write(copy, error);
    *done += count;
    return STATUS_OK;
}

enum status file_copy_fill(struct file_copy *copy, int from, int64_t size,
                           const struct monitor *monitor, struct error *error)
{
    char *block = malloc(BLOCK_BYTES);
    enum status status = block ? STATUS_OK : error_no_memory(error);
    for (int64_t done = 0, synced = 0; !status && done < size;) {
        status = monitor_cancelled(monitor) ? error_interrupted(error)
                                            : copy_block(copy, from, block, size, &done, error);
        if (status || (done < size && done - synced < SYNC_BYTES))
            continue;
        if (fsync(copy->file) != 0)
            status = cannot_write(copy, error);
        synced = done;
        monitor_progress(monitor, "copying", (double)done / (double)size);
    }
    free(block);
    return status;
}

static bool link_nameless(const struct file_copy *copy, const char *name)
{
    char own[40];
    snprintf(own, sizeof own, "/proc/self/fd/%d", copy->file);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Only a file with a name can take another's place. */
static enum status name_draft(struct file_copy *copy, struct error *error)
{
    int placeholder = -1;
    enum status status = open_draft(copy, &placeholder, error);
    if (status)
        return status;
    close(placeholder);
    return unlink(copy->draft) == 0 && link_nameless(copy, copy->draft) ? STATUS_OK
                                                                        : cannot_write(copy, error);
}

static enum status take_name(struct file_copy *copy, bool replaces, struct error *error)
{
    if (!replaces && !copy->draft)
        return link_nameless(copy, copy->path) ? STATUS_OK : cannot_write(copy, error);
    if (!copy->draft && name_draft(copy, error))
        return error->status;
    /* The disks that have no nameless files, such as a stick's, often have no links either. */
    if (!replaces && access(copy->path, F_OK) == 0) {
        errno = EEXIST;
        return cannot_write(copy, error);
    }
    if (rename(copy->draft, copy->path) != 0)
        return cannot_write(copy, error);
    free(copy->draft);
    copy->draft = NULL;
    return STATUS_OK;
}

enum status file_copy_place(struct file_copy *copy, bool replaces, struct error *error)
{
    enum status status = take_name(copy, replaces, error);
    int folder = status ? -1 : open(copy->folder, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return status;
}

void file_copy_close(struct file_copy *copy)
{
    if (copy->file >= 0)
        close(copy->file);
    if (copy->draft)
        unlink(copy->draft);
    free(copy->draft);
    free(copy->folder);
}
