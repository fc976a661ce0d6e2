/* Studies a sample, to find the columns' types and how its dates and numbers are written. */
#include "base/array.h"
#include "connect/decode/internal.h"

#include <stdio.h>
#include <stdlib.h>

/* How many of a column's values are of each sort. */
struct tally {
    size_t values;
    size_t numbers[MARKS_COUNT], fractions, epochs;
    size_t codes; /* digits that a number would not keep, as 007 or twenty of them */
    size_t booleans, nested, shapes;
    size_t times, clocks, day_first, month_first, ambiguous;
    char delimiter;
    char *first_ambiguous, *first_word; /* as "cars.csv:2: ts: '01/02/2026'" */
};

struct survey {
    struct tally *tallies;
    size_t count, capacity;
    size_t rows;
};

bool survey_has_rows(const struct survey *survey)
{
    return survey->rows > 0;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->tallies[i].first_ambiguous);
        free(survey->tallies[i].first_word);
    }
    free(survey->tallies);
    free(survey);
}

/* What the lines of JSON have taught about keys holds only for one list of names. */
void decoder_forget_survey(struct decoder *decoder)
{
    survey_free(decoder->survey);
    json_lines_free(decoder->json_lines);
    decoder->survey = NULL;
    decoder->json_lines = NULL;
    decoder->taken = true;
}

enum status decoder_begin_survey(struct decoder *decoder, struct error *error)
{
    decoder_forget_survey(decoder);
    decoder->survey = calloc(1, sizeof *decoder->survey);
    return decoder->survey ? decoder_name_columns(decoder, decoder->spec->schema, error)
                           : error_no_memory(error);
}

static bool tally_all_columns(struct survey *survey, size_t count)
{
    if (count > survey->count && !ARRAY_RESERVE(survey->tallies, survey->capacity, count))
        return false;
    while (survey->count < count)
        survey->tallies[survey->count++] = (struct tally){.delimiter = ','};
    return true;
}

static void keep_example(const struct decoder *decoder, const struct row *row, size_t column,
                         char **example)
{
    if (*example)
        return;
    char label[1024];
    harvest_label(&decoder->harvest, row->record.place, label, sizeof label);
    struct text text = {0};
    text_add(&text, "%s: %s: '", label, decoder->names.items[column]);
    text_add_escaped(&text, text_head(row->cells[column], 80));
    text_add(&text, "'");
    *example = text_take(&text);
}

static bool tally_number(struct tally *tally, struct db_text cell, bool is_time)
{
    struct number number;
    double special = 0;
    int64_t whole = 0;
    if (!number_scan(cell, &number)) {
        bool is_special = read_special_fraction(cell, &special);
        tally->numbers[MARKS_NONE] += is_special;
        tally->fractions += is_special;
        return is_special;
    }
    tally->numbers[number.marks]++;
    tally->fractions +=
        number.fractional && number.marks != MARKS_LONE_POINT && number.marks != MARKS_LONE_COMMA;
    tally->codes += !number.fractional &&
                    (number.padded || (number.count > 18 && !number_to_whole(&number, 0, &whole)));
    tally->epochs += is_time && epoch_unit(&number, FIRST_INFERRED_EPOCH_YEAR);
    return true;
}

/* False if the cell is neither a number nor a time. */
static bool tally_cell(struct decoder *decoder, const struct row *row, size_t column)
{
    struct tally *tally = &decoder->survey->tallies[column];
    struct db_text cell =
        row->cells[column].bytes ? text_trimmed(row->cells[column]) : (struct db_text){"", 0};
    if (cell.length == 0 || (!is_digit(cell.bytes[0]) && is_missing_mark(cell)))
        return true;
    bool is_time = column == decoder->time_column;
    char json = row->json ? row->json[column].bytes[0] : '\0';
    tally->values++;
    tally->delimiter = row->delimiter;
    if (!is_time && cell.length > strlen("POINT()") &&
        text_looks_like_shape(cell.bytes, cell.length)) {
        tally->shapes++;
        return false;
    }
    if ((json != '"' || is_time) && tally_number(tally, cell, is_time))
        return true;
    struct instant instant;
    const char *problem = read_calendar_time(cell, ORDER_UNKNOWN, &instant);
    if (problem == ambiguous_date) {
        tally->ambiguous++;
        keep_example(decoder, row, column, &tally->first_ambiguous);
    } else if (problem) {
        tally->nested += json == '{' || json == '[';
        tally->booleans +=
            json != '"' && (text_is_word(cell, "true") || text_is_word(cell, "false"));
        keep_example(decoder, row, column, &tally->first_word);
        return false;
    }
    tally->times++;
    tally->clocks += instant.has_clock;
    tally->day_first += instant.shows == ORDER_DAY_FIRST;
    tally->month_first += instant.shows == ORDER_MONTH_FIRST;
    return true;
}

enum status survey_add_row(struct decoder *decoder, const struct row *row, struct error *error)
{
    if (!tally_all_columns(decoder->survey, decoder->names.count))
        return error_no_memory(error);
    decoder->survey->rows++;
    size_t time = decoder->time_column;
    /* A row with no time, as one of units or totals, is rejected and says nothing about types. */
    if (time < decoder->names.count && !tally_cell(decoder, row, time) &&
        !decoder->settings.time_pattern)
        return STATUS_OK;
    for (size_t column = 0; column < decoder->names.count; column++)
        if (column != time)
            tally_cell(decoder, row, column);
    return STATUS_OK;
}

/* One value in a hundred may be a mistake, and one in any column of three or more. */
static bool is_nearly_all(size_t count, const struct tally *tally)
{
    size_t others = tally->values - count;
    return count > others && (others <= 1 || others <= tally->values / 100);
}

static size_t count_numbers(const struct tally *tally)
{
    size_t count = 0;
    for (size_t marks = 0; marks < MARKS_COUNT; marks++)
        count += tally->numbers[marks];
    return count;
}

static enum time_kind given_kind(const struct decoder *decoder, size_t column)
{
    return decoder->spec->schema->columns[column].time_kind;
}

static bool holds_numbers(const struct decoder *decoder, size_t column)
{
    const struct tally *tally = &decoder->survey->tallies[column];
    return decoder->inferring ? is_nearly_all(count_numbers(tally), tally)
                              : given_kind(decoder, column) != TIME_NONE;
}

static bool holds_times(const struct decoder *decoder, size_t column)
{
    const struct tally *tally = &decoder->survey->tallies[column];
    if (column == decoder->time_column && decoder->settings.time_pattern)
        return false;
    if (!decoder->inferring)
        return given_kind(decoder, column) == TIME_TIMESTAMP;
    return column == decoder->time_column || is_nearly_all(tally->times, tally);
}

struct evidence {
    struct notation notation;
    const char *ambiguous; /* a date that must be read, and cannot be without an order */
    size_t lone_marks;     /* numbers whose meaning depends on the decimal mark */
};

static struct evidence weigh(const struct decoder *decoder)
{
    struct evidence evidence = {.notation = decoder->notation};
    size_t day_first = 0, month_first = 0, points = 0, commas = 0;
    for (size_t i = 0; i < decoder->survey->count; i++) {
        const struct tally *tally = &decoder->survey->tallies[i];
        if (holds_times(decoder, i)) {
            day_first += tally->day_first;
            month_first += tally->month_first;
            if (!evidence.ambiguous && (i == decoder->time_column || !decoder->inferring))
                evidence.ambiguous = tally->first_ambiguous;
        }
        if (holds_numbers(decoder, i)) {
            points += tally->numbers[MARKS_POINT];
            commas += tally->delimiter == ',' ? 0 : tally->numbers[MARKS_COMMA];
            evidence.lone_marks += tally->numbers[MARKS_LONE_COMMA] +
                                   (tally->delimiter == ',' ? 0 : tally->numbers[MARKS_LONE_POINT]);
        }
    }
    if (!evidence.notation.order && day_first != month_first)
        evidence.notation.order = day_first > month_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    evidence.notation.decimal = points && commas ? DECIMAL_MIXED
                                : points         ? DECIMAL_POINT
                                : commas         ? DECIMAL_COMMA
                                                 : DECIMAL_UNKNOWN;
    return evidence;
}

bool decoder_survey_has_doubts(const struct decoder *decoder)
{
    struct evidence evidence = weigh(decoder);
    return (evidence.ambiguous && !evidence.notation.order) ||
           (evidence.lone_marks && !evidence.notation.decimal && !decoder->settings.decimal);
}

/* NULL if it is not a column of numbers. */
static const char *number_type(const struct decoder *decoder, const struct tally *tally,
                               bool is_time)
{
    struct number_style style = decoder_number_style(decoder, tally->delimiter);
    size_t readable = 0, fractions = tally->fractions;
    for (size_t marks = 0; marks < MARKS_COUNT; marks++) {
        readable += style.meanings[marks] == MEANS_NOTHING_SURE ? 0 : tally->numbers[marks];
        if ((marks == MARKS_LONE_POINT || marks == MARKS_LONE_COMMA) &&
            style.meanings[marks] == MEANS_WHAT_IT_SAYS)
            fractions += tally->numbers[marks];
    }
    if (is_time ? readable == 0 : tally->codes > 0 || !is_nearly_all(readable, tally))
        return NULL;
    return fractions > 0 ? "DOUBLE" : "BIGINT";
}

static const char *time_type(const struct decoder *decoder, const struct tally *tally)
{
    size_t numbers = count_numbers(tally);
    if (decoder->settings.time_format || tally->values == 0 ||
        tally->times + tally->epochs > numbers - tally->epochs)
        return "TIMESTAMP";
    return number_type(decoder, tally, true);
}

static const char *other_type(const struct decoder *decoder, const struct tally *tally)
{
    if (is_nearly_all(tally->shapes, tally))
        return "GEOMETRY";
    const char *number = number_type(decoder, tally, false);
    if (number)
        return number;
    if (is_nearly_all(tally->booleans, tally))
        return "BOOLEAN";
    enum day_order order = decoder->notation.order;
    size_t unreadable = order == ORDER_DAY_FIRST     ? tally->month_first
                        : order == ORDER_MONTH_FIRST ? tally->day_first
                                                     : tally->ambiguous;
    if (is_nearly_all(tally->times - unreadable, tally))
        return tally->clocks > 0 ? "TIMESTAMP" : "DATE";
    return tally->nested > 0 ? "JSON" : "VARCHAR";
}

static enum status refuse_time(const struct decoder *decoder, struct error *error)
{
    const char *word = decoder->survey->tallies[decoder->time_column].first_word;
    error_format(error, STATUS_INVALID, "%s is not a time or a number",
                 word ? word : decoder->spec->time_column);
    error_hint(error, "say how it is written with time_format, as in WITH (time_format = "
                      "'%%d/%%m/%%y %%H:%%M'), or name another column with WITH (time = ...)");
    return STATUS_INVALID;
}

static enum status list_columns(struct decoder *decoder, char **columns, struct error *error)
{
    struct text list = {0};
    for (size_t i = 0; i < decoder->names.count; i++) {
        if (strcasecmp(decoder->names.items[i], ID_COLUMN) == 0)
            continue;
        const struct tally *tally = &decoder->survey->tallies[i];
        const char *type =
            i == decoder->time_column ? time_type(decoder, tally) : other_type(decoder, tally);
        if (!type) {
            text_free(&list);
            return refuse_time(decoder, error);
        }
        text_add(&list, "%s", list.length ? ", " : "");
        text_add_name(&list, decoder->names.items[i]);
        text_add(&list, " %s", type);
    }
    decoder->has_inferred = true;
    *columns = text_take(&list);
    return *columns ? STATUS_OK : error_no_memory(error);
}

static bool list_marked_columns(struct decoder *decoder)
{
    text_list_free(&decoder->marked_columns);
    for (size_t i = 0; i < decoder->names.count; i++) {
        const size_t *numbers = decoder->survey->tallies[i].numbers;
        size_t marked = decoder->notation.decimal == DECIMAL_COMMA
                            ? numbers[MARKS_COMMA] + numbers[MARKS_MANY_POINTS]
                            : numbers[MARKS_POINT];
        if (marked && !text_list_add(&decoder->marked_columns, decoder->names.items[i]))
            return false;
    }
    return true;
}

static enum status conclude(struct decoder *decoder, bool ended, char **columns,
                            struct error *error)
{
    if (!tally_all_columns(decoder->survey, decoder->names.count))
        return error_no_memory(error);
    struct evidence evidence = weigh(decoder);
    decoder->notation = evidence.notation;
    if (!list_marked_columns(decoder))
        return error_no_memory(error);
    if (evidence.ambiguous && !evidence.notation.order)
        return error_set(error, STATUS_INVALID, "%s %s", evidence.ambiguous, ambiguous_date);
    if (!columns)
        return STATUS_OK;
    *columns = NULL;
    if (decoder->names.count > 0 && (ended || decoder->survey->rows > 0))
        return list_columns(decoder, columns, error);
    if (!ended)
        return STATUS_OK;
    const struct harvest *harvest = &decoder->harvest;
    if (harvest->reject_count > 0)
        error_format(error, STATUS_INVALID, "%s has no row to infer columns from: %s: %s",
                     decoder->spec->name, harvest->rejects[0].place, harvest->rejects[0].reason);
    else
        error_format(error, STATUS_INVALID, "'%s' is empty, so its columns cannot be inferred",
                     decoder->spec->url);
    error_hint(error, "a source reads CSV, Parquet, GeoJSON, or JSON with one object on each line");
    return STATUS_INVALID;
}

enum status decoder_end_survey(struct decoder *decoder, bool ended, char **columns,
                               struct error *error)
{
    struct decoded ignored;
    enum status status = decoder->taken ? STATUS_OK : decoder_take(decoder, &ignored, error);
    if (!status)
        status = conclude(decoder, ended, columns, error);
    decoder_forget_survey(decoder);
    return status;
}
