#include "base/port.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void set_flag(int socket, int level, int name)
{
    setsockopt(socket, level, name, &(int){1}, sizeof(int));
}

static void unblock(int socket)
{
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    fcntl(socket, F_SETFL, O_NONBLOCK);
}

static void name_address(const struct sockaddr_storage *address, socklen_t size,
                         char name[PORT_NAME_SIZE])
{
    char host[PORT_NAME_SIZE - 16] = "?";
    char port[8] = "?";
    getnameinfo((const struct sockaddr *)address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(name, PORT_NAME_SIZE, address->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
             port);
}

/* -1 with errno set on failure. */
static int listen_on(const struct addrinfo *address)
{
    int port = socket(address->ai_family, address->ai_socktype, 0);
    if (port < 0)
        return -1;
    unblock(port);
    /* For datagrams, this would let two programs have the port, and only one hear it. */
    bool is_stream = address->ai_socktype == SOCK_STREAM;
    if (is_stream)
        set_flag(port, SOL_SOCKET, SO_REUSEADDR);
    if (bind(port, address->ai_addr, address->ai_addrlen) == 0 &&
        (!is_stream || listen(port, SOMAXCONN) == 0))
        return port;
    int cause = errno;
    close(port);
    errno = cause;
    return -1;
}

/* Of a name with both kinds of address, such as localhost, more clients reach the IPv4 one. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found)
{
    const struct addrinfo *address = found;
    while (address->ai_family != AF_INET && address->ai_next)
        address = address->ai_next;
    return address->ai_family == AF_INET ? address : found;
}

static enum status open_of_type(const struct url *url, int type, int *port, struct error *error)
{
    char number[16];
    snprintf(number, sizeof number, "%d", url->port);
    struct addrinfo *found = NULL;
    int code = getaddrinfo(url->host, number, &(struct addrinfo){.ai_socktype = type}, &found);
    if (code)
        return error_set(error, STATUS_IO, "cannot listen on %s: %s", url->endpoint,
                         gai_strerror(code));
    *port = listen_on(prefer_ipv4(found));
    int cause = errno;
    freeaddrinfo(found);
    if (*port < 0)
        return error_set(error, STATUS_IO, "cannot listen on %s: %s", url->endpoint,
                         strerror(cause));
    return STATUS_OK;
}

enum status port_open(const struct url *url, int *port, struct error *error)
{
    return open_of_type(url, SOCK_STREAM, port, error);
}

enum status port_open_for_datagrams(const struct url *url, int *port, struct error *error)
{
    const int buffer_bytes = 4 << 20; /* or as much as the system allows */
    enum status status = open_of_type(url, SOCK_DGRAM, port, error);
    if (status)
        return status;
    setsockopt(*port, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
#ifdef SO_RXQ_OVFL
    set_flag(*port, SOL_SOCKET, SO_RXQ_OVFL);
#endif
    return STATUS_OK;
}

bool port_receive(int port, struct datagram *datagram)
{
    struct sockaddr_storage address = {0};
    _Alignas(struct cmsghdr) char notes[CMSG_SPACE(sizeof datagram->dropped)];
    struct msghdr header = {.msg_name = &address,
                            .msg_namelen = sizeof address,
                            .msg_iov = &(struct iovec){datagram->bytes, sizeof datagram->bytes},
                            .msg_iovlen = 1,
                            .msg_control = notes,
                            .msg_controllen = sizeof notes};
    ssize_t length = recvmsg(port, &header, 0);
    if (length < 0)
        return false;
    datagram->length = (size_t)length;
    name_address(&address, header.msg_namelen, datagram->sender);
    const struct cmsghdr *note = CMSG_FIRSTHDR(&header); /* only that count was asked for */
    if (note)
        memcpy(&datagram->dropped, CMSG_DATA(note), sizeof datagram->dropped);
    return true;
}

void port_name(int port, char name[PORT_NAME_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    getsockname(port, (struct sockaddr *)&address, &size);
    name_address(&address, size, name);
}

int port_accept(int port, char name[PORT_NAME_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    int connection = accept(port, (struct sockaddr *)&address, &size);
    if (connection < 0)
        return -1;
    name_address(&address, size, name);
    unblock(connection);
    set_flag(connection, IPPROTO_TCP, TCP_NODELAY);
    set_flag(connection, SOL_SOCKET,
             SO_KEEPALIVE); /* or a peer that lost power would stay for ever */
    return connection;
}
