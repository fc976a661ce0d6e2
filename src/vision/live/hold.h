/* The frames of a sentry, from their arrival until their rows are due. */
#pragma once

#include "vision/live/sentry.h"

extern const char LOST_SHED[], LOST_DAMAGED[];

/* `lost` is why the frame is to have no rows, or NULL. */
enum status hold_add(struct sentry *sentry, const struct arrival *arrival, const char *lost,
                     struct error *error);

void hold_mark_lost(struct sentry *sentry, int64_t time_us, const char *lost);

/* Frames from that time on have the picture's size. */
void hold_note_size(struct sentry *sentry, int64_t time_us, const struct picture *picture);

/* Gives the frames whose look-ahead is over, and `by_clock` those that have waited long enough. */
enum status hold_release_due(struct sentry *sentry, bool by_clock, struct error *error);

/* Gives all the frames before that time, and then a break. */
enum status hold_release_before(struct sentry *sentry, int64_t time_us, struct error *error);

/* When the clock will next release a frame; INT64_MAX if it will not. */
int64_t hold_deadline_us(const struct sentry *sentry);
