#include "sql/sketch/shelf.h"

#include "base/array.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct shelf {
    pthread_mutex_t lock;
    struct shelved_sketch **sketches;
    size_t count, capacity;
    atomic_bool is_importing;
};

struct shelf *shelf_create(void)
{
    struct shelf *shelf = calloc(1, sizeof *shelf);
    if (shelf)
        pthread_mutex_init(&shelf->lock, NULL);
    return shelf;
}

void shelf_destroy(struct shelf *shelf)
{
    if (!shelf)
        return;
    for (size_t i = 0; i < shelf->count; i++)
        shelf_give_back(shelf->sketches[i]);
    pthread_mutex_destroy(&shelf->lock);
    free((void *)shelf->sketches);
    free(shelf);
}

static size_t place_of(const struct shelf *shelf, int64_t id)
{
    size_t place = 0;
    while (place < shelf->count && shelf->sketches[place]->id != id)
        place++;
    return place;
}

bool shelf_put(struct shelf *shelf, struct shelved_sketch *sketch)
{
    struct shelved_sketch *displaced = sketch;
    pthread_mutex_lock(&shelf->lock);
    size_t place = place_of(shelf, sketch->id);
    bool fits = ARRAY_RESERVE(shelf->sketches, shelf->capacity, place + 1);
    if (fits) {
        displaced = place < shelf->count ? shelf->sketches[place] : NULL;
        shelf->sketches[place] = sketch;
        shelf->count += place == shelf->count;
    }
    pthread_mutex_unlock(&shelf->lock);
    shelf_give_back(displaced);
    return fits;
}

void shelf_remove(struct shelf *shelf, int64_t id)
{
    pthread_mutex_lock(&shelf->lock);
    size_t place = place_of(shelf, id);
    struct shelved_sketch *removed = place < shelf->count ? shelf->sketches[place] : NULL;
    if (removed)
        shelf->sketches[place] = shelf->sketches[--shelf->count];
    pthread_mutex_unlock(&shelf->lock);
    shelf_give_back(removed);
}

static struct shelved_sketch *lend(struct shelved_sketch *sketch)
{
    if (sketch)
        atomic_fetch_add(&sketch->owners, 1);
    return sketch;
}

/* While one is made to take another's place, there are two of a name. */
static struct shelved_sketch *borrow_oldest(struct shelf *shelf, const char *name, size_t length)
{
    struct shelved_sketch *found = NULL;
    pthread_mutex_lock(&shelf->lock);
    for (size_t i = 0; i < shelf->count; i++) {
        struct shelved_sketch *each = shelf->sketches[i];
        if (strlen(each->name) == length && strncasecmp(each->name, name, length) == 0 &&
            (!found || each->id < found->id))
            found = each;
    }
    lend(found);
    pthread_mutex_unlock(&shelf->lock);
    return found;
}

enum status shelf_borrow(struct shelf *shelf, const char *name, size_t length,
                         struct shelved_sketch **sketch, struct error *error)
{
    const size_t longest_shown = 255;
    *sketch = shelf ? borrow_oldest(shelf, name, length) : NULL;
    if (*sketch)
        return STATUS_OK;
    error_format(error, STATUS_SQL, "there is no sketch %.*s",
                 length <= longest_shown ? (int)length : 0, name);
    error_hint(error, "SHOW SKETCHES lists them, and CREATE SKETCH name ON relation (sensor, time, "
                      "value) makes one");
    return STATUS_SQL;
}

struct shelved_sketch *shelf_borrow_id(struct shelf *shelf, int64_t id)
{
    pthread_mutex_lock(&shelf->lock);
    size_t place = place_of(shelf, id);
    struct shelved_sketch *found = lend(place < shelf->count ? shelf->sketches[place] : NULL);
    pthread_mutex_unlock(&shelf->lock);
    return found;
}

/* The count is of the owners besides the first. */
void shelf_give_back(struct shelved_sketch *sketch)
{
    if (!sketch || atomic_fetch_sub(&sketch->owners, 1) > 0)
        return;
    sketch_destroy(sketch->sketch);
    sketch_settings_free(&sketch->settings);
    free(sketch->name);
    free(sketch);
}

void shelf_set_importing(struct shelf *shelf, bool is_importing)
{
    atomic_store(&shelf->is_importing, is_importing);
}

bool shelf_is_importing(const struct shelf *shelf)
{
    return atomic_load(&shelf->is_importing);
}
