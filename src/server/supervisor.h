/* Tells systemd how the service is doing, by the protocol of sd_notify(3). Without NOTIFY_SOCKET
 * these do nothing. */
#pragma once

/* Lines such as "READY=1". It never waits. */
void supervisor_tell(const char *news);

/* How often it wants "WATCHDOG=1" at least; 0 if it does not. */
double supervisor_watchdog_s(void);
