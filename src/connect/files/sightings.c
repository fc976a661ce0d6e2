#include "connect/files/sightings.h"

#include "base/clock.h"
#include "base/files.h"
#include "connect/decode/numbers.h"
#include "connect/files/listing.h"
#include "vision/video/path_list.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct stamp stamp_of(const struct stat *info)
{
    return (struct stamp){(int64_t)info->st_ino, info->st_size, file_modified_us(info)};
}

bool stamp_of_path(const char *path, struct stamp *stamp)
{
    struct stat info;
    bool found = stat(path, &info) == 0 && S_ISREG(info.st_mode);
    if (found)
        *stamp = stamp_of(&info);
    return found;
}

bool stamp_of_open_file(int descriptor, struct stamp *stamp, bool *deleted)
{
    struct stat info;
    bool found = fstat(descriptor, &info) == 0;
    if (found)
        *stamp = stamp_of(&info);
    *deleted = !found || info.st_nlink == 0;
    return found;
}

static int compare_inodes(const void *one, const void *other)
{
    int64_t a = (*(struct sighting *const *)one)->stamp.inode;
    int64_t b = (*(struct sighting *const *)other)->stamp.inode;
    return (a > b) - (a < b);
}

static bool stamp_all(struct sightings *sightings)
{
    sightings->count = 0;
    sightings->items = calloc(sightings->paths.count + 1, sizeof *sightings->items);
    for (size_t i = 0; sightings->items && i < sightings->paths.count; i++) {
        struct sighting next = {.path = sightings->paths.items[i]};
        if (stamp_of_path(next.path, &next.stamp))
            sightings->items[sightings->count++] = next;
    }
    return sightings->items != NULL;
}

bool sightings_look(struct sightings *sightings)
{
    sightings->by_inode = calloc(sightings->paths.count + 1, sizeof(struct sighting *));
    if (!sightings->by_inode || !stamp_all(sightings))
        return false;
    for (size_t i = 0; i < sightings->count; i++)
        sightings->by_inode[i] = &sightings->items[i];
    qsort((void *)sightings->by_inode, sightings->count, sizeof(struct sighting *), compare_inodes);
    return true;
}

struct sighting *sightings_find(const struct sightings *sightings, int64_t inode, const char *path)
{
    size_t first = 0;
    for (size_t end = sightings->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (sightings->by_inode[middle]->stamp.inode < inode)
            first = middle + 1;
        else
            end = middle;
    }
    struct sighting *found = NULL;
    for (; first < sightings->count && sightings->by_inode[first]->stamp.inode == inode; first++) {
        struct sighting *each = sightings->by_inode[first];
        if (!each->claimed && (!found || strcmp(each->path, path) == 0))
            found = each;
    }
    return found;
}

/* Takes a run of digits and separators that has a digit, as ".1" or "-2026-01-05T08". */
static const char *after_number(const char *text)
{
    size_t length =
        *text && strchr(".-_", *text) && is_digit(text[1]) ? strspn(text, "0123456789.-_T:") : 0;
    while (length > 0 && !is_digit(text[length - 1]))
        length--;
    return text + length;
}

static bool is_rotated_name(const char *name, const char *original)
{
    const char *extension = path_extension(original);
    size_t stem = (size_t)(extension - original);
    if (strncmp(name, original, stem) != 0)
        return false;
    const char *rest = after_number(name + stem);
    if (strncmp(rest, extension, strlen(extension)) != 0)
        return false;
    rest = after_number(rest + strlen(extension));
    return !*rest || strcmp(rest, ".gz") == 0 || strcmp(rest, ".old") == 0;
}

static bool list_relatives(const char *path, int64_t inode, struct text_list *paths)
{
    char *folder = path_folder(path);
    DIR *entries = folder ? opendir(folder) : NULL;
    bool listed = folder != NULL;
    for (struct dirent *entry; listed && entries && (entry = readdir(entries));)
        if ((int64_t)entry->d_ino == inode || is_rotated_name(entry->d_name, path_name(path)))
            listed = text_list_take(
                paths, path_format("%.*s%s", (int)(path_name(path) - path), path, entry->d_name));
    if (entries)
        closedir(entries);
    free(folder);
    return listed;
}

/* The 2 of app.csv.2 or app.2.csv; 0 if the name has a date instead, or no number. */
static long rotation_count(const char *path)
{
    const char *name = path_name(path), *end = name + strlen(name);
    while (end > name && !is_digit(end[-1]))
        end--;
    const char *start = end;
    while (start > name && is_digit(start[-1]))
        start--;
    return start > name && start[-1] == '.' && end - start <= 3 ? strtol(start, NULL, 10) : 0;
}

/* The clock of files is coarse. In a tie, app.csv.2 is older than app.csv.1. */
static int compare_ages(const void *one, const void *other)
{
    const struct sighting *a = one, *b = other;
    if (a->is_original != b->is_original)
        return a->is_original ? 1 : -1;
    if (a->stamp.modified_us != b->stamp.modified_us)
        return a->stamp.modified_us < b->stamp.modified_us ? -1 : 1;
    if (rotation_count(a->path) != rotation_count(b->path))
        return rotation_count(a->path) > rotation_count(b->path) ? -1 : 1;
    return path_compare_naturally(a->path, b->path);
}

/* Until gzip has finished, the file that it reads is there too. */
static bool is_being_compressed(const char *path, const char *original)
{
    const char *extension = path_extension(path);
    char *plain = strcmp(extension, ".gz") == 0 ? strndup(path, (size_t)(extension - path)) : NULL;
    bool found = plain && strcmp(plain, original) != 0 && path_is_file(plain);
    free(plain);
    return found;
}

enum status sightings_of_rotation(const char *path, struct stamp was, bool thorough,
                                  struct sightings *sightings, struct error *error)
{
    bool listed = thorough ? list_relatives(path, was.inode, &sightings->paths)
                           : text_list_take(&sightings->paths, path_format("%s.gz", path));
    if (!listed || !stamp_all(sightings))
        return error_no_memory(error);
    size_t kept = 0;
    for (size_t i = 0; i < sightings->count; i++) {
        struct sighting each = sightings->items[i];
        /* Some programs keep only the whole seconds of a file that they compress. */
        int64_t slack_us = each.stamp.modified_us % SECOND_US == 0 ? SECOND_US - 1 : 0;
        each.is_original = strcmp(each.path, path) == 0;
        if (!each.is_original && is_being_compressed(each.path, path))
            continue;
        if (each.is_original || each.stamp.inode == was.inode ||
            each.stamp.modified_us + slack_us >= was.modified_us)
            sightings->items[kept++] = each;
    }
    sightings->count = kept;
    qsort(sightings->items, kept, sizeof *sightings->items, compare_ages);
    return STATUS_OK;
}

void sightings_free(struct sightings *sightings)
{
    text_list_free(&sightings->paths);
    free(sightings->items);
    free((void *)sightings->by_inode);
    *sightings = (struct sightings){0};
}
