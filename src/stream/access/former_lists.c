#include "stream/access/former_lists.h"

#include "base/text.h"
#include "stream/access/verdict.h"

#include <stdlib.h>

bool may_end_list(const struct runtime *runtime, const struct command *command)
{
    bool changes_input = command->verb == COMMAND_SET && (command->url || command->query.length);
    if (command->noun != NOUN_SOURCE || !command->name.name ||
        !(command->verb == COMMAND_DROP || command->replaces || changes_input))
        return false;
    const struct streams *objects = streams_borrow_list(runtime->streams);
    const struct relation *source = streams_find(objects, command->name.name);
    bool has_list = source && source->definition.kind == OBJECT_SOURCE && source->definition.query;
    streams_return_list(objects);
    return has_list;
}

/* `table` is as in atlas.h. A stream is no table, and gets no comment. */
static enum status mark_table(struct db *db, const char *table, struct error *error)
{
    static const char new_comment[] =
        "SELECT system.main.max(CASE WHEN comment IS NULL THEN '" CREDENTIALS_MARK "' "
        "  WHEN NOT system.main.contains(comment, '" CREDENTIALS_MARK "') "
        "  THEN comment || '; " CREDENTIALS_MARK "' END) FROM system.main.duckdb_tables() "
        "WHERE $1 = system.main.format('\"{}\".\"{}\".\"{}\"', "
        "  system.main.replace(database_name, '\"', '\"\"'), "
        "  system.main.replace(schema_name, '\"', '\"\"'), "
        "  system.main.replace(table_name, '\"', '\"\"'))";
    char *comment = NULL;
    struct text sql = {0};
    enum status status = db_select_text(db, new_comment, table, &comment, error);
    if (!status && *comment) {
        text_add(&sql, "COMMENT ON TABLE %s IS ", table);
        text_add_string(&sql, comment);
        status = sql.failed ? error_no_memory(error) : db_run(db, sql.bytes, error);
    }
    text_free(&sql);
    free(comment);
    return status;
}

enum status mark_lists(struct runtime *runtime, const struct atlas *atlas, const char *source,
                       struct error *error)
{
    struct db *db = runtime->session->db;
    const struct atlas_entry *object = atlas_find(atlas, name_key(USE_OBJECT, source).text);
    json_t *reached = object ? atlas_reach(atlas, &object->needs, REACH_RUN) : NULL;
    enum status status = reached || !object ? STATUS_OK : error_no_memory(error);
    const char *key = NULL;
    json_t *position = NULL;
    json_object_foreach(reached, key, position)
    {
        const struct atlas_entry *entry = atlas_find(atlas, key);
        bool has_secret = false;
        if (!status && entry)
            status = holds_credentials(atlas, db, entry, &has_secret, error);
        for (size_t i = 0; !status && has_secret && i < entry->tables.count; i++)
            status = mark_table(db, entry->tables.items[i], error);
    }
    json_decref(reached);
    return status;
}
