/* What the files behind include/sightline.h share. */
#pragma once

#include "engine/governor.h"
#include "sightline.h"
#include "stream/run/runtime.h"

#include <pthread.h>

struct sightline {
    struct sightline *first;   /* the handle that sightline_open gave, which may be this one */
    struct governor *governor; /* the same in all */
    struct governed governed;
    struct remote *remote; /* if its statements run in a server; then only the monitor is in use */
    struct session session;
    struct runtime runtime;
    atomic_bool cancelled;
    struct sightline_result *result; /* the open one, or NULL */

    pthread_mutex_t callback_lock;
    sightline_warning_callback on_warning;
    void *warning_context;
    /* Sources start as the database opens, before the caller can have set a callback. */
    struct text_list early_warnings;
    bool has_had_callback;
    sightline_progress_callback on_progress;
    void *progress_context;
};

/* One that is not open. NULL when out of memory, which the second allows. */
struct sightline *engine_new_handle(void);
void engine_free_handle(struct sightline *db);

/* Refuses a remote handle. `what` names the work. */
enum status engine_check_local(const struct sightline *db, const char *what, struct error *error);

/* Hands an outcome to the caller. `error` is read only if `status` is a failure. */
enum sightline_status engine_report(enum status status, const struct error *error,
                                    struct sightline_error *out);

/* Before each piece of work: refuses it while a result is open, and forgets an old interrupt. */
enum status engine_begin(struct sightline *db, struct error *error);

/* For the governor, which holds `in_use`: see execution_abandon. */
void engine_abandon_result(struct sightline *db);
