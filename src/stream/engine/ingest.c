/* Rows on their way into a source: judged, stored, run through the views, and committed. */
#include "stream/engine/ingest.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/files.h"
#include "stream/engine/watermark.h"

#include <stdio.h>
#include <stdlib.h>

/* One slice's rows, parted. */
struct verdict {
    struct db_rows kept, refused;
    int64_t *ticks; /* of the kept rows, if they are in any order */
    struct text_list places;
    bool *timeless; /* for each refused row; the others are late */
    size_t promises_kept;
};

static enum status note_rejects(struct ingest *ingest, const struct reject *rejects, size_t count,
                                struct error *error)
{
    if (count > 0 && ingest->tally.rejected == 0)
        snprintf(ingest->tally.first_reject, sizeof ingest->tally.first_reject, "%s: %s",
                 rejects[0].place ? rejects[0].place : "a row", rejects[0].reason);
    struct text_list *reasons = ingest->reasons;
    for (size_t i = 0; reasons && i < count && reasons->count < RECEIPT_REASONS; i++)
        if (!text_list_take(reasons, path_format("%s: %s", rejects[i].place, rejects[i].reason)))
            return error_no_memory(error);
    ingest->tally.rejected += count;
    ingest->source->rejected += (int64_t)count;
    return rejects_store(ingest->streams, ingest->source->definition.name, rejects, count, error);
}

static bool refuse_row(struct ingest *ingest, struct verdict *verdict, size_t row, int64_t tick)
{
    const struct arrival *arrival = ingest->arrival;
    char place[512];
    if (arrival->find_place)
        arrival->find_place(arrival->context, ingest->rows_seen + row, place, sizeof place);
    else
        snprintf(place, sizeof place, "row %zu of %s", ingest->rows_seen + row + 1,
                 ingest->query ? "an INSERT" : "an arrival");
    verdict->timeless[verdict->places.count] = tick == TICK_START;
    return text_list_add(&verdict->places, place);
}

/* Gives the row of the next promise. */
static size_t keep_promises(struct ingest *ingest, struct verdict *verdict, size_t row)
{
    const struct arrival *arrival = ingest->arrival;
    for (; verdict->promises_kept < arrival->promise_count; verdict->promises_kept++) {
        struct promise promise = arrival->promises[verdict->promises_kept];
        if (promise.row > row)
            return promise.row;
        if (promise.tick > ingest->source->watermark)
            ingest->source->watermark = promise.tick;
    }
    return SIZE_MAX;
}

static bool judge_batch(struct ingest *ingest, struct db_batch *batch, struct verdict *verdict)
{
    struct relation *source = ingest->source;
    int64_t ticks[DB_BATCH_ROWS];
    uint32_t kept[DB_BATCH_ROWS];
    uint32_t refused[DB_BATCH_ROWS];
    size_t size = db_batch_size(batch);
    size_t count = 0;
    size_t promised_row = 0;
    db_batch_ticks(batch, (size_t)source->time_column, ticks);
    for (uint32_t row = 0; row < size; row++) {
        if (ingest->rows_seen + row >= promised_row)
            promised_row = keep_promises(ingest, verdict, ingest->rows_seen + row);
        int64_t tick = ticks[row];
        if (tick == TICK_START ||
            tick < (ingest->arrival->any_order ? ingest->judged_by : source->watermark)) {
            refused[row - count] = row;
            if (!refuse_row(ingest, verdict, row, tick))
                return false;
            continue;
        }
        if (ingest->arrival->any_order) {
            verdict->ticks[verdict->kept.count + count] = tick;
        } else if (tick > source->greatest || source->source->leaps) {
            ingest->tally.ignored += watermark_observe(source, tick, ingest->now_us);
            watermark_follow(source, TICK_END);
        }
        kept[count++] = row;
    }
    ingest->rows_seen += size;
    if (count == size)
        return db_rows_share_batch(&verdict->kept, batch);
    return db_rows_copy(&verdict->kept, batch, kept, count) &&
           db_rows_copy(&verdict->refused, batch, refused, size - count);
}

static enum status store_refused(struct ingest *ingest, const struct verdict *verdict,
                                 struct error *error)
{
    const struct relation *source = ingest->source;
    size_t count = verdict->refused.count;
    if (count == 0)
        return STATUS_OK;
    char timeless[160];
    snprintf(timeless, sizeof timeless, "no time: %.100s is NULL or not finite",
             source->schema.columns[source->time_column].name);
    struct text_list texts = {0};
    struct reject *rejects = calloc(count, sizeof *rejects);
    enum status status = rejects ? rows_as_text(ingest->streams->engine, &source->schema,
                                                &verdict->refused, &texts, error)
                                 : error_no_memory(error);
    for (size_t i = 0; !status && i < count; i++)
        rejects[i] = (struct reject){verdict->timeless[i] ? timeless : "late", texts.items[i],
                                     verdict->places.items[i]};
    if (!status)
        status = note_rejects(ingest, rejects, count, error);
    free(rejects);
    text_list_free(&texts);
    return status;
}

/* `limit` is the least tick of the arrival's rows that are still to come. */
static enum status take_rows(struct ingest *ingest, const struct db_rows *rows, int64_t limit,
                             struct error *error)
{
    struct verdict verdict = {.ticks = malloc((rows->count + 1) * sizeof *verdict.ticks),
                              .timeless = malloc(rows->count + 1)};
    bool fits = verdict.ticks && verdict.timeless;
    for (size_t i = 0; fits && i < rows->batch_count; i++)
        fits = judge_batch(ingest, rows->batches[i], &verdict);
    if (fits && ingest->arrival->any_order) {
        size_t ignored = watermark_observe_all(ingest->source, verdict.ticks, verdict.kept.count,
                                               ingest->now_us);
        if (!ingest->arrival->holds_watermark) {
            ingest->tally.ignored += ignored;
            watermark_follow(ingest->source, limit);
        }
    }
    enum status status = fits ? store_refused(ingest, &verdict, error) : error_no_memory(error);
    if (!status)
        status = store_append(ingest->streams, ingest->source, &verdict.kept, error);
    db_rows_free(&verdict.kept);
    db_rows_free(&verdict.refused);
    text_list_free(&verdict.places);
    free(verdict.ticks);
    free(verdict.timeless);
    return status;
}

/* Its source may have been advanced by hand, and has then rejected its own rows of those times. */
static enum status take_companion(const struct ingest *ingest, struct relation *companion,
                                  const struct db_rows *rows, struct error *error)
{
    struct db_rows kept = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < rows->batch_count; i++) {
        struct db_batch *batch = rows->batches[i];
        int64_t ticks[DB_BATCH_ROWS];
        uint32_t picked[DB_BATCH_ROWS];
        size_t count = 0;
        db_batch_ticks(batch, (size_t)companion->time_column, ticks);
        for (uint32_t row = 0; row < db_batch_size(batch); row++)
            if (ticks[row] >= ingest->judged_by)
                picked[count++] = row;
        fits = count == db_batch_size(batch) ? db_rows_share_batch(&kept, batch)
                                             : db_rows_copy(&kept, batch, picked, count);
    }
    enum status status =
        fits ? store_append(ingest->streams, companion, &kept, error) : error_no_memory(error);
    db_rows_free(&kept);
    return status;
}

static enum status mark_moved(struct ingest *ingest, const struct db_rows *companion_rows,
                              struct error *error)
{
    struct streams *streams = ingest->streams;
    struct relation *source = ingest->source;
    enum status status = STATUS_OK;
    size_t companion = 0;
    for (size_t i = 0; !status && i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        if (relation != source &&
            (!relation->source || relation->definition.parent != source->definition.id))
            continue;
        relation->watermark = source->watermark;
        relation->greatest = source->greatest;
        relation->stored->touched = true;
        relation->stored->moved_in = streams->engine->step;
        if (relation != source && companion_rows && companion < MAX_COMPANIONS)
            status = take_companion(ingest, relation, &companion_rows[companion++], error);
    }
    return status;
}

enum status ingest_store(struct ingest *ingest, struct error *error)
{
    const struct arrival *arrival = ingest->arrival;
    struct relation *source = ingest->source;
    enum status status = note_rejects(ingest, arrival->rejects, arrival->reject_count, error);
    if (!status)
        status = take_rows(ingest, &arrival->rows, TICK_END, error);
    if (arrival->advances && arrival->advance_to > source->watermark)
        source->watermark = arrival->advance_to;
    if (!status && arrival->position) {
        free(source->position);
        source->position = strdup(arrival->position);
        status = source->position ? STATUS_OK : error_no_memory(error);
    }
    return status ? status : mark_moved(ingest, arrival->companion_rows, error);
}

static enum status take_arrival(struct ingest *ingest, struct error *error)
{
    enum status status = ingest_store(ingest, error);
    return status ? status : run_step(ingest->streams, error);
}

static int64_t least_tick(const struct ingest *ingest, const struct db_rows *rows)
{
    int64_t least = TICK_END;
    int64_t ticks[DB_BATCH_ROWS];
    for (size_t i = 0; i < rows->batch_count; i++) {
        db_batch_ticks(rows->batches[i], (size_t)ingest->source->time_column, ticks);
        for (size_t row = 0; row < db_batch_size(rows->batches[i]); row++)
            if (ticks[row] < least && ticks[row] >= ingest->judged_by && ticks[row] != TICK_START)
                least = ticks[row];
    }
    return least;
}

/* A long INSERT is read twice, so that the watermark can follow it and the views' state stay small.
 */
static enum status survey(struct ingest *ingest, struct error *error)
{
    enum status status = STATUS_OK;
    ingest->slice_count = 0;
    for (size_t count = ARRIVAL_ROWS; !status && count >= ARRIVAL_ROWS;) {
        struct db_rows rows = {0};
        status = db_statement_read(ingest->query, ARRIVAL_ROWS, &rows, error);
        if (!ARRAY_RESERVE(ingest->later_least, ingest->slice_capacity, ingest->slice_count + 1))
            status = error_no_memory(error);
        else
            ingest->later_least[ingest->slice_count++] = least_tick(ingest, &rows);
        count = rows.count;
        db_rows_free(&rows);
    }
    for (size_t i = ingest->slice_count; !status && i-- > 1;)
        if (ingest->later_least[i] < ingest->later_least[i - 1])
            ingest->later_least[i - 1] = ingest->later_least[i];
    return status ? status : db_statement_start(ingest->query, error);
}

static enum status take_query(struct ingest *ingest, struct error *error)
{
    enum status status = db_statement_start(ingest->query, error);
    bool surveyed = false;
    for (size_t slice = 0, count = ARRIVAL_ROWS; !status && count >= ARRIVAL_ROWS;) {
        struct db_rows rows = {0};
        status = db_statement_read(ingest->query, ARRIVAL_ROWS, &rows, error);
        count = rows.count;
        if (!status && !db_rows_fit(&rows, &ingest->source->schema))
            status = error_set(error, STATUS_SQL, "the rows do not have the types of %s",
                               ingest->source->definition.name);
        if (!status && !surveyed && count >= ARRIVAL_ROWS) {
            surveyed = true;
            status = survey(ingest, error);
        } else if (!status) {
            status = take_rows(ingest, &rows,
                               slice < ingest->slice_count ? ingest->later_least[slice] : TICK_END,
                               error);
            status = status ? status : mark_moved(ingest, NULL, error);
            status = status ? status : run_step(ingest->streams, error);
            slice++;
        }
        db_rows_free(&rows);
    }
    return status;
}

void ingest_tell(const struct ingest *ingest)
{
    struct relation *source = ingest->source;
    struct source_state *state = source->source;
    if (state->untold == 0)
        snprintf(state->first_untold, sizeof state->first_untold, "%s", ingest->tally.first_reject);
    state->untold += (int64_t)ingest->tally.rejected;
    /* A file that is read whole gets one warning, at its end. */
    if (!ingest->arrival->holds_watermark || source->watermark == TICK_END)
        rejects_tell(ingest->streams, source, ingest->query || source->watermark == TICK_END);
    int64_t now_us = clock_monotonic_us();
    if (ingest->tally.ignored > 0 && (ingest->query || !state->leap_told_at_us ||
                                      now_us - state->leap_told_at_us > 60 * SECOND_US)) {
        state->leap_told_at_us = now_us;
        monitor_warn(&ingest->streams->monitor, WARNING_NOTICE,
                     "%s: a row's time is more than max_leap ahead of the others; the row is kept, "
                     "but the watermark does not follow it",
                     source->definition.name);
    }
}

/* When a view fails, all is undone, the view is stopped, and the rows go in without it. */
static enum status ingest_all(struct ingest *ingest, struct error *error)
{
    struct streams *streams = ingest->streams;
    ingest->now_us = clock_wall_us();
    ingest->judged_by = ingest->source->watermark;
    enum status status = STATUS_OK;
    int64_t began_us = 0;
    for (bool again = true; again;) {
        began_us = clock_monotonic_us();
        ingest->rows_seen = ingest->slice_count = 0;
        ingest->tally = (struct tally){0};
        status = transaction_begin(streams, error);
        if (status)
            break;
        lag_time_views(streams);
        status = ingest->query ? take_query(ingest, error) : take_arrival(ingest, error);
        status = transaction_end(streams, status, error);
        again = transaction_can_repeat(streams, &status, error);
    }
    if (!status) {
        lag_review(streams, clock_monotonic_us() - began_us);
        ingest_tell(ingest);
    }
    free(ingest->later_least);
    return status;
}

enum status streams_ingest(struct streams *streams, struct relation *source,
                           const struct arrival *arrival, struct error *error)
{
    source->arriving = arrival;
    enum status status = ingest_all(
        &(struct ingest){.streams = streams, .source = source, .arrival = arrival}, error);
    source->arriving = NULL;
    return status;
}

enum status streams_insert(struct streams *streams, struct relation *source,
                           struct db_statement *query, struct error *error)
{
    const struct arrival in_any_order = {.any_order = true};
    return ingest_all(
        &(struct ingest){
            .streams = streams, .source = source, .arrival = &in_any_order, .query = query},
        error);
}

static void name_feeder(void *rule, size_t row, char *place, size_t size)
{
    (void)row;
    if (rule)
        snprintf(place, size, "a row from the rule %s", (const char *)rule);
    else
        snprintf(place, size, "a row from a rule");
}

enum status streams_feed(struct streams *streams, struct relation *source, const char *rule,
                         const struct db_rows *rows, struct error *error)
{
    const struct arrival arrival = {
        .rows = *rows, .find_place = name_feeder, .context = (void *)rule};
    struct ingest ingest = {.streams = streams,
                            .source = source,
                            .arrival = &arrival,
                            .now_us = clock_wall_us(),
                            .tally = source->source->fed};
    enum status status = take_arrival(&ingest, error);
    source->source->fed = ingest.tally;
    return status;
}

static void end_feeding(struct streams *streams, bool committed)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *source = streams->relations[i];
        struct tally *fed = source->source ? &source->source->fed : NULL;
        if (!fed || (fed->rejected == 0 && fed->ignored == 0))
            continue;
        if (committed)
            ingest_tell(&(struct ingest){.streams = streams,
                                         .source = source,
                                         .arrival = &(struct arrival){.any_order = false},
                                         .tally = *fed});
        *fed = (struct tally){0};
    }
}

enum status streams_transact(struct streams *streams, streams_work *work, void *context,
                             struct error *error)
{
    enum status status = STATUS_OK;
    do {
        status = transaction_begin(streams, error);
        if (status)
            break;
        status = transaction_end(streams, work ? work(context, error) : STATUS_OK, error);
        end_feeding(streams, status == STATUS_OK);
    } while (transaction_can_repeat(streams, &status, error));
    return status;
}
