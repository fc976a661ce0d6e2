/* A feed of NMEA lines: its clock, and the parts that wait. Those of a sender of messages wait in
 * the decoder from one message to the next. */
#include "base/clock.h"
#include "connect/ais/message.h"
#include "connect/ais/reassembly.h"
#include "connect/decode/internal.h"
#include "connect/decode/senders.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_WAITING_SENDERS = 256,
    MAX_WARNED_KINDS = 32,
};

struct ais_feed {
    struct reassembly assembly;
    int64_t clock_us;   /* the last time that a line had */
    int64_t clock_line; /* by the assembly's count; 0 if none has */
};

/* Only those with parts that wait, oldest first. */
struct senders {
    struct sender {
        char *name;
        struct reassembly assembly;
    } items[MAX_WAITING_SENDERS];
    size_t count;
};

static void free_state(void *state)
{
    reassembly_free(&((struct ais_feed *)state)->assembly);
    free(state);
}

static struct stamp_style style_of(const struct decoder *decoder)
{
    return (struct stamp_style){decoder->notation.order, decoder->settings.time_unit};
}

/* ---- Rows and rejects ---- */

/* The parts of a message may have come in several of a sender's messages, each with its name. */
static struct record record_of(struct feed *feed, const struct part *part)
{
    struct record record = feed_record(feed, 0);
    record.text = part->text;
    record.place.line = part->line;
    record.place.tally = NULL;
    if (feed->is_message && part->name != feed->name && strcmp(part->name, feed->name) != 0)
        record.place.name = harvest_add_name(&feed->decoder->harvest, part->name);
    return record;
}

/* The clock of a file that has no time stands at 1970, so that each reading gives the same rows. */
static int64_t time_of_unstamped(struct feed *feed)
{
    const struct ais_feed *ais = feed->fixed.state;
    struct fixed_decoder *fixed = &feed->decoder->fixed;
    if (feed->finite ||
        (ais->clock_line > 0 && ais->assembly.lines - ais->clock_line <= PART_WAIT_LINES))
        return ais->clock_us;
    if (feed->fixed.sent_us > 0)
        return feed->fixed.sent_us;
    int64_t now_us = clock_wall_us();
    fixed->arrival_us = now_us > fixed->arrival_us ? now_us : fixed->arrival_us;
    return fixed->arrival_us;
}

static void on_message(void *context, const struct part *const *parts, size_t count)
{
    struct feed *feed = context;
    const struct sentence *sentences[MAX_MESSAGE_PARTS], *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        sentences[i] = &parts[i]->sentence;
        if (sentences[i]->has_time && (!latest || sentences[i]->time_us > latest->time_us))
            latest = sentences[i];
    }
    struct ais_message message;
    message.wants_details = fixed_rows_want(feed->decoder->fixed.rows, AIS_DETAILS);
    if (!ais_message_decode(&message, sentences, count)) {
        for (size_t i = 0; i < count; i++)
            fixed_reject(feed, record_of(feed, parts[i]), message.problem);
        return;
    }
    fixed_row_put(&message.row, FIXED_TS)->whole =
        latest ? latest->time_us : time_of_unstamped(feed);
    fixed_add_row(feed, record_of(feed, parts[0]), &message.row);
}

static void on_stray(void *context, const struct part *part, const char *reason)
{
    fixed_reject(context, record_of(context, part), reason);
}

static struct reassembly_outlet outlet_of(struct feed *feed)
{
    return (struct reassembly_outlet){on_message, on_stray, feed};
}

/* They are too many to reject: a GPS receiver sends several a second. So the first of each kind
 * gets a warning, unless nobody would hear it, as with a request. */
static void pass_over(struct feed *feed, const struct part *part)
{
    struct decoder *decoder = feed->decoder;
    struct text_list *warned = &decoder->fixed.passed_over;
    char kind[16], text[1024];
    struct db_text address = text_head(part->sentence.address, sizeof kind - 1);
    memcpy(kind, address.bytes, address.length);
    kind[address.length] = '\0';
    if (!decoder->spec->monitor.on_warning) {
        snprintf(text, sizeof text, "%s is not a sentence of AIS", kind);
        on_stray(feed, part, text);
    } else if (warned->count < MAX_WARNED_KINDS && !text_list_contains(warned, kind)) {
        decoder->harvest.failed |= !text_list_add(warned, kind);
        harvest_label(&decoder->harvest, record_of(feed, part).place, text, sizeof text);
        monitor_warn(&decoder->spec->monitor, WARNING_NOTICE,
                     "%s: %s sentences are not AIS, and give no rows", text, kind);
    }
}

/* ---- Senders ---- */

static struct reassembly withdraw_sender(struct senders *senders, size_t index)
{
    struct sender *sender = &senders->items[index];
    struct reassembly assembly = sender->assembly;
    free(sender->name);
    memmove(sender, sender + 1, (--senders->count - index) * sizeof *sender);
    return assembly;
}

void senders_free(struct senders *senders)
{
    while (senders && senders->count > 0) {
        struct reassembly assembly = withdraw_sender(senders, senders->count - 1);
        reassembly_free(&assembly);
    }
    free(senders);
}

static struct ais_feed *state_of(struct feed *feed)
{
    if (feed->fixed.state)
        return feed->fixed.state;
    struct ais_feed *ais = feed->fixed.state = calloc(1, sizeof *ais);
    struct senders *senders = feed->decoder->fixed.senders;
    for (size_t i = 0; ais && senders && feed->fixed.sender && i < senders->count; i++)
        if (strcmp(senders->items[i].name, feed->fixed.sender) == 0) {
            ais->assembly = withdraw_sender(senders, i);
            break;
        }
    return ais;
}

/* Gives the place for one more, or NULL when out of memory. There must be room. */
static struct reassembly *add_sender(struct decoder *decoder, const char *name)
{
    if (!decoder->fixed.senders)
        decoder->fixed.senders = calloc(1, sizeof *decoder->fixed.senders);
    struct senders *senders = decoder->fixed.senders;
    char *copy = senders ? strdup(name) : NULL;
    if (!copy)
        return NULL;
    senders->items[senders->count] = (struct sender){.name = copy};
    return &senders->items[senders->count++].assembly;
}

static enum status keep_for_sender(struct feed *feed, struct error *error)
{
    struct ais_feed *ais = feed->fixed.state;
    struct senders *senders = feed->decoder->fixed.senders;
    if (senders && senders->count == MAX_WAITING_SENDERS) {
        struct reassembly oldest = withdraw_sender(senders, 0);
        struct reassembly_outlet outlet = outlet_of(feed);
        reassembly_end(&oldest, "256 other senders had parts waiting", &outlet);
        reassembly_free(&oldest);
    }
    struct reassembly *kept = add_sender(feed->decoder, feed->fixed.sender);
    if (!kept)
        return error_no_memory(error);
    *kept = ais->assembly;
    ais->assembly = (struct reassembly){0};
    return STATUS_OK;
}

bool decoder_save_senders(const struct decoder *decoder, json_t **saved)
{
    const struct senders *senders = decoder->fixed.senders;
    *saved = NULL;
    if (!senders || senders->count == 0)
        return true;
    json_t *list = json_array();
    for (size_t i = 0; i < senders->count; i++)
        if (json_array_append_new(list, json_pack("[so]", senders->items[i].name,
                                                  reassembly_save(&senders->items[i].assembly)))) {
            json_decref(list);
            return false;
        }
    *saved = list;
    return true;
}

bool decoder_restore_senders(struct decoder *decoder, const json_t *saved)
{
    senders_free(decoder->fixed.senders);
    decoder->fixed.senders = NULL;
    bool valid = json_array_size(saved) <= MAX_WAITING_SENDERS;
    for (size_t i = 0; valid && i < json_array_size(saved); i++) {
        const json_t *sender = json_array_get(saved, i);
        const char *name = json_string_value(json_array_get(sender, 0));
        struct reassembly *assembly = name ? add_sender(decoder, name) : NULL;
        valid =
            assembly && reassembly_restore(assembly, json_array_get(sender, 1), style_of(decoder));
    }
    return valid;
}

enum status decoder_stop_waiting(struct decoder *decoder, struct error *error)
{
    const struct senders *senders = decoder->fixed.senders;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && senders && i < senders->count; i++) {
        const char *name = senders->items[i].name;
        status =
            decoder_add_message_from(decoder, (struct dispatch){name, name, 0}, NULL, 0, error);
    }
    for (struct feed *feed = decoder->feeds; decoder->fixed.format && feed; feed = feed->next) {
        feed->fixed.stops = true;
        feed_enqueue(feed);
    }
    return status;
}

/* ---- The format ---- */

static enum status decode_line(struct feed *feed, const struct record *record, struct error *error)
{
    struct ais_feed *ais = state_of(feed);
    if (!ais)
        return error_no_memory(error);
    struct part part = {text_trimmed(record->text), feed->is_message ? feed->name : "",
                        .line = record->place.line};
    struct reassembly_outlet outlet = outlet_of(feed);
    char problem[AIS_PROBLEM_SIZE];
    bool is_good = sentence_read(part.text, style_of(feed->decoder), &part.sentence, problem);
    if (!is_good)
        part.sentence = (struct sentence){0};
    reassembly_add(&ais->assembly, &part, &outlet);
    /* Live, the time of arrival is finer than a receiver's whole seconds. */
    if (part.sentence.has_time && (feed->finite || !part.sentence.is_gps_time)) {
        ais->clock_us = part.sentence.time_us;
        ais->clock_line = ais->assembly.lines;
    }
    if (!is_good)
        on_stray(feed, &part, problem);
    else if (part.sentence.kind == SENTENCE_OTHER)
        pass_over(feed, &part);
    /* So a sender that is told how many lines are stored sends the parts that wait again. */
    feed->fixed.settled_lines = reassembly_settled_lines(&ais->assembly);
    return ais->assembly.failed ? error_no_memory(error) : STATUS_OK;
}

static bool awaits(const struct feed *feed)
{
    const struct ais_feed *ais = feed->fixed.state;
    return ais && ais->assembly.count > 0;
}

static enum status pause_feed(struct feed *feed, bool ended, struct error *error)
{
    struct ais_feed *ais = state_of(feed);
    if (!ais)
        return error_no_memory(error);
    if (!ended || !awaits(feed))
        return STATUS_OK;
    if (feed->fixed.sender && !feed->fixed.stops)
        return keep_for_sender(feed, error);
    struct reassembly_outlet outlet = outlet_of(feed);
    reassembly_end(&ais->assembly, feed->fixed.stops ? "the source stopped" : "the input ended",
                   &outlet);
    feed->fixed.settled_lines = ais->assembly.lines;
    return STATUS_OK;
}

static json_t *save(const struct feed *feed)
{
    const struct ais_feed *ais = feed->fixed.state ? feed->fixed.state : &(struct ais_feed){0};
    return json_pack("{sI sI so}", "clock_us", (json_int_t)ais->clock_us, "clock_line",
                     (json_int_t)ais->clock_line, "parts", reassembly_save(&ais->assembly));
}

static bool restore(struct feed *feed, const json_t *saved)
{
    struct ais_feed *ais = state_of(feed);
    if (!ais)
        return false;
    ais->clock_us = json_integer_value(json_object_get(saved, "clock_us"));
    ais->clock_line = json_integer_value(json_object_get(saved, "clock_line"));
    return reassembly_restore(&ais->assembly, json_object_get(saved, "parts"),
                              style_of(feed->decoder));
}

const struct fixed_format ais_format = {
    .name = "AIS",
    .columns = ais_columns,
    .decode_line = decode_line,
    .pause = pause_feed,
    .awaits = awaits,
    .save = save,
    .restore = restore,
    .free_state = free_state,
};
