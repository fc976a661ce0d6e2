#include "base/socket_path.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef O_PATH
#define O_PATH O_RDONLY
#endif

char *socket_path_of(const char *database)
{
    if (!database || strcmp(database, ":memory:") == 0)
        return NULL;
    const char *home = strncmp(database, "~/", 2) == 0 ? getenv("HOME") : NULL;
    struct text path = {0};
    text_add(&path, "%s%s", home ? home : "", home ? database + 1 : database);
    char *real = path.failed ? NULL : realpath(path.bytes, NULL);
    text_free(&path);
    if (!real)
        return NULL;
    text_add(&path, "%s.sock", real);
    free(real);
    return text_take(&path);
}

bool socket_path_address(const char *path, struct sockaddr_un *address, int *folder)
{
    const int room = (int)sizeof address->sun_path;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    *folder = -1;
    if (snprintf(address->sun_path, (size_t)room, "%s", path) < room)
        return true;
    const char *name = strrchr(path, '/') + 1;
    char *folder_path = strndup(path, (size_t)(name - path));
    int opened = folder_path ? open(folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    free(folder_path);
    if (opened < 0)
        return false;
    if (snprintf(address->sun_path, (size_t)room, "/proc/self/fd/%d/%s", opened, name) >= room) {
        close(opened);
        errno = ENAMETOOLONG;
        return false;
    }
    *folder = opened;
    return true;
}
