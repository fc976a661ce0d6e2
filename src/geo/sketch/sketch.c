#include "geo/sketch/sketch.h"

#include "base/array.h"
#include "base/field.h"
#include "geo/sketch/dynamics.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MEMO_BYTES = 256 << 20,
    FIRST_BUCKETS = 1024,
    KEPT_DYNAMICS = 2, /* a stream needs two while some of its views are still in yesterday */
    OF_MEANS = DAY_KINDS,
};

struct question {
    uint64_t hash;
    size_t end; /* of its history, which the start follows from */
    int topic;  /* a kind of day, or OF_MEANS */
    struct sensor_name names;
};

/* The question's names and then the answer follow it. */
struct memo {
    struct memo *next;
    struct question key;
    void *answer;
};

struct sketch {
    struct rhythm rhythm;
    struct sketch_reach reach;

    pthread_mutex_t lock;
    struct memo **buckets;
    size_t bucket_count, memo_count, memo_bytes;

    pthread_mutex_t dynamics_lock;
    struct dynamics *dynamics[KEPT_DYNAMICS]; /* the last used comes first */

    size_t count;
    struct block *blocks[];
};

static int compare_blocks(const void *a, const void *b)
{
    int64_t one = (*(struct block *const *)a)->head.end_us;
    int64_t other = (*(struct block *const *)b)->head.end_us;
    return (one > other) - (one < other);
}

struct sketch *sketch_create(struct rhythm rhythm, struct sketch_reach reach,
                             struct block *const *blocks, size_t count)
{
    struct sketch *sketch = calloc(1, sizeof *sketch + count * sizeof(struct block *));
    if (!sketch)
        return NULL;
    sketch->rhythm = rhythm;
    sketch->reach = reach;
    pthread_mutex_init(&sketch->lock, NULL);
    pthread_mutex_init(&sketch->dynamics_lock, NULL);
    for (size_t i = 0; i < count; i++)
        sketch->blocks[sketch->count++] = block_share(blocks[i]);
    qsort((void *)sketch->blocks, count, sizeof(struct block *), compare_blocks);
    return sketch;
}

static void forget(struct sketch *sketch)
{
    for (size_t i = 0; i < sketch->bucket_count; i++)
        for (struct memo *memo = sketch->buckets[i], *next; memo; memo = next) {
            next = memo->next;
            free(memo);
        }
    free((void *)sketch->buckets);
    sketch->buckets = NULL;
    sketch->bucket_count = sketch->memo_count = sketch->memo_bytes = 0;
}

void sketch_destroy(struct sketch *sketch)
{
    if (!sketch)
        return;
    forget(sketch);
    for (size_t i = 0; i < KEPT_DYNAMICS; i++)
        dynamics_destroy(sketch->dynamics[i]);
    for (size_t i = 0; i < sketch->count; i++)
        block_release(sketch->blocks[i]);
    pthread_mutex_destroy(&sketch->lock);
    pthread_mutex_destroy(&sketch->dynamics_lock);
    free(sketch);
}

struct history sketch_all(const struct sketch *sketch)
{
    return (struct history){&sketch->rhythm, sketch->blocks, sketch->count};
}

static size_t count_ended(const struct sketch *sketch, int64_t time_us)
{
    size_t low = 0;
    for (size_t high = sketch->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sketch->blocks[middle]->head.end_us <= time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The blocks that it started with, but for those beyond a break as long as its history that is
 * still to come. Else one reading from a clock that is years ahead would push out all the others.
 * It narrows the window's times to those for which the answer is the same. */
static size_t count_founding(const struct sketch *sketch, int64_t time_us,
                             struct sketch_window *window)
{
    size_t founding = count_ended(sketch, sketch->reach.founded_us);
    for (size_t i = 1; i < founding; i++) {
        int64_t start_us = sketch->blocks[i]->head.start_us;
        if (start_us - sketch->blocks[i - 1]->head.end_us < sketch->reach.history_us)
            continue;
        if (time_us < start_us) {
            window->until_us = start_us;
            return i;
        }
        window->from_us = start_us;
    }
    return founding;
}

struct sketch_window sketch_window_at(const struct sketch *sketch, int64_t time_us)
{
    struct sketch_reach reach = sketch->reach;
    struct sketch_window window = {.from_us = INT64_MIN, .until_us = INT64_MAX};
    size_t founding = count_founding(sketch, time_us, &window);
    size_t end = count_ended(sketch, time_us - reach.lateness_us);
    end = end > founding ? end : founding;
    int64_t last_us = end ? sketch->blocks[end - 1]->head.end_us : 0;
    /* By half a period more, since a change of clocks makes one shorter or longer. */
    size_t first =
        end ? count_ended(sketch, last_us - reach.history_us + sketch->rhythm.period_us / 2) : 0;
    window.history = (struct history){&sketch->rhythm, sketch->blocks + first, end - first};
    if (end > founding)
        window.from_us = last_us + reach.lateness_us;
    if (end < sketch->count && window.until_us == INT64_MAX)
        window.until_us = sketch->blocks[end]->head.end_us + reach.lateness_us;
    return window;
}

const struct block *sketch_block_at(const struct sketch *sketch, int64_t time_us)
{
    size_t next = count_ended(sketch, time_us);
    return next < sketch->count && sketch->blocks[next]->head.start_us <= time_us
               ? sketch->blocks[next]
               : NULL;
}

void sketch_lock(struct sketch *sketch)
{
    pthread_mutex_lock(&sketch->lock);
}

void sketch_unlock(struct sketch *sketch)
{
    pthread_mutex_unlock(&sketch->lock);
}

static struct question key_of(const struct sketch *sketch, struct history history, int topic,
                              struct sensor_name names)
{
    size_t end = (size_t)(history.blocks - sketch->blocks) + history.count;
    uint64_t hash = bytes_hash((struct bytes){(const void *)names.bytes, names.length});
    return (struct question){hash_mix(hash, end * 4 + (size_t)topic), end, topic, names};
}

static struct memo *find_memo(const struct sketch *sketch, const struct question *key)
{
    struct memo *memo = sketch->bucket_count
                            ? sketch->buckets[(key->hash >> 32) & (sketch->bucket_count - 1)]
                            : NULL;
    while (memo &&
           (memo->key.hash != key->hash || memo->key.end != key->end ||
            memo->key.topic != key->topic || sensor_name_compare(memo->key.names, key->names) != 0))
        memo = memo->next;
    return memo;
}

static void link_memo(struct memo **buckets, size_t count, struct memo *memo)
{
    struct memo **bucket = &buckets[(memo->key.hash >> 32) & (count - 1)];
    memo->next = *bucket;
    *bucket = memo;
}

static bool make_room(struct sketch *sketch)
{
    if (sketch->memo_bytes > MAX_MEMO_BYTES)
        forget(sketch);
    if (2 * sketch->memo_count < sketch->bucket_count)
        return true;
    size_t count = sketch->bucket_count ? 2 * sketch->bucket_count : FIRST_BUCKETS;
    struct memo **buckets = (struct memo **)calloc(count, sizeof(struct memo *));
    if (!buckets)
        return false;
    for (size_t i = 0; i < sketch->bucket_count; i++)
        for (struct memo *memo = sketch->buckets[i], *next; memo; memo = next) {
            next = memo->next;
            link_memo(buckets, count, memo);
        }
    free((void *)sketch->buckets);
    sketch->buckets = buckets;
    sketch->bucket_count = count;
    return true;
}

/* NULL when out of memory. */
static struct memo *add_memo(struct sketch *sketch, const struct question *key, const void *answer,
                             size_t size)
{
    size_t answer_at =
        sizeof(struct memo) + (key->names.length / sizeof(double) + 1) * sizeof(double);
    size_t bytes = answer_at + size;
    struct memo *memo = make_room(sketch) ? malloc(bytes) : NULL;
    if (!memo)
        return NULL;
    memo->key = *key;
    memo->key.names.bytes = (char *)(memo + 1);
    if (key->names.length)
        memcpy(memo + 1, key->names.bytes, key->names.length);
    memo->answer = memcpy((char *)memo + answer_at, answer, size);
    link_memo(sketch->buckets, sketch->bucket_count, memo);
    sketch->memo_count++;
    sketch->memo_bytes += bytes;
    return memo;
}

static struct memo *add_profile(struct sketch *sketch, struct history history,
                                const struct question *key)
{
    size_t slots = rhythm_slots(&sketch->rhythm);
    float numbers[2 * SKETCH_MAX_SLOTS];
    return history_profile(history, key->names, (enum day_kind)key->topic,
                           (struct profile){numbers, numbers + slots}, NULL)
               ? add_memo(sketch, key, numbers, 2 * slots * sizeof *numbers)
               : NULL;
}

bool sketch_profile(struct sketch *sketch, struct history history, struct sensor_name sensor,
                    enum day_kind kind, struct profile *profile)
{
    const struct question key = key_of(sketch, history, (int)kind, sensor);
    struct memo *memo = find_memo(sketch, &key);
    memo = memo ? memo : add_profile(sketch, history, &key);
    if (!memo)
        return false;
    profile->usual = memo->answer;
    profile->spread = profile->usual + rhythm_slots(&sketch->rhythm);
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return sensor_name_compare(*(const struct sensor_name *)a, *(const struct sensor_name *)b);
}

static size_t keep_distinct(struct sensor_name *sensors, size_t count)
{
    size_t distinct = 0;
    if (count > 1)
        qsort(sensors, count, sizeof *sensors, compare_names);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || sensor_name_compare(sensors[distinct - 1], sensors[i]) != 0)
            sensors[distinct++] = sensors[i];
    return distinct;
}

/* A list comes again in the same order as a rule, so it is sorted only if it is new. */
const double *sketch_means(struct sketch *sketch, struct history history,
                           struct sensor_name *sensors, size_t count)
{
    struct text names = {0};
    for (size_t i = 0; i < count; i++)
        sensor_name_pack(&names, sensors[i]);
    const struct question key =
        key_of(sketch, history, OF_MEANS,
               (struct sensor_name){names.bytes ? names.bytes : "", names.length});
    struct memo *memo = names.failed ? NULL : find_memo(sketch, &key);
    double *means = memo || names.failed
                        ? NULL
                        : history_means(history, sensors, keep_distinct(sensors, count));
    if (means)
        memo = add_memo(sketch, &key, means,
                        history.count * rhythm_slots(&sketch->rhythm) * sizeof *means);
    free(means);
    text_free(&names);
    return memo ? memo->answer : NULL;
}

struct dynamics *sketch_take_dynamics(struct sketch *sketch, struct history history)
{
    pthread_mutex_lock(&sketch->dynamics_lock);
    size_t at = 0;
    while (at + 1 < KEPT_DYNAMICS && !dynamics_is_of(sketch->dynamics[at], history))
        at++;
    struct dynamics *dynamics = sketch->dynamics[at];
    if (!dynamics_is_of(dynamics, history)) {
        dynamics_destroy(dynamics);
        dynamics = dynamics_learn(history);
    }
    for (; at > 0; at--)
        sketch->dynamics[at] = sketch->dynamics[at - 1];
    sketch->dynamics[0] = dynamics;
    if (!dynamics)
        sketch_give_back_dynamics(sketch);
    return dynamics;
}

void sketch_give_back_dynamics(struct sketch *sketch)
{
    pthread_mutex_unlock(&sketch->dynamics_lock);
}

bool sketch_find_facts(const struct sketch *sketch, struct sketch_facts *facts)
{
    struct roster *all = NULL;
    *facts = (struct sketch_facts){0};
    for (size_t i = 0; i < sketch->count; i++) {
        const struct block *block = sketch->blocks[i];
        bool is_shared = false;
        for (size_t j = i; !is_shared && j-- > 0;)
            is_shared = sketch->blocks[j]->roster == block->roster;
        facts->bytes += block_bytes(block) + (is_shared ? 0 : roster_bytes(block->roster));
        facts->rank = block->head.rank > facts->rank ? block->head.rank : facts->rank;
        facts->readings += block->head.readings;
        facts->squared_error += block->head.squared_error;
        all = roster_unite(all, block->roster);
        if (!all)
            return false;
    }
    facts->sensors = all ? all->count : 0;
    roster_release(all);
    return true;
}
