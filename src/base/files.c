#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *path_format(const char *format, ...)
{
    char *path = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&path, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : path;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

bool path_is_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

enum writers path_writers(const char *path)
{
    enum writers writers = WRITERS_UNKNOWN;
#ifdef F_SETLEASE
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return writers;
    /* A read lease is refused if there is a writer. Opening the file during the lease signals us,
     * and SIGURG is ignored where SIGIO would be fatal. */
    if (fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_RDLCK) == 0)
        writers = WRITERS_NONE;
    else if (errno == EAGAIN)
        writers = WRITERS_SOME;
    close(file);
#else
    (void)path;
#endif
    return writers;
}

int64_t file_modified_us(const struct stat *info)
{
#ifdef __APPLE__
    struct timespec modified = info->st_mtimespec;
#else
    struct timespec modified = info->st_mtim;
#endif
    return (int64_t)modified.tv_sec * 1000000 + modified.tv_nsec / 1000;
}

enum status path_make_absolute(const char *path, char **absolute, struct error *error)
{
    const char *home = getenv("HOME");
    if (path[0] == '/') {
        *absolute = strdup(path);
    } else if (home && strncmp(path, "~/", strlen("~/")) == 0) {
        *absolute = path_format("%s%s", home, path + 1);
    } else {
        char *folder = getcwd(NULL, 0);
        if (!folder)
            return error_set(error, STATUS_IO, "cannot find the working folder, for '%s': %s", path,
                             strerror(errno));
        while (strncmp(path, "./", strlen("./")) == 0)
            path += 1 + strspn(path + 1, "/");
        *absolute = path_format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
        free(folder);
    }
    return *absolute ? STATUS_OK : error_no_memory(error);
}

void path_make_folders(const char *path)
{
    char *copy = *path ? strdup(path) : NULL;
    for (char *slash = copy ? strchr(copy + 1, '/') : NULL; slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
    free(copy);
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static char *cache_path(const char *name)
{
    const char *root = getenv("SIGHTLINE_CACHE_DIR");
    if (root && *root)
        return path_format("%s/%s", root, name);
    root = getenv("XDG_CACHE_HOME");
    if (root && *root == '/')
        return path_format("%s/sightline/%s", root, name);
    root = getenv("HOME");
    struct passwd entry;
    struct passwd *user = NULL;
    char strings[4096];
    if (!root || !*root) {
        getpwuid_r(getuid(), &entry, strings, sizeof strings, &user);
        root = user ? user->pw_dir : "";
    }
    return path_format("%s/.cache/sightline/%s", root, name);
}

enum status user_cache_folder(const char *name, char **path, struct error *error)
{
    char *folder = cache_path(name);
    if (!folder)
        return error_no_memory(error);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0700); /* a failure here shows in the last step */
        *slash = '/';
    }
    if (mkdir(folder, 0700) != 0 && (errno != EEXIST || !path_is_folder(folder))) {
        error_format(error, STATUS_IO, "cannot create the folder '%s': %s", folder,
                     strerror(errno));
        error_hint(error, "Set SIGHTLINE_CACHE_DIR to a folder that you can write to.");
        free(folder);
        return STATUS_IO;
    }
    *path = folder;
    return STATUS_OK;
}

enum status file_read(const char *path, size_t max_size, char **bytes, size_t *size,
                      struct error *error)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return error_set(error, STATUS_IO, "cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(info.st_mode))
        return error_set(error, STATUS_IO, "cannot read '%s': it is not a regular file", path);
    size_t length = (size_t)info.st_size;
    if (length > max_size)
        return error_set(error, STATUS_LIMIT, "'%s' has %zu bytes; the limit is %zu", path, length,
                         max_size);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, STATUS_IO, "cannot read '%s': %s", path, strerror(errno));
    char *content = calloc(length + 1, 1);
    bool whole = content && fread(content, 1, length, file) == length;
    fclose(file);
    if (!content)
        return error_no_memory(error);
    if (!whole) {
        free(content);
        return error_set(error, STATUS_IO, "cannot read '%s' to its end", path);
    }
    *bytes = content;
    *size = length;
    return STATUS_OK;
}
