/* Makes a feed's records UTF-8. */
#include "connect/decode/internal.h"

#include <inttypes.h>

static void recode(struct decoder *decoder, struct recoder *recoder, struct record *record)
{
    decoder->recoded.length = 0;
    recoder_add(recoder, record->text, true, &decoder->recoded);
    decoder->harvest.failed |= decoder->recoded.failed;
    if (!decoder->recoded.failed)
        record->text = (struct db_text){decoder->recoded.bytes, decoder->recoded.length};
}

/* Windows-1252 is what programs write when they are asked for Latin-1. */
static bool read_as_western(struct feed *feed, struct record *record)
{
    struct decoder *decoder = feed->decoder;
    struct error ignored;
    if (decoder->settings.encoding || feed->seen_utf8 || feed->format == FORMAT_JSONL ||
        feed->format == FORMAT_GEOJSON || !text_looks_western(record->text) ||
        (!decoder->western && recoder_open("windows-1252", &decoder->western, &ignored)))
        return false;
    if (!decoder->survey && !decoder->warned_of_encoding) {
        decoder->warned_of_encoding = true;
        monitor_warn(&decoder->spec->monitor, WARNING_NOTICE,
                     "%s:%" PRId64 " is not UTF-8, so it is read as Latin-1; the option encoding "
                     "names another",
                     feed->name, feed->line);
    }
    recode(decoder, decoder->western, record);
    return true;
}

bool feed_check_encoding(struct feed *feed, struct record *record)
{
    struct decoder *decoder = feed->decoder;
    if (text_is_ascii(record->text))
        return true;
    struct record as_it_came = *record;
    if (decoder->recoder)
        recode(decoder, decoder->recoder, record);
    if (text_is_utf8(record->text)) {
        feed->seen_utf8 = true;
        return true;
    }
    if (read_as_western(feed, record))
        return true;
    const char *encoding = decoder->settings.encoding;
    harvest_reject(&decoder->harvest, &as_it_came, "the line is not valid %s",
                   encoding ? encoding : "UTF-8");
    return false;
}
