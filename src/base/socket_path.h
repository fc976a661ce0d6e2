/* The Unix socket by which a server offers its database to the command. It lies beside the file, so
 * it is found by whatever path that is named, and one that a killed server left leads nowhere. */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

/* Its path, which the caller frees. NULL if `database` is no file. */
char *socket_path_of(const char *database);

/* An address has room for only about 100 bytes. A longer path is reached through a descriptor of
 * its folder, which is then in `*folder` (else -1) and must stay open while the address is used. On
 * failure, errno says why. */
bool socket_path_address(const char *path, struct sockaddr_un *address, int *folder);
