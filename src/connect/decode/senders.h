/* For sources whose rows may begin in one message and end in a later one, as those of AIS do. With
 * other formats, nothing ever waits. */
#pragma once

#include "connect/decode/decoder.h"

#include <jansson.h>

struct dispatch {
    const char *sender; /* only the messages of one are joined; UTF-8 */
    const char *place;
    int64_t sent_us; /* for rows that have no time; 0 if it is not known */
};

/* As decoder_add_message, in which each row must end. */
enum status decoder_add_message_from(struct decoder *decoder, struct dispatch dispatch,
                                     const char *bytes, size_t length, struct error *error);

/* Whether a message's rows depend on the messages before it. */
bool decoder_joins_messages(const struct decoder *decoder);

/* What waits after the messages that have been decoded; NULL if nothing does. False when out of
 * memory. */
bool decoder_save_senders(const struct decoder *decoder, json_t **saved);

/* Replaces all that waits. `saved` may be NULL. False if it is damaged. */
bool decoder_restore_senders(struct decoder *decoder, const json_t *saved);

/* For a source that stops and cannot go on from where it was: the next arrival rejects what waits
 * in any sender or feed. */
enum status decoder_stop_waiting(struct decoder *decoder, struct error *error);
