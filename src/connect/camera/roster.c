#include "connect/camera/roster.h"

#include "base/array.h"
#include "base/clock.h"
#include "connect/camera/feed.h"
#include "connect/video/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

struct roster_entry {
    struct roster *roster;
    char *source, *name;
    bool is_live;
    json_t *card;
    struct camera_report report;
    struct feed *feed;
    struct watch_status last_seen; /* when it left */
    bool has_left;
    int visitors;
};

struct roster {
    pthread_mutex_t lock; /* for the entries too */
    pthread_cond_t visit_ended;
    struct roster_entry **entries; /* in order of source and name */
    size_t count, capacity;
};

struct roster *roster_create(void)
{
    struct roster *roster = calloc(1, sizeof *roster);
    if (roster) {
        pthread_mutex_init(&roster->lock, NULL);
        pthread_cond_init(&roster->visit_ended, NULL);
    }
    return roster;
}

static void free_entry(struct roster_entry *entry)
{
    json_decref(entry->card);
    free(entry->source);
    free(entry->name);
    free(entry);
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; i < roster->count; i++)
        free_entry(roster->entries[i]);
    free((void *)roster->entries);
    pthread_cond_destroy(&roster->visit_ended);
    pthread_mutex_destroy(&roster->lock);
    free(roster);
}

/* As DuckDB prints it. */
static json_t *time_json(int64_t time_us)
{
    time_t seconds = (time_t)(time_us / SECOND_US - (time_us % SECOND_US < 0));
    struct tm parts;
    char text[64];
    if (time_us == TICK_START || !gmtime_r(&seconds, &parts))
        return json_null();
    size_t length = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    length += (size_t)snprintf(text + length, sizeof text - length, ".%06d",
                               (int)(time_us - seconds * SECOND_US));
    while (text[length - 1] == '0')
        length--;
    return json_stringn(text, length - (text[length - 1] == '.'));
}

static json_t *count_json(bool is_known, int64_t count)
{
    return is_known ? json_integer(count) : json_null();
}

static json_t *from_card(const struct roster_entry *entry, const char *key, json_t *(*absent)(void))
{
    const json_t *value = json_object_get(entry->card, key);
    return value ? json_deep_copy(value) : absent();
}

static json_t *trouble_json(const char *trouble)
{
    char *text = *trouble ? valid_text_of(trouble) : NULL;
    json_t *json = text ? json_string(text) : json_null();
    free(text);
    return json;
}

static struct watch *watch_of(const struct roster_entry *entry)
{
    return entry->feed ? entry->feed->watch : NULL;
}

static struct camera_report report_in_pause(const struct roster_entry *entry)
{
    struct camera_report report = entry->report;
    if (entry->feed)
        feed_report(entry->feed, &report);
    if (report.state == CAMERA_RUNNING) {
        report.state = CAMERA_PAUSED;
        snprintf(report.trouble, sizeof report.trouble,
                 "its frames are not stored until the database's disk has room");
    }
    return report;
}

static json_t *describe(const struct roster_entry *entry, const struct camera_report *report)
{
    static const char *const states[] = {
        [CAMERA_CONNECTING] = "connecting",
        [CAMERA_RUNNING] = "running",
        [CAMERA_DOWN] = "down",
        [CAMERA_UNAUTHORIZED] = "unauthorized",
        [CAMERA_STALLED] = "stalled",
        [CAMERA_PAUSED] = "paused",
        [CAMERA_FAILED] = "failed",
        [CAMERA_ENDED] = "ended",
    };
    struct watch_status seen = entry->feed ? watch_status(watch_of(entry)) : entry->last_seen;
    bool live = entry->is_live;
    bool runs = report->state == CAMERA_RUNNING;
    json_t *camera = json_object();
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"camera", json_string(entry->name)},
        {"source", json_string(entry->source)},
        {"state", json_string(states[report->state])},
        {"trouble", trouble_json(report->trouble)},
        {"live", json_boolean(live)},
        {"url", from_card(entry, "url", json_null)},
        {"title", from_card(entry, "title", json_null)},
        {"tags", from_card(entry, "tags", json_array)},
        {"longitude", from_card(entry, "longitude", json_null)},
        {"latitude", from_card(entry, "latitude", json_null)},
        {"metadata", from_card(entry, "metadata", json_object)},
        {"width", count_json(report->width > 0, report->width)},
        {"height", count_json(report->height > 0, report->height)},
        {"fps", runs && report->fps > 0 ? json_real(round(report->fps * 100) / 100) : json_null()},
        {"priority", from_card(entry, "priority", json_null)},
        {"latency_seconds", from_card(entry, "latency_seconds", json_null)},
        {"lag_seconds", live && runs ? json_real(to_seconds(seen.lag_us)) : json_null()},
        {"frames", json_integer(live ? seen.frames : report->frames)},
        {"looks", count_json(live, seen.looks)},
        {"shed_looks", json_integer(seen.shed_looks)},
        {"shed_frames", json_integer(seen.shed_frames + report->late_frames)},
        {"shedding", json_pack("s?", entry->feed ? seen.shedding : NULL)},
        {"gaps", json_integer(report->gaps)},
        {"last_ts", time_json(report->last_us)},
        {"recording", json_boolean(report->is_recording && !entry->has_left)},
    };
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        failed |= json_object_set_new(camera, members[i].key, members[i].value);
    if (!failed)
        return camera;
    json_decref(camera);
    return NULL;
}

json_t *roster_list(struct roster *roster, bool is_paused)
{
    json_t *list = json_array();
    if (!roster)
        return list;
    int failed = 0;
    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; !failed && i < roster->count; i++) {
        const struct roster_entry *entry = roster->entries[i];
        struct camera_report report = is_paused ? report_in_pause(entry) : entry->report;
        failed = json_array_append_new(list, describe(entry, &report));
    }
    pthread_mutex_unlock(&roster->lock);
    if (!failed)
        return list;
    json_decref(list);
    return NULL;
}

bool roster_visit(struct roster *roster, const char *name,
                  void (*visit)(void *context, const struct visited_camera *camera), void *context)
{
    if (!roster)
        return false;
    struct roster_entry *found = NULL;
    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; i < roster->count && !(found && found->is_live); i++)
        if (strcmp(roster->entries[i]->name, name) == 0 && (!found || roster->entries[i]->is_live))
            found = roster->entries[i];
    if (found) {
        struct visited_camera camera = {found->name, found->source, found->report.state,
                                        found->is_live, watch_of(found)};
        found->visitors++;
        pthread_mutex_unlock(&roster->lock);
        visit(context, &camera);
        pthread_mutex_lock(&roster->lock);
        found->visitors--;
        pthread_cond_broadcast(&roster->visit_ended);
    }
    pthread_mutex_unlock(&roster->lock);
    return found != NULL;
}

/* With the lock, which it gives up while it waits. No new visitor finds the entry meanwhile. */
static void remove_at(struct roster *roster, size_t index)
{
    struct roster_entry *entry = roster->entries[index];
    for (roster->count--; index < roster->count; index++)
        roster->entries[index] = roster->entries[index + 1];
    while (entry->visitors > 0)
        pthread_cond_wait(&roster->visit_ended, &roster->lock);
    free_entry(entry);
}

static bool has_left(const struct roster_entry *entry, const char *source)
{
    return entry->has_left && strcmp(entry->source, source) == 0;
}

static void remove_left(struct roster *roster, const char *source)
{
    for (size_t i = 0; i < roster->count;) {
        if (has_left(roster->entries[i], source)) {
            remove_at(roster, i);
            i = 0; /* others may have changed the list */
        } else {
            i++;
        }
    }
}

static bool comes_after(const struct roster_entry *a, const struct roster_entry *b)
{
    int order = strcmp(a->source, b->source);
    return (order ? order : strcmp(a->name, b->name)) > 0;
}

/* Takes `card`. NULL when out of memory. */
static struct roster_entry *add(struct roster *roster, const char *source, const char *name,
                                bool is_live, json_t *card)
{
    struct roster_entry *entry = calloc(1, sizeof *entry);
    if (!entry) {
        json_decref(card);
        return NULL;
    }
    *entry = (struct roster_entry){.roster = roster,
                                   .source = strdup(source),
                                   .name = strdup(name),
                                   .is_live = is_live,
                                   .card = card,
                                   .report.last_us = TICK_START};
    if (!entry->source || !entry->name || !card ||
        !ARRAY_RESERVE(roster->entries, roster->capacity, roster->count + 1)) {
        free_entry(entry);
        return NULL;
    }
    size_t place = roster->count++;
    for (; place > 0 && comes_after(roster->entries[place - 1], entry); place--)
        roster->entries[place] = roster->entries[place - 1];
    roster->entries[place] = entry;
    return entry;
}

static enum status check_name(const struct roster *roster, const char *source, const char *name,
                              struct error *error)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct roster_entry *other = roster->entries[i];
        if (!other->is_live || strcmp(other->name, name) != 0 || strcmp(other->source, source) == 0)
            continue;
        error_format(error, STATUS_INVALID, "the source %s has a live camera named '%s' already",
                     other->source, name);
        error_hint(error, "Give this one another name. To use a camera in several ways, make "
                          "materialized views of its source.");
        return STATUS_INVALID;
    }
    return STATUS_OK;
}

enum status roster_join(struct roster *roster, const char *source, const char *name, bool is_live,
                        json_t *card, struct roster_entry **entry, struct error *error)
{
    *entry = NULL;
    enum status status = STATUS_OK;
    if (roster) {
        pthread_mutex_lock(&roster->lock);
        remove_left(roster, source);
        status = is_live ? check_name(roster, source, name, error) : STATUS_OK;
        if (!status)
            *entry = add(roster, source, name, is_live, json_deep_copy(card));
        pthread_mutex_unlock(&roster->lock);
    }
    json_decref(card);
    return status || *entry || !roster ? status : error_no_memory(error);
}

bool roster_recall(struct roster *roster, const char *source, const char *name, bool is_live,
                   const struct camera_report *report)
{
    if (!roster)
        return true;
    pthread_mutex_lock(&roster->lock);
    struct roster_entry *entry = add(roster, source, name, is_live, json_object());
    if (entry) {
        entry->report = *report;
        entry->report.state = CAMERA_ENDED;
        entry->has_left = true;
    }
    pthread_mutex_unlock(&roster->lock);
    return entry != NULL;
}

void roster_set_feed(struct roster_entry *entry, struct feed *feed)
{
    if (!entry)
        return;
    pthread_mutex_lock(&entry->roster->lock);
    entry->feed = feed;
    pthread_mutex_unlock(&entry->roster->lock);
}

void roster_update(struct roster_entry *entry, const struct camera_report *report)
{
    if (!entry)
        return;
    pthread_mutex_lock(&entry->roster->lock);
    entry->report = *report;
    pthread_mutex_unlock(&entry->roster->lock);
}

void roster_leave(struct roster_entry *entry, bool stays)
{
    if (!entry)
        return;
    struct roster *roster = entry->roster;
    pthread_mutex_lock(&roster->lock);
    if (entry->feed)
        entry->last_seen = watch_status(watch_of(entry));
    entry->feed = NULL;
    while (entry->visitors > 0)
        pthread_cond_wait(&roster->visit_ended, &roster->lock);
    entry->report.state = CAMERA_ENDED;
    entry->report.trouble[0] = '\0';
    entry->has_left = true;
    for (size_t i = 0; !stays && i < roster->count; i++) {
        if (roster->entries[i] == entry) {
            remove_at(roster, i);
            break;
        }
    }
    pthread_mutex_unlock(&roster->lock);
}

void roster_fail(struct roster *roster, const char *source, const char *trouble)
{
    if (!roster)
        return;
    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; i < roster->count; i++) {
        struct camera_report *report = &roster->entries[i]->report;
        if (has_left(roster->entries[i], source)) {
            report->state = CAMERA_FAILED;
            snprintf(report->trouble, sizeof report->trouble, "%s", trouble);
        }
    }
    pthread_mutex_unlock(&roster->lock);
}

void roster_forget(struct roster *roster, const char *source)
{
    if (!roster)
        return;
    pthread_mutex_lock(&roster->lock);
    remove_left(roster, source);
    pthread_mutex_unlock(&roster->lock);
}
