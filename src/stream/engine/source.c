/* Creating a source. */
#include "base/files.h"
#include "stream/engine/shedder.h"
#include "stream/engine/watermark.h"

#include <stdlib.h>

/* Only their names and kinds count here: each is read where it is used. */
const struct option_def source_options[] = {
    {.name = "time"},      {.name = "lateness"}, {.name = "max_leap"},    {.name = "idle"},
    {.name = "retention"}, {.name = "max_size"}, {.name = "compression"}, {.name = "priority"},
    {.name = "latency"},   {.name = "shed"},     {.name = "shed_first"},  {0},
};

enum status source_configure(struct relation *source, struct error *error)
{
    const char *given = option_list_get(&source->definition.options, "time");
    const char *name = given ? given : "ts";
    source->time_column = db_schema_find(&source->schema, name);
    if (source->time_column < 0) {
        char *columns = relation_columns(source);
        error_format(error, STATUS_SQL, "the source %s has no time column %s",
                     source->definition.name, name);
        error_hint(error, "name one with WITH (time = '...'); the columns are %s",
                   columns ? columns : "");
        free(columns);
        return STATUS_SQL;
    }
    if (!source->schema.columns[source->time_column].time_kind)
        return error_set(error, STATUS_SQL,
                         "the time column %s of %s must be a TIMESTAMP or a number", name,
                         source->definition.name);
    return watermark_configure(source, error);
}

/* Through a table of its own, since constraints must not make an arrival fail. */
static enum status read_columns(struct engine *engine, struct relation *source, struct error *error)
{
    enum status status =
        db_worker_runf(engine->compute, NULL, error, "CREATE TEMP TABLE sightline_columns (%s\n)",
                       source->definition.columns);
    if (!status)
        status = db_worker_describe(engine->compute, "FROM temp.sightline_columns", &source->schema,
                                    error);
    struct error ignored;
    db_worker_run(engine->compute, "DROP TABLE IF EXISTS temp.sightline_columns", NULL, NULL,
                  &ignored);
    return status;
}

static enum status add_source(struct streams *streams, struct definition *definition,
                              struct error *error)
{
    struct relation *source = NULL;
    definition->id = streams->engine->next_id++;
    enum status status = check_name_free(streams, definition->name, error);
    if (!status)
        status = relation_add(streams, definition, &source, error);
    if (!status)
        status = read_columns(streams->engine, source, error);
    if (!status)
        status = source_configure(source, error);
    if (!status)
        status = shedder_configure(streams, source, true, error);
    return status ? status : relation_create(streams, source, error);
}

static enum status add_companion(struct streams *streams, const struct definition *source,
                                 const struct companion_def *companion, struct error *error)
{
    struct definition definition = {.kind = OBJECT_SOURCE,
                                    .name = path_format("%s%s", source->name, companion->suffix),
                                    .columns = (char *)companion->columns,
                                    .parent = source->id,
                                    .options = source->options,
                                    .temporary = source->temporary};
    enum status status =
        definition.name ? add_source(streams, &definition, error) : error_no_memory(error);
    free(definition.name);
    return status;
}

enum status streams_create_source(struct streams *streams, struct definition *definition,
                                  const struct companion_def *companions, struct error *error)
{
    size_t count = streams->relation_count;
    enum status status = catalog_ensure(streams, error);
    if (!status)
        status = transaction_begin(streams, error);
    if (status)
        return status;
    status = add_source(streams, definition, error);
    for (; !status && companions && companions->suffix; companions++)
        status = add_companion(streams, definition, companions, error);
    status = transaction_end(streams, status, error);
    while (status && streams->relation_count > count)
        relation_remove(streams, streams->relations[streams->relation_count - 1]);
    urgency_spread(streams);
    return status;
}
