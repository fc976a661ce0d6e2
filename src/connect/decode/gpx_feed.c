/* A feed that is one GPX document. */
#include "connect/decode/internal.h"
#include "connect/gpx/points.h"

#include <inttypes.h>
#include <stdlib.h>

struct gpx_feed {
    struct gpx_reader *reader;
    struct text name; /* the feed's, as UTF-8 */
    bool is_damaged;  /* the rest is passed over */
};

static void free_state(void *state)
{
    struct gpx_feed *gpx = state;
    gpx_close(gpx->reader);
    text_free(&gpx->name);
    free(gpx);
}

static struct record record_at(struct feed *feed, int64_t line, struct db_text text)
{
    struct record record = feed_record(feed, 0);
    record.text = text;
    record.place.line = line;
    return record;
}

static void on_point(void *context, struct gpx_point *point)
{
    struct feed *feed = context;
    const struct gpx_feed *gpx = feed->fixed.state;
    struct record record = record_at(feed, point->line, point->text);
    fixed_row_put_text(&point->row, GPX_FILE, (struct db_text){gpx->name.bytes, gpx->name.length});
    if (point->problem)
        fixed_reject(feed, record, point->problem);
    else if (!fixed_row_has(&point->row, FIXED_TS) && !feed->decoder->fixed.keeps_timeless)
        fixed_reject(feed, record, "no time: the point has no <time>");
    else
        fixed_add_row(feed, record, &point->row);
}

static struct gpx_feed *state_of(struct feed *feed)
{
    const struct decode_settings *settings = &feed->decoder->settings;
    if (feed->fixed.state)
        return feed->fixed.state;
    struct gpx_feed *gpx = calloc(1, sizeof *gpx);
    if (!gpx)
        return NULL;
    gpx->reader = gpx_open(
        (struct gpx_setup){settings->encoding, (size_t)settings->max_line, on_point, feed});
    text_add_escaped(&gpx->name, (struct db_text){feed->name, strlen(feed->name)});
    if (gpx->reader && !gpx->name.failed)
        feed->fixed.state = gpx;
    else
        free_state(gpx);
    return feed->fixed.state;
}

/* XML cannot be taken up again after a fault. A file is then an error, as other damaged ones are;
 * a connection or a message is a reject, so that no sender can stop the source. */
static enum status give_up(struct feed *feed, struct error *error)
{
    struct gpx_feed *gpx = feed->fixed.state;
    gpx->is_damaged = true;
    if (!feed->is_file) {
        error_format(error, STATUS_INVALID, "%s; the rest of the document is left out",
                     error->message);
        fixed_reject(feed, record_at(feed, gpx_line(gpx->reader), (struct db_text){"", 0}),
                     error->message);
        return STATUS_OK;
    }
    struct error cause = *error;
    error_format(error, STATUS_INVALID, "%s:%" PRId64 ": %s", feed->name, gpx_line(gpx->reader),
                 cause.message);
    error_hint(error, "%s", cause.hint);
    return STATUS_INVALID;
}

static enum status decode_bytes(struct feed *feed, struct db_text bytes, struct error *error)
{
    struct gpx_feed *gpx = state_of(feed);
    if (!gpx)
        return error_no_memory(error);
    enum status status = gpx->is_damaged ? STATUS_OK : gpx_add(gpx->reader, bytes, error);
    return status == STATUS_INVALID ? give_up(feed, error) : status;
}

static bool awaits(const struct feed *feed)
{
    const struct gpx_feed *gpx = feed->fixed.state;
    return gpx ? !gpx->is_damaged && !gpx_is_whole(gpx->reader) : feed->fixed.stored > 0;
}

static enum status pause_feed(struct feed *feed, bool ended, struct error *error)
{
    bool is_empty = !feed->fixed.state;
    if (!ended || (is_empty ? !feed->finite : !awaits(feed)))
        return STATUS_OK;
    if (!state_of(feed))
        return error_no_memory(error);
    error_format(error, STATUS_INVALID,
                 is_empty ? "it is empty" : "the document is cut short: it ends before </gpx>");
    return give_up(feed, error);
}

const struct fixed_format gpx_format = {
    .name = "GPX",
    .columns = gpx_columns,
    .decode_bytes = decode_bytes,
    .pause = pause_feed,
    .awaits = awaits,
    .free_state = free_state,
};
