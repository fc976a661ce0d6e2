/* A session in a server, behind a handle of the C API. One statement runs at a time. */
#pragma once

#include "base/monitor.h"
#include "db/query.h"
#include "sql/parameters.h"

struct remote;

/* `token` and `ca_file` may be NULL. The monitor must outlast it. */
enum status remote_open(const char *url, const char *token, const char *ca_file,
                        const struct monitor *monitor, struct remote **remote, struct error *error);

/* Reaches the server that holds that file. If none does, succeeds and gives NULL. */
enum status remote_open_local(const char *database, const struct monitor *monitor,
                              struct remote **remote, struct error *error);

/* Rolls back what is open. `remote` may be NULL. */
void remote_close(struct remote *remote);

const char *remote_url(const struct remote *remote);

/* Call it after setting the monitor's `cancelled`. Safe in a signal handler. */
void remote_interrupt(struct remote *remote);

/* A change of this starts a new session, so it is for before the first statement. */
void remote_set_script(struct remote *remote, bool is_script);
void remote_set_time_limit(struct remote *remote, double seconds);

enum status remote_finish(struct remote *remote, struct error *error);

/* Returns once the statement's columns are known, or it is done. End it even if this fails. */
enum status remote_start(struct remote *remote, const char *sql, size_t length,
                         const struct parameter *parameters, size_t count, struct error *error);

/* Stops the statement, if it has rows left. */
void remote_end(struct remote *remote);

struct remote_column {
    const char *name, *type; /* until the statement is ended */
    enum db_kind kind;
};

size_t remote_column_count(const struct remote *remote);
struct remote_column remote_column(const struct remote *remote, size_t column);
bool remote_is_live(const struct remote *remote);

enum status remote_next(struct remote *remote, bool *has_row, struct error *error);
size_t remote_rows_ready(const struct remote *remote);
bool remote_is_on_row(const struct remote *remote);

/* Of the present row. As db_query_value, but FORM_JSON gives the finished JSON. */
bool remote_is_null(const struct remote *remote, size_t column);
enum status remote_value(struct remote *remote, size_t column, enum db_form form,
                         struct db_value *value, struct error *error);
