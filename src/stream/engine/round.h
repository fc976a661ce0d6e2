/* One pass of a view over its inputs' stored rows, from its cursors to where they end as it opens.
 * The least time in all later rows is a perfect watermark, so the state stays as small as the order
 * of the rows allows. */
#pragma once

#include "stream/engine/engine.h"

struct round;

enum status round_open(struct streams *streams, struct relation *view, size_t block_rows,
                       struct round **round, struct error *error);

/* `round` may be NULL. */
void round_free(struct round *round);

int64_t round_rows_left(const struct round *round);

/* Finds the least times in about `most_rows` more rows, until all are surveyed. */
enum status round_survey(struct streams *streams, struct round *round, int64_t most_rows,
                         struct error *error);
bool round_is_surveyed(const struct round *round);

/* In a transaction, each runs one step and moves the view's cursors. The first, which needs the
 * survey, takes rows of the input that is furthest behind; the second takes all that are left. */
enum status round_feed(struct streams *streams, struct round *round, int64_t most_rows,
                       struct error *error);
enum status round_feed_rest(struct streams *streams, struct round *round, struct error *error);
