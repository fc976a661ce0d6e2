#include "vision/track/relink.h"

#include "vision/track/associate.h"

#include <stdlib.h>
#include <string.h>

/* Costs are negative log likelihoods. Objects come and go at the edges, and seldom elsewhere. */
#define LOOSE_END_COST 4.0F
#define MIN_GAIN 0.2F
#define OTHER_LABEL_COST 4.0F
/* Means over many views are better evidence than the single view that a look has. */
#define COLOUR_WEIGHT 1.5F

/* In object sizes and seconds. */
#define BORDER_SECONDS 1.0F
#define MAX_DISTANCE 8.0F
#define MAX_SPEED 8.0F
#define SPEED_SECONDS 0.7F

/* Live: the least that is worth knowing of a tail; and the most of one that may have been given,
 * since its id then leaps from one object to another. */
#define MIN_LAG_US (3 * SECOND_US / 10)
#define MAX_GIVEN_US (SECOND_US / 2)

#define SAMPLE_SPACING_US (3 * SECOND_US / 10)
enum {
    MAX_SAMPLES = 5,
};

/* A track's sightings on one side of the cut, as seen from the cut. */
struct piece {
    size_t count;
    int64_t time_us;
    struct box box;
    /* A few, well apart: a detector's errors in neighbouring frames are not independent. */
    const struct sighting *samples[MAX_SAMPLES];
    size_t sample_count;
    struct motion motion; /* after the samples */
    float own_cost;       /* of the samples after the first */
    bool at_edge, credible;
    bool in_earlier_scene;
    int32_t label;
    struct colours colours;
};

struct halves {
    struct piece head, tail;
    float cost;
    bool due, settled;
};

/* Whether it is, or is about to be, half out of the scene; looking back in time for a tail. */
static bool is_at_border(const struct trend *trend, float direction, struct box scene)
{
    struct box later = trend->box;
    later.x += direction * trend->speed_x * BORDER_SECONDS;
    later.y += direction * trend->speed_y * BORDER_SECONDS;
    return box_share_inside(later, scene) < 0.7F;
}

/* The cost of the samples, as `motion` goes on through them from `time_us`. */
static float follow(struct motion *motion, int64_t time_us, const struct sighting *const *samples,
                    size_t count)
{
    float cost = 0;
    for (size_t i = 0; i < count; i++) {
        float seconds = (float)to_seconds(samples[i]->time_us - time_us);
        struct measurement measured = sighting_measurement(samples[i]);
        motion_predict(motion, seconds);
        cost += motion_cost(motion, measured);
        motion_update(motion, measured, seconds);
        time_us = samples[i]->time_us;
    }
    return cost;
}

static void sample_motion(const struct track *part, bool is_head, struct piece *piece)
{
    const struct sighting *outward[MAX_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < part->count && count < MAX_SAMPLES; i++) {
        const struct sighting *sighting = &part->sightings[is_head ? part->count - 1 - i : i];
        if (count == 0 ||
            llabs(sighting->time_us - outward[count - 1]->time_us) >= SAMPLE_SPACING_US)
            outward[count++] = sighting;
    }
    for (size_t i = 0; i < count; i++)
        piece->samples[i] = outward[is_head ? count - 1 - i : i];
    piece->sample_count = count;
    motion_start(&piece->motion, sighting_measurement(piece->samples[0]));
    piece->own_cost =
        follow(&piece->motion, piece->samples[0]->time_us, piece->samples + 1, count - 1);
}

static struct piece describe(const struct track *track, size_t first, size_t count, bool is_head,
                             struct box scene)
{
    if (count == 0)
        return (struct piece){0};
    size_t nearest = is_head ? count - 1 : first;
    struct track part = {.sightings = track->sightings + first, .count = count};
    const struct sighting *near = &track->sightings[nearest];
    struct trend trend = track_trend(&part, nearest - first, SPEED_SECONDS, SPEED_SECONDS);
    struct piece piece = {.count = count,
                          .time_us = near->time_us,
                          .box = trend.box,
                          .credible = (is_head && track->id != 0) || track_is_credible(&part),
                          .at_edge = near->at_edge || is_at_border(&trend, is_head ? 1 : -1, scene),
                          .label = track_voted_label(&part)};
    for (size_t i = 0; i < count; i++) {
        const struct colours *colours = &part.sightings[i].colours;
        colours_add(&piece.colours, colours, colours->weight * colours->weight);
    }
    sample_motion(&part, is_head, &piece);
    return piece;
}

static float motion_link_cost(const struct piece *head, const struct piece *tail)
{
    float gap = (float)to_seconds(tail->time_us - head->time_us);
    float reach = lesser(0.5F + MAX_SPEED * gap, MAX_DISTANCE) * box_size(head->box);
    if (box_iou(box_grown(head->box, reach, reach), tail->box) == 0)
        return INFINITY;
    struct motion motion = head->motion;
    return follow(&motion, head->time_us, tail->samples, tail->sample_count) - tail->own_cost;
}

static float loose_end_cost(const struct piece *piece)
{
    return piece->credible && !piece->at_edge ? LOOSE_END_COST : 0;
}

static float link_cost(const struct piece *head, const struct piece *tail)
{
    if (head->count == 0 || tail->count == 0)
        return loose_end_cost(head) + loose_end_cost(tail);
    /* What left the scene and comes back is a new visit. */
    int64_t gap_us = tail->time_us - head->time_us;
    if (head->in_earlier_scene != tail->in_earlier_scene || gap_us > RELINK_MAX_GAP_US ||
        (gap_us > SECOND_US && (head->at_edge || tail->at_edge)))
        return INFINITY;
    float cost = motion_link_cost(head, tail);
    if (isinf(cost))
        return cost;
    cost += COLOUR_WEIGHT * colours_cost(&head->colours, &tail->colours) +
            (head->label != tail->label ? OTHER_LABEL_COST : 0);
    /* A flicker may be joined, but earns nothing by it. */
    return head->credible && tail->credible ? cost : greater(cost, 0);
}

/* The head of `from` and the tail of `onto`; NULL when out of memory. */
static struct sighting *joined(const struct track *from, size_t head, const struct track *onto,
                               size_t tail)
{
    struct sighting *sightings = calloc(head + tail + 1, sizeof *sightings);
    if (!sightings)
        return NULL;
    memcpy(sightings, from->sightings, head * sizeof *sightings);
    memcpy(sightings + head, onto->sightings + onto->count - tail, tail * sizeof *sightings);
    return sightings;
}

/* Who it is comes with the head; what it is doing now stays with the tail. */
static void take_head(struct track *track, struct sighting *sightings, const struct track *from,
                      const struct piece *head, const struct piece *tail)
{
    free(track->sightings);
    track->sightings = sightings;
    track->count = track->capacity = head->count + tail->count;
    track->id = head->count > 0 ? from->id : 0;
    track->label = from->label;
    track->lead_us = head->count > 0 ? from->lead_us : 0;
    if (head->count > 0 && from->closeness > track->closeness)
        track->closeness = from->closeness;
    if (tail->count > 0)
        return;
    track->ended = true;
    track->misses = 1;
    track->first_miss_us = track->still_until_us = head->time_us;
}

static bool exchange_heads(struct track *a, struct track *b, const struct halves *of_a,
                           const struct halves *of_b)
{
    struct sighting *for_a = joined(b, of_b->head.count, a, of_a->tail.count);
    struct sighting *for_b = joined(a, of_a->head.count, b, of_b->tail.count);
    if (!for_a || !for_b) {
        free(for_a);
        free(for_b);
        return false;
    }
    struct track old_a = *a;
    take_head(a, for_a, b, &of_b->head, &of_a->tail);
    take_head(b, for_b, &old_a, &of_a->head, &of_b->tail);
    return true;
}

static struct halves split(const struct tracker *tracker, const struct track *track, int64_t cut_us)
{
    struct box scene = tracker->scene;
    size_t before = track_count_before(track, cut_us);
    /* Pixels that stayed as they were are better evidence than any here. */
    if (track->count == 0 ||
        (track->parked && (before == track->count || track->sightings[before].rested)))
        return (struct halves){.settled = true};
    if (tracker->live && track->id && before < track->count &&
        track->sightings[before].time_us < tracker->given_us - MAX_GIVEN_US)
        return (struct halves){.settled = true};
    struct halves halves = {.head = describe(track, 0, before, true, scene),
                            .tail = describe(track, before, track->count - before, false, scene)};
    halves.head.in_earlier_scene = halves.head.time_us < tracker->scene_since_us;
    halves.tail.in_earlier_scene = halves.tail.time_us < tracker->scene_since_us;
    /* A link that stands was once the best on offer, so it is never worse than a break. */
    halves.cost = lesser(link_cost(&halves.head, &halves.tail),
                         loose_end_cost(&halves.head) + loose_end_cost(&halves.tail));
    /* A tail that begins later will get its turn, with more of it known. */
    halves.due = halves.tail.count > 0 && halves.tail.time_us < cut_us + RELINK_STEP_US;
    return halves;
}

static float gain_of_exchange(const struct halves *a, const struct halves *b)
{
    if (a->settled || b->settled || !(a->due || b->due))
        return 0;
    float first = link_cost(&a->head, &b->tail);
    return isinf(first) ? 0 : a->cost + b->cost - first - link_cost(&b->head, &a->tail);
}

static void drop_empty_tracks(struct tracker *tracker)
{
    size_t kept = 0;
    for (size_t i = 0; i < tracker->count; i++) {
        if (tracker->tracks[i].count == 0)
            free(tracker->tracks[i].sightings);
        else
            tracker->tracks[kept++] = tracker->tracks[i];
    }
    tracker->count = kept;
}

static bool anything_seen_after(const struct tracker *tracker, int64_t cut_us)
{
    for (const struct track *track = tracker->tracks; track < tracker->tracks + tracker->count;
         track++) {
        size_t next = track_count_before(track, cut_us);
        if (next < track->count && track->sightings[next].time_us < cut_us + RELINK_STEP_US)
            return true;
    }
    return false;
}

int64_t relink_lag_us(const struct tracker *tracker)
{
    int64_t lag_us = tracker->look_ahead_us - RELINK_STEP_US / 2;
    if (!tracker->live || lag_us > RELINK_LAG_US)
        return RELINK_LAG_US;
    return lag_us > MIN_LAG_US ? lag_us : MIN_LAG_US;
}

bool relink_at(struct tracker *tracker, int64_t cut_us)
{
    if (!anything_seen_after(tracker, cut_us))
        return true;
    struct halves *halves = calloc(tracker->count + 1, sizeof *halves);
    if (!halves)
        return false;
    for (size_t i = 0; i < tracker->count; i++)
        halves[i] = split(tracker, &tracker->tracks[i], cut_us);
    bool done = true;
    /* Exchanges untangle three or more by turns; the count only bounds the work. */
    for (size_t turn = 0; done && turn < tracker->count; turn++) {
        size_t a = 0;
        size_t b = 0;
        float most = MIN_GAIN;
        for (size_t i = 0; i < tracker->count; i++) {
            for (size_t k = 0; k < i; k++) {
                float gain = gain_of_exchange(&halves[i], &halves[k]);
                if (gain > most) {
                    most = gain;
                    a = i;
                    b = k;
                }
            }
        }
        if (a == b)
            break;
        done = exchange_heads(&tracker->tracks[a], &tracker->tracks[b], &halves[a], &halves[b]);
        halves[a] = split(tracker, &tracker->tracks[a], cut_us);
        halves[b] = split(tracker, &tracker->tracks[b], cut_us);
    }
    free(halves);
    drop_empty_tracks(tracker);
    return done;
}
