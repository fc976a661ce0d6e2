#include "stream/run/attribute_hint.h"

#include "base/text.h"
#include "connect/video/tables.h"
#include "sql/lazy_binding.h"
#include "sql/lazy_columns.h"

#include <string.h>
#include <strings.h>

struct lack {
    const struct relation *source;
    bool named;     /* by the statement */
    bool of_tracks; /* the statement names s_tracks, and not s */
};

/* One that the statement names; or else any, since it may come through a view. */
static struct lack find_lack(const struct streams *streams, const struct tokens *tokens,
                             const char *name)
{
    struct lack found = {0};
    const char *suffix = video_companions[COMPANION_TRACKS].suffix;
    for (size_t i = 0; !found.named && i < streams->relation_count; i++) {
        const struct relation *tracks = streams->relations[i];
        const struct relation *source = streams_find_id(streams, tracks->definition.parent);
        if (tracks->definition.kind != OBJECT_SOURCE || !source ||
            strcmp(tracks->definition.name + strlen(source->definition.name), suffix) != 0)
            continue;
        bool names_rows = tokens_mention(tokens, source->definition.name);
        bool of_tracks = !names_rows && tokens_mention(tokens, tracks->definition.name);
        if (db_schema_find(of_tracks ? &tracks->schema : &source->schema, name) < 0)
            found = (struct lack){source, names_rows || of_tracks, of_tracks};
    }
    return found;
}

/* With what it has already, which the new option must not lose. */
static void add_option(struct text *text, const struct option_list *options, const char *option,
                       const char *name)
{
    text_add(text, "%s = [", option);
    for (size_t i = 0; i < options->names.count; i++) {
        if (strcmp(options->names.items[i], option) == 0) {
            text_add_string(text, options->values.items[i]);
            text_add(text, ", ");
        }
    }
    text_add_string(text, name);
    text_add(text, "]");
}

static void write_hint(struct lack lack, const char *name, struct error *error)
{
    const struct definition *source = &lack.source->definition;
    const char *format = option_list_get(&source->options, "format");
    struct text option = {0};
    add_option(&option, &source->options, lack.of_tracks ? "track_attributes" : "attributes", name);
    if (!option.failed)
        error_hint(
            error,
            "The source %s keeps no %s. Run DROP SOURCE %s, and create it again WITH (%s)%s.",
            source->name, name, source->name, option.bytes,
            format && strcasecmp(format, "detections") == 0
                ? ", from files that have that column"
                : "; its recordings are then read again");
    text_free(&option);
}

void hint_at_attributes(struct runtime *runtime, const struct tokens *tokens, struct error *error)
{
    struct text_list names = {0};
    bool listed = error->status == STATUS_SQL && runtime_has_streams(runtime) &&
                  lazy_names_list(runtime->session->site, &names);
    const char *name = listed ? lazy_name_missed(&names, error) : NULL;
    if (name) {
        const struct streams *list = streams_borrow_list(runtime->streams);
        struct lack lack = find_lack(list, tokens, name);
        if (lack.named || (lack.source && !error->hint[0]))
            write_hint(lack, name, error);
        streams_return_list(list);
    }
    text_list_free(&names);
}
