#include "sql/window_functions.h"

#include "base/array.h"
#include "base/clock.h"
#include "db/batch_function.h"
#include "events/grid.h"

enum {
    MAX_LISTED_WINDOWS = 1 << 26, /* for one batch: a gigabyte */
};

/* The types of one overload. */
static const struct time_type {
    enum db_type time, length;
    struct db_field bounds[3];
} time_types[] = {
    {DB_BIGINT, DB_BIGINT, {{"window_start", DB_BIGINT, 0}, {"window_end", DB_BIGINT, 0}}},
    {DB_HUGEINT, DB_BIGINT, {{"window_start", DB_BIGINT, 0}, {"window_end", DB_BIGINT, 0}}},
    {DB_DOUBLE, DB_DOUBLE, {{"window_start", DB_DOUBLE, 0}, {"window_end", DB_DOUBLE, 0}}},
    {DB_TIMESTAMP,
     DB_INTERVAL,
     {{"window_start", DB_TIMESTAMP, 0}, {"window_end", DB_TIMESTAMP, 0}}},
    {DB_TIMESTAMP_TZ,
     DB_INTERVAL,
     {{"window_start", DB_TIMESTAMP_TZ, 0}, {"window_end", DB_TIMESTAMP_TZ, 0}}},
};

static const struct db_field number_fields[] = {
    {.name = "first", .type = DB_BIGINT},
    {.name = "last", .type = DB_BIGINT},
    {0},
};

/* One call's rows. The first argument is a time or a window's number. */
struct run {
    enum time_kind kind;
    enum db_type input_type;
    struct db_vector *input, *result;
    const void *values;
    bool has_nulls;
    size_t first, end;
    struct grid grid;
};

enum form {
    FORM_GRID,     /* time, slide, size, offset, zone */
    FORM_NUMBERED, /* number, time, slide, size, offset */
    FORM_ROWS,     /* position, slide, size */
    FORM_SESSION,  /* time, gap */
};

struct window_function {
    const char *name;
    enum form form;
    enum db_type result; /* DB_STRUCT or DB_STRUCT_LIST; anything else stands for one bound */
    const struct db_field *fields; /* NULL for a window's */
    enum status (*fill)(struct run *run, struct error *error);
};

static int64_t read_tick(const struct run *run, size_t row)
{
    if (run->input_type == DB_DOUBLE)
        return tick_from_fraction(((const double *)run->values)[row]);
    if (run->input_type != DB_HUGEINT)
        return ((const int64_t *)run->values)[row];
    const int64_t *halves = (const int64_t *)run->values + 2 * row;
    return halves[1] == (halves[0] < 0 ? -1 : 0) ? halves[0] : TICK_END; /* which no window holds */
}

static void write_tick(enum time_kind kind, void *values, size_t row, int64_t tick)
{
    if (kind == TIME_FRACTION)
        ((double *)values)[row] = tick_to_fraction(tick);
    else
        ((int64_t *)values)[row] = tick;
}

static void set_null_pair(struct db_vector *pair, size_t row)
{
    db_vector_set_null(pair, row);
    db_vector_set_null(db_vector_field(pair, 0), row);
    db_vector_set_null(db_vector_field(pair, 1), row);
}

static bool is_null(const struct run *run, size_t row)
{
    return run->has_nulls && db_vector_is_null(run->input, row);
}

typedef enum status (*pair_finder)(struct run *run, int64_t input, struct window *pair,
                                   struct error *error);

/* Inlined, so that `find` is too. */
static inline __attribute__((always_inline)) enum status
fill_pairs(struct run *run, enum time_kind kind, pair_finder find, struct error *error)
{
    void *starts = db_vector_data(db_vector_field(run->result, 0));
    void *ends = db_vector_data(db_vector_field(run->result, 1));
    for (size_t row = run->first; row < run->end; row++) {
        if (is_null(run, row)) {
            set_null_pair(run->result, row);
            continue;
        }
        struct window pair;
        enum status status = find(run, read_tick(run, row), &pair, error);
        if (status)
            return status;
        write_tick(kind, starts, row, pair.start);
        write_tick(kind, ends, row, pair.end);
    }
    return STATUS_OK;
}

static enum status find_first(struct run *run, int64_t time, struct window *pair,
                              struct error *error)
{
    enum status status = grid_move_to(&run->grid, time, error);
    *pair = run->grid.pane.first;
    return status;
}

static enum status fill_first_windows(struct run *run, struct error *error)
{
    return fill_pairs(run, run->kind, find_first, error);
}

static enum status find_numbers(struct run *run, int64_t time, struct window *pair,
                                struct error *error)
{
    enum status status = grid_move_to(&run->grid, time, error);
    pair->start = run->grid.pane.first.number;
    pair->end = pair->start + (run->grid.pane.count - 1);
    return status;
}

static enum status fill_numbers(struct run *run, struct error *error)
{
    if (!run->grid.on_calendar)
        return fill_pairs(run, TIME_WHOLE, find_numbers, error);
    for (size_t row = run->first; row < run->end; row++)
        set_null_pair(run->result, row);
    return STATUS_OK;
}

static enum status find_numbered(struct run *run, int64_t number, struct window *pair,
                                 struct error *error)
{
    return grid_numbered_window(&run->grid, number, pair, error);
}

static enum status fill_numbered_windows(struct run *run, struct error *error)
{
    return run->grid.on_calendar ? fill_numbers(run, error)
                                 : fill_pairs(run, run->kind, find_numbered, error);
}

static enum status find_session(struct run *run, int64_t time, struct window *pair,
                                struct error *error)
{
    pair->start = time;
    return grid_session_end(&run->grid, time, &pair->end, error);
}

static enum status fill_sessions(struct run *run, struct error *error)
{
    return fill_pairs(run, run->kind, find_session, error);
}

static enum status fill_cells(struct run *run, struct error *error)
{
    void *bounds = db_vector_data(run->result);
    for (size_t row = run->first; row < run->end; row++) {
        if (is_null(run, row)) {
            db_vector_set_null(run->result, row);
            continue;
        }
        enum status status = grid_move_to(&run->grid, read_tick(run, row), error);
        if (status)
            return status;
        write_tick(run->kind, bounds, row, run->grid.pane.from);
    }
    return STATUS_OK;
}

/* Consecutive windows at the end of the lists' items. Rows near each other in time are in much the
 * same windows, so their lists share them. */
struct listed {
    size_t first, end;
    struct window last;
    void *starts, *ends;
};

static int64_t listed_end(const struct run *run, const struct listed *listed, size_t item)
{
    return run->kind == TIME_FRACTION ? tick_from_fraction(((const double *)listed->ends)[item])
                                      : ((const int64_t *)listed->ends)[item];
}

/* The item that is the current pane's first window, or `listed->end`. */
static size_t find_listed(const struct run *run, const struct listed *listed)
{
    int64_t wanted = run->grid.pane.first.end;
    size_t low = listed->first;
    for (size_t high = listed->end; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (listed_end(run, listed, middle) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low < listed->end && listed_end(run, listed, low) == wanted ? low : listed->end;
}

static enum status list_until(struct run *run, struct listed *listed, size_t end,
                              struct error *error)
{
    if (end > MAX_LISTED_WINDOWS) {
        error_format(error, STATUS_LIMIT, "a batch of rows is in more than %d different windows",
                     MAX_LISTED_WINDOWS);
        error_hint(error, "use a longer slide or a shorter size");
        return STATUS_LIMIT;
    }
    if (!db_vector_set_item_count(run->result, end))
        return error_no_memory(error);
    listed->starts = db_vector_data(db_vector_field(db_vector_items(run->result), 0));
    listed->ends = db_vector_data(db_vector_field(db_vector_items(run->result), 1));
    for (; listed->end < end; listed->end++) {
        if (listed->end == listed->first)
            listed->last = run->grid.pane.first;
        else if (grid_next_window(&run->grid, &listed->last, error))
            return error->status;
        write_tick(run->kind, listed->starts, listed->end, listed->last.start);
        write_tick(run->kind, listed->ends, listed->end, listed->last.end);
    }
    return STATUS_OK;
}

static enum status list_pane(struct run *run, struct listed *listed, struct db_span *span,
                             struct error *error)
{
    *span = (struct db_span){find_listed(run, listed), (size_t)run->grid.pane.count};
    if (span->first == listed->end)
        listed->first = listed->end;
    size_t end = span->first + span->count;
    return end > listed->end ? list_until(run, listed, end, error) : STATUS_OK;
}

static enum status fill_lists(struct run *run, struct error *error)
{
    size_t used = run->first ? db_vector_item_count(run->result) : 0;
    struct listed listed = {.first = used, .end = used};
    struct db_span span = {0};
    for (size_t row = run->first; row < run->end; row++) {
        int64_t time = read_tick(run, row);
        if (is_null(run, row)) {
            db_vector_set_null(run->result, row);
        } else if (time < run->grid.pane.from || time >= run->grid.pane.until) {
            if (grid_find_pane(&run->grid, time, error) || list_pane(run, &listed, &span, error))
                return error->status;
        }
        db_vector_set_span(run->result, row, span);
    }
    return STATUS_OK;
}

static const struct window_function functions[] = {
    {"sightline_first_window", FORM_GRID, DB_STRUCT, NULL, fill_first_windows},
    {"sightline_windows", FORM_GRID, DB_STRUCT_LIST, NULL, fill_lists},
    {"sightline_window_numbers", FORM_GRID, DB_STRUCT, number_fields, fill_numbers},
    {"sightline_numbered_window", FORM_NUMBERED, DB_STRUCT, NULL, fill_numbered_windows},
    {"sightline_row_windows", FORM_ROWS, DB_STRUCT_LIST, NULL, fill_lists},
    {"sightline_session_window", FORM_SESSION, DB_STRUCT, NULL, fill_sessions},
    {"sightline_session_cell", FORM_SESSION, DB_BIGINT, NULL, fill_cells},
};

/* A NULL is 0. */
static enum status read_length(struct db_scalar scalar, struct length *length, struct error *error)
{
    *length = (struct length){scalar.whole, scalar.interval.months, scalar.fraction};
    int64_t days_us = 0;
    if (__builtin_mul_overflow(scalar.interval.days, 86400 * SECOND_US, &days_us) ||
        __builtin_add_overflow(days_us, scalar.whole + scalar.interval.micros, &length->whole))
        return error_set(error, STATUS_INVALID, "a window's length is out of range");
    return STATUS_OK;
}

static enum status open_gap(struct run *run, struct db_scalar setting, struct error *error)
{
    struct length gap;
    enum status status = read_length(setting, &gap, error);
    return status ? status : grid_open_for_gap(&run->grid, run->kind, gap, error);
}

static enum status open_run(struct run *run, enum form form, const struct db_scalar *settings,
                            struct error *error)
{
    if (form == FORM_SESSION)
        return open_gap(run, settings[0], error);
    struct grid_shape shape = {.kind = run->kind};
    if (form == FORM_GRID) {
        shape.zone = settings[3].text.bytes;
        shape.zone_length = settings[3].text.length;
    }
    enum status status = read_length(settings[0], &shape.slide, error);
    if (!status)
        status = read_length(settings[1], &shape.size, error);
    if (!status && form != FORM_ROWS)
        status = read_length(settings[2], &shape.offset, error);
    return status ? status : grid_open(&run->grid, &shape, error);
}

static enum time_kind kind_of_lengths(enum db_type type)
{
    if (type == DB_INTERVAL)
        return TIME_TIMESTAMP;
    return type == DB_DOUBLE ? TIME_FRACTION : TIME_WHOLE;
}

static enum status call(const struct db_batch_function *overload, const struct db_scalar *settings,
                        struct db_vector *const *arguments, struct db_span rows,
                        struct db_vector *result, struct error *error)
{
    const struct window_function *function = overload->context;
    struct run run = {.kind = kind_of_lengths(overload->parameters[overload->first_setting].type),
                      .input_type = overload->parameters[0].type,
                      .result = result,
                      .first = rows.first,
                      .end = rows.first + rows.count};
    enum status status = open_run(&run, function->form, settings, error);
    if (!status && rows.count) {
        run.input = arguments[0];
        run.values = db_vector_data(run.input);
        run.has_nulls = db_vector_may_have_nulls(run.input);
        status = function->fill(&run, error);
    }
    grid_close(&run.grid);
    return status;
}

static struct db_batch_function describe(const struct window_function *function,
                                         const struct time_type *type)
{
    static const size_t length_counts[] = {
        [FORM_GRID] = 3, [FORM_NUMBERED] = 3, [FORM_ROWS] = 2, [FORM_SESSION] = 1};
    struct db_batch_function overload = {
        .result = {.type = function->result < DB_STRUCT ? type->bounds[0].type : function->result,
                   .fields = function->fields ? function->fields : type->bounds},
        .context = function,
        .call = call};
    size_t count = 0;
    if (function->form == FORM_NUMBERED)
        overload.parameters[count++] = (struct db_field){.name = "number", .type = DB_BIGINT};
    overload.parameters[count++] = (struct db_field){.name = "time", .type = type->time};
    overload.first_setting = count;
    for (size_t i = 0; i < length_counts[function->form]; i++)
        overload.parameters[count++] = (struct db_field){.name = "length", .type = type->length};
    if (function->form == FORM_GRID)
        overload.parameters[count] = (struct db_field){.name = "time_zone", .type = DB_TEXT};
    return overload;
}

enum status window_functions_register(struct db *db, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(functions); i++) {
        struct db_batch_function overloads[COUNT_OF(time_types)];
        size_t count = functions[i].form == FORM_ROWS ? 1 : COUNT_OF(time_types);
        for (size_t type = 0; type < count; type++)
            overloads[type] = describe(&functions[i], &time_types[type]);
        status = db_add_batch_functions(db, functions[i].name, overloads, count, error);
    }
    return status;
}
