/* A copy of the list of relations that never changes, so that a query need not wait for the lock
 * just to learn what a name is. */
#include "stream/engine/engine.h"

#include <stdlib.h>

struct list_copy {
    struct streams streams; /* comes first */
    atomic_size_t owners;
    struct relation relations[];
};

static const struct streams empty_list;

static void disown(struct list_copy *copy)
{
    if (!copy || atomic_fetch_sub(&copy->owners, 1) > 1)
        return;
    for (size_t i = 0; i < copy->streams.relation_count; i++) {
        definition_free(&copy->relations[i].definition);
        db_schema_free(&copy->relations[i].schema);
    }
    for (size_t i = 0; i < copy->streams.sink_count; i++)
        definition_free(&copy->streams.sinks[i]);
    free(copy->streams.sinks);
    free((void *)copy->streams.relations);
    free(copy);
}

static bool copy_relation(struct relation *to, const struct relation *from)
{
    memcpy(to->table, from->table, sizeof to->table);
    to->in_place = from->in_place;
    to->time_column = from->time_column;
    to->keeps_nothing = from->keeps_nothing;
    return definition_copy(&to->definition, &from->definition) &&
           db_schema_copy(&to->schema, &from->schema);
}

/* NULL when out of memory. */
static struct list_copy *copy_list(const struct streams *streams)
{
    size_t count = streams->relation_count;
    struct list_copy *copy = calloc(1, sizeof *copy + count * sizeof *copy->relations);
    if (!copy)
        return NULL;
    copy->owners = 1;
    copy->streams.db = streams->db;
    copy->streams.relations = (struct relation **)calloc(count + 1, sizeof(struct relation *));
    copy->streams.sinks = calloc(streams->sink_count + 1, sizeof *streams->sinks);
    bool fits = copy->streams.relations && copy->streams.sinks;
    for (size_t i = 0; fits && i < streams->sink_count; i++) {
        fits = definition_copy(&copy->streams.sinks[i], &streams->sinks[i]);
        copy->streams.sink_count += fits;
    }
    for (size_t i = 0; fits && i < count; i++) {
        copy->streams.relations[copy->streams.relation_count++] = &copy->relations[i];
        fits = copy_relation(&copy->relations[i], streams->relations[i]);
    }
    if (fits)
        return copy;
    disown(copy);
    return NULL;
}

void list_copy_refresh(struct streams *streams)
{
    struct engine *engine = streams->engine;
    struct list_copy *copy = engine->list_is_stale ? copy_list(streams) : NULL;
    if (!copy)
        return;
    engine->list_is_stale = false;
    pthread_mutex_lock(&engine->list_lock);
    struct list_copy *before = engine->list;
    engine->list = copy;
    pthread_mutex_unlock(&engine->list_lock);
    disown(before);
}

void list_copy_close(struct engine *engine)
{
    disown(engine->list);
    pthread_mutex_destroy(&engine->list_lock);
}

const struct streams *streams_borrow_list(struct streams *streams)
{
    if (!streams)
        return &empty_list;
    struct engine *engine = streams->engine;
    pthread_mutex_lock(&engine->list_lock);
    struct list_copy *copy = engine->list;
    if (copy)
        atomic_fetch_add(&copy->owners, 1);
    pthread_mutex_unlock(&engine->list_lock);
    return copy ? &copy->streams : &empty_list;
}

void streams_return_list(const struct streams *list)
{
    if (list != &empty_list)
        disown((struct list_copy *)list);
}
