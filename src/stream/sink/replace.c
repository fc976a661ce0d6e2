/* A sink's new definition. It keeps its cursor and its identity, so its receiver sees each row
 * once, under the id that it would have had. */
#include "stream/rule_engine.h"
#include "stream/sink/sink.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum status sinks_check_definition(const struct definition *definition, struct error *error)
{
    struct sink sink = {.definition = *definition};
    enum status status = sink_configure(&sink, error);
    sink_disconnect(&sink);
    return status;
}

/* A new place is begun, which empties a file, so another name for the same file must not count. */
static bool is_same_place(const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return strcmp(one, other) == 0 ||
           (stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
            first.st_ino == second.st_ino);
}

static enum status save_cursor(void *context, struct error *error)
{
    const struct sink *sink = context;
    return cursor_save(streams_writer(sink->all->streams), sink->definition.id, &sink->cursor,
                       error);
}

/* Opens the new writer once, to find what is wrong with it and to begin its file. */
static enum status store(struct sink *sink, const char *old_url, struct error *error)
{
    enum status status = sink_load_cursor(sink, error);
    if (!status)
        status = sink_settle_url(sink, error);
    bool moves = !status && !is_same_place(old_url, sink->definition.url);
    if (moves) {
        free(sink->cursor.position);
        sink->cursor.position = NULL;
    }
    if (!status)
        status = sink_connect(sink, moves, error);
    return status ? status
                  : streams_redefine_sink(sink->all->streams, &sink->definition, save_cursor, sink,
                                          error);
}

enum status sinks_replace(struct sinks *sinks, const struct definition *definition,
                          struct error *error)
{
    const struct definition *stored = sinks->streams->sinks;
    while (stored->id != definition->id)
        stored++;
    enum status status = sinks_check_definition(definition, error);
    struct sink *trial = status ? NULL : sink_make(sinks, definition);
    if (!trial)
        return status ? status : error_no_memory(error);
    struct sink *old = sink_find(sinks, definition->id);
    if (old)
        sink_remove(old);
    status = store(trial, stored->url, error);
    sink_free(trial);
    struct error later;
    enum status resumed = sink_restore(sinks, stored, status ? &later : error);
    return status ? status : resumed;
}
