#include "server/metrics.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

/* One that ends in _total is a counter, and any other a gauge. */
struct metric {
    const char *part; /* of the report: an object, a list of them, or NULL for the report itself */
    const char *key;
    const char *name, *help;
    const char *const *states; /* if the value is one of these, each gets a sample of 0 or 1 */
};

static const char *const health_states[] = {"ok", "degraded", "paused", NULL};
static const char *const engine_states[] = {"ready", "busy", "stuck", NULL};
static const char *const camera_states[] = {
    "connecting", "running", "down", "unauthorized", "stalled", "paused", "failed", "ended", NULL};
static const char *const source_states[] = {"running", "retrying", "paused",
                                            "failed",  "ended",    NULL};
static const char *const view_states[] = {"running", "behind", "stopped", "paused", NULL};
static const char *const sink_states[] = {"running", "retrying", "failed", "paused", NULL};
static const char *const rule_states[] = {"running", "retrying", "failed",
                                          "paused",  "disabled", NULL};

static const struct metric metrics[] = {
    {NULL, "state", "sightline_health_state", "1 for the state that it is in.", health_states},
    {NULL, "engine", "sightline_engine_state", "1 for the state that it is in.", engine_states},
    {NULL, "uptime_seconds", "sightline_uptime_seconds", "Since the database was opened.", NULL},
    {NULL, "subscribers", "sightline_subscribers", "Open subscriptions.", NULL},

    {"disk", "free_bytes", "sightline_disk_free_bytes", "Free on the database's disk.", NULL},
    {"disk", "reserve_bytes", "sightline_disk_reserve_bytes", "Ingest pauses under this.", NULL},
    {"disk", "full", "sightline_disk_full", "1 while ingest waits for room.", NULL},
    {"disk", "pauses", "sightline_disk_pauses_total", "Times that the disk became full.", NULL},
    {"disk", "database_bytes", "sightline_database_size_bytes", "The file and its log.", NULL},

    {"process", "cpu_seconds", "process_cpu_seconds_total", "User and system time.", NULL},
    {"process", "memory_bytes", "process_resident_memory_bytes", "Resident memory.", NULL},
    {"process", "threads", "process_threads", "Threads.", NULL},
    {"process", "descriptors", "process_open_fds", "Open descriptors.", NULL},
    {"process", "max_descriptors", "process_max_fds", "The limit on descriptors.", NULL},

    {"detector", "workers", "sightline_detector_workers", "Workers that cameras share.", NULL},
    {"detector", "busy", "sightline_detector_busy_ratio", "Their time at work, lately.", NULL},

    {"cameras", "state", "sightline_camera_state", "1 for the state that it is in.", camera_states},
    {"cameras", "fps", "sightline_camera_frames_per_second", "Its frame rate.", NULL},
    {"cameras", "lag_seconds", "sightline_camera_lag_seconds", "From a frame to its rows.", NULL},
    {"cameras", "latency_seconds", "sightline_camera_latency_goal_seconds", "Its goal.", NULL},
    {"cameras", "frames", "sightline_camera_frames_total", "Frames received.", NULL},
    {"cameras", "looks", "sightline_camera_looks_total", "Runs of the detector.", NULL},
    {"cameras", "shed_looks", "sightline_camera_shed_looks_total", "Looks shed.", NULL},
    {"cameras", "shed_frames", "sightline_camera_shed_frames_total", "Frames shed.", NULL},
    {"cameras", "gaps", "sightline_camera_gaps_total", "Gaps in its pictures.", NULL},
    {"cameras", "recording", "sightline_camera_recording", "1 while it is recorded.", NULL},

    {"sources", "state", "sightline_source_state", "1 for the state that it is in.", source_states},
    {"sources", "rows", "sightline_source_rows_total", "Rows taken.", NULL},
    {"sources", "rejected", "sightline_source_rejected_rows_total", "Late or bad rows.", NULL},
    {"sources", "shed_rows", "sightline_source_shed_rows_total", "Rows shed.", NULL},
    {"sources", "lag_seconds", "sightline_source_lag_seconds", "From arrival to commit.", NULL},

    {"views", "state", "sightline_view_state", "1 for the state that it is in.", view_states},
    {"views", "rows", "sightline_view_rows", "Rows made, or held if it is in place.", NULL},
    {"views", "state_rows", "sightline_view_state_rows", "Rows that its operators hold.", NULL},
    {"views", "pending_rows", "sightline_view_pending_rows", "Rows that it has yet to read.", NULL},
    {"views", "lag_seconds", "sightline_view_lag_seconds", "How far behind it is.", NULL},
    {"views", "latency_seconds", "sightline_view_latency_goal_seconds", "Its goal.", NULL},

    {"sinks", "state", "sightline_sink_state", "1 for the state that it is in.", sink_states},
    {"sinks", "delivered", "sightline_sink_delivered_rows_total", "Rows delivered.", NULL},
    {"sinks", "waiting", "sightline_sink_waiting_rows", "Rows that it has yet to deliver.", NULL},

    {"rules", "state", "sightline_rule_state", "1 for the state that it is in.", rule_states},
    {"rules", "fired", "sightline_rule_firings_total", "Rows that it has fired on.", NULL},
    {"rules", "pending", "sightline_rule_pending_rows", "Rows that it has yet to act on.", NULL},
};

static void add_label(struct text *labels, const char *name, size_t name_length, const char *value)
{
    text_add(labels, "%s%.*s=\"", labels->length ? "," : "", (int)name_length, name);
    for (; value && *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            text_add(labels, "\\%c", *value == '\n' ? 'n' : *value);
        else
            text_add_bytes(labels, value, 1);
    }
    text_add(labels, "\"");
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* An entry of "sinks" gets the label sink. Two sources may have cameras of one name. */
static void name_entry(struct text *labels, const char *list, const json_t *entry)
{
    const char *camera = text_in(entry, "camera");
    add_label(labels, list, strlen(list) - 1, camera ? camera : text_in(entry, "name"));
    if (camera)
        add_label(labels, "source", strlen("source"), text_in(entry, "source"));
}

/* What is unknown gets no sample. */
static void write_samples(struct text *out, const struct metric *metric, const struct text *labels,
                          const json_t *value)
{
    const char *own = labels->length ? labels->bytes : "";
    out->failed |= labels->failed;
    for (size_t i = 0; json_is_string(value) && metric->states && metric->states[i]; i++)
        text_add(out, "%s{%s%sstate=\"%s\"} %d\n", metric->name, own, *own ? "," : "",
                 metric->states[i], strcmp(metric->states[i], json_string_value(value)) == 0);
    if (!json_is_number(value) && !json_is_boolean(value))
        return;
    char number[40] = "";
    if (json_is_boolean(value))
        number[0] = json_is_true(value) ? '1' : '0';
    else
        json_dumpb(value, number, sizeof number - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    text_add(out, "%s%s%s%s %s\n", metric->name, *own ? "{" : "", own, *own ? "}" : "", number);
}

static void write_metric(struct text *out, const struct metric *metric, const json_t *health)
{
    const char *suffix = strrchr(metric->name, '_');
    const json_t *part = metric->part ? json_object_get(health, metric->part) : health;
    text_add(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
             suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
    struct text labels = {0};
    if (json_is_object(part))
        write_samples(out, metric, &labels, json_object_get(part, metric->key));
    for (size_t i = 0; metric->part && i < json_array_size(part); i++) {
        const json_t *entry = json_array_get(part, i);
        labels.length = 0;
        name_entry(&labels, metric->part, entry);
        write_samples(out, metric, &labels, json_object_get(entry, metric->key));
    }
    text_free(&labels);
}

void metrics_write(const json_t *health, struct text *out)
{
    text_add(out,
             "# HELP sightline_build_info Always 1.\n# TYPE sightline_build_info gauge\n"
             "sightline_build_info{version=\"%s\"} 1\n"
             "# HELP sightline_troubles Troubles that /v1/health explains.\n"
             "# TYPE sightline_troubles gauge\nsightline_troubles %zu\n",
             text_in(health, "version"), json_array_size(json_object_get(health, "troubles")));
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        write_metric(out, &metrics[i], health);
}
