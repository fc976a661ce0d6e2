/* Keeps the shelf of sketches as their views' rows are. It follows each step, so that views further
 * on see a period as soon as it has ended; and each transaction's end, which may undo that. */
#include "sql/sketch/shelf.h"
#include "stream/engine/engine.h"

#include <inttypes.h>
#include <stdlib.h>

/* How far a view's watermark can be behind a row that has just reached it. */
static int64_t lateness_behind(const struct streams *streams, const struct relation *relation)
{
    if (relation->source)
        return relation->schema.columns[relation->time_column].time_kind == TIME_TIMESTAMP &&
                       sketch_can_place(relation->source->lateness)
                   ? relation->source->lateness
                   : 0;
    int64_t most = 0;
    for (size_t i = 0; relation->view && i < relation->view->input_count; i++) {
        const struct relation *input = streams_find_id(streams, relation->view->input_ids[i]);
        int64_t lateness = input ? lateness_behind(streams, input) : 0;
        most = lateness > most ? lateness : most;
    }
    return most;
}

void shelving_found(struct streams *streams, struct relation *sketch)
{
    struct view_state *view = sketch->view;
    view->founded = TICK_END;
    for (size_t i = 0; !sketch->in_place && i < view->input_count; i++) {
        struct relation *input = streams_find_id(streams, view->input_ids[i]);
        int64_t watermark = input->time_column < 0 ? TICK_START : streams_watermark(streams, input);
        view->founded = watermark < view->founded ? watermark : view->founded;
    }
}

struct block_list {
    struct block **items;
    size_t count;
};

static enum status add_stored(struct block_list *list, const struct db_rows *rows, size_t slots,
                              struct error *error)
{
    for (size_t i = 0; i < rows->batch_count; i++)
        for (size_t row = 0; row < db_batch_size(rows->batches[i]); row++) {
            struct db_text blob = db_vector_text(db_batch_column(rows->batches[i], 0), row);
            struct roster *likely = list->count ? list->items[list->count - 1]->roster : NULL;
            if (block_unpack(blob.bytes, blob.length, likely, &list->items[list->count], error))
                return error->status;
            if (list->items[list->count++]->head.slots != slots)
                return error_set(error, STATUS_INVALID, "its periods do not suit its definition");
        }
    return STATUS_OK;
}

/* `before` has the rows under `from_id`, or is NULL. */
static enum status make_sketch(struct streams *streams, const struct relation *relation,
                               const struct shelved_sketch *before, int64_t from_id,
                               struct shelved_sketch *made, struct error *error)
{
    struct history kept = before ? sketch_all(before->sketch) : (struct history){0};
    struct db_rows rows = {0};
    enum status status =
        db_worker_runf(streams->engine->writer, &rows, error,
                       "SELECT coalesce(" SKETCH_BLOCK_COLUMN ", '') FROM %s WHERE " ID_COLUMN
                       " >= %" PRId64 " ORDER BY period_start",
                       relation->table, before ? from_id : 0);
    struct block_list list = {
        (struct block **)calloc(kept.count + rows.count + 1, sizeof(struct block *)), 0};
    if (!status && !list.items)
        status = error_no_memory(error);
    for (size_t i = 0; !status && i < kept.count; i++)
        list.items[list.count++] = block_share(kept.blocks[i]);
    if (!status)
        status = add_stored(&list, &rows, rhythm_slots(&made->settings.rhythm), error);
    const struct sketch_reach reach = {relation->view->founded, lateness_behind(streams, relation),
                                       made->settings.history_us};
    made->sketch =
        status ? NULL : sketch_create(made->settings.rhythm, reach, list.items, list.count);
    for (size_t i = 0; i < list.count; i++)
        block_release(list.items[i]);
    free((void *)list.items);
    db_rows_free(&rows);
    return status || made->sketch ? status : error_no_memory(error);
}

enum status shelving_follow(struct streams *streams, struct relation *sketch, struct error *error)
{
    struct shelving *was = &sketch->view->shelving;
    struct shelving now = {true, sketch->revision, sketch->view->founded, sketch->stored->first_id,
                           sketch->next_id};
    bool only_grew = was->is_shelved && was->revision == now.revision &&
                     was->founded == now.founded && was->first_id == now.first_id &&
                     was->next_id <= now.next_id && !(sketch->in_place && sketch->stored->changed);
    if (only_grew && was->next_id == now.next_id)
        return STATUS_OK;
    struct shelved_sketch *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->id = sketch->definition.id;
    made->name = strdup(sketch->definition.name);
    struct shelved_sketch *before = only_grew ? shelf_borrow_id(streams->shelf, made->id) : NULL;
    enum status status = made->name && sketch->definition.text
                             ? sketch_settings_read(sketch->definition.text, &made->settings, error)
                             : error_no_memory(error);
    if (!status)
        status = make_sketch(streams, sketch, before, was->next_id, made, error);
    shelf_give_back(before);
    if (status)
        shelf_give_back(made);
    else if (!shelf_put(streams->shelf, made))
        status = error_no_memory(error);
    *was = status ? (struct shelving){0} : now;
    return status;
}

void shelving_follow_all(struct streams *streams, bool warns)
{
    for (size_t i = 0; i < streams->relation_count; i++) {
        struct relation *relation = streams->relations[i];
        struct error error;
        if (!relation->definition.is_sketch || !relation->view ||
            !shelving_follow(streams, relation, &error))
            continue;
        /* Better no answer than one from rows that are not its own. */
        shelf_remove(streams->shelf, relation->definition.id);
        if (warns && !relation->view->has_warned_of_shelf)
            monitor_warn(&streams->monitor, WARNING_NOTICE,
                         "the sketch %s cannot be used until it is refreshed: %s",
                         relation->definition.name, error.message);
        relation->view->has_warned_of_shelf |= warns;
    }
}
