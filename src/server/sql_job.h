/* The statements of one request to /v1/sql, as they run. A whole answer is made on the connection's
 * thread. A streamed one is made on a thread of its own, so that warnings, progress and heartbeats
 * can go out while a statement is blocked. */
#pragma once

#include "server/queries.h"
#include "server/sessions.h"
#include "server/sql_call.h"

struct sql_job {
    struct request *request;
    struct sql_call call;
    struct query query;
    struct lasting_session *session; /* or NULL */
    struct sightline *handle;

    /* For whoever runs the statements, and for others once it is done: */
    struct text made;
    size_t held_bytes;       /* of that, as counted for the request */
    bool has_more;           /* statements after the present one */
    int statements, results; /* that have begun */
    json_t *failure;         /* the body of the error, if it has failed */
    int failure_status;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct text ready; /* to be sent */
    json_t *warnings;
    double progress_sent_s;
    bool is_done;

    pthread_t thread;
    bool has_thread;
};

/* Runs all the statements, and gives up the job's turn and session. A whole answer is then in
 * `made`. */
void sql_job_run(struct sql_job *job);

/* Gives up its turn and session, if it has them. */
void sql_job_let_go(struct sql_job *job);

/* With the lock. Returns when something has changed, or after a short while. */
void sql_job_wait(struct sql_job *job);
