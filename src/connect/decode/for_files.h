/* What readers of files need of the decoder, beyond decoder.h: to decode a piece at a time, to look
 * through more input than memory holds, and to go on after a restart. */
#pragma once

#include "connect/decode/harvest.h"
#include "connect/decode/settings.h"

#include <jansson.h>

enum {
    FINGERPRINT_BYTES = 1024,
};

/* Before any input: makes it a decoder of AIS or GPX, as the option does. With `keeps_timeless`, a
 * point without a time is a row. */
enum status decoder_fix_format(struct decoder *decoder, enum input_format format,
                               bool keeps_timeless, struct error *error);

/* Adds those of the format's columns whose bits are set. */
enum status decoder_describe_fixed(struct decoder *decoder, uint32_t columns,
                                   struct db_schema *schema, struct error *error);

/* `format` is what the file's name suggests; the option overrules it. A file that is `finite` has
 * all its bytes already, and its punctuation means nothing. */
void feed_set_file(struct feed *feed, enum input_format format, bool finite);

/* Lets the bytes that it holds end a line. More may still be added. */
void feed_end_line(struct feed *feed);

/* Whether it holds bytes that are not decoded. */
bool feed_has_rest(const struct feed *feed);

/* Whether a row, or a document, has begun in what is decoded and not yet ended. */
bool feed_awaits_end(const struct feed *feed);

/* Frees a feed, and forgets what it holds. `feed` may be NULL. */
void feed_discard(struct feed *feed);

/* Between these two, the decoder only studies its input, and what is taken is of no use. If
 * `columns` is NULL, they were given, and the survey just learns how dates and numbers are written.
 * Otherwise it is as decoder_infer, but input that has `ended` needs no row. */
enum status decoder_begin_survey(struct decoder *decoder, struct error *error);
enum status decoder_end_survey(struct decoder *decoder, bool ended, char **columns,
                               struct error *error);

/* Whether the survey has met a date or a number whose meaning only further input can settle. */
bool decoder_survey_has_doubts(const struct decoder *decoder);

/* Where the next record starts. */
struct place feed_place(const struct feed *feed);

/* The bytes just before that: FINGERPRINT_BYTES of them, or all that there were. */
struct db_text feed_recent_bytes(const struct feed *feed);

/* These add members to an object that is stored, and are false when out of memory. A feed is saved
 * as it stood at `next`, which is one of the last arrival, or NULL for where it is now. */
bool decoder_save(const struct decoder *decoder, json_t *object);
bool feed_save(const struct feed *feed, const struct place *next, json_t *object);

void decoder_restore(struct decoder *decoder, const json_t *object);

/* For a new feed. `before` has the last bytes before the saved place, and what is added next must
 * start at that place. */
enum status feed_restore(struct feed *feed, const json_t *object, struct db_text before,
                         struct error *error);
int64_t feed_saved_offset(const json_t *object);
