#include "server/supervisor.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void supervisor_tell(const char *news)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= sizeof address.sun_path || (name[0] != '/' && name[0] != '@'))
        return;
    memcpy(address.sun_path, name, length + 1);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (sender < 0)
        return;
    sendto(sender, news, strlen(news), MSG_DONTWAIT, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(sender);
}

double supervisor_watchdog_s(void)
{
    const char *period_us = getenv("WATCHDOG_USEC");
    const char *process = getenv("WATCHDOG_PID");
    if (!period_us || (process && strtol(process, NULL, 10) != getpid()))
        return 0;
    long long length_us = strtoll(period_us, NULL, 10);
    return length_us > 0 ? (double)length_us / 1e6 : 0;
}
