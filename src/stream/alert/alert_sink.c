#include "base/files.h"
#include "connect/sink_path.h"
#include "db/room.h"
#include "sql/rule_syntax.h"
#include "stream/alert/alert.h"
#include "vision/render/file_names.h"
#include "vision/render/shot.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_MARGIN_US (5 * SECOND_US)
#define MAX_MARGIN_US (240 * SECOND_US)
/* A rule with no cool-down may fire on every frame, and pictures cost more than looks do. */
#define SNAPSHOT_EVERY_US (SECOND_US / 2)

enum {
    SNAPSHOT_BURST = 20,
    PARCEL_ROWS = 256,
};

struct alert_settings {
    int64_t before_us, after_us, retention_us;
    bool blur;
};

#define AT(member) offsetof(struct alert_settings, member)

static const struct option_def alert_options[] = {
    {.name = "blur", .type = OPTION_BOOLEAN, .offset = AT(blur)},
    {.name = "retention", .type = OPTION_INTERVAL, .offset = AT(retention_us)},
    {0},
};

static const struct option_def clip_options[] = {
    {.name = "before", .type = OPTION_INTERVAL, .offset = AT(before_us)},
    {.name = "after", .type = OPTION_INTERVAL, .offset = AT(after_us)},
    {0},
};

struct alerter {
    const struct sink_spec *spec;
    struct alert_settings settings;
    char *folder; /* NULL if it saves no clips */
    struct alert_log log;
    struct evidence evidence;
    int64_t snapshots_until_us; /* by the monotonic clock: how far ahead their budget is spent */
    bool told_of_loss;
    atomic_bool stopped;
};

static bool claims_console(const char *url)
{
    return strcasecmp(url, RULE_CONSOLE_URL) == 0;
}

static bool claims_clips(const char *url)
{
    return rule_clip_folder(url) != NULL;
}

static enum status settle_folder(const char *url, char **settled, struct error *error)
{
    const char *given = rule_clip_folder(url);
    char *folder = NULL;
    if (*given && path_make_absolute(given, &folder, error))
        return error->status;
    *settled = path_format(RULE_CLIP_SCHEME "%s", folder ? folder : "");
    free(folder);
    return *settled ? STATUS_OK : error_no_memory(error);
}

/* The default is not stored, so that it moves with the database. */
static enum status choose_folder(struct alerter *alerter, struct error *error)
{
    const struct sink_spec *spec = alerter->spec;
    const char *given = rule_clip_folder(spec->url);
    const char *database = db_path(spec->db);
    if (!*given && !database)
        return path_make_absolute("clips", &alerter->folder, error);
    alerter->folder = *given ? strdup(given) : path_format("%s.clips", database);
    return alerter->folder ? STATUS_OK : error_no_memory(error);
}

static enum status make_folder(const struct alerter *alerter, struct error *error)
{
    char *inside = path_format("%s/.", alerter->folder);
    if (!inside)
        return error_no_memory(error);
    path_make_folders(inside);
    enum status status = access(inside, W_OK) ? sink_path_fail(alerter->folder, error) : STATUS_OK;
    free(inside);
    return status;
}

static enum status prepare(struct alerter *alerter, struct error *error)
{
    const struct sink_spec *spec = alerter->spec;
    struct alert_settings *settings = &alerter->settings;
    if (options_take(alert_options, spec->options, settings, error) ||
        options_take(clip_options, spec->options, settings, error))
        return error->status;
    if (settings->before_us > MAX_MARGIN_US || settings->after_us > MAX_MARGIN_US)
        return error_set(error, STATUS_LIMIT, "before and after are each at most %g s",
                         to_seconds(MAX_MARGIN_US));
    if (settings->retention_us == 0)
        return error_set(error, STATUS_INVALID, "the retention of alerts must be over 0");
    alerter->evidence.blur = settings->blur;
    if (claims_clips(spec->url) &&
        (alert_check_columns(spec->schema, error) || choose_folder(alerter, error) ||
         (spec->is_new && make_folder(alerter, error))))
        return error->status;
    return alert_log_open(&alerter->log, spec->db, error);
}

static void close_alerter(void *writer)
{
    struct alerter *alerter = writer;
    evidence_rest(&alerter->evidence);
    alert_log_close(&alerter->log);
    free(alerter->folder);
    free(alerter);
}

static enum status open_alerter(const struct sink_spec *spec, struct sink_needs *needs,
                                void **writer, struct error *error)
{
    struct alerter *alerter = malloc(sizeof *alerter);
    if (!alerter)
        return error_no_memory(error);
    *alerter = (struct alerter){
        .spec = spec,
        .settings = {DEFAULT_MARGIN_US, DEFAULT_MARGIN_US, INT64_MAX},
        .log = {.desk = spec->alerts, .rule = spec->name, .identity = spec->identity},
        .evidence = {.streams = spec->alerts->streams, .monitor = spec->monitor}};
    alerter->evidence.monitor.cancelled = &alerter->stopped;
    alerter->evidence.monitor.on_progress = NULL;
    needs->max_rows = PARCEL_ROWS;
    enum status status = prepare(alerter, error);
    if (alerter->settings.retention_us != INT64_MAX)
        needs->tidy_every_us =
            av_clip64(alerter->settings.retention_us / 10, SECOND_US / 10, 60 * SECOND_US);
    if (status)
        close_alerter(alerter);
    else
        *writer = alerter;
    return status;
}

static bool may_take_snapshot(struct alerter *alerter)
{
    int64_t now_us = clock_monotonic_us();
    if (alerter->snapshots_until_us - now_us >= SNAPSHOT_BURST * SNAPSHOT_EVERY_US)
        return false;
    alerter->snapshots_until_us = FFMAX(alerter->snapshots_until_us, now_us) + SNAPSHOT_EVERY_US;
    return true;
}

static enum status raise_alerts(struct alerter *alerter, struct alert *alerts, size_t count,
                                struct error *error)
{
    int64_t last = 0;
    size_t old = 0;
    enum status status = alert_log_last(&alerter->log, &last, error);
    for (; !status && old < count && alerts[old].firing <= last; old++)
        status = alerter->folder ? alert_log_recall(&alerter->log, &alerts[old], error) : STATUS_OK;
    if (status || old == count)
        return status;
    char *images[PARCEL_ROWS] = {0};
    for (size_t i = old; i < count && may_take_snapshot(alerter); i++)
        images[i] = evidence_snapshot(&alerter->evidence, &alerts[i]);
    status = alert_log_add(&alerter->log, alerts + old, images + old, count - old, error);
    for (size_t i = old; i < count; i++)
        free(images[i]);
    return status;
}

static char *clip_path(const struct alerter *alerter, const struct alert *alert)
{
    struct text path = {0};
    text_add(&path, "%s/", alerter->folder);
    file_name_add_camera(&path, alert->camera);
    text_add(&path, "_");
    file_name_add_time(&path, alert->ts_us);
    text_add(&path, "_%" PRId64 ".mp4", alert->id);
    return text_take(&path);
}

/* Footage that is not there will not come, so that is noted and the rule goes on. */
static enum status note_loss(struct alerter *alerter, const struct alert *alert, const char *reason,
                             struct error *error)
{
    if (!alerter->told_of_loss)
        monitor_warn(&alerter->spec->monitor, WARNING_NOTICE,
                     "rule %s has no clip for alert %" PRId64 ": %s; see sightline.alerts",
                     alerter->spec->name, alert->id, reason);
    alerter->told_of_loss = true;
    return alert_log_set_clip(&alerter->log, alert, NULL, reason, error);
}

static enum status save_clip(struct alerter *alerter, const struct alert *alert,
                             struct error *error)
{
    if (!alert->camera || !*alert->camera || alert->ts_us == NO_TIME)
        return note_loss(alerter, alert, "its camera or its time is NULL", error);
    if (make_folder(alerter, error))
        return error->status;
    char *path = clip_path(alerter, alert);
    if (!path)
        return error_no_memory(error);
    struct scan_bounds ts_us = {alert->start_us - alerter->settings.before_us,
                                alert->end_us + alerter->settings.after_us};
    ts_us.min = FFMAX(ts_us.min, ts_us.max - SHOT_MAX_CLIP_US);
    struct error failure;
    enum status status = evidence_clip(&alerter->evidence, alert, ts_us, path, &failure);
    if (status == STATUS_INVALID) {
        status = note_loss(alerter, alert, failure.message, error);
    } else if (status) {
        *error = failure;
    } else {
        alerter->told_of_loss = false;
        sink_path_sync_folder(path);
        status = alert_log_set_clip(&alerter->log, alert, path, NULL, error);
    }
    free(path);
    return status;
}

static enum status send_alerts(void *writer, const struct parcel *parcel, struct receipt *receipt,
                               struct error *error)
{
    struct alerter *alerter = writer;
    struct alert *alerts = calloc(parcel->count, sizeof *alerts);
    if (!alerts)
        return error_no_memory(error);
    enum status status = db_check_room(alerter->spec->db, error);
    for (size_t i = 0; !status && i < parcel->count; i++)
        status =
            alert_read(parcel_row(parcel, i), parcel->first_id + (int64_t)i, &alerts[i], error);
    if (!status)
        status = raise_alerts(alerter, alerts, parcel->count, error);
    for (size_t i = 0; !status && alerter->folder && i < parcel->count; i++) {
        receipt->taken = i;
        status = alerts[i].lacks_clip ? save_clip(alerter, &alerts[i], error) : STATUS_OK;
    }
    for (size_t i = 0; i < parcel->count; i++)
        alert_free(&alerts[i]);
    free(alerts);
    evidence_rest(&alerter->evidence);
    return status;
}

/* What cannot be deleted now is tried again the next time. */
static void expire_alerts(void *writer)
{
    struct alerter *alerter = writer;
    struct error ignored;
    if (!db_check_sound(alerter->spec->db, &ignored))
        alert_log_expire(&alerter->log, clock_wall_us() - alerter->settings.retention_us, &ignored);
}

static void stop_alerter(void *writer)
{
    struct alerter *alerter = writer;
    atomic_store(&alerter->stopped, true);
}

static const struct sink_def console_sink = {
    .name = "console",
    .claims = claims_console,
    .options = (const struct option_def *const[]){alert_options, NULL},
    .formats = 1U << SINK_JSONL,
    .open = open_alerter,
    .send = send_alerts,
    .tidy = expire_alerts,
    .stop = stop_alerter,
    .close = close_alerter,
};

static const struct sink_def clip_sink = {
    .name = "clip",
    .claims = claims_clips,
    .options = (const struct option_def *const[]){alert_options, clip_options, NULL},
    .formats = 1U << SINK_JSONL,
    .settle_url = settle_folder,
    .open = open_alerter,
    .send = send_alerts,
    .tidy = expire_alerts,
    .stop = stop_alerter,
    .close = close_alerter,
};

const struct sink_def *alert_sink_for(const char *url)
{
    if (console_sink.claims(url))
        return &console_sink;
    return clip_sink.claims(url) ? &clip_sink : NULL;
}
