/* A TCP port that is listened on. No socket from here blocks, or passes to a child process. */
#pragma once

#include "base/url.h"

enum {
    PORT_NAME_SIZE = 96,
};

enum status port_open(const struct url *url, int *port, struct error *error);

/* As "127.0.0.1:9000". */
void port_name(int port, char name[PORT_NAME_SIZE]);

/* Gives a connection and its peer's name, or -1 with errno set. */
int port_accept(int port, char name[PORT_NAME_SIZE]);
