#include "stream/engine/shedder.h"

#include "connect/video/tables.h"
#include "sql/tokenizer.h"
#include "stream/engine/track_fates.h"

#include <stdio.h>
#include <stdlib.h>

/* NULL for a row of no track. */
#define SELECT_TRACKS                                                                              \
    "SELECT if(track_id IS NULL, NULL, (hash(camera, track_id) >> 2)::BIGINT) FROM "               \
    "sightline_rows(0)"

static const int64_t quiet_us = 10 * SECOND_US;

struct shedder {
    bool at_random;
    char *condition;           /* or NULL */
    struct track_fates *fates; /* NULL unless its rows are of tracks */
    struct db_statement *select_tracks;
    struct throttle throttle;
    uint64_t draws;
    int64_t untold, told_at_us;
    bool condition_fails;
};

struct shed_settings {
    int shed;
    char *shed_first;
};

static const char *const shed_choices[] = {"none", "random", NULL};

static const struct option_def shed_options[] = {
    {"shed", OPTION_CHOICE, offsetof(struct shed_settings, shed), .choices = shed_choices},
    {"shed_first", OPTION_TEXT, .offset = offsetof(struct shed_settings, shed_first)},
    {0},
};

static enum status check_one_expression(const char *condition, struct error *error)
{
    struct tokens tokens = {0};
    enum status status = tokens_read(condition, strlen(condition), &tokens, error);
    ptrdiff_t depth = 0;
    for (size_t i = 0; !status && i < tokens.count; i++) {
        depth += token_is(&tokens, i, "(") - token_is(&tokens, i, ")");
        if (depth < 0 || token_is(&tokens, i, ";"))
            status = error_set(error, STATUS_SQL, "it is not one expression");
    }
    tokens_free(&tokens);
    return status;
}

/* The numbers of the rows that meet the condition. `rows` may be NULL. */
static enum status select_first(struct engine *engine, const struct relation *source,
                                const char *condition, const struct db_rows *rows,
                                struct db_rows *numbers, struct error *error)
{
    db_worker_lend(engine->compute, 0, (struct db_loan){&source->schema, rows, 0});
    return db_worker_runf(engine->compute, numbers, error,
                          "SELECT " ID_COLUMN " FROM sightline_rows(0, number := '" ID_COLUMN
                          "') WHERE (%s\n)",
                          condition);
}

static void free_shedder(struct shedder *shedder)
{
    if (!shedder)
        return;
    db_statement_free(shedder->select_tracks);
    free(shedder->condition);
    free(shedder->fates);
    free(shedder);
}

void shedder_free(struct source_state *source)
{
    free_shedder(source->shedder);
    source->shedder = NULL;
}

/* The fates of its tracks outlast a change of its options. */
static enum status install(struct relation *source, struct shed_settings *settings,
                           struct error *error)
{
    struct shedder *shedder = source->source->shedder;
    bool has_tracks = db_schema_find(&source->schema, "camera") >= 0 &&
                      db_schema_find(&source->schema, "track_id") >= 0;
    if (!shedder) {
        shedder = calloc(1, sizeof *shedder);
        if (shedder && has_tracks)
            shedder->fates = calloc(1, sizeof *shedder->fates);
        if (!shedder || (has_tracks && !shedder->fates)) {
            free_shedder(shedder);
            return error_no_memory(error);
        }
        shedder->draws = (uint64_t)clock_monotonic_us();
        source->source->shedder = shedder;
    }
    free(shedder->condition);
    shedder->condition = settings->shed_first;
    shedder->at_random = settings->shed != 0;
    settings->shed_first = NULL;
    return STATUS_OK;
}

enum status shedder_configure(struct streams *streams, struct relation *source, bool checks,
                              struct error *error)
{
    if (source->definition.parent)
        return STATUS_OK; /* a companion has its source's options */
    struct shed_settings settings = {0};
    enum status status = options_take(shed_options, &source->definition.options, &settings, error);
    const char *condition = settings.shed_first;
    if (!status && checks && condition &&
        (check_one_expression(condition, error) ||
         select_first(streams->engine, source, condition, NULL, NULL, error))) {
        status = error->status;
        error_format(error, status, "shed_first must be a condition on the rows of %s: %s",
                     source->definition.name, error->message);
    }
    if (!status && (settings.shed || condition))
        status = install(source, &settings, error);
    else if (!status)
        shedder_free(source->source);
    options_free(shed_options, &settings);
    return status;
}

/* SplitMix64, as a fraction under 1. */
static double draw(struct shedder *shedder)
{
    uint64_t bits = shedder->draws += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* Marks the rows that meet the condition, and gives their share. */
static double mark_first(struct streams *streams, const struct relation *source,
                         const struct db_rows *rows, bool *marks)
{
    struct shedder *shedder = source->source->shedder;
    struct db_rows numbers = {0};
    struct error error;
    bool fails = select_first(streams->engine, source, shedder->condition, rows, &numbers, &error);
    if (fails && !shedder->condition_fails)
        monitor_warn(&streams->monitor, WARNING_NOTICE,
                     "%s: shed_first fails, so no rows are shed by it: %s", source->definition.name,
                     error.message);
    shedder->condition_fails = fails;
    for (size_t i = 0; !fails && i < numbers.batch_count; i++)
        for (size_t row = 0; row < db_batch_size(numbers.batches[i]); row++)
            marks[db_vector_int64(db_batch_column(numbers.batches[i], 0), row)] = true;
    double share = fails ? 0 : (double)numbers.count / (double)rows->count;
    db_rows_free(&numbers);
    return share;
}

/* Takes the marks of the rows to shed first, and leaves those of the rows to shed. */
static void judge_tracks(struct shedder *shedder, const struct db_rows *tracks,
                         struct shed_odds odds, bool *marks)
{
    for (size_t i = 0; i < tracks->batch_count; i++) {
        struct db_vector *keys = db_batch_column(tracks->batches[i], 0);
        for (size_t row = 0; row < db_batch_size(tracks->batches[i]); row++, marks++) {
            *marks = draw(shedder) < (*marks ? odds.first : odds.rest);
            if (db_vector_is_null(keys, row))
                continue;
            uint64_t track = (uint64_t)db_vector_int64(keys, row);
            enum fate fate = track_fate(shedder->fates, track);
            *marks = fate ? fate == FATE_SHED : *marks;
            track_set_fate(shedder->fates, track, *marks ? FATE_SHED : FATE_KEPT);
        }
    }
}

static bool judge(struct streams *streams, const struct relation *source,
                  const struct db_rows *rows, double share, bool *marks)
{
    struct shedder *shedder = source->source->shedder;
    struct db_worker *worker = streams->engine->compute;
    double share_first =
        share > 0 && shedder->condition ? mark_first(streams, source, rows, marks) : 0;
    struct shed_odds odds = pacing_shed_odds(share, share_first, shedder->at_random);
    if (!shedder->fates) {
        for (size_t row = 0; row < rows->count; row++)
            marks[row] = draw(shedder) < (marks[row] ? odds.first : odds.rest);
        return true;
    }
    struct db_rows tracks = {0};
    struct error ignored;
    db_worker_lend(worker, 0, (struct db_loan){&source->schema, rows, 0});
    bool found =
        (shedder->select_tracks ||
         !db_statement_prepare(worker, SELECT_TRACKS, &shedder->select_tracks, &ignored)) &&
        !db_statement_run(shedder->select_tracks, &tracks, &ignored);
    if (found)
        judge_tracks(shedder, &tracks, odds, marks);
    db_rows_free(&tracks);
    return found;
}

/* `origins` may be NULL. */
static bool copy_unmarked(struct db_rows *to, const struct db_rows *from, const bool *marks,
                          uint32_t *origins)
{
    bool fits = true;
    for (size_t i = 0, first = 0; fits && i < from->batch_count; i++) {
        uint32_t picked[DB_BATCH_ROWS];
        size_t count = 0;
        size_t size = db_batch_size(from->batches[i]);
        for (uint32_t row = 0; row < size; row++) {
            if (marks[first + row])
                continue;
            if (origins)
                origins[to->count + count] = (uint32_t)first + row;
            picked[count++] = row;
        }
        fits = db_rows_copy(to, from->batches[i], picked, count);
        first += size;
    }
    return fits;
}

static void find_place(void *context, size_t row, char *place, size_t size)
{
    const struct thinned *thinned = context;
    thinned->whole->find_place(thinned->whole->context, thinned->origins[row], place, size);
}

static bool move_promises(struct thinned *thinned, const bool *marks)
{
    const struct arrival *whole = thinned->whole;
    thinned->promises = calloc(whole->promise_count + 1, sizeof *thinned->promises);
    for (size_t i = 0, row = 0, kept = 0; thinned->promises && i < whole->promise_count; i++) {
        for (; row < whole->promises[i].row && row < whole->rows.count; row++)
            kept += !marks[row];
        thinned->promises[i] = (struct promise){kept, whole->promises[i].tick};
    }
    return thinned->promises != NULL;
}

static void thin_rows(struct streams *streams, const struct relation *source, double share,
                      struct thinned *thinned)
{
    const struct db_rows *rows = &thinned->whole->rows;
    bool *marks = calloc(rows->count, sizeof *marks);
    struct db_rows kept = {0};
    if (marks && judge(streams, source, rows, share, marks) && memchr(marks, true, rows->count))
        thinned->origins = calloc(rows->count, sizeof *thinned->origins);
    thinned->has_rows = thinned->origins && copy_unmarked(&kept, rows, marks, thinned->origins) &&
                        move_promises(thinned, marks);
    free(marks);
    if (!thinned->has_rows) {
        db_rows_free(&kept);
        return;
    }
    thinned->shed = rows->count - kept.count;
    thinned->arrival.rows = kept;
    thinned->arrival.promises = thinned->promises;
    thinned->arrival.find_place = thinned->whole->find_place ? find_place : NULL;
    thinned->arrival.context = thinned;
}

static const struct relation *first_companion(const struct streams *streams,
                                              const struct relation *source)
{
    for (size_t i = 0; i < streams->relation_count; i++)
        if (streams->relations[i]->source &&
            streams->relations[i]->definition.parent == source->definition.id)
            return streams->relations[i];
    return NULL;
}

/* A track that was shed has no summary either. */
static void thin_summaries(struct streams *streams, const struct relation *source,
                           struct thinned *thinned)
{
    const struct db_rows *rows = &thinned->whole->companion_rows[COMPANION_TRACKS];
    const struct relation *companion = first_companion(streams, source);
    struct db_worker *worker = streams->engine->compute;
    struct db_rows tracks = {0};
    struct db_rows kept = {0};
    struct error ignored;
    bool *marks = companion ? calloc(rows->count, sizeof *marks) : NULL;
    if (!marks)
        return;
    db_worker_lend(worker, 0, (struct db_loan){&companion->schema, rows, 0});
    bool found = !db_worker_run(worker, SELECT_TRACKS, NULL, &tracks, &ignored);
    for (size_t i = 0, at = 0; found && i < tracks.batch_count; i++) {
        struct db_vector *keys = db_batch_column(tracks.batches[i], 0);
        for (size_t row = 0; row < db_batch_size(tracks.batches[i]); row++)
            marks[at++] = !db_vector_is_null(keys, row) &&
                          track_fate(source->source->shedder->fates,
                                     (uint64_t)db_vector_int64(keys, row)) == FATE_SHED;
    }
    thinned->has_tracks = found && copy_unmarked(&kept, rows, marks, NULL);
    if (thinned->has_tracks)
        thinned->arrival.companion_rows[COMPANION_TRACKS] = kept;
    else
        db_rows_free(&kept);
    db_rows_free(&tracks);
    free(marks);
}

static double share_to_shed(const struct relation *source)
{
    const struct shedder *shedder = source->source ? source->source->shedder : NULL;
    return shedder
               ? pacing_share_to_shed(&shedder->throttle, source->latency_us, clock_monotonic_us())
               : 0;
}

bool shedder_is_active(const struct relation *source)
{
    return share_to_shed(source) > 0;
}

const struct arrival *shedder_thin(struct streams *streams, struct relation *source,
                                   const struct arrival *whole, struct thinned *thinned)
{
    const struct shedder *shedder = source->source->shedder;
    double share = share_to_shed(source);
    if (!shedder || (share == 0 && !shedder->fates))
        return whole;
    *thinned = (struct thinned){.arrival = *whole, .whole = whole};
    if (whole->rows.count > 0)
        thin_rows(streams, source, share, thinned);
    if (shedder->fates && whole->companion_rows[COMPANION_TRACKS].count > 0)
        thin_summaries(streams, source, thinned);
    return &thinned->arrival;
}

void thinned_free(struct thinned *thinned)
{
    if (thinned->has_rows)
        db_rows_free(&thinned->arrival.rows);
    if (thinned->has_tracks)
        db_rows_free(&thinned->arrival.companion_rows[COMPANION_TRACKS]);
    free(thinned->origins);
    free(thinned->promises);
}

void shedder_note(struct streams *streams, struct relation *source, int64_t lag_us, int64_t shed)
{
    struct shedder *shedder = source->source->shedder;
    int64_t now_us = clock_monotonic_us();
    if (!shedder)
        return;
    pacing_note_delivery(&shedder->throttle, lag_us, source->latency_us, now_us);
    shedder->untold += shed;
    if (shedder->untold == 0 || (shedder->told_at_us && now_us - shedder->told_at_us < quiet_us))
        return;
    monitor_warn(&streams->monitor, WARNING_NOTICE,
                 "%s has shed %" PRId64 " row%s, since it misses its latency; see SHOW SOURCES",
                 source->definition.name, shedder->untold, shedder->untold == 1 ? "" : "s");
    shedder->untold = 0;
    shedder->told_at_us = now_us;
}
