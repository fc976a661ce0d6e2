/* What is wrong, in words that tell an operator what to do. */
#include "base/array.h"
#include "base/text.h"
#include "stream/health/findings.h"

#include <inttypes.h>
#include <string.h>

enum {
    MEGABYTE = 1000000,
    /* A commit or a checkpoint may well take this long. */
    BRIEF_SECONDS = 5,
};

/* In the texts, @ stands for the object's name in SQL. */
static const struct remedy {
    const char *list, *kind, *state;
    const char *what, *advice;
} remedies[] = {
    {"cameras", "camera", "down", "is down",
     "Check its power, its network and its address. It is tried again by itself."},
    {"cameras", "camera", "unauthorized", "refuses the user name or password",
     "Give its source the right one, with ALTER SOURCE."},
    {"cameras", "camera", "stalled", "has stopped sending pictures",
     "It is connected anew by itself; if that does not help, restart the camera."},
    {"cameras", "camera", "failed", "has failed", "Mend that, with ALTER SOURCE if need be."},
    {"sources", "source", "retrying", "cannot read its input",
     "It is tried again by itself; ALTER SOURCE @ FROM '...' changes its address."},
    {"sources", "source", "failed", "has failed",
     "Mend that. A server tries it again now and then, and ALTER SOURCE @ RESUME does so at once."},
    {"views", "view", "stopped", "has stopped, and is out of date",
     "Its input is kept. Mend the cause and run ALTER MATERIALIZED VIEW @ RESUME, or add SKIP "
     "ERRORS to pass over the rows that it fails on."},
    {"sinks", "sink", "retrying", "cannot deliver",
     "Its rows are kept, and it tries again by itself. Check the receiver."},
    {"sinks", "sink", "failed", "has failed",
     "Its rows are kept. Mend that, and then restart the server."},
    {"rules", "rule", "retrying", "is failing",
     "Its rows are kept, and it tries again by itself. ALTER RULE @ RESUME SKIP ERRORS passes "
     "over those that it fails on."},
    {"rules", "rule", "failed", "cannot notify",
     "Its rows are kept. Mend that, and then restart the server."},
};

/* Takes the message. */
static void add_trouble(json_t *troubles, const char *kind, const char *name, struct text *message)
{
    json_array_append_new(troubles, json_pack("{ss ss? so}", "kind", kind, "name", name, "message",
                                              shown_text(message->bytes)));
    text_free(message);
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static const char *name_of(const json_t *object)
{
    return text_in(object, json_object_get(object, "name") ? "name" : "camera");
}

static void add_advice(struct text *message, const char *advice, const char *name)
{
    bool is_plain = strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == strlen(name);
    for (const char *at = strchr(advice, '@'); at; at = strchr(advice, '@')) {
        text_add_bytes(message, advice, (size_t)(at - advice));
        if (is_plain)
            text_add(message, "%s", name);
        else
            text_add_name(message, name);
        advice = at + 1;
    }
    text_add(message, "%s", advice);
}

static void add_object_troubles(json_t *troubles, const json_t *list, const struct remedy *remedy)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        const char *name = name_of(object);
        const char *state = text_in(object, "state");
        const char *cause = text_in(object, "trouble");
        if (!name || !state || strcmp(state, remedy->state) != 0 ||
            json_is_true(json_object_get(object, "companion")))
            continue;
        struct text message = {0};
        text_add(&message, "The %s %s %s%s%s. ", remedy->kind, name, remedy->what,
                 cause ? ": " : "", cause ? cause : "");
        add_advice(&message, remedy->advice, name);
        add_trouble(troubles, remedy->kind, name, &message);
    }
}

/* To look less often is how cameras share the detector, and is no trouble until frames are lost. */
static void add_shedding_cameras(json_t *troubles, const json_t *cameras)
{
    for (size_t i = 0; i < json_array_size(cameras); i++) {
        const json_t *camera = json_array_get(cameras, i);
        const char *what = text_in(camera, "shedding");
        if (!what || (strcmp(what, "decoding") != 0 && strcmp(what, "stretches") != 0))
            continue;
        struct text message = {0};
        text_add(&message,
                 "The camera %s leaves out frames, since there is more to look at than the machine "
                 "can do. Give it a higher priority, read smaller streams, or add cores.",
                 name_of(camera));
        add_trouble(troubles, "camera", name_of(camera), &message);
    }
}

/* A view that is behind by less than its latency is doing as it was told. */
static void add_overload_troubles(json_t *troubles, const json_t *report)
{
    const json_t *views = json_object_get(report, "views");
    const json_t *sources = json_object_get(report, "sources");
    for (size_t i = 0; i < json_array_size(views); i++) {
        const json_t *view = json_array_get(views, i);
        const json_t *latency = json_object_get(view, "latency_seconds");
        double lag_s = json_number_value(json_object_get(view, "lag_seconds"));
        if (strcmp(text_in(view, "state"), "behind") != 0 ||
            lag_s <= (json_is_number(latency) ? json_number_value(latency) : BRIEF_SECONDS))
            continue;
        struct text message = {0};
        text_add(&message,
                 "The view %s is %.0f seconds behind. It loses no rows, and catches up when there "
                 "is time; until then its inputs keep their rows. If this lasts, lighten the load.",
                 text_in(view, "name"), lag_s);
        add_trouble(troubles, "view", text_in(view, "name"), &message);
    }
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        if (!json_is_true(json_object_get(source, "shedding")))
            continue;
        struct text message = {0};
        text_add(&message,
                 "The source %s misses its latency, and sheds rows as its options allow. Lighten "
                 "the load, or give it a higher priority or a longer latency.",
                 text_in(source, "name"));
        add_trouble(troubles, "source", text_in(source, "name"), &message);
    }
}

static void add_disk_troubles(json_t *troubles, const struct db_room_status *room)
{
    struct text message = {0};
    if (*room->failure) {
        text_add(&message,
                 "Ingest is paused, since a write to the database has failed: %s. All that was "
                 "committed is safe. The database must be opened again, which a server does by "
                 "itself once the disk has room.",
                 room->failure);
        add_trouble(troubles, "database", NULL, &message);
    }
    if (room->full)
        text_add(&message,
                 "Ingest is paused, since the disk is nearly full: %" PRId64
                 " MB are free. Free %" PRId64 " MB more%s. Ingest then resumes by itself.",
                 room->free_bytes / MEGABYTE, (room->lacking_bytes + MEGABYTE - 1) / MEGABYTE,
                 *room->failure ? "" : ", or DROP, DELETE or shorten a retention");
    else if (room->free_bytes >= 0 && room->free_bytes < 2 * room->reserve_bytes)
        text_add(&message,
                 "The disk is filling up: %" PRId64 " MB are free, and ingest pauses at %" PRId64
                 " MB. Free some room, or give sources and recordings a retention.",
                 room->free_bytes / MEGABYTE, room->reserve_bytes / MEGABYTE);
    if (message.length)
        add_trouble(troubles, "disk", NULL, &message);
}

static void add_engine_trouble(json_t *troubles, const struct circumstances *circumstances)
{
    struct text message = {0};
    int64_t seconds = (int64_t)circumstances->waited_seconds;
    if (circumstances->engine == ENGINE_STUCK)
        text_add(&message,
                 "The engine is stuck: it has got no further for %" PRId64
                 " seconds, so no rows are taken. Cancel the statement that holds it, check the "
                 "disk, or restart the server; nothing that was committed is lost by that.",
                 seconds);
    else if (circumstances->engine == ENGINE_BUSY && seconds >= BRIEF_SECONDS)
        text_add(&message,
                 "The engine has been busy for %" PRId64
                 " seconds, as when a new view catches up with many stored rows. New rows wait "
                 "for it, and the figures here are from before. Wait, or cancel that statement.",
                 seconds);
    if (message.length)
        add_trouble(troubles, "engine", NULL, &message);
}

static void add_process_trouble(json_t *troubles, const json_t *process)
{
    json_int_t used = json_integer_value(json_object_get(process, "descriptors"));
    json_int_t most = json_integer_value(json_object_get(process, "max_descriptors"));
    if (most <= 0 || used < most - most / 10)
        return;
    struct text message = {0};
    text_add(&message,
             "%lld of the %lld files and connections that the process may have are open. Raise "
             "its limit, with ulimit -n or LimitNOFILE.",
             (long long)used, (long long)most);
    add_trouble(troubles, "process", NULL, &message);
}

const char *add_troubles(json_t *report, const struct circumstances *circumstances)
{
    const struct db_room_status *room = &circumstances->room;
    json_t *troubles = json_array();
    add_disk_troubles(troubles, room);
    add_engine_trouble(troubles, circumstances);
    add_process_trouble(troubles, json_object_get(report, "process"));
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        add_object_troubles(troubles, json_object_get(report, remedies[i].list), &remedies[i]);
    add_shedding_cameras(troubles, json_object_get(report, "cameras"));
    add_overload_troubles(troubles, report);
    const char *state = json_array_size(troubles) > 0 ? "degraded" : "ok";
    if (json_object_set_new(report, "troubles", troubles) != 0)
        return NULL;
    return room->full || *room->failure || circumstances->engine == ENGINE_STUCK ? "paused" : state;
}
