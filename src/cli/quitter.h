/* The server's signals, and a thread that ends the process on one while nobody else is waiting for
 * them. To end at any moment loses nothing that was committed. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Sent to the waiting thread when the database must be opened again. */
#define SIGNAL_REOPEN SIGUSR2

/* Ends a quitter. pthread_cancel would leave its stack poisoned under AddressSanitizer. */
#define SIGNAL_DISMISS SIGUSR1

/* All that the server's threads must keep blocked. */
sigset_t server_signals(void);

struct quitter {
    pthread_t thread;
    bool runs;
};

/* Until quitter_cancel, SIGTERM or SIGINT ends the process at once. */
void quitter_start(struct quitter *quitter);
void quitter_cancel(struct quitter *quitter);

/* The same for good, and the process also ends once so many seconds have passed. */
void quitter_limit_rest(int seconds);
