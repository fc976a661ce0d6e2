/* Nothing in a part names its message but an id of one digit, which senders soon use again. So
 * where a lost part could make two messages look like one, the next few lines get to say so. */
#include "connect/ais/reassembly.h"

#include "base/array.h"
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

/* The parts of one message so far. */
struct gathering {
    struct part *parts[MAX_MESSAGE_PARTS]; /* by number; each is one block, with its texts */
    size_t count;
    int64_t began, completed; /* by the assembly's lines; the second is 0 until then */
    bool is_contested;        /* it took the id of a message that had only just begun */
};

static const struct sentence *any_sentence(const struct gathering *gathering)
{
    size_t i = 0;
    while (!gathering->parts[i])
        i++;
    return &gathering->parts[i]->sentence;
}

static struct db_text moved(struct db_text text, const char *from, const char *to)
{
    return text.bytes ? (struct db_text){to + (text.bytes - from), text.length} : text;
}

static struct part *copy_part(const struct part *part)
{
    size_t name_size = strlen(part->name) + 1;
    struct part *copy = malloc(sizeof *copy + part->text.length + name_size);
    if (!copy)
        return NULL;
    *copy = *part;
    char *text = memcpy(copy + 1, part->text.bytes, part->text.length);
    copy->name = memcpy(text + part->text.length, part->name, name_size);
    struct sentence *sentence = &copy->sentence;
    struct db_text *texts[] = {&copy->text,      &sentence->address, &sentence->station,
                               &sentence->group, &sentence->id,      &sentence->payload};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = moved(*texts[i], part->text.bytes, text);
    return copy;
}

static void remove_gathering(struct reassembly *assembly, size_t index)
{
    struct gathering *gathering = &assembly->gatherings[index];
    for (size_t i = 0; i < MAX_MESSAGE_PARTS; i++)
        free(gathering->parts[i]);
    memmove(gathering, gathering + 1, (--assembly->count - index) * sizeof *gathering);
}

void reassembly_free(struct reassembly *assembly)
{
    while (assembly->count > 0)
        remove_gathering(assembly, assembly->count - 1);
    free(assembly->gatherings);
    *assembly = (struct reassembly){0};
}

/* ---- Outcomes ---- */

static void give_up_part(const struct part *part, const char *cause,
                         const struct reassembly_outlet *outlet)
{
    char reason[AIS_PROBLEM_SIZE];
    snprintf(reason, sizeof reason, "incomplete message: this is part %d of %d, and %s",
             part->sentence.number, part->sentence.count, cause);
    outlet->on_stray(outlet->context, part, reason);
}

static void give_up(struct reassembly *assembly, size_t index, const char *cause,
                    const struct reassembly_outlet *outlet)
{
    for (size_t i = 0; i < MAX_MESSAGE_PARTS; i++)
        if (assembly->gatherings[index].parts[i])
            give_up_part(assembly->gatherings[index].parts[i], cause, outlet);
    remove_gathering(assembly, index);
}

/* `when` is as in "before the input ended". */
static void settle(struct reassembly *assembly, size_t index, const char *when,
                   const struct reassembly_outlet *outlet)
{
    struct gathering *gathering = &assembly->gatherings[index];
    if (gathering->completed) {
        outlet->on_message(outlet->context, (const struct part *const *)gathering->parts,
                           gathering->count);
        remove_gathering(assembly, index);
        return;
    }
    int missing = 0;
    while (gathering->parts[missing])
        missing++;
    char cause[AIS_PROBLEM_SIZE / 2];
    snprintf(cause, sizeof cause, "part %d did not come %s", missing + 1, when);
    give_up(assembly, index, cause, outlet);
}

void reassembly_end(struct reassembly *assembly, const char *cause,
                    const struct reassembly_outlet *outlet)
{
    char when[AIS_PROBLEM_SIZE / 4];
    snprintf(when, sizeof when, "before %s", cause);
    while (assembly->count > 0)
        settle(assembly, 0, when, outlet);
}

/* ---- Matching ---- */

static bool is_same_text(struct db_text one, struct db_text other)
{
    return one.length == other.length &&
           (one.length == 0 || memcmp(one.bytes, other.bytes, one.length) == 0);
}

/* Many feeds tag only the first part. */
static bool tags_agree(struct db_text one, struct db_text other)
{
    return one.length == 0 || other.length == 0 || is_same_text(one, other);
}

static bool has_its_id(const struct gathering *gathering, const struct sentence *sentence)
{
    for (size_t i = 0; i < MAX_MESSAGE_PARTS; i++) {
        const struct sentence *held = gathering->parts[i] ? &gathering->parts[i]->sentence : NULL;
        if (held && (held->count != sentence->count || held->channel != sentence->channel ||
                     !is_same_text(held->id, sentence->id) ||
                     !is_same_text(held->address, sentence->address) ||
                     !tags_agree(held->station, sentence->station) ||
                     !tags_agree(held->group, sentence->group)))
            return false;
    }
    return true;
}

/* Whether any part's time is from `least_us` to `most_us` before the sentence's. */
static bool precedes(const struct gathering *gathering, const struct sentence *sentence,
                     int64_t least_us, int64_t most_us)
{
    for (size_t i = 0; sentence->has_time && i < MAX_MESSAGE_PARTS; i++) {
        const struct part *part = gathering->parts[i];
        if (part && part->sentence.has_time &&
            sentence->time_us - part->sentence.time_us >= least_us &&
            sentence->time_us - part->sentence.time_us <= most_us)
            return true;
    }
    return false;
}

static bool is_far_in_time(const struct gathering *gathering, const struct sentence *sentence)
{
    const int64_t far_us = PART_WAIT_SECONDS * SECOND_US + 1;
    return precedes(gathering, sentence, far_us, INT64_MAX) ||
           precedes(gathering, sentence, INT64_MIN, -far_us);
}

static bool is_in_doubt(const struct gathering *gathering)
{
    bool has_early = false, is_grouped = true;
    for (size_t i = 0; i < gathering->count; i++) {
        has_early |= gathering->parts[i]->is_early;
        is_grouped &= gathering->parts[i]->sentence.group.length > 0;
    }
    return !is_grouped && (has_early || gathering->is_contested);
}

/* Clears the way for a part in the gathering that has its id. False if that is gone, and the part
 * must start another. */
static bool make_room(struct reassembly *assembly, size_t index, const struct sentence *sentence,
                      bool *contests, const struct reassembly_outlet *outlet)
{
    struct gathering *gathering = &assembly->gatherings[index];
    struct part **slot = &gathering->parts[sentence->number - 1];
    bool is_recent = assembly->lines - gathering->began <= DOUBT_LINES;
    if (is_far_in_time(gathering, sentence)) {
        settle(assembly, index, "within 10 seconds", outlet);
        return false;
    }
    if (!*slot && (sentence->number > 1 || is_recent || any_sentence(gathering)->group.length > 0))
        return true;
    if (*slot && (*slot)->is_early && gathering->parts[0]) {
        give_up_part(*slot, "part 1 did not come before its id was used again", outlet);
        free(*slot);
        *slot = NULL;
        gathering->count--;
        gathering->completed = 0;
        return true;
    }
    if (gathering->completed && sentence->number > 1) {
        give_up(assembly, index, "another message with its id is mixed up with it", outlet);
        return false;
    }
    *contests = is_recent && !gathering->completed && sentence->number == 1 &&
                !is_same_text((*slot)->sentence.payload, sentence->payload);
    settle(assembly, index, "before its id was used again", outlet);
    return false;
}

/* Of those with the part's id, the newest is the likeliest: tags are all that keeps them apart. */
static struct gathering *find_gathering(struct reassembly *assembly,
                                        const struct sentence *sentence,
                                        const struct reassembly_outlet *outlet)
{
    bool contests = false;
    size_t index = assembly->count;
    while (index > 0 && !has_its_id(&assembly->gatherings[index - 1], sentence))
        index--;
    if (index > 0 && make_room(assembly, index - 1, sentence, &contests, outlet))
        return &assembly->gatherings[index - 1];
    if (!ARRAY_RESERVE(assembly->gatherings, assembly->capacity, assembly->count + 1))
        return NULL;
    struct gathering *gathering = &assembly->gatherings[assembly->count++];
    *gathering = (struct gathering){.began = assembly->lines, .is_contested = contests};
    return gathering;
}

static void gather(struct reassembly *assembly, const struct part *part,
                   const struct reassembly_outlet *outlet)
{
    struct part *copy = copy_part(part);
    struct gathering *gathering = copy ? find_gathering(assembly, &part->sentence, outlet) : NULL;
    if (!gathering) {
        free(copy);
        assembly->failed = true;
        return;
    }
    copy->is_early = part->sentence.number > 1 && !gathering->parts[0];
    gathering->parts[part->sentence.number - 1] = copy;
    if (++gathering->count < part->sentence.count)
        return;
    gathering->completed = assembly->lines;
    if (!is_in_doubt(gathering))
        settle(assembly, (size_t)(gathering - assembly->gatherings), "", outlet);
}

/* A message in doubt goes before any row of a later time, which would make it late. */
static bool has_waited(const struct reassembly *assembly, const struct gathering *gathering,
                       const struct sentence *next)
{
    if (!gathering->completed)
        return assembly->lines - gathering->began > PART_WAIT_LINES;
    return assembly->lines - gathering->completed > DOUBT_LINES ||
           (precedes(gathering, next, 1, INT64_MAX) && !has_its_id(gathering, next));
}

void reassembly_add(struct reassembly *assembly, const struct part *part,
                    const struct reassembly_outlet *outlet)
{
    assembly->lines++;
    for (size_t i = 0; i < assembly->count;)
        if (has_waited(assembly, &assembly->gatherings[i], &part->sentence))
            settle(assembly, i, "within 64 lines", outlet);
        else
            i++;
    if (part->sentence.kind != SENTENCE_AIS)
        return;
    if (part->sentence.count == 1)
        outlet->on_message(outlet->context, &part, 1);
    else
        gather(assembly, part, outlet);
}

int64_t reassembly_settled_lines(const struct reassembly *assembly)
{
    return assembly->count > 0 ? assembly->gatherings[0].began - 1 : assembly->lines;
}

/* ---- Storing ---- */

static json_t *save_gathering(const struct gathering *gathering)
{
    json_t *parts = json_array();
    bool whole = true;
    for (size_t i = 0; i < MAX_MESSAGE_PARTS; i++) {
        const struct part *part = gathering->parts[i];
        if (part)
            whole &= !json_array_append_new(
                parts,
                json_pack("{ss% ss sI sb}", "text", part->text.bytes, part->text.length, "name",
                          part->name, "line", (json_int_t)part->line, "early", part->is_early));
    }
    if (!whole)
        json_decref(parts);
    return whole ? json_pack("{sI sI sb so}", "began", (json_int_t)gathering->began, "completed",
                             (json_int_t)gathering->completed, "contested", gathering->is_contested,
                             "parts", parts)
                 : NULL;
}

json_t *reassembly_save(const struct reassembly *assembly)
{
    json_t *waiting = json_array();
    for (size_t i = 0; i < assembly->count; i++)
        if (json_array_append_new(waiting, save_gathering(&assembly->gatherings[i]))) {
            json_decref(waiting);
            return NULL;
        }
    return json_pack("{sI so}", "lines", (json_int_t)assembly->lines, "waiting", waiting);
}

static bool restore_part(struct gathering *gathering, const json_t *saved, struct stamp_style style)
{
    const json_t *text = json_object_get(saved, "text");
    struct part part = {.text = {json_string_value(text), json_string_length(text)},
                        .name = json_string_value(json_object_get(saved, "name")),
                        .line = json_integer_value(json_object_get(saved, "line")),
                        .is_early = json_is_true(json_object_get(saved, "early"))};
    char problem[AIS_PROBLEM_SIZE];
    if (!part.name || !sentence_read(part.text, style, &part.sentence, problem) ||
        part.sentence.kind != SENTENCE_AIS || gathering->parts[part.sentence.number - 1] ||
        !has_its_id(gathering, &part.sentence))
        return false;
    gathering->count++;
    gathering->parts[part.sentence.number - 1] = copy_part(&part);
    return gathering->parts[part.sentence.number - 1] != NULL;
}

bool reassembly_restore(struct reassembly *assembly, const json_t *saved, struct stamp_style style)
{
    const json_t *waiting = json_object_get(saved, "waiting");
    assembly->lines = json_integer_value(json_object_get(saved, "lines"));
    bool valid = ARRAY_RESERVE(assembly->gatherings, assembly->capacity, json_array_size(waiting));
    for (size_t i = 0; valid && i < json_array_size(waiting); i++) {
        const json_t *one = json_array_get(waiting, i), *parts = json_object_get(one, "parts");
        struct gathering *gathering = &assembly->gatherings[assembly->count++];
        *gathering =
            (struct gathering){.began = json_integer_value(json_object_get(one, "began")),
                               .completed = json_integer_value(json_object_get(one, "completed")),
                               .is_contested = json_is_true(json_object_get(one, "contested"))};
        for (size_t part = 0; valid && part < json_array_size(parts); part++)
            valid = restore_part(gathering, json_array_get(parts, part), style);
        valid = valid && gathering->count > 0 &&
                (gathering->completed != 0) == (gathering->count == any_sentence(gathering)->count);
    }
    if (!valid)
        reassembly_free(assembly);
    return valid;
}
