#include "connect/camera/camera_memory.h"

#include "base/array.h"

#include <sodium.h>
#include <stdlib.h>

enum {
    MAX_SHARED_LABELS = 100,
    NO_LABEL = -1,
};

/* Numbers have seven bits to a byte, with the sign in the lowest. A label is its place among those
 * that came before, or else the next place and its text. */
struct packer {
    struct text bytes;
    const char *labels[MAX_SHARED_LABELS];
    int label_count;
};

struct unpacker {
    const unsigned char *at, *end;
    bool failed;
    json_t *labels;
};

static void put_number(struct packer *packer, int64_t number)
{
    char bytes[10];
    size_t length = 0;
    uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    for (; bits >= 0x80; bits >>= 7)
        bytes[length++] = (char)(bits | 0x80);
    bytes[length++] = (char)bits;
    text_add_bytes(&packer->bytes, bytes, length);
}

static int64_t get_number(struct unpacker *unpacker)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 64 && unpacker->at < unpacker->end; shift += 7) {
        bits |= (uint64_t)(*unpacker->at & 0x7f) << shift;
        /* Small enough to add and subtract. */
        if (!(*unpacker->at++ & 0x80) && bits >> 58 == 0)
            return (int64_t)(bits >> 1 ^ (bits & 1 ? UINT64_MAX : 0));
    }
    unpacker->failed = true;
    return 0;
}

/* Of things that each take a byte or more. */
static size_t get_count(struct unpacker *unpacker)
{
    int64_t count = get_number(unpacker);
    unpacker->failed |= count < 0 || count > unpacker->end - unpacker->at;
    return unpacker->failed ? 0 : (size_t)count;
}

static void put_text(struct packer *packer, const char *text)
{
    put_number(packer, (int64_t)strlen(text));
    text_add_bytes(&packer->bytes, text, strlen(text));
}

static struct db_text get_text(struct unpacker *unpacker)
{
    size_t length = get_count(unpacker);
    unpacker->at += length;
    return (struct db_text){(const char *)unpacker->at - length, length};
}

static void put_label(struct packer *packer, const char *label)
{
    int place = 0;
    while (label && place < packer->label_count && strcmp(packer->labels[place], label) != 0)
        place++;
    put_number(packer, label ? place : NO_LABEL);
    if (!label || place < packer->label_count)
        return;
    put_text(packer, label);
    if (place < MAX_SHARED_LABELS)
        packer->labels[packer->label_count++] = label;
}

static json_t *get_label(struct unpacker *unpacker)
{
    int64_t place = get_number(unpacker);
    if (place == NO_LABEL)
        return json_null();
    if ((size_t)place != json_array_size(unpacker->labels))
        return json_incref(json_array_get(unpacker->labels, (size_t)place));
    struct db_text text = get_text(unpacker);
    json_t *label = json_stringn(text.bytes, text.length);
    if (place < MAX_SHARED_LABELS)
        json_array_append(unpacker->labels, label);
    return label;
}

static void append(struct unpacker *unpacker, json_t *array, json_t *item)
{
    unpacker->failed |= json_array_append_new(array, item) != 0;
}

/* Steps between frames hardly change, so each is given by how it differs from the last. */
static void put_span(struct packer *packer, const struct camera_memory *memory)
{
    const struct frame_log *log = &memory->log.frames;
    put_number(packer, (int64_t)log->object_count);
    for (size_t i = 0; i < log->object_count; i++) {
        put_number(packer, memory->last_id - log->objects[i].track_id);
        put_label(packer, log->objects[i].label);
    }
    size_t count = log->object_count ? log->frame_count : 0;
    put_number(packer, (int64_t)count);
    int64_t age_us = 0;
    int64_t step_us = 0;
    for (size_t i = count; i-- > 0;) {
        int64_t next_step_us = log->last_us - log->times_us[i] - age_us;
        put_number(packer, next_step_us - step_us);
        step_us = next_step_us;
        age_us += step_us;
    }
}

/* As frame_log_save gives it. */
static json_t *get_span(struct unpacker *unpacker, const struct camera_memory *memory)
{
    const struct frame_log *log = &memory->log.frames;
    json_t *objects = json_array();
    json_t *ages = json_array();
    for (size_t left = get_count(unpacker); left > 0; left--) {
        int64_t id = memory->last_id - get_number(unpacker);
        append(unpacker, objects, json_pack("[I b o]", id, true, get_label(unpacker)));
    }
    int64_t age_us = 0;
    int64_t step_us = 0;
    for (size_t left = get_count(unpacker); left > 0 && !unpacker->failed; left--) {
        step_us += get_number(unpacker);
        age_us += step_us;
        unpacker->failed |= step_us < 0 || step_us > MAX_STEP_US ||
                            json_array_insert_new(ages, 0, json_integer(age_us)) != 0;
    }
    unpacker->failed |= json_array_size(objects) > 0 && json_array_size(ages) == 0;
    return json_pack("{sb sI sI so so}", "started", log->started, "frame", log->last_number, "ts",
                     log->last_us, "objects", objects, "ages", ages);
}

/* An embedding would be a hundred times the rest, so a track that a crash ends has none. */
static void put_tracks(struct packer *packer, const struct camera_memory *memory)
{
    const struct frame_log *frames = &memory->log.frames;
    put_number(packer, (int64_t)memory->log.tracks.count);
    for (size_t i = 0; i < memory->log.tracks.count; i++) {
        const struct logged_track *track = &memory->log.tracks.tracks[i];
        const int64_t numbers[] = {memory->last_id - track->id,
                                   frames->last_us - track->start_us,
                                   frames->last_us - track->end_us,
                                   frames->last_number - track->first_frame,
                                   frames->last_number - track->last_frame,
                                   track->frames,
                                   track->confidence_sum};
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            put_number(packer, numbers[k]);
        put_label(packer, track->label);
        put_number(packer, (int64_t)json_array_size(track->values));
        for (size_t k = 0; k < json_array_size(track->values); k++)
            put_label(packer,
                      json_string_value(json_array_get(json_array_get(track->values, k), 0)));
    }
}

/* As track_log_save gives them. */
static json_t *get_tracks(struct unpacker *unpacker, const struct camera_memory *memory)
{
    const struct frame_log *frames = &memory->log.frames;
    json_t *tracks = json_array();
    for (size_t left = get_count(unpacker); left > 0; left--) {
        int64_t numbers[7];
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            numbers[k] = get_number(unpacker);
        json_t *label = get_label(unpacker);
        json_t *values = json_array();
        for (size_t k = get_count(unpacker); k > 0; k--)
            append(unpacker, values, json_pack("[o s]", get_label(unpacker), ""));
        append(unpacker, tracks,
               json_pack("[I o I I I I I I o]", memory->last_id - numbers[0], label,
                         frames->last_us - numbers[1], frames->last_us - numbers[2],
                         frames->last_number - numbers[3], frames->last_number - numbers[4],
                         numbers[5], numbers[6], values));
    }
    return tracks;
}

/* `base_us` is a time near its own, and becomes one. */
static void put_memory(struct packer *packer, const struct camera_memory *memory, int64_t *base_us)
{
    const struct frame_log *frames = &memory->log.frames;
    const struct gap_log *gaps = &memory->gaps;
    put_text(packer, memory->name);
    put_number(packer, memory->is_retired);
    put_number(packer, gaps->covered_us - *base_us);
    *base_us = gaps->covered_us;
    put_number(packer, gaps->open.reason);
    if (gaps->open.reason != GAP_NONE)
        put_text(packer, gaps->open.detail);
    put_number(packer, frames->started ? frames->last_number : 0);
    if (!frames->started)
        return;
    const int64_t numbers[] = {*base_us - frames->last_us, *base_us - memory->origin_us,
                               memory->last_id, memory->log.picture.width,
                               memory->log.picture.height};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_number(packer, numbers[i]);
    put_span(packer, memory);
    put_tracks(packer, memory);
}

static bool get_memory(struct unpacker *unpacker, struct camera_memory *memory,
                       struct ledger *ledger, int64_t *base_us)
{
    struct frame_log *frames = &memory->log.frames;
    struct gap_log *gaps = &memory->gaps;
    memory->is_retired = get_number(unpacker) != 0;
    gaps->covered_us = *base_us += get_number(unpacker);
    int64_t reason = get_number(unpacker);
    if (reason < 0 || reason >= GAP_REASON_COUNT || *base_us < 0 || *base_us > TICK_END / 4)
        return false;
    gaps->open.reason = (enum gap_reason)reason;
    struct db_text detail = reason != GAP_NONE ? get_text(unpacker) : (struct db_text){"", 0};
    snprintf(gaps->open.detail, sizeof gaps->open.detail, "%.*s", (int)detail.length, detail.bytes);
    frames->last_number = get_number(unpacker);
    frames->started = frames->last_number > 0;
    if (!frames->started)
        return !unpacker->failed;
    frames->last_us = *base_us - get_number(unpacker);
    memory->origin_us = *base_us - get_number(unpacker);
    memory->last_id = get_number(unpacker);
    memory->log.picture.width = (int)get_number(unpacker);
    memory->log.picture.height = (int)get_number(unpacker);
    json_t *span = get_span(unpacker, memory);
    json_t *tracks = get_tracks(unpacker, memory);
    bool loaded = !unpacker->failed && frame_log_load(frames, ledger, span) &&
                  track_log_load(&memory->log.tracks, ledger, tracks);
    json_decref(span);
    json_decref(tracks);
    return loaded;
}

struct camera_report camera_memory_report(const struct camera_memory *memory)
{
    const struct camera_log *log = &memory->log;
    return (struct camera_report){.width = log->picture.width,
                                  .height = log->picture.height,
                                  .gaps = memory->gaps.count,
                                  .last_us =
                                      log->frames.started ? log->frames.last_us : TICK_START};
}

/* Takes `name`. */
static struct camera_memory *add(struct camera_memories *memories, char *name)
{
    struct camera_memory *memory =
        name && ARRAY_RESERVE(memories->items, memories->capacity, memories->count + 1)
            ? calloc(1, sizeof *memory)
            : NULL;
    if (!memory) {
        free(name);
        return NULL;
    }
    memory->gaps.camera = memory->log.frames.camera = memory->log.tracks.camera = name;
    memory->name = name;
    memories->items[memories->count++] = memory;
    return memory;
}

struct camera_memory *camera_memories_find(struct camera_memories *memories, const char *name)
{
    for (size_t i = 0; i < memories->count; i++)
        if (strcmp(memories->items[i]->name, name) == 0)
            return memories->items[i];
    return add(memories, strdup(name));
}

enum status camera_memories_load(struct camera_memories *memories, const char *packed,
                                 struct ledger *ledger, struct error *error)
{
    if (!packed)
        return STATUS_OK;
    size_t room = strlen(packed);
    size_t size = 0;
    unsigned char *bytes = malloc(room + 1);
    if (!bytes)
        return error_no_memory(error);
    bool sound = sodium_base642bin(bytes, room, packed, room, NULL, &size, NULL,
                                   sodium_base64_VARIANT_ORIGINAL) == 0;
    struct unpacker unpacker = {bytes, bytes + size, false, json_array()};
    int64_t base_us = 0;
    while (sound && unpacker.at < unpacker.end) {
        struct db_text name = get_text(&unpacker);
        struct camera_memory *memory = add(memories, strndup(name.bytes, name.length));
        sound = memory && get_memory(&unpacker, memory, ledger, &base_us);
    }
    json_decref(unpacker.labels);
    free(bytes);
    return sound ? STATUS_OK : ledger_bad_position(error);
}

json_t *camera_memories_save(const struct camera_memories *memories)
{
    struct packer packer = {0};
    int64_t base_us = 0;
    text_add(&packer.bytes, "%s", "");
    for (size_t i = 0; i < memories->count; i++)
        put_memory(&packer, memories->items[i], &base_us);
    size_t size = sodium_base64_encoded_len(packer.bytes.length, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = packer.bytes.failed ? NULL : malloc(size);
    if (encoded)
        sodium_bin2base64(encoded, size, (const unsigned char *)packer.bytes.bytes,
                          packer.bytes.length, sodium_base64_VARIANT_ORIGINAL);
    json_t *saved = json_string_nocheck(encoded);
    free(encoded);
    text_free(&packer.bytes);
    return saved;
}

void camera_memories_free(struct camera_memories *memories)
{
    for (size_t i = 0; i < memories->count; i++) {
        camera_log_free(&memories->items[i]->log);
        free(memories->items[i]->name);
        free(memories->items[i]);
    }
    free((void *)memories->items);
}
