/* Whoever can reach this socket is an admin, so only its owner may, who could read and write the
 * database's file anyway. No credential is kept or sent. */
#include "base/socket_path.h"
#include "server/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Several servers can hold a file that is read-only, so the database's lock does not settle it. */
static void remove_if_stale(const char *path, const struct sockaddr_un *address)
{
    struct stat about;
    if (lstat(path, &about) != 0 || !S_ISSOCK(about.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED)
        unlink(path);
    close(probe);
}

/* Nobody can connect before `listen`, so the mode is set in time. Gives errno. */
static int bind_privately(int bound, const char *path)
{
    struct sockaddr_un address;
    int folder = -1, cause = 0;
    if (!socket_path_address(path, &address, &folder))
        return errno;
    remove_if_stale(path, &address);
    if (bind(bound, (struct sockaddr *)&address, sizeof address) != 0) {
        cause = errno == EADDRINUSE ? EEXIST : errno;
    } else if (chmod(path, S_IRUSR | S_IWUSR) != 0 || listen(bound, SOMAXCONN) != 0) {
        cause = errno;
        unlink(path);
    }
    if (folder >= 0)
        close(folder);
    return cause;
}

int local_socket_bind(struct server *server)
{
    char *path = socket_path_of(server->options.database);
    if (!path)
        return -1;
    int bound = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int cause = bound < 0 ? errno : bind_privately(bound, path);
    if (bound >= 0 && !cause) {
        server->socket_path = path;
        return bound;
    }
    server_log("warning: cannot make the socket '%s': %s; the command will need --server", path,
               strerror(cause));
    if (bound >= 0)
        close(bound);
    free(path);
    return -1;
}

void local_socket_remove(struct server *server)
{
    if (server->socket_path)
        unlink(server->socket_path);
    free(server->socket_path);
    server->socket_path = NULL;
}
