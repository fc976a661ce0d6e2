#include "cli/quitter.h"

#include "cli/arguments.h"
#include "server/http.h"

#include <unistd.h>

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGALRM);
    return signals;
}

sigset_t server_signals(void)
{
    sigset_t signals = ending_signals();
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGNAL_REOPEN);
    sigaddset(&signals, SIGNAL_DISMISS);
    return signals;
}

static void *await_end(void *context)
{
    sigset_t signals = ending_signals();
    sigaddset(&signals, SIGNAL_DISMISS);
    int number = 0;
    if (sigwait(&signals, &number) != 0 || number == SIGNAL_DISMISS)
        return context;
    server_log("ending %s; all that was committed is safe",
               number == SIGALRM ? "with work still under way" : "at once");
    _exit(EXIT_OK);
}

void quitter_start(struct quitter *quitter)
{
    quitter->runs = pthread_create(&quitter->thread, NULL, await_end, NULL) == 0;
}

void quitter_cancel(struct quitter *quitter)
{
    if (quitter->runs && pthread_kill(quitter->thread, SIGNAL_DISMISS) == 0)
        pthread_join(quitter->thread, NULL);
    quitter->runs = false;
}

void quitter_limit_rest(int seconds)
{
    struct quitter quitter;
    quitter_start(&quitter);
    if (quitter.runs)
        pthread_detach(quitter.thread);
    alarm((unsigned)seconds);
}
