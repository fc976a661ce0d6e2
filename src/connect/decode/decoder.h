/* Turns CSV, JSON lines, GeoJSON, AIS and GPX into arrivals: typed rows, rejects and places. A
 * source has one decoder, which one thread uses at a time.
 *
 * Input is only queued when it is added. To read a source:
 *
 *   open    decoder_open
 *   infer   add input and call decoder_infer, until it gives columns
 *   run     decoder_start; then add what has come, and deliver what decoder_next gives until it
 *           gives no more
 *
 * Bad input is never an error after decoder_start: it becomes rejects. */
#pragma once

#include "connect/source.h"

/* format, delimiter, header, skip, decimal, encoding, time_format, max_line, crs and
 * invalid_shapes. */
extern const struct option_def decode_options[];

struct decoder;

/* Checks the options. `spec` outlives the decoder. */
enum status decoder_open(const struct source_spec *spec, struct decoder **decoder,
                         struct error *error);

/* Frees its feeds too. `decoder` may be NULL. */
void decoder_close(struct decoder *decoder);

/* A run of bytes that may be cut anywhere, such as a connection. It has its own format, CSV header
 * and line numbers. After decoder_next has given all, it holds at most `max_line` bytes. */
struct feed;

/* Places are "`name`:line". */
enum status feed_open(struct decoder *decoder, const char *name, struct feed **feed,
                      struct error *error);
enum status feed_add(struct feed *feed, const char *bytes, size_t length, struct error *error);

/* How many of its rows, readable or not, decoder_next has given. In AIS, it counts lines. */
int64_t feed_row_count(const struct feed *feed);

/* Gives the feed up; what it holds is still decoded. A last line without a line end is a row if the
 * input is `whole`, and a reject if it was cut off, as by a reset connection. Take
 * first what decoder_work has decoded of it. */
void feed_close(struct feed *feed, bool whole);

/* A message has any number of rows, all of which go into one arrival. In CSV it may start with a
 * header. `place` is as in "topic/0@17". The bytes are copied, and may be NULL if there are none.
 */
enum status decoder_add_message(struct decoder *decoder, const char *place, const char *bytes,
                                size_t length, struct error *error);

/* How many bytes have been added and not yet decoded. */
size_t decoder_backlog(const struct decoder *decoder);

/* Finds the columns, as in CREATE TABLE, from all that has been added, and leaves that queued.
 * `columns` is NULL if no whole row has come yet; otherwise the caller frees it. If the columns
 * were given, pass NULL: it then only learns how dates and numbers are written. */
enum status decoder_infer(struct decoder *decoder, char **columns, struct error *error);

/* `intake` must stay valid while the decoder is used. */
enum status decoder_start(struct decoder *decoder, const struct intake *intake,
                          struct error *error);

struct decoded {
    /* False if there is nothing to deliver: no row, reject, punctuation or finished message. */
    bool found;
    /* Valid until the next decoder_next. The caller may set `position` and the flags of order. */
    struct arrival arrival;
    /* How many messages it covers: the oldest that no earlier arrival did. */
    size_t message_count;
};

/* Decodes queued input in the order that it came, up to about ARRIVAL_ROWS rows. Punctuation, a
 * line `#watermark <time>` or {"$watermark": <time>}, sets `advances`. In a file it ends the
 * arrival, in a message it does so at the message's end, and elsewhere it is one of `promises`. */
enum status decoder_next(struct decoder *decoder, struct decoded *decoded, struct error *error);

/* The same in two parts. Work until the arrival is `full` or the input ends, and then take. */
enum status decoder_work(struct decoder *decoder, bool *full, struct error *error);
enum status decoder_take(struct decoder *decoder, struct decoded *decoded, struct error *error);

/* In place of ARRIVAL_ROWS. */
void decoder_set_most_rows(struct decoder *decoder, size_t rows);

/* Which of the last arrival's messages one of its rows or rejects came from, counted from 0. */
size_t decoder_message_of_row(const struct decoder *decoder, size_t row);
size_t decoder_message_of_reject(const struct decoder *decoder, size_t reject);
