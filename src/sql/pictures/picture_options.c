#include "sql/pictures/picture_options.h"

#include "base/files.h"
#include "base/text.h"
#include "vision/render/file_names.h"
#include "vision/render/marks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    MAX_BLOB_BYTES = 256 << 20,
};

static const char *const formats[] = {"jpg", "jpeg", "png", "mp4", "mov", "mkv", "webm", NULL};
static const char *const box_choices[] = {
    [BOXES_ALL] = "all", [BOXES_OWN] = "own", [BOXES_NONE] = "none", NULL};

#define AT(member) offsetof(struct picture_options, member)

const struct option_def picture_option_defs[] = {
    {.name = "path", .type = OPTION_TEXT, .offset = AT(path)},
    {.name = "folder", .type = OPTION_TEXT, .offset = AT(folder)},
    {.name = "format", .type = OPTION_CHOICE, .offset = AT(format), .choices = formats},
    {.name = "blur", .type = OPTION_BOOLEAN, .offset = AT(blur)},
    {.name = "zones", .type = OPTION_BOOLEAN, .offset = AT(zones)},
    {.name = "boxes", .type = OPTION_CHOICE, .offset = AT(boxes), .choices = box_choices},
    {.name = "margin", .type = OPTION_NUMBER, .offset = AT(margin), .min = 0, .max = 100},
    {.name = "radius", .type = OPTION_NUMBER, .offset = AT(radius), .min = 1, .max = 200},
    {.name = "width", .type = OPTION_NUMBER, .offset = AT(width), .min = 16, .max = 16384},
    {.name = "recording", .type = OPTION_TEXT, .offset = AT(recording)},
    {.name = "started_at", .type = OPTION_TIMESTAMP, .offset = AT(started_at)},
    {.name = "fps", .type = OPTION_NUMBER, .offset = AT(fps), .min = 0.001, .max = 100000},
    {0},
};

char *picture_text_at(struct db_vector *vector, size_t row)
{
    if (db_vector_is_null(vector, row))
        return strdup("");
    struct db_text text = db_vector_text(vector, row);
    return strndup(text.bytes, text.length);
}

static enum status read_option(struct db_vector *items, size_t index,
                               struct picture_options *options, struct error *error)
{
    char *name = picture_text_at(items, index);
    char *value = picture_text_at(items, index + 1);
    const struct option_def *option = name ? option_find(picture_option_defs, name) : NULL;
    enum status status = STATUS_OK;
    if (!name || !value)
        status = error_no_memory(error);
    else if (!option)
        status = error_set(error, STATUS_INVALID, "a picture has no option %s", name);
    else if (!db_vector_is_null(items, index + 1))
        status = option_set(option, value, options, error);
    else if (option->offset == AT(blur))
        options->blur = true;
    else if (option->offset == AT(path) || option->offset == AT(folder))
        options->has_no_place = true;
    free(name);
    free(value);
    return status;
}

enum status picture_options_read(struct db_vector *list, size_t row,
                                 struct picture_options *options, struct error *error)
{
    options->format = -1;
    if (!list || db_vector_is_null(list, row))
        return STATUS_OK;
    struct db_span span = db_vector_span(list, row);
    for (size_t i = 0; i + 1 < span.count; i += 2)
        if (read_option(db_vector_items(list), span.first + i, options, error))
            return error->status;
    if (options->path && options->folder)
        return error_set(error, STATUS_INVALID, "a picture takes a path or a folder, and not both");
    return STATUS_OK;
}

static char *path_in_folder(const char *folder, const struct picture_name *name,
                            const char *extension)
{
    struct text text = {0};
    text_add(&text, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    file_name_add_camera(&text, *name->camera ? name->camera : "camera");
    for (size_t i = 0; i < name->time_count; i++) {
        text_add(&text, "_");
        file_name_add_time(&text, name->times_us[i]);
    }
    text_add(&text, "%s.%s", name->rest, extension);
    return text_take(&text);
}

/* A path is often built from a row's values, which anyone who can send rows has chosen. */
static enum status check_stays_inside(const char *path, const char *camera, struct error *error)
{
    bool climbs = false;
    for (const char *part = path; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        climbs |= strncmp(part, "..", 2) == 0 && (part[2] == '/' || !part[2]);
    bool rooted = (*camera == '/' || *camera == '~') && strncmp(path, camera, strlen(camera)) == 0;
    if (!climbs && !rooted)
        return STATUS_OK;
    error_format(error, STATUS_INVALID, "cannot write to '%s': %s", path,
                 climbs ? "a picture's path may not have '..' in it"
                        : "a camera's name may not choose the top folder");
    error_hint(error, "With folder := 'name', files are named safely after their cameras.");
    return STATUS_INVALID;
}

static enum status make_private_folder(struct picture_file *file, struct error *error)
{
    char *folder = path_format("%s/sightline-XXXXXX", temporary_folder());
    if (!folder)
        return error_no_memory(error);
    if (mkdtemp(folder)) {
        file->private_folder = folder;
        return STATUS_OK;
    }
    error_format(error, STATUS_IO, "cannot create a folder in '%s': %s", temporary_folder(),
                 strerror(errno));
    free(folder);
    return STATUS_IO;
}

static enum status choose_path(struct picture_file *file, const struct picture_options *options,
                               const struct picture_name *name, const char *extension,
                               struct error *error)
{
    const char *given = options->path ? options->path : options->folder;
    if (given ? check_stays_inside(given, name->camera, error) : make_private_folder(file, error))
        return error->status;
    char *expanded = NULL;
    if (given && strncmp(given, "~/", 2) == 0 && path_make_absolute(given, &expanded, error))
        return error->status;
    given = expanded ? expanded : given;
    if (!given)
        file->path = path_format("%s/picture.%s", file->private_folder, extension);
    else
        file->path = options->path ? strdup(given) : path_in_folder(given, name, extension);
    free(expanded);
    return file->path ? STATUS_OK : error_no_memory(error);
}

enum status picture_file_open(struct picture_file *file, const struct picture_options *options,
                              const struct picture_name *name, const char *usual,
                              struct error *error)
{
    *file = (struct picture_file){0};
    const char *extension = options->format >= 0 ? formats[options->format] : usual;
    if (options->path && options->format >= 0)
        return error_set(error, STATUS_INVALID,
                         "a picture with a path takes no format: its extension says that");
    if (choose_path(file, options, name, extension, error))
        return error->status;
    file->target.path = file->path;
    bool video = strcmp(usual, "mp4") == 0;
    if (output_format_find(file->path, &file->target.format, error) ||
        (file->target.format->muxer != NULL) != video)
        return error_set(error, STATUS_INVALID, "cannot write '%s': %s",
                         options->path ? options->path : extension,
                         video ? "a clip is mp4, mov, mkv or webm" : "an image is jpg or png");
    path_make_folders(file->path);
    return STATUS_OK;
}

enum status picture_file_give(const struct picture_file *file, struct db_vector *result, size_t row,
                              struct error *error)
{
    if (!file->private_folder) {
        db_vector_set_text(result, row, file->path);
        return STATUS_OK;
    }
    char *bytes = NULL;
    size_t size = 0;
    enum status status = file_read(file->path, MAX_BLOB_BYTES, &bytes, &size, error);
    if (status == STATUS_LIMIT)
        error_hint(error, "Write it to a file, with path := or folder :=.");
    if (!status)
        db_vector_set_utf8(result, row, (struct db_text){bytes, size});
    free(bytes);
    return status;
}

void picture_file_close(struct picture_file *file)
{
    if (file->private_folder && file->path)
        unlink(file->path);
    if (file->private_folder)
        rmdir(file->private_folder);
    free(file->private_folder);
    free(file->path);
    *file = (struct picture_file){0};
}
