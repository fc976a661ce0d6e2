/* Rows from senders that do not wait for us. Deliveries that wait for the lock together are stored
 * one after the other, and then share one step of the views and one commit. */
#include "stream/engine/ingest.h"
#include "stream/engine/shedder.h"

#include <stdlib.h>

/* One of the deliveries that share a commit. */
struct member {
    struct waiter *waiter;
    struct ingest ingest; /* its source is NULL if that has been dropped */
    struct thinned thinned;
    bool conflicts; /* its key came with other rows before */
};

static enum status store(struct member *member, struct error *error)
{
    struct ingest *ingest = &member->ingest;
    struct delivery *delivery = member->waiter->delivery;
    struct row_receipt *receipt = &delivery->receipt;
    struct relation *source = ingest->source;
    struct engine *engine = ingest->streams->engine;
    struct key_entry known = {0};
    text_list_free(&receipt->reasons);
    ingest->rows_seen = 0;
    ingest->tally = (struct tally){0};
    ingest->judged_by = source->watermark;
    enum status status =
        delivery->key ? keys_look_up(engine, source, delivery->key, &known, error) : STATUS_OK;
    *receipt = (struct row_receipt){known.accepted, known.rejected, known.shed, known.found, {0}};
    member->conflicts = delivery->key && known.found && known.content != delivery->key->content;
    if (status || known.found)
        return status;
    int64_t first_id = source->next_id;
    source->arriving = ingest->arrival;
    status = ingest_store(ingest, error);
    receipt->accepted = source->next_id - first_id;
    receipt->rejected = (int64_t)ingest->tally.rejected;
    receipt->shed = (int64_t)member->thinned.shed;
    source->shed_rows += receipt->shed;
    return status || !delivery->key ? status : keys_add(engine, source, delivery, &known, error);
}

static enum status commit_members(struct streams *streams, struct member *members, size_t count,
                                  struct error *error)
{
    enum status status = STATUS_OK;
    int64_t began_us = 0;
    streams->engine->has_deliveries = true;
    do {
        began_us = clock_monotonic_us();
        status = transaction_begin(streams, error);
        if (status)
            break;
        lag_time_views(streams);
        for (size_t i = 0; !status && i < count; i++)
            if (members[i].ingest.source)
                status = store(&members[i], error);
        status = transaction_end(streams, status ? status : run_step(streams, error), error);
    } while (transaction_can_repeat(streams, &status, error));
    if (!status)
        lag_review(streams, clock_monotonic_us() - began_us);
    for (size_t i = 0; i < count; i++)
        if (members[i].ingest.source)
            members[i].ingest.source->arriving = NULL;
    return status;
}

static enum status conclude(const struct member *member, struct error *error)
{
    struct relation *source = member->ingest.source;
    const struct delivery *delivery = member->waiter->delivery;
    if (!source)
        return error_set(error, STATUS_SQL, "the source has been dropped");
    source->source->has_keys |= delivery->key != NULL;
    source->stored->lag_noted_us = clock_monotonic_us();
    source->stored->lag_us = source->stored->lag_noted_us - delivery->began_us;
    if (delivery->arrival->rows.count > 0 || delivery->arrival->advances)
        source->delivered_us = source->stored->lag_noted_us;
    if (member->conflicts) {
        error_format(error, STATUS_INVALID, "other rows were sent to %s with this key before",
                     source->definition.name);
        error_hint(error, "give each request a key of its own, and repeat it only to try again");
        return STATUS_INVALID;
    }
    ingest_tell(&member->ingest);
    shedder_note(member->ingest.streams, source, source->stored->lag_us,
                 delivery->receipt.repeated ? 0 : delivery->receipt.shed);
    return STATUS_OK;
}

/* If they fail together, each is tried alone, so that only the one at fault fails. */
static void serve(struct streams *streams, struct member *members, size_t count)
{
    struct waiter *first = members[0].waiter;
    struct error failure;
    enum status status = commit_members(streams, members, count, &failure);
    if (status && count == 1) {
        *first->error = failure;
        first->status = status;
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (status)
            serve(streams, &members[i], 1);
        else
            members[i].waiter->status = conclude(&members[i], members[i].waiter->error);
}

static void admit(struct streams *streams, struct waiter *waiter, struct member *member)
{
    struct delivery *delivery = waiter->delivery;
    *member = (struct member){
        .waiter = waiter,
        .ingest = {.streams = streams,
                   .source = streams_find_id(streams, delivery->source_id),
                   .arrival = delivery->arrival,
                   .reasons = delivery->wants_reasons ? &delivery->receipt.reasons : NULL,
                   .now_us = clock_wall_us()}};
    if (member->ingest.source)
        member->ingest.arrival =
            shedder_thin(streams, member->ingest.source, delivery->arrival, &member->thinned);
}

static void serve_all(struct streams *streams, struct waiter *first)
{
    size_t count = 0;
    for (const struct waiter *waiter = first; waiter; waiter = waiter->next)
        count++;
    struct member *members = calloc(count + 1, sizeof *members);
    count = 0;
    for (struct waiter *waiter = first; waiter; waiter = waiter->next)
        if (members)
            admit(streams, waiter, &members[count++]);
        else
            waiter->status = error_no_memory(waiter->error);
    if (count > 0)
        serve(streams, members, count);
    for (size_t i = 0; i < count; i++)
        thinned_free(&members[i].thinned);
    free(members);
}

enum status streams_take_delivery(struct streams *streams, struct delivery *delivery,
                                  struct error *error)
{
    struct waiter alone = {.delivery = delivery, .error = error};
    serve_all(streams, &alone);
    return alone.status;
}

enum status streams_deliver(struct streams *streams, struct delivery *delivery, struct error *error)
{
    struct turns *turns = &streams->engine->turns;
    struct waiter waiter = {.urgency = delivery->urgency, .delivery = delivery, .error = error};
    if (!turns_wait(turns, &waiter))
        return waiter.status;
    atomic_store(&streams->headway_us, clock_monotonic_us());
    turns_gather(turns, &waiter);
    serve_all(streams, &waiter);
    /* The rules run as the lock is released, and no sender hears of its rows before that. */
    streams_unlock(streams);
    turns_dismiss(turns, waiter.next);
    return waiter.status;
}
