#include "connect/decode/casts.h"
#include "connect/decode/internal.h"
#include "connect/decode/senders.h"

#include <stdlib.h>
#include <strings.h>

enum {
    ARRIVAL_BYTES = 32 << 20,
};

ptrdiff_t decoder_find_column(const struct decoder *decoder, struct db_text name)
{
    for (size_t i = 0; i < decoder->names.count; i++)
        if (text_is_word(name, decoder->names.items[i]))
            return (ptrdiff_t)i;
    return -1;
}

enum status decoder_add_column(struct decoder *decoder, struct db_text name, struct error *error)
{
    if (decoder->names.count == MAX_FIELDS)
        return error_set(error, STATUS_LIMIT, "%s has more than %d columns", decoder->spec->name,
                         MAX_FIELDS);
    if (text_is_word(name, decoder->spec->time_column))
        decoder->time_column = decoder->names.count;
    decoder->cells[decoder->names.count] = (struct db_text){0};
    return text_list_take(&decoder->names, strndup(name.bytes, name.length))
               ? STATUS_OK
               : error_no_memory(error);
}

enum status decoder_name_columns(struct decoder *decoder, const struct db_schema *schema,
                                 struct error *error)
{
    text_list_free(&decoder->names);
    decoder->time_column = SIZE_MAX;
    decoder->inferring = !schema;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && schema && i < schema->count; i++) {
        const char *name = schema->columns[i].name;
        status = decoder_add_column(decoder, (struct db_text){name, strlen(name)}, error);
    }
    return status;
}

struct number_style decoder_number_style(const struct decoder *decoder, char delimiter)
{
    return number_style(decoder->settings.decimal, decoder->notation.decimal, delimiter);
}

bool decoder_reads_time(const struct decoder *decoder, struct db_text text, char delimiter)
{
    if (!text.bytes)
        return false;
    if (decoder->settings.time_pattern) {
        /* Only DuckDB can match a pattern, and asking it about one value is slow. */
        size_t digits = 0;
        for (size_t i = 0; i < text.length; i++)
            digits += is_digit(text.bytes[i]);
        return digits >= 4;
    }
    struct number number;
    struct instant instant;
    struct number_style style = decoder_number_style(decoder, delimiter);
    const char *problem = read_calendar_time(text, ORDER_UNKNOWN, &instant);
    return !problem || problem == ambiguous_date || !number_read(text, &style, &number);
}

enum status decoder_add_row(struct decoder *decoder, const struct row *row, struct error *error)
{
    return decoder->survey ? survey_add_row(decoder, row, error)
                           : typing_add_row(decoder, row, error);
}

static enum status open_recoder(struct decoder *decoder, struct error *error)
{
    const char *encoding = decoder->settings.encoding;
    enum status status = recoder_open(encoding, &decoder->recoder, error);
    if (status)
        return status;
    bool wide = recoder_is_wide(decoder->recoder);
    /* The readers of files and pipes recode wide text before it gets here. */
    if (wide || recoder_is_utf8(decoder->recoder)) {
        recoder_close(decoder->recoder);
        decoder->recoder = NULL;
    }
    if (wide && decoder->spec->url && strstr(decoder->spec->url, "://"))
        return error_set(error, STATUS_INVALID, "only files and pipes can be in %s", encoding);
    return STATUS_OK;
}

/* Its order of day and month holds for the other columns too. */
static enum status take_time_pattern(struct decoder *decoder, struct error *error)
{
    const char *pattern = decoder->settings.time_pattern;
    const char *day = strstr(pattern, "%d") ? strstr(pattern, "%d") : strstr(pattern, "%-d");
    const char *month = strstr(pattern, "%m") ? strstr(pattern, "%m") : strstr(pattern, "%-m");
    if (day && month && (day == pattern || month == pattern))
        decoder->notation.order = day < month ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    struct text sql = {0};
    text_add(&sql, "SELECT try_strptime('', ");
    text_add_string(&sql, pattern);
    text_add(&sql, ")");
    enum status status =
        db_worker_run(decoder->worker, sql.failed ? NULL : sql.bytes, NULL, NULL, error);
    text_free(&sql);
    return status == STATUS_SQL ? error_set(error, STATUS_INVALID, "time_format cannot be '%s': %s",
                                            pattern, error->message)
                                : status;
}

enum status decoder_fix_format(struct decoder *decoder, enum input_format format,
                               bool keeps_timeless, struct error *error)
{
    static const char *const for_tables[] = {"delimiter", "header", "decimal", NULL};
    decoder->settings.format = format;
    decoder->fixed.format = format == FORMAT_AIS ? &ais_format : &gpx_format;
    decoder->fixed.keeps_timeless = keeps_timeless;
    for (size_t i = 0; for_tables[i]; i++)
        if (option_list_get(decoder->spec->options, for_tables[i]))
            return error_set(error, STATUS_INVALID, "the option %s is not for %s", for_tables[i],
                             decoder->fixed.format->name);
    if (format == FORMAT_GPX && (decoder->settings.skip > 0 || decoder->settings.time_format))
        return error_set(error, STATUS_INVALID, "the options skip and time_format are not for GPX");
    return fixed_check_columns(decoder, error);
}

bool decoder_joins_messages(const struct decoder *decoder)
{
    return decoder->fixed.format == &ais_format;
}

static enum status set_up(struct decoder *decoder, struct error *error)
{
    const struct source_spec *spec = decoder->spec;
    enum status status = decode_settings_read(spec->options, &decoder->settings, error);
    if (status)
        return status;
    if (decoder->settings.format == FORMAT_PARQUET)
        return error_set(error, STATUS_INVALID, "only files can be in the format 'parquet'");
    decoder->cells = calloc(2 * MAX_FIELDS, sizeof *decoder->cells);
    decoder->split = calloc(1, sizeof *decoder->split);
    if (!decoder->cells || !decoder->split)
        return error_no_memory(error);
    /* Recoding can make three bytes of one. */
    decoder->split->unescaped = malloc(4 * (size_t)decoder->settings.max_line);
    if (!decoder->split->unescaped)
        return error_no_memory(error);
    status = utc_worker_open(spec->db, &decoder->worker, error);
    if (!status)
        status = shape_reader_open(decoder->settings.shapes, &decoder->shapes, error);
    /* On the globe, a shape that crosses the antimeridian is valid, and none is on a plane. */
    char *crs = decoder->settings.shapes.crs;
    struct shape_rules on_globe = {INVALID_KEEP, crs && strcasecmp(crs, "none") != 0 ? crs : NULL};
    if (!status)
        status = shape_reader_open(on_globe, &decoder->geographies, error);
    if (!status && decoder->settings.encoding)
        status = open_recoder(decoder, error);
    if (!status && decoder->settings.time_pattern)
        status = take_time_pattern(decoder, error);
    if (!status && format_is_fixed(decoder->settings.format))
        status = decoder_fix_format(decoder, decoder->settings.format, false, error);
    return status;
}

enum status decoder_open(const struct source_spec *spec, struct decoder **decoder,
                         struct error *error)
{
    struct decoder *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->spec = spec;
    opened->harvest_number = 1;
    opened->most_rows = ARRIVAL_ROWS;
    enum status status = set_up(opened, error);
    if (!status)
        status = decoder_name_columns(opened, spec->schema, error);
    if (status)
        decoder_close(opened);
    else
        *decoder = opened;
    return status;
}

void decoder_close(struct decoder *decoder)
{
    if (!decoder)
        return;
    while (decoder->feeds)
        feed_discard(decoder->feeds);
    harvest_free(&decoder->harvest);
    survey_free(decoder->survey);
    typing_free(decoder->typing);
    fixed_rows_free(decoder->fixed.rows);
    senders_free(decoder->fixed.senders);
    text_list_free(&decoder->fixed.passed_over);
    json_lines_free(decoder->json_lines);
    db_worker_close(decoder->worker);
    recoder_close(decoder->recoder);
    recoder_close(decoder->western);
    if (decoder->split)
        free(decoder->split->unescaped);
    free(decoder->split);
    free(decoder->cells);
    text_free(&decoder->recoded);
    text_free(&decoder->flattened);
    shape_reader_close(decoder->shapes);
    shape_reader_close(decoder->geographies);
    text_list_free(&decoder->names);
    text_list_free(&decoder->marked_columns);
    decode_settings_free(&decoder->settings);
    free(decoder);
}

enum status decoder_start(struct decoder *decoder, const struct intake *intake, struct error *error)
{
    enum status status = decoder_name_columns(decoder, intake->schema, error);
    decoder->time_column = intake->time_column;
    if (status)
        return status;
    return (decoder->fixed.format ? fixed_rows_open : typing_open)(decoder, intake->schema, error);
}

size_t decoder_backlog(const struct decoder *decoder)
{
    return decoder->backlog;
}

void decoder_set_most_rows(struct decoder *decoder, size_t rows)
{
    decoder->most_rows = rows;
}

static void clear_arrival(struct decoder *decoder)
{
    harvest_clear(&decoder->harvest);
    decoder->harvest_number++;
    decoder->taken = decoder->full = decoder->advances = false;
    decoder->decoded = decoder->message_count = 0;
}

bool decoder_is_full(const struct decoder *decoder)
{
    size_t count = decoder->harvest.place_count + decoder->harvest.reject_count +
                   (decoder->json_lines ? json_lines_waiting(decoder->json_lines) : 0);
    return decoder->full || count >= decoder->most_rows || decoder->decoded >= ARRIVAL_BYTES;
}

enum status decoder_work(struct decoder *decoder, bool *full, struct error *error)
{
    if (decoder->taken)
        clear_arrival(decoder);
    while (decoder->first_queued && !decoder_is_full(decoder)) {
        struct feed *feed = decoder->first_queued;
        enum status status = feed_decode(feed, error);
        if (status)
            return status;
        if (!feed->is_message && feed_has_rest(feed) && decoder_is_full(decoder))
            break;
        decoder->message_count += feed->is_message;
        decoder->first_queued = feed->next_queued;
        feed->queued = false;
        if (feed->closed)
            feed_discard(feed);
    }
    *full = decoder_is_full(decoder);
    return STATUS_OK;
}

enum status decoder_take(struct decoder *decoder, struct decoded *decoded, struct error *error)
{
    if (decoder->taken)
        clear_arrival(decoder);
    *decoded = (struct decoded){.message_count = decoder->message_count};
    enum status status = json_lines_flush(decoder, error);
    if (!status && !decoder->survey)
        status = (decoder->fixed.format ? fixed_rows_flush : typing_flush)(decoder, error);
    if (!status)
        status = harvest_finish(&decoder->harvest, &decoded->arrival, error);
    for (struct feed *feed = decoder->feeds; feed && decoder_joins_messages(decoder);
         feed = feed->next)
        feed->row_count = feed->fixed.settled_lines;
    struct arrival *arrival = &decoded->arrival;
    arrival->advances = decoder->advances;
    arrival->advance_to = decoder->advance_to;
    decoded->found = !status && (arrival->rows.count > 0 || arrival->reject_count > 0 ||
                                 arrival->advances || decoded->message_count > 0);
    decoder->taken = true;
    return status;
}

enum status decoder_next(struct decoder *decoder, struct decoded *decoded, struct error *error)
{
    enum status status = STATUS_OK;
    bool full = false;
    /* An arrival can fill up with blank lines. */
    do {
        *decoded = (struct decoded){0};
        status = decoder_work(decoder, &full, error);
        if (!status)
            status = decoder_take(decoder, decoded, error);
    } while (!status && full && !decoded->found);
    return status;
}

size_t decoder_message_of_row(const struct decoder *decoder, size_t row)
{
    return decoder->harvest.places[row].message;
}

size_t decoder_message_of_reject(const struct decoder *decoder, size_t reject)
{
    return decoder->harvest.misreads[reject].place.message;
}

/* Studies a copy, which is freed as soon as it has been read. */
static enum status survey_feed(struct feed *feed, struct error *error)
{
    struct decoder *decoder = feed->decoder;
    struct feed *copy = NULL;
    enum status status = feed_open(decoder, feed->name, &copy, error);
    if (status)
        return status;
    copy->format = feed->format;
    copy->is_message = feed->is_message;
    copy->ends_line = feed->ends_line;
    status = feed_add(copy, feed->buffer.bytes, feed->buffer.length, error);
    while (!status && decoder->first_queued) {
        bool full = false;
        struct decoded ignored;
        status = decoder_work(decoder, &full, error);
        if (!status && full)
            status = decoder_take(decoder, &ignored, error);
    }
    feed_discard(copy);
    return status;
}

enum status decoder_infer(struct decoder *decoder, char **columns, struct error *error)
{
    if (decoder->fixed.format)
        return columns ? fixed_list_columns(decoder->fixed.format, columns, error) : STATUS_OK;
    struct feed *first = decoder->first_queued, *last = decoder->last_queued;
    decoder->first_queued = NULL;
    enum status status = decoder_begin_survey(decoder, error);
    for (struct feed *feed = first; !status && feed; feed = feed->next_queued)
        status = survey_feed(feed, error);
    decoder->first_queued = first;
    decoder->last_queued = last;
    if (columns)
        *columns = NULL;
    if (!status)
        return decoder_end_survey(decoder, false, columns, error);
    decoder_forget_survey(decoder);
    return status;
}

bool decoder_save(const struct decoder *decoder, json_t *object)
{
    static const char *const orders[] = {NULL, "day first", "month first"};
    static const char *const marks[] = {NULL, "point", "comma", "mixed"};
    struct notation notation = decoder->notation;
    return (!notation.order ||
            !json_object_set_new(object, "dates", json_string(orders[notation.order]))) &&
           (!notation.decimal ||
            !json_object_set_new(object, "decimal", json_string(marks[notation.decimal])));
}

void decoder_restore(struct decoder *decoder, const json_t *object)
{
    const char *order = json_string_value(json_object_get(object, "dates"));
    const char *mark = json_string_value(json_object_get(object, "decimal"));
    if (order)
        decoder->notation.order = strcmp(order, "day first") ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
    if (mark)
        decoder->notation.decimal = !strcmp(mark, "point")   ? DECIMAL_POINT
                                    : !strcmp(mark, "comma") ? DECIMAL_COMMA
                                                             : DECIMAL_MIXED;
}
