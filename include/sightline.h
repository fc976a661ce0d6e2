/* Sightline: SQL for cameras and sensor streams.
 *
 * All text is UTF-8. A function that can fail returns a status, and describes the failure in an
 * error that the caller owns; the error is untouched on success, and may be NULL. Use a handle
 * and its result from one thread at a time, except where a function says otherwise. For more
 * threads, sightline_connect gives more handles. */
#ifndef SIGHTLINE_H
#define SIGHTLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SIGHTLINE_API __attribute__((visibility("default")))
#else
#define SIGHTLINE_API
#endif

/* The most bytes in one statement. */
#define SIGHTLINE_MAX_STATEMENT ((size_t)16 * 1024 * 1024)
#define SIGHTLINE_MAX_THREADS 1024

/* Later versions may add values to any enum. */
enum sightline_status {
    SIGHTLINE_OK = 0,
    SIGHTLINE_ERROR_SQL = 1,     /* the statement is wrong, or failed as it ran */
    SIGHTLINE_ERROR_INVALID = 2, /* a bad option, file, model or call */
    SIGHTLINE_ERROR_IO = 3,      /* a missing file, a full disk, no network */
    SIGHTLINE_ERROR_LIMIT = 4,   /* past a documented limit */
    SIGHTLINE_ERROR_NO_MEMORY = 5,
    SIGHTLINE_ERROR_INTERRUPTED = 6,
    SIGHTLINE_ERROR_DENIED = 7, /* the role may not do it */
};

struct sightline_error {
    enum sightline_status status;
    ptrdiff_t position; /* a byte offset in the statement, or -1 */
    char message[4096];
    char hint[512]; /* what to do about it; may be empty */
};

/* Such as "0.1.0". */
SIGHTLINE_API const char *sightline_version(void);

/* ---- Databases ---- */

struct sightline;

/* Opens or creates a database file, and starts its sources and sinks on threads of their own. If
 * `path` is NULL, the database is in memory. */
SIGHTLINE_API enum sightline_status sightline_open(const char *path, struct sightline **db,
                                                   struct sightline_error *error);

/* Stops its sources and sinks, and frees its result, if one is open. `db` may be NULL. */
SIGHTLINE_API void sightline_close(struct sightline *db);

/* As SET threads. The default is the number of cores that the process may use. */
SIGHTLINE_API enum sightline_status sightline_set_threads(struct sightline *db, int threads,
                                                          struct sightline_error *error);

/* Makes the running query, render or finish fail with SIGHTLINE_ERROR_INTERRUPTED; later ones are
 * not affected. Safe from any thread, and from a signal handler. */
SIGHTLINE_API void sightline_interrupt(struct sightline *db);

/* Where the statements come from. */
enum sightline_origin {
    SIGHTLINE_ORIGIN_SCRIPT = 0,   /* the default: queries wait for pipes and replays to end */
    SIGHTLINE_ORIGIN_STDIN = 1,    /* the same, but no source may read standard input */
    SIGHTLINE_ORIGIN_TERMINAL = 2, /* nor may one here, and queries see what has come so far */
};

SIGHTLINE_API void sightline_set_origin(struct sightline *db, enum sightline_origin origin);

/* Ends a script: waits for the pipes and replays that it made, stops all sources, and lets the
 * sinks deliver. Fails if one of its sources has failed, or if rows would be lost. On a handle from
 * sightline_connect it stops nothing, and does not wait for sinks. */
SIGHTLINE_API enum sightline_status sightline_finish(struct sightline *db,
                                                     struct sightline_error *error);

/* ---- Tokens ----
 * CREATE TOKEN makes them. Both calls are safe from any thread, and see DROP TOKEN at once. */

enum sightline_role {
    SIGHTLINE_ROLE_READER = 1,
    SIGHTLINE_ROLE_WRITER = 2,
    SIGHTLINE_ROLE_ADMIN = 3,
};

/* Expired ones count. */
SIGHTLINE_API bool sightline_has_tokens(struct sightline *db);

/* The role of the token with that secret. Fails with SIGHTLINE_ERROR_DENIED if there is none, or
 * if it has expired. */
SIGHTLINE_API enum sightline_status sightline_authenticate(struct sightline *db, const char *token,
                                                           enum sightline_role *role,
                                                           struct sightline_error *error);

/* ---- Sessions ---- */

/* Another handle on the database of `db`, with its own transaction, temporary tables, settings,
 * result, callbacks and interrupt, for use on another thread. Its queries see what has come so far.
 * Safe from any thread. Close each with sightline_close, before the one that sightline_open gave.
 */
SIGHTLINE_API enum sightline_status sightline_connect(struct sightline *db,
                                                      enum sightline_role role,
                                                      struct sightline **session,
                                                      struct sightline_error *error);

/* The handle's later statements fail with SIGHTLINE_ERROR_LIMIT once they have taken this long,
 * with their waits and the reading of their rows. 0, the default, is no limit. */
SIGHTLINE_API void sightline_set_time_limit(struct sightline *db, double seconds);

/* For a program that stands in for DuckDB's allocator, as the command does: false if a block of
 * that size would take the statement that this thread runs past its limit on memory, and so should
 * fail. There is no need to ask of one below SIGHTLINE_LARGE_ALLOCATION. */
#define SIGHTLINE_LARGE_ALLOCATION ((size_t)4 << 20)
SIGHTLINE_API bool sightline_may_allocate(size_t bytes);

/* ---- Servers ----
 * The statements of a remote handle run in a session of `sightline serve`, so the files that they
 * name are the server's. It has queries, results, callbacks, interrupts, origins, time limits and
 * sightline_finish; other calls fail with SIGHTLINE_ERROR_INVALID. */

/* `url` is as "https://site:8470". `token` may be NULL. So may `ca_file`, which has the
 * certificates to trust in place of the system's. */
SIGHTLINE_API enum sightline_status sightline_open_remote(const char *url, const char *token,
                                                          const char *ca_file,
                                                          struct sightline **db,
                                                          struct sightline_error *error);

/* As sightline_open, but if this user's server holds the file, gives an admin's remote handle. */
SIGHTLINE_API enum sightline_status sightline_open_shared(const char *path, struct sightline **db,
                                                          struct sightline_error *error);

/* NULL unless the handle is remote. Valid until its next call. */
SIGHTLINE_API const char *sightline_server_url(const struct sightline *db);

/* ---- Warnings and progress ----
 * Callbacks run one at a time, on any thread. Progress comes while a call is under way; a stream's
 * warning may come at any time until sightline_close returns, and those from before the first
 * callback is set are kept for it. They borrow their text, and may call only sightline_interrupt.
 * NULL removes one. */

enum sightline_warning {
    SIGHTLINE_WARNING_NOTICE = 0,  /* the answer is whole, but may not be what was meant */
    SIGHTLINE_WARNING_DAMAGED = 1, /* part of a file could not be read */
    SIGHTLINE_WARNING_SKIPPED = 2, /* a whole file among several could not be read */
};

typedef void (*sightline_warning_callback)(void *context, enum sightline_warning kind,
                                           const char *message);

/* `fraction` is from 0 to 1, or negative if the total is unknown. */
typedef void (*sightline_progress_callback)(void *context, const char *task, double fraction);

SIGHTLINE_API void sightline_on_warning(struct sightline *db, sightline_warning_callback callback,
                                        void *context);
SIGHTLINE_API void sightline_on_progress(struct sightline *db, sightline_progress_callback callback,
                                         void *context);

/* ---- Running for long ---- All of these are safe from any thread. */

/* How the database and its streams are doing, as a JSON object that the caller frees with free. It
 * waits half a second at most for a busy engine, and then says that it is. */
SIGHTLINE_API enum sightline_status sightline_health(struct sightline *db, char **json,
                                                     struct sightline_error *error);

/* Every camera and how it is, as a JSON object {"cameras": [...]} that the caller frees with free.
 * It waits for no other handle's work. */
SIGHTLINE_API enum sightline_status sightline_list_cameras(struct sightline *db, char **json,
                                                           struct sightline_error *error);

/* A live camera's latest frame, as a JSON object that the caller frees with free: its objects,
 * their trails, and the picture as a JPEG of at most `max_width` pixels, or at its own size for 0.
 * The first call in a while waits for the camera's look-ahead. SIGHTLINE_ERROR_INVALID if there is
 * no such camera, and SIGHTLINE_ERROR_IO while it has no picture. */
SIGHTLINE_API enum sightline_status sightline_get_frame(struct sightline *db, const char *camera,
                                                        int max_width, char **json,
                                                        struct sightline_error *error);

/* While less than `size`, such as "256 MB", is free on the database's disk, sources wait and
 * statements that add rows fail. At first there is no reserve. */
SIGHTLINE_API enum sightline_status
sightline_set_disk_reserve(struct sightline *db, const char *size, struct sightline_error *error);

/* Whether rows are refused, for want of room or since a write has failed. It never waits. */
SIGHTLINE_API bool sightline_is_paused(struct sightline *db);

/* Reads all of a file that BACKUP TO has made and, if it is sound and `path` is not NULL, makes it
 * the database there. Neither may be open in this process; one that another has open is refused. */
SIGHTLINE_API enum sightline_status sightline_restore(const char *backup, const char *path,
                                                      bool overwrite,
                                                      struct sightline_error *error);

/* ---- SQL text ---- */

/* The length of the first statement in `text`, with its semicolon; 0 if the text ends first. */
SIGHTLINE_API size_t sightline_statement_length(const char *text, size_t length);

/* Whether `text` has only space and whole comments. */
SIGHTLINE_API bool sightline_is_blank(const char *text, size_t length);

/* `text` as a SQL string, with its quotes. The caller frees it with free. NULL if out of memory. */
SIGHTLINE_API char *sightline_quote(const char *text);

/* Replaces the credentials in each URL with ***, as is done in errors and warnings. The text may
 * get shorter, and never longer. */
SIGHTLINE_API void sightline_redact(char *text);

/* ---- Queries ---- */

struct sightline_result;

enum sightline_kind {
    SIGHTLINE_KIND_OTHER = 0, /* dates, intervals, blobs, lists, structs and the rest */
    SIGHTLINE_KIND_BOOLEAN = 1,
    SIGHTLINE_KIND_INTEGER = 2,
    SIGHTLINE_KIND_NUMBER = 3, /* FLOAT, DOUBLE and DECIMAL */
    SIGHTLINE_KIND_TEXT = 4,
    SIGHTLINE_KIND_TIMESTAMP = 5,
    SIGHTLINE_KIND_GEOMETRY = 6,
};

/* Runs one statement of `length` bytes. A query runs as its rows are read; any other statement is
 * done on return, and its result has no columns. The caller frees `*result` before the next call
 * on `db`. If `result` is NULL, the rows are read and dropped. */
SIGHTLINE_API enum sightline_status sightline_query(struct sightline *db, const char *sql,
                                                    size_t length, struct sightline_result **result,
                                                    struct sightline_error *error);

struct sightline_parameter {
    const char *name;         /* for $name; NULL for $1, $2 or ?, in order */
    enum sightline_kind kind; /* any but GEOMETRY; OTHER is for a JSON list or object */
    const char *text;         /* NULL for NULL */
    size_t length;
};

/* As sightline_query, with a value for each parameter and no more. Each acts as a literal does. */
SIGHTLINE_API enum sightline_status
sightline_query_with(struct sightline *db, const char *sql, size_t length,
                     const struct sightline_parameter *parameters, size_t count,
                     struct sightline_result **result, struct sightline_error *error);

/* Sets `used[i]` for each named parameter that the statement has, and leaves the rest alone. */
SIGHTLINE_API void sightline_mark_parameters(const char *sql, size_t length,
                                             const struct sightline_parameter *parameters,
                                             size_t count, bool *used);

/* Stops the query, if it has rows left. `result` may be NULL. */
SIGHTLINE_API void sightline_result_free(struct sightline_result *result);

SIGHTLINE_API size_t sightline_column_count(const struct sightline_result *result);

/* Valid until the result is freed. NULL if there is no such column. */
SIGHTLINE_API const char *sightline_column_name(const struct sightline_result *result,
                                                size_t column);
SIGHTLINE_API enum sightline_kind sightline_column_kind(const struct sightline_result *result,
                                                        size_t column);

/* Its SQL type, such as "DOUBLE[]", valid as long as its name. NULL if there is no such column, or
 * if out of memory. */
SIGHTLINE_API const char *sightline_column_type(const struct sightline_result *result,
                                                size_t column);

/* Moves to the next row, which at the start is the first. `*has_row` is false at the end, and on
 * failure. */
SIGHTLINE_API enum sightline_status sightline_next(struct sightline_result *result, bool *has_row,
                                                   struct sightline_error *error);

/* Whether it is of EMIT CHANGES, so that its rows come as events happen, and may never end. */
SIGHTLINE_API bool sightline_is_live(const struct sightline_result *result);

/* How many more rows sightline_next can give without waiting. At 0, flush your output. */
SIGHTLINE_API size_t sightline_rows_ready(const struct sightline_result *result);

/* Of the present row. True too if there is no such row or column. */
SIGHTLINE_API bool sightline_is_null(const struct sightline_result *result, size_t column);

/* Any value, as DuckDB prints it; `*text` is NULL for a NULL. The text is terminated, may also
 * hold NUL, and is valid until the next row or the next text or JSON of that column. `length` may
 * be NULL. */
SIGHTLINE_API enum sightline_status sightline_get_text(struct sightline_result *result,
                                                       size_t column, const char **text,
                                                       size_t *length,
                                                       struct sightline_error *error);

/* Any value as JSON on one line, valid as long as a text. NaN and the infinities are strings, and
 * a geometry is a GeoJSON object. */
SIGHTLINE_API enum sightline_status sightline_get_json(struct sightline_result *result,
                                                       size_t column, const char **json,
                                                       struct sightline_error *error);

/* The whole row as a GeoJSON Feature on one line, valid until the next call. Its geometry is the
 * first GEOMETRY column, or else the point of the columns longitude and latitude (or lon and lat).
 * With a `json` of NULL it needs no row, and only fails if there are no such columns. */
SIGHTLINE_API enum sightline_status sightline_get_feature(struct sightline_result *result,
                                                          const char **json,
                                                          struct sightline_error *error);

/* The bytes of a BLOB or a text, or a geometry as WKB, valid until the next row; `*bytes` is NULL
 * for a NULL. Fails for another type. */
SIGHTLINE_API enum sightline_status sightline_get_blob(struct sightline_result *result,
                                                       size_t column, const void **bytes,
                                                       size_t *length,
                                                       struct sightline_error *error);

/* An integer, a boolean as 0 or 1, or a timestamp as microseconds since 1970. Fails for a NULL,
 * another kind, or a value that does not fit. */
SIGHTLINE_API enum sightline_status sightline_get_int64(struct sightline_result *result,
                                                        size_t column, int64_t *value,
                                                        struct sightline_error *error);

/* An integer or a number. Fails for a NULL or another kind. */
SIGHTLINE_API enum sightline_status sightline_get_double(struct sightline_result *result,
                                                         size_t column, double *value,
                                                         struct sightline_error *error);

/* ---- Rendering ---- */

struct sightline_option {
    const char *name;
    const char *value;
};

/* Checks options for sightline_render without running it. */
SIGHTLINE_API enum sightline_status
sightline_check_render_options(const struct sightline_option *options, size_t option_count,
                               struct sightline_error *error);

/* Writes a copy of the video `input` with boxes, labels, ids and trails; or one frame, if `output`
 * ends in .png or .jpg. The options are those of detect, with one "labels" for each label, and
 * "from", "to" and "trail" in seconds or [hours:]minutes:seconds. */
SIGHTLINE_API enum sightline_status sightline_render(struct sightline *db, const char *input,
                                                     const char *output,
                                                     const struct sightline_option *options,
                                                     size_t option_count,
                                                     struct sightline_error *error);

/* ---- Subscriptions and ingest ----
 * sightline_subscribe and sightline_ingest are safe from any thread, also during a statement. Both
 * fail with SIGHTLINE_ERROR_SQL only if there is no stream of that name, or no longer. */

/* Use it from one thread at a time, and free it before its database is closed. */
struct sightline_subscription;

/* Follows the committed rows of a source, a materialized view or a rule that notifies. `after` is
 * an event's id; a row's number; "0" for the first stored row; or NULL for from now on. Fails with
 * SIGHTLINE_ERROR_LIMIT if the rows that follow it are not to be had. Each filter is a column and a
 * value; a row must have, in each of those columns, one of the values given for it. */
SIGHTLINE_API enum sightline_status
sightline_subscribe(struct sightline *db, const char *name, const char *after,
                    const struct sightline_option *filters, size_t filter_count,
                    struct sightline_subscription **subscription, struct sightline_error *error);

enum sightline_event_kind {
    SIGHTLINE_EVENT_NONE = 0, /* the time ran out */
    SIGHTLINE_EVENT_ROW = 1,
    SIGHTLINE_EVENT_RESET = 2, /* the rows so far no longer count, and all of the view's follow */
    SIGHTLINE_EVENT_READY = 3, /* an in-place view's rows have all come, and its changes follow */
};

/* Its texts are terminated, and valid until the subscription is next used. */
struct sightline_event {
    enum sightline_event_kind kind;
    const char *id;   /* to go on after; NULL while an in-place view's rows are being given */
    const char *json; /* a row, as an object on one line; else empty */
    size_t length;
};

/* A negative timeout is none. Fails with SIGHTLINE_ERROR_LIMIT if the next row is no longer stored.
 * After a failure, the subscription can only be freed. */
SIGHTLINE_API enum sightline_status
sightline_next_event(struct sightline_subscription *subscription, double timeout_seconds,
                     struct sightline_event *event, struct sightline_error *error);

/* Makes the running sightline_next_event, and all later ones, fail with
 * SIGHTLINE_ERROR_INTERRUPTED. Safe from any thread, but not from a signal handler. */
SIGHTLINE_API void sightline_subscription_interrupt(struct sightline_subscription *subscription);

/* `subscription` may be NULL. */
SIGHTLINE_API void sightline_subscription_free(struct sightline_subscription *subscription);

#define SIGHTLINE_MAX_INGEST ((size_t)16 * 1024 * 1024)
#define SIGHTLINE_MAX_REASONS 10

struct sightline_rows {
    const char *source; /* one without FROM */
    const char *text;   /* CSV, JSON lines, or a JSON array of objects */
    size_t length;
    const struct sightline_option *options; /* as for a source's text: format, header and so on */
    size_t option_count;
    const char *key; /* rows that are sent again with the same key are stored once; may be NULL */
};

struct sightline_receipt {
    int64_t accepted, rejected, shed;
    bool repeated; /* the key was known: nothing was stored, and the counts are the first call's */
    size_t reason_count;
    char reasons[SIGHTLINE_MAX_REASONS][256]; /* where and why the first rows were rejected */
};

/* Adds rows as one arrival, and returns once they are on disk. Late and unreadable rows go to
 * sightline.rejected, and are no failure. `receipt` may be NULL. A writer's handle is checked as
 * for an INSERT, and so must not be in use meanwhile. */
SIGHTLINE_API enum sightline_status sightline_ingest(struct sightline *db,
                                                     const struct sightline_rows *rows,
                                                     struct sightline_receipt *receipt,
                                                     struct sightline_error *error);

#ifdef __cplusplus
}
#endif

#endif
