#include "connect/sink_path.h"

#include "base/files.h"
#include "base/url.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sink_path_is_local(const char *url)
{
    return url_has_scheme(url, "file") || (*url && !strstr(url, "://"));
}

enum status sink_path_settle(const char *url, char **path, struct error *error)
{
    const char *given = url_has_scheme(url, "file") ? url + strlen("file://") : url;
    const char *home = getenv("HOME");
    if (given[0] == '/') {
        *path = strdup(given);
    } else if (home && home[0] == '/' && strncmp(given, "~/", 2) == 0) {
        *path = path_format("%s%s", home, given + 1);
    } else {
        char *folder = getcwd(NULL, 0);
        if (!folder)
            return sink_path_fail(given, error);
        *path = path_format("%s/%s", folder[1] ? folder : "", given);
        free(folder);
    }
    return *path ? STATUS_OK : error_no_memory(error);
}

void sink_path_sync_folder(const char *path)
{
    char *name = strndup(path, (size_t)(path_name(path) - path));
    int folder = name ? open(name, O_RDONLY | O_CLOEXEC) : -1;
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    free(name);
}
