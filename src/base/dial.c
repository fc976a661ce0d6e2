#include "base/dial.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int socket_pending_error(int socket)
{
    int cause = 0;
    socklen_t size = sizeof cause;
    return getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &size) == 0 ? cause : errno;
}

/* A port in the range of outgoing ones, with no listener, can end up connected to itself. */
static bool is_own_peer(int socket)
{
    struct sockaddr_storage near = {0};
    struct sockaddr_storage far = {0};
    socklen_t near_size = sizeof near;
    socklen_t far_size = sizeof far;
    return getsockname(socket, (struct sockaddr *)&near, &near_size) == 0 &&
           getpeername(socket, (struct sockaddr *)&far, &far_size) == 0 &&
           memcmp(&near, &far, near_size) == 0;
}

/* Gives 0, or an errno. */
static int try_address(int made, const struct addrinfo *address, int64_t timeout_us,
                       struct waker *waker)
{
    const int on = 1;
    fcntl(made, F_SETFD, FD_CLOEXEC);
    fcntl(made, F_SETFL, O_NONBLOCK);
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(made, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    if (connect(made, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    int64_t deadline_us = clock_monotonic_us() + timeout_us;
    for (int64_t left_us = timeout_us; left_us > 0 && !waker_stopped(waker);
         left_us = deadline_us - clock_monotonic_us())
        if (waker_wait(waker, made, POLLOUT, left_us))
            return is_own_peer(made) ? ECONNREFUSED : socket_pending_error(made);
    return ETIMEDOUT;
}

enum status dial(const struct url *url, int64_t timeout_us, struct waker *waker, int *connected,
                 struct error *error)
{
    char port[16];
    snprintf(port, sizeof port, "%d", url->port);
    struct addrinfo *addresses = NULL;
    *connected = -1;
    int failure =
        getaddrinfo(url->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (failure)
        return error_set(error, STATUS_IO, "cannot connect to %s: %s", url->endpoint,
                         gai_strerror(failure));
    int cause = ENOENT;
    for (const struct addrinfo *address = addresses; address && cause; address = address->ai_next) {
        int made = socket(address->ai_family, address->ai_socktype, address->ai_protocol);
        cause = made < 0 ? errno : try_address(made, address, timeout_us, waker);
        if (!cause)
            *connected = made;
        else if (made >= 0)
            close(made);
    }
    freeaddrinfo(addresses);
    return cause ? error_set(error, STATUS_IO, "cannot connect to %s: %s", url->endpoint,
                             strerror(cause))
                 : STATUS_OK;
}

void dial_probe_when_silent(int socket, int seconds)
{
#ifdef TCP_KEEPIDLE
    const int probes = 3, interval = seconds / probes;
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &interval, sizeof interval);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof probes);
#else
    (void)socket;
    (void)seconds;
#endif
}
