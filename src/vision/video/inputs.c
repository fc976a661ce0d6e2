#include "vision/video/inputs.h"

#include "base/files.h"
#include "vision/video/camera_names.h"
#include "vision/video/file_kind.h"
#include "vision/video/path_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_media(const char *path)
{
    enum file_kind kind = file_kind_of(path);
    return kind == FILE_VIDEO || kind == FILE_IMAGE;
}

static char *expand_home(const char *pattern)
{
    const char *home = getenv("HOME");
    struct stat info;
    if (home && pattern[0] == '~' && (!pattern[1] || pattern[1] == '/') &&
        lstat(pattern, &info) != 0)
        return path_format("%s%s", home, pattern + 1);
    return strdup(pattern);
}

/* Whether the pattern leaves the type of file open, as a folder or "cam*" does. */
static bool is_open_ended(const char *pattern)
{
    const char *dot = strrchr(path_name(pattern), '.');
    return path_is_folder(pattern) || (dot ? path_has_wildcard(dot) : path_has_wildcard(pattern));
}

static void keep_media(struct text_list *files)
{
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (is_media(files->items[i]))
            files->items[kept++] = files->items[i];
        else
            free(files->items[i]);
    }
    files->count = kept;
}

static enum status find_files(const char *pattern, struct text_list *files, bool *expanded,
                              struct error *error)
{
    struct stat info;
    bool exists = stat(pattern, &info) == 0;
    if (!exists && strstr(pattern, "://")) {
        /* Only the scheme is shown, since the rest may hold a password. */
        return error_set(error, STATUS_INVALID,
                         "cannot read '%.*s://...': videos must be local files",
                         (int)strcspn(pattern, ":"), pattern);
    }
    if (!exists && !path_has_wildcard(pattern))
        return error_set(error, STATUS_IO, "cannot read '%s': %s", pattern, strerror(errno));
    *expanded = !exists || S_ISDIR(info.st_mode);
    if (!*expanded)
        return text_list_take(files, strdup(pattern)) ? STATUS_OK : error_no_memory(error);
    enum status status = path_list_expand(files, pattern, error);
    if (status != STATUS_OK)
        return status;
    if (is_open_ended(pattern))
        keep_media(files);
    if (files->count > 0)
        return STATUS_OK;
    if (!exists)
        return error_set(error, STATUS_IO, "no video or image matches '%s'", pattern);
    error_format(error, STATUS_IO, "the folder '%s' holds no video or image", pattern);
    error_hint(error, "To look in the folders below it, end the path with /**.");
    return STATUS_IO;
}

static size_t folder_length(const char *path)
{
    return (size_t)(path_name(path) - path);
}

static bool in_same_folder(const char *a, const char *b)
{
    return folder_length(a) == folder_length(b) && memcmp(a, b, folder_length(a)) == 0;
}

/* Puts the images of each folder side by side. */
static int compare_for_sequences(const void *a, const void *b)
{
    const char *x = *(char *const *)a;
    const char *y = *(char *const *)b;
    if (in_same_folder(x, y)) {
        int order = (file_kind_of(x) == FILE_IMAGE) - (file_kind_of(y) == FILE_IMAGE);
        return order ? order : path_compare_naturally(x, y);
    }
    if (folder_length(x) != folder_length(y))
        return folder_length(x) < folder_length(y) ? -1 : 1;
    return memcmp(x, y, folder_length(x));
}

static int compare_inputs(const void *a, const void *b)
{
    return path_compare_naturally(((const struct video_input *)a)->path,
                                  ((const struct video_input *)b)->path);
}

/* A path to the file's folder that ends with the folder's own name. */
static char *folder_of(const char *file)
{
    size_t length = folder_length(file);
    char *folder = length > 1 ? strndup(file, length - 1) : strdup(length ? "/" : ".");
    if (!folder || (strcmp(path_name(folder), ".") != 0 && strcmp(path_name(folder), "..") != 0))
        return folder;
    char *resolved = realpath(folder, NULL);
    if (!resolved)
        return folder;
    free(folder);
    return resolved;
}

/* Moves the paths out of `files`. */
static bool group_files(struct text_list *files, bool as_sequence, struct video_inputs *inputs)
{
    inputs->items = calloc(files->count + 1, sizeof *inputs->items);
    if (!inputs->items)
        return false;
    if (as_sequence && files->count > 1)
        qsort((void *)files->items, files->count, sizeof *files->items, compare_for_sequences);
    for (size_t first = 0, end = 1; first < files->count; first = end++) {
        const char *file = files->items[first];
        bool is_sequence = as_sequence && file_kind_of(file) == FILE_IMAGE;
        while (is_sequence && end < files->count && in_same_folder(file, files->items[end]))
            end++;
        struct video_input *input = &inputs->items[inputs->count++];
        input->path = is_sequence ? folder_of(file) : strdup(file);
        input->files = (char **)calloc(end - first, sizeof *input->files);
        if (!input->path || !input->files)
            return false;
        for (size_t i = first; i < end; i++) {
            input->files[input->file_count++] = files->items[i];
            files->items[i] = NULL;
        }
    }
    qsort(inputs->items, inputs->count, sizeof *inputs->items, compare_inputs);
    return camera_names_assign(inputs->items, inputs->count);
}

enum status video_inputs_find(const char *pattern, bool as_sequence, struct video_inputs *inputs,
                              struct error *error)
{
    *inputs = (struct video_inputs){0};
    char *path = expand_home(pattern);
    if (!path)
        return error_no_memory(error);
    struct text_list files = {0};
    enum status status = find_files(path, &files, &inputs->expanded, error);
    if (status == STATUS_OK && !group_files(&files, as_sequence && inputs->expanded, inputs))
        status = error_no_memory(error);
    if (status != STATUS_OK)
        video_inputs_free(inputs);
    text_list_free(&files);
    free(path);
    return status;
}

enum status video_files_list(const char *pattern, struct text_list *files, struct error *error)
{
    char *path = expand_home(pattern);
    enum status status = path ? path_list_expand(files, path, error) : error_no_memory(error);
    if (status == STATUS_OK && is_open_ended(path))
        keep_media(files);
    free(path);
    return status;
}

enum status video_inputs_copy_one(const struct video_input *input, struct video_inputs *inputs,
                                  struct error *error)
{
    *inputs = (struct video_inputs){.items = calloc(1, sizeof *inputs->items)};
    if (!inputs->items)
        return error_no_memory(error);
    struct text_list files = {0};
    bool copied = true;
    for (size_t i = 0; copied && i < input->file_count; i++)
        copied = text_list_add(&files, input->files[i]);
    struct video_input *copy = &inputs->items[inputs->count++];
    *copy =
        (struct video_input){strdup(input->path), strdup(input->camera), files.items, files.count};
    if (copied && copy->path && copy->camera)
        return STATUS_OK;
    video_inputs_free(inputs);
    return error_no_memory(error);
}

void video_inputs_free(struct video_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        struct video_input *input = &inputs->items[i];
        text_list_free(&(struct text_list){.items = input->files, .count = input->file_count});
        free(input->path);
        free(input->camera);
    }
    free(inputs->items);
    *inputs = (struct video_inputs){0};
}

bool video_path_recognised(const char *pattern)
{
    if (is_media(pattern))
        return true;
    char *path = expand_home(pattern);
    struct text_list files = {0};
    struct error error;
    bool has_media = false;
    bool has_tables = false;
    bool has_positions = false;
    if (path && is_open_ended(path) && path_list_expand(&files, path, &error) == STATUS_OK) {
        for (size_t i = 0; i < files.count; i++) {
            has_media |= is_media(files.items[i]);
            has_tables |= file_kind_of(files.items[i]) == FILE_TABLE;
            has_positions |= file_kind_of(files.items[i]) == FILE_POSITIONS;
        }
    }
    /* No table's name ends in a slash, and our error about such a folder has the useful hint. */
    has_media |= !has_positions && path && !*path_name(path) && path_is_folder(path);
    text_list_free(&files);
    free(path);
    return has_media && !has_tables;
}

bool video_input_holds(const struct video_input *input, const char *path)
{
    struct stat wanted;
    struct stat other;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t i = 0; i < input->file_count; i++)
        if (stat(input->files[i], &other) == 0 && other.st_dev == wanted.st_dev &&
            other.st_ino == wanted.st_ino)
            return true;
    return false;
}
