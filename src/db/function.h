/* Functions written in C, as SQL sees them. Their callbacks may run on DuckDB's threads. */
#pragma once

#include "base/text_list.h"
#include "db/db.h"
#include "db/vector.h"

enum {
    DB_MAX_FIELDS = 16,
    DB_MAX_COLUMNS = 32,
};

enum db_type {
    DB_BOOLEAN,
    DB_BIGINT,
    DB_DOUBLE,
    DB_TEXT,
    DB_TIMESTAMP,
    DB_TIMESTAMP_TZ,
    DB_INTERVAL,
    DB_HUGEINT,
    DB_TIMESTAMP_NS,
    DB_TIME,
    DB_BLOB,
    DB_FLOAT,
    DB_GEOGRAPHY, /* WKB; see geography.h */
    DB_ANY,       /* only of a parameter */
    DB_GEOMETRY,  /* WKB */
    DB_STRUCT,
    DB_STRUCT_LIST,
    DB_LIST, /* of what its one field describes */
};

/* Arrays of fields end with one that has no name. */
struct db_field {
    const char *name;
    enum db_type type;
    const struct db_field *fields; /* of a struct, or of a list's structs */
};

/* Arguments come as text, so that one parser serves SQL and the command line. */
struct db_argument {
    struct text_list texts; /* one, unless it is a list */
    bool given;             /* false if it was left out or is NULL */
    bool is_list;
};

struct db_table_function {
    const char *name;
    const struct db_field *columns;     /* DB_MAX_COLUMNS at most */
    bool has_no_argument;               /* not even the unnamed one */
    const char *options[DB_MAX_FIELDS]; /* the named arguments, which follow one unnamed */
    void *context;
    /* Once for each mention in a statement, whenever it is planned. `arguments` has the unnamed
     * one, then one for each option. */
    enum status (*bind)(const struct db_table_function *function,
                        const struct db_argument *arguments, void **call, struct error *error);
    void (*unbind)(void *call);
    /* Optional: the columns of a call, in place of `columns`. */
    const struct db_field *(*columns_of)(const void *call);
    /* Before each run of a call. Bit n of `columns` is set if column n is used. */
    enum status (*start)(void *call, uint32_t columns, struct error *error);
    /* `columns` is NULL where one is unused. No rows means the end. */
    enum status (*read)(void *call, struct db_vector *const *columns, size_t capacity,
                        size_t *count, struct error *error);
};

struct db_scalar_function {
    const char *name;
    const struct db_field *parameters; /* any argument may be NULL */
    struct db_field result;
    void *context;
    enum status (*call)(void *context, struct db_vector *const *arguments, size_t row,
                        struct db_vector *result, struct error *error);
};

/* Only inside a table function's `bind`, or a call of any kind of scalar function: the owner of the
 * handle whose statement it is for. Views and rules count as the first handle's. */
void *db_caller(void);

/* Both copy the descriptor, but not what it points to. */
enum status db_add_table_function(struct db *db, const struct db_table_function *function,
                                  struct error *error);
enum status db_add_scalar_function(struct db *db, const struct db_scalar_function *function,
                                   struct error *error);

/* A name in FROM that is no table, and that `recognised` accepts, stands for function(name). */
enum status db_add_path_function(struct db *db, const char *function,
                                 bool (*recognised)(const char *path), struct error *error);
