#include "vision/live/sentry.h"

#include "vision/gate/gate.h"
#include "vision/live/hold.h"

#include <stdlib.h>

/* A stretch runs from one key frame to the first that is at least this much later. */
#define MIN_STRETCH_US (9 * SECOND_US / 10)
/* A stream that marks no key frames is taken up again anyway after this long. */
#define KEY_PATIENCE_US (20 * SECOND_US)
/* A frame that is further than this from the last picture gets no rows: they would be guesses. */
#define MAX_BLIND_US (21 * SECOND_US / 10)
/* A camera may doze if its key frames come at most this much later than its latency allows. */
#define DOZE_ALLOWANCE_US SECOND_US
#define MIN_AWAKE_US (SECOND_US / 2)
/* A camera that is behind looks at its newest pictures, and at the others only this often. */
#define FRESH_US (SECOND_US / 4)
#define BEHIND_LOOK_GAP_US (2 * SECOND_US)
#define BEHIND_GAP_IN_LOOKS 8
/* A look that stays due counts as shed again as often as it would have been repeated. */
#define RECOUNT_US (3 * SECOND_US / 10)
#define COST_SMOOTHING 4

static int64_t now_us(const struct sentry *sentry)
{
    return sentry->turn.clock.now_us(sentry->turn.clock.context);
}

static enum status start_tracking(struct sentry *sentry, struct error *error)
{
    const struct outfit *outfit = &sentry->outfit;
    sentry->attributes.meters = outfit->meters;
    sentry->attributes.labels = &outfit->model->names;
    sentry->run.analysis =
        analysis_create(&(struct analysis_settings){.model = outfit->model,
                                                    .exact = sentry->exact,
                                                    .wanted_labels = outfit->wanted_labels,
                                                    .regions = &outfit->regions,
                                                    .live = true,
                                                    .look_ahead_us = sentry->look_ahead_us,
                                                    .last_id = sentry->last_id});
    return sentry->run.analysis ? STATUS_OK : error_no_memory(error);
}

static enum status end_tracking(struct sentry *sentry, int64_t time_us, struct error *error)
{
    if (hold_release_before(sentry, time_us, error))
        return error->status;
    sentry->last_id = analysis_last_id(sentry->run.analysis);
    analysis_destroy(sentry->run.analysis);
    sentry->run.analysis = NULL;
    live_attributes_clear(&sentry->attributes);
    return STATUS_OK;
}

static bool may_look(const struct sentry *sentry, int64_t time_us)
{
    struct shedding shedding = shedding_at(sentry->turn.level);
    int64_t since_us = time_us - sentry->run.looked_us;
    if (sentry->run.late && time_us < sentry->turn.newest_dts - FRESH_US &&
        since_us < FFMAX(BEHIND_LOOK_GAP_US, BEHIND_GAP_IN_LOOKS * sentry->look_cost_us))
        return false;
    return since_us >=
           FFMAX(shedding.look_gap_us, shedding.look_gap_in_looks * sentry->look_cost_us);
}

static void count_shed_look(struct sentry *sentry, int64_t time_us)
{
    struct run *run = &sentry->run;
    if (!sentry->exact && run->passed_us > run->looked_us && time_us - run->passed_us < RECOUNT_US)
        return;
    sentry->status.shed_looks++;
    run->passed_us = time_us;
}

static enum status see(struct sentry *sentry, int64_t time_us, const struct picture *picture,
                       struct error *error)
{
    struct run *run = &sentry->run;
    if (!analysis_fits(run->analysis, picture) &&
        (end_tracking(sentry, time_us, error) || start_tracking(sentry, error)))
        return error->status;
    hold_note_size(sentry, time_us, picture);
    viewfinder_offer(sentry->viewfinder, time_us, picture);
    run->seen_us = time_us;
    run->known_us = FFMAX(run->known_us, time_us);
    enum glance glance = GLANCE_QUIET;
    int64_t began_us = now_us(sentry);
    if (analysis_see(run->analysis, time_us, picture,
                     may_look(sentry, time_us) ? sentry->turn.detector : NULL, &glance, error))
        return error->status;
    if (glance == GLANCE_LOOKED) {
        int64_t cost_us = now_us(sentry) - began_us;
        sentry->looking_us += cost_us;
        sentry->look_cost_us += (cost_us - sentry->look_cost_us) / COST_SMOOTHING;
        sentry->status.looks++;
        run->looked_us = time_us;
        live_attributes_offer(&sentry->attributes, time_us, picture, sentry->look_ahead_us);
    }
    if (glance == GLANCE_PASSED_OVER)
        count_shed_look(sentry, time_us);
    sentry->stretch.stirred |= !analysis_is_still(run->analysis);
    return hold_release_due(sentry, false, error);
}

static bool wants_picture(const struct sentry *sentry, int64_t time_us)
{
    const struct run *run = &sentry->run;
    int64_t slot_us = run->decoder->slot_us;
    return time_us > run->seen_us && (slot_us == 0 || time_us / slot_us != run->seen_us / slot_us ||
                                      run->decoder->decoder.frame->flags & AV_FRAME_FLAG_KEY);
}

/* A NULL packet empties the decoder. */
static enum status decode(struct sentry *sentry, const AVPacket *packet, struct error *error)
{
    struct run *run = &sentry->run;
    if (!packet && run->decoder->empty)
        return STATUS_OK;
    live_decoder_send(run->decoder, packet, sentry->turn.level);
    enum status status = STATUS_OK;
    for (int64_t time_us = 0; !status && live_decoder_receive(run->decoder, &time_us);) {
        struct picture picture = {0};
        if (!wants_picture(sentry, time_us))
            run->known_us = FFMAX(run->known_us, time_us);
        else if (live_decoder_picture(run->decoder, &picture, error))
            hold_mark_lost(sentry, time_us, LOST_DAMAGED);
        else
            status = see(sentry, time_us, &picture, error);
        picture_release(&picture);
    }
    if (!packet)
        live_decoder_reset(run->decoder);
    else if (run->decoder->decoder.failed)
        hold_mark_lost(sentry, packet->pts, LOST_DAMAGED);
    return status;
}

/* Decodes what it has dozed through, as if it had not. */
static enum status wake(struct sentry *sentry, struct error *error)
{
    struct run *run = &sentry->run;
    run->dozing = false;
    run->awake_us = run->latest_dts;
    live_decoder_reset(run->decoder);
    for (size_t i = 0; i < sentry->stretch.count; i++)
        if (decode(sentry, sentry->stretch.packets[i], error))
            return error->status;
    return STATUS_OK;
}

static bool may_doze(const struct sentry *sentry)
{
    const struct run *run = &sentry->run;
    int64_t longest_us = sentry->latency_us + DOZE_ALLOWANCE_US;
    return sentry->turn.level >= SHED_DOZE && !sentry->exact && sentry->stretch.whole &&
           run->stretch_length_us <= longest_us &&
           run->latest_dts - run->stretch_us <= longest_us && run->seen_us > 0 &&
           run->seen_us - run->awake_us >= MIN_AWAKE_US && analysis_is_still(run->analysis);
}

/* Sees a key frame by itself if it shows no change, and otherwise wakes before it. */
static enum status peek(struct sentry *sentry, const AVPacket *key, struct error *error)
{
    struct run *run = &sentry->run;
    struct picture picture = {0};
    int64_t time_us = 0;
    live_decoder_reset(run->decoder);
    live_decoder_send(run->decoder, key, sentry->turn.level);
    bool found = live_decoder_receive(run->decoder, &time_us);
    if (!found) {
        live_decoder_send(run->decoder, NULL, sentry->turn.level);
        found = live_decoder_receive(run->decoder, &time_us);
    }
    bool changed = !found || time_us <= run->seen_us ||
                   live_decoder_picture(run->decoder, &picture, error) != STATUS_OK;
    live_decoder_reset(run->decoder);
    enum status status =
        changed ? STATUS_OK : analysis_notices(run->analysis, &picture, &changed, error);
    sentry->status.shed_looks += !changed;
    if (!status)
        status = changed ? wake(sentry, error) : see(sentry, time_us, &picture, error);
    picture_release(&picture);
    return status;
}

static enum status decode_or_doze(struct sentry *sentry, const struct arrival *arrival,
                                  bool starts_stretch, struct error *error)
{
    struct run *run = &sentry->run;
    struct stretch *stretch = &sentry->stretch;
    if (starts_stretch && run->dozing && peek(sentry, arrival->packet, error))
        return error->status;
    if (starts_stretch)
        stretch_restart(stretch);
    /* It is kept so that dozing can start at once, unless every packet is as large as a key. */
    bool keeps = run->dozing || sentry->turn.level >= SHED_DOZE || !run->decoder->intra_only;
    if (!keeps || !stretch_add(stretch, arrival->packet)) {
        if (run->dozing && wake(sentry, error))
            return error->status;
        stretch_clear(stretch);
    }
    if (run->dozing)
        return may_doze(sentry) && !stretch_swells(stretch) ? STATUS_OK : wake(sentry, error);
    if (decode(sentry, arrival->packet, error))
        return error->status;
    run->dozing = may_doze(sentry);
    return STATUS_OK;
}

/* The packets from here to some later key frame will not be decoded. */
static enum status break_off(struct sentry *sentry, struct error *error)
{
    struct run *run = &sentry->run;
    stretch_clear(&sentry->stretch);
    run->dozing = false;
    run->needs_key = true;
    return decode(sentry, NULL, error);
}

static double draw_share(struct sentry *sentry)
{
    sentry->random = sentry->random * UINT64_C(6364136223846793005) + 1442695040888963407U;
    return (double)(sentry->random >> 40U) / (double)(1U << 24U);
}

static bool start_stretch(struct sentry *sentry, const struct arrival *arrival)
{
    struct run *run = &sentry->run;
    int64_t length_us = arrival->pts - run->stretch_us;
    bool key = arrival->key || run->decoder->intra_only;
    if (length_us < (key ? MIN_STRETCH_US : KEY_PATIENCE_US) || (!key && !run->needs_key))
        return false;
    run->stretch_length_us = length_us;
    run->stretch_us = arrival->pts;
    run->dropping = draw_share(sentry) < shedding_at(sentry->turn.level).dropped_share;
    run->needs_key = false;
    return true;
}

static enum status take_packet(struct sentry *sentry, const struct arrival *arrival,
                               struct error *error)
{
    struct run *run = &sentry->run;
    const struct turn *turn = &sentry->turn;
    run->first_us = run->first_us ? run->first_us : arrival->pts;
    run->latest_dts = arrival->dts;
    run->late = now_us(sentry) - arrival->paced_us > sentry_slack_us(sentry);
    bool starts = arrival->packet && start_stretch(sentry, arrival);
    run->dropping |= !arrival->packet || arrival->crowded_out > 0 || turn->no_room;
    bool keys_only = turn->level >= SHED_ALL_BUT_KEYS;
    bool decodes = !run->dropping && !run->needs_key && (starts || !keys_only);
    const char *lost = arrival->corrupt ? LOST_DAMAGED : NULL;
    if (run->dropping || (!decodes && arrival->pts - run->seen_us > MAX_BLIND_US))
        lost = LOST_SHED;
    if (hold_add(sentry, arrival, lost, error))
        return error->status;
    if (decodes && !keys_only)
        return arrival->packet->size > 0 ? decode_or_doze(sentry, arrival, starts, error)
                                         : STATUS_OK;
    if (break_off(sentry, error) ||
        (decodes && (decode(sentry, arrival->packet, error) || decode(sentry, NULL, error))))
        return error->status;
    if (!decodes && !lost && !analysis_is_still(run->analysis))
        count_shed_look(sentry, arrival->pts);
    run->known_us = FFMAX(run->known_us, arrival->dts);
    return STATUS_OK;
}

static enum status end_run(struct sentry *sentry, struct error *error)
{
    struct run *run = &sentry->run;
    if (!run->decoder)
        return STATUS_OK;
    if ((run->dozing && wake(sentry, error)) || break_off(sentry, error) ||
        end_tracking(sentry, INT64_MAX, error))
        return error->status;
    live_decoder_destroy(run->decoder);
    viewfinder_darken(sentry->viewfinder);
    *run = (struct run){0};
    sentry->stretch = (struct stretch){0};
    return STATUS_OK;
}

static enum status take(struct sentry *sentry, struct arrival *arrival, struct error *error)
{
    if (arrival->kind == ARRIVAL_PACKET)
        return sentry->run.decoder ? take_packet(sentry, arrival, error) : STATUS_OK;
    if (end_run(sentry, error))
        return error->status;
    if (arrival->kind == ARRIVAL_END)
        return STATUS_OK;
    sentry->run.decoder = arrival->decoder;
    arrival->decoder = NULL;
    return start_tracking(sentry, error);
}

enum status sentry_work(struct sentry *sentry, const struct turn *turn, struct arrival *arrivals,
                        struct error *error)
{
    sentry->turn = *turn;
    enum status status = STATUS_OK;
    for (; arrivals; arrivals = arrival_free(arrivals))
        status = status ? status : take(sentry, arrivals, error);
    return status ? status : hold_release_due(sentry, turn->caught_up, error);
}

void sentry_free(struct sentry *sentry)
{
    live_decoder_destroy(sentry->run.decoder);
    analysis_destroy(sentry->run.analysis);
    stretch_clear(&sentry->stretch);
    live_attributes_clear(&sentry->attributes);
    outbox_free(&sentry->made);
    free(sentry->held);
}
