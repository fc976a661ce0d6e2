/* The sketches of a database as they are now, for SQL functions on any thread. A sketch is a
 * materialized view with a block in each row, and the engine puts those here as they change. */
#pragma once

#include "geo/sketch/sketch.h"
#include "sql/sketch/settings.h"

/* It stays as it is until it is given back. Take one for a batch, not a row. */
struct shelved_sketch {
    atomic_size_t owners;
    int64_t id;
    char *name;
    struct sketch_settings settings;
    struct sketch *sketch;
};

struct shelf;

/* NULL when out of memory. */
struct shelf *shelf_create(void);
void shelf_destroy(struct shelf *shelf);

/* Takes one that calloc has made, even on failure, in place of any with its id. */
bool shelf_put(struct shelf *shelf, struct shelved_sketch *sketch);
void shelf_remove(struct shelf *shelf, int64_t id);

/* By its name in any letter case. `shelf` may be NULL. */
enum status shelf_borrow(struct shelf *shelf, const char *name, size_t length,
                         struct shelved_sketch **sketch, struct error *error);

/* NULL if there is none. */
struct shelved_sketch *shelf_borrow_id(struct shelf *shelf, int64_t id);

/* `sketch` may be NULL, or one that was never put. */
void shelf_give_back(struct shelved_sketch *sketch);

/* An import makes views before the sketches that they name are back. */
void shelf_set_importing(struct shelf *shelf, bool is_importing);
bool shelf_is_importing(const struct shelf *shelf);
