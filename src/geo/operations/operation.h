/* PostGIS's planar functions, one row at a time. Each file here has a table of them. */
#pragma once

#include "geo/operand.h"

enum {
    OPERATION_MAX_SHAPES = 2,
    OPERATION_MAX_NUMBERS = 12,
    OPERATION_MAX_MADE = 1000000, /* vertices or cells that an argument's value may call for */
};

/* The letters of `takes`. */
enum operation_parameter {
    TAKES_ANY_SHAPE = 'a',
    TAKES_SHAPE_OR_NULL = 'n', /* whose operand then has no bytes */
    TAKES_FINITE_SHAPE = 'f',
    TAKES_BUILT_SHAPE = 'g', /* these three are held, as enum operand_need describes */
    TAKES_VALID_PARTS = 'p',
    TAKES_VALID_SHAPE = 'v',
    TAKES_SHAPES = 'l', /* a list, whose NULLs are left out */
    TAKES_NUMBER = 'd', /* these three are in `numbers`, and finite */
    TAKES_INTEGER = 'i',
    TAKES_TRUTH = 'b',
    TAKES_TEXT = 't',
};

enum operation_result {
    GIVES_SHAPE, /* in `out`, as are the next three */
    GIVES_TEXT,
    GIVES_PARTS,  /* pieces, each with its path */
    GIVES_CELLS,  /* pieces, each with its column and row */
    GIVES_NUMBER, /* in `number`, as are the next two */
    GIVES_INTEGER,
    GIVES_TRUTH,
};

/* Where it ends in `out`, and where its numbers do in `indexes`. */
struct operation_piece {
    size_t end, indexes_end;
};

struct operation_text {
    const char *bytes;
    size_t length;
};

/* It starts as zeros, and serves any number of rows. */
struct operation_call {
    struct geo_context context;
    int variant;
    struct error *error;

    /* The arguments of each kind, in their order. */
    struct operand shapes[OPERATION_MAX_SHAPES];
    double numbers[OPERATION_MAX_NUMBERS];
    struct operation_text texts[2];
    size_t shape_count, number_count, text_count;
    struct wkb *list;
    size_t list_count, list_capacity;

    bool is_null;
    double number;
    struct text out;
    struct operation_piece *pieces;
    size_t piece_count, piece_capacity;
    int64_t *indexes;
    size_t index_count, index_capacity;
};

struct operation {
    const char *name;
    const char *takes; /* a word for each overload */
    enum operation_result gives;
    int variant; /* for those that share `run` */
    enum status (*run)(struct operation_call *call);
};

/* Each ends with one that has no name. */
extern const struct operation constructor_operations[];
extern const struct operation accessor_operations[];
extern const struct operation part_operations[];
extern const struct operation validity_operations[];
extern const struct operation measure_operations[];
extern const struct operation edit_operations[];
extern const struct operation buffer_operations[];
extern const struct operation processing_operations[];
extern const struct operation overlay_operations[];
extern const struct operation split_operations[];
extern const struct operation line_operations[];
extern const struct operation grid_operations[];

/* Ends with NULL. */
extern const struct operation *const operation_tables[];

/* Before each row's arguments are added. */
void operation_start(struct operation_call *call);
enum status operation_add_shape(struct operation_call *call, enum operation_parameter kind,
                                const char *bytes, size_t length);
enum status operation_add_to_list(struct operation_call *call, const char *bytes, size_t length);

/* A result that is not finite is an error. */
enum status operation_run(const struct operation *operation, struct operation_call *call);
void operation_call_free(struct operation_call *call);

/* The rest is for the operations. */

#define operation_fail(call, ...) error_set((call)->error, STATUS_INVALID, __VA_ARGS__)

static inline double operation_number_or(const struct operation_call *call, size_t index,
                                         double otherwise)
{
    return index < call->number_count ? call->numbers[index] : otherwise;
}

static inline const GEOSGeometry *operation_shape(const struct operation_call *call, size_t index)
{
    return call->shapes[index].held->shape;
}

static inline enum status operation_give_null(struct operation_call *call)
{
    call->is_null = true;
    return STATUS_OK;
}

static inline enum status operation_give_number(struct operation_call *call, double number)
{
    call->number = number;
    return STATUS_OK;
}

enum status operation_give_copy(struct operation_call *call, const struct wkb *shape);

/* Takes what GEOS has made, or NULL if it failed. It has those extras in `kept` that an argument
 * has. */
enum status operation_give_made(struct operation_call *call, GEOSGeometry *made, unsigned kept);

/* What one of GEOS's tests has answered. */
enum status operation_give_answer(struct operation_call *call, char answer);

/* Ends a piece with what has been added to `out` since the last. */
void operation_end_piece(struct operation_call *call, const int64_t *indexes, size_t count);

/* `what` is how the message names the argument. */
enum status operation_need_type(struct operation_call *call, const struct wkb *shape,
                                enum wkb_type type, const char *what);
enum status operation_need_range(struct operation_call *call, double value, double least,
                                 double most, const char *what);

/* Refuses a grid so fine that the held shapes' coordinates could not be counted in its steps. */
enum status operation_need_grid(struct operation_call *call, double size);
