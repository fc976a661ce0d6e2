/* What the files of this folder share. */
#pragma once

#include "remote/exchange.h"
#include "remote/remote.h"

enum {
    REMOTE_TICK_MS = 200,
};

struct remote {
    struct endpoint endpoint;
    int socket_folder; /* that the endpoint's socket is reached through, or -1 */
    const struct monitor *monitor;
    struct waker waker;
    double time_limit_s;
    bool wants_script;

    /* The session lasts as long as the request that made it, so one that is killed leaves none. */
    struct exchange hold;
    json_t *session; /* that request's first line; NULL if there is none */
    bool is_script;

    struct exchange statement, side;
    char id[33];
    bool is_running; /* its last line has yet to come */

    int64_t abandon_us;                  /* when to cancel it, though our caller has not */
    int64_t cancel_again_us, give_up_us; /* 0 until it is cancelled */
    json_t *heading, *row;
    size_t rows_ready;
    json_t *made; /* values of the row that were made from those that came */
};

extern const char *const remote_kind_names[];

/* Starts one if there is none, or if it should be of the other sort. */
enum status remote_ensure_session(struct remote *remote, struct error *error);

/* Forgets a session that the server has lost, so that the next statement gets a new one. */
void remote_forget_session(struct remote *remote);

/* Gives the status of the reply; 0 if none came in a short while. */
long remote_delete(struct remote *remote, const char *collection, const char *id);
