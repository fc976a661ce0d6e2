/* A TCP or UDP port that is listened on. No socket from here blocks, or passes to a child process.
 */
#pragma once

#include "base/url.h"

#include <stdint.h>

enum {
    PORT_NAME_SIZE = 96,
};

enum status port_open(const struct url *url, int *port, struct error *error);
enum status port_open_for_datagrams(const struct url *url, int *port, struct error *error);

/* As "127.0.0.1:9000". */
void port_name(int port, char name[PORT_NAME_SIZE]);

/* Gives a connection and its peer's name, or -1 with errno set. */
int port_accept(int port, char name[PORT_NAME_SIZE]);

struct datagram {
    char sender[PORT_NAME_SIZE];
    uint32_t dropped; /* how many the port has had no room for so far, where the system tells */
    size_t length;
    char bytes[1 << 16];
};

/* False if none has come. Start with `dropped` at 0, and keep it. */
bool port_receive(int port, struct datagram *datagram);
