#include "connect/video/scanner.h"

enum {
    /* A set keeps its model loaded, but also its cursors, so it is renewed after this many. */
    CURSORS_PER_SET = 256,
};

static enum status add_cursor(struct scanner *scanner, struct recording *recording,
                              struct error *error)
{
    const struct scan_filter all = {.time_us = SCAN_UNBOUNDED,
                                    .ts_us = SCAN_UNBOUNDED,
                                    .frame = SCAN_UNBOUNDED,
                                    .uses_frame_numbers = true,
                                    .uses_objects = true};
    struct scan_options options = scanner->options;
    options.input = recording->inputs.items;
    options.has_started_at = true; /* the playlist places it in time */
    options.started_at_us = 0;
    if (scan_set_add(scanner->set, &options, &all, &recording->cursor, error))
        return error->status;
    scanner->cursor_count++;
    /* Asking for a frame starts the scan. A failure will come again when its turn comes. */
    struct scan_frame frame;
    enum scan_step step;
    struct error later;
    scan_cursor_next(recording->cursor, false, &frame, &step, &later);
    scan_cursor_rewind(recording->cursor);
    return STATUS_OK;
}

enum status scanner_start(struct scanner *scanner, struct recording *recording,
                          struct recordings *queue, struct error *error)
{
    if (!recording->cursor && scanner->cursor_count >= CURSORS_PER_SET)
        scanner_rest(scanner, queue);
    if ((!scanner->set &&
         scan_set_create(scanner->threads, &scanner->monitor, &scanner->set, error)) ||
        (!recording->cursor && add_cursor(scanner, recording, error)))
        return error->status;
    for (size_t i = 0; i < queue->count && i + 1 < (size_t)scanner->threads; i++)
        if (!queue->queue[i].cursor && scanner->cursor_count < CURSORS_PER_SET &&
            add_cursor(scanner, &queue->queue[i], error))
            return error->status;
    return STATUS_OK;
}

void scanner_rest(struct scanner *scanner, struct recordings *queue)
{
    scan_set_destroy(scanner->set);
    scanner->set = NULL;
    scanner->cursor_count = 0;
    for (size_t i = 0; i < queue->count; i++)
        queue->queue[i].cursor = NULL;
}
