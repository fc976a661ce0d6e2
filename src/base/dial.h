/* Connects to a TCP server. The socket does not block, or pass to a child process. */
#pragma once

#include "base/url.h"
#include "base/waker.h"

/* Tries each address of the host for `timeout_us`, or until the waker is stopped. `connected` is -1
 * after a failure. */
enum status dial(const struct url *url, int64_t timeout_us, struct waker *waker, int *connected,
                 struct error *error);

/* Where the system allows, a peer that has gone without a word is noticed within twice `seconds`,
 * and not after hours. */
void dial_probe_when_silent(int socket, int seconds);

/* The errno that a socket has met, or 0. */
int socket_pending_error(int socket);
