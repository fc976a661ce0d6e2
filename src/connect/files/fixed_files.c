#include "connect/files/fixed_files.h"

#include "base/array.h"
#include "base/files.h"
#include "connect/ais/sentence.h"
#include "connect/decode/fixed.h"
#include "connect/decode/split.h"
#include "connect/files/input.h"
#include "connect/files/listing.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct {
    enum input_format format;
    const char *name;
} formats[] = {{FORMAT_AIS, "ais"}, {FORMAT_GPX, "gpx"}};

bool fixed_format_save(enum input_format format, json_t *position)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].format == format)
            return json_object_set_new(position, "format", json_string(formats[i].name)) == 0;
    return true;
}

static enum input_format format_of_position(const json_t *position)
{
    const char *name = json_string_value(json_object_get(position, "format"));
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].format;
    return FORMAT_AUTO;
}

/* Only by the first line, since CSV under a header may have sentences in a column. */
static enum input_format format_of_text(struct db_text text)
{
    const size_t most_before_root = 1024;
    while (text.length > 0 && text.bytes[0] && strchr(" \t\r\n\xef\xbb\xbf", text.bytes[0]))
        text = (struct db_text){text.bytes + 1, text.length - 1};
    if (text.length == 0 || text.bytes[0] == '{')
        return FORMAT_AUTO;
    if (text.bytes[0] == '<' &&
        memmem(text.bytes, text.length < most_before_root ? text.length : most_before_root, "<gpx",
               strlen("<gpx")))
        return FORMAT_GPX;
    return line_is_ais((struct db_text){text.bytes, line_length(text)}) ? FORMAT_AIS : FORMAT_AUTO;
}

/* What cannot be read is left for the reader to report. */
static enum input_format format_of_content(const char *path, const char *encoding)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FORMAT_AUTO;
    struct input *input = NULL;
    struct db_text text = {0};
    enum input_state state = INPUT_FLOWING;
    struct error ignored;
    bool is_read = !input_open(descriptor, path, encoding, &input, &ignored) &&
                   !input_read(input, &text, &state, &ignored);
    enum input_format format = is_read ? format_of_text(text) : FORMAT_AUTO;
    input_close(input);
    close(descriptor);
    return format;
}

static bool has_file_named_as(const char *pattern, enum input_format format)
{
    struct text_list paths = {0};
    struct error ignored;
    bool found = false;
    pattern_list(pattern, format, &paths, &ignored);
    for (size_t i = 0; i < paths.count && !found; i++)
        found = format_of_name(paths.items[i]) == format;
    text_list_free(&paths);
    return found;
}

/* A folder that has tables stands for those, whatever else it has. */
static enum input_format format_of_files(const struct file_source *source)
{
    struct text_list paths = {0};
    struct error ignored;
    pattern_list(source->pattern, FORMAT_AUTO, &paths, &ignored);
    enum input_format format = paths.count > 0 ? format_of_name(paths.items[0]) : FORMAT_AUTO;
    if (paths.count > 0 && !format) {
        format = format_of_content(paths.items[0], source->decoding.encoding);
        /* With columns of the user's own, lines of sentences may be meant as CSV. */
        if (fixed_unknown_column(format == FORMAT_AIS ? &ais_format : &gpx_format,
                                 source->spec->schema))
            format = FORMAT_AUTO;
    }
    for (size_t i = 0; paths.count == 0 && !format && i < COUNT_OF(formats); i++)
        if (has_file_named_as(source->pattern, formats[i].format))
            format = formats[i].format;
    text_list_free(&paths);
    return format;
}

enum status fixed_format_find(struct file_source *source, struct error *error)
{
    enum input_format format =
        source->position ? format_of_position(source->position) : format_of_name(source->pattern);
    if (!format && !source->position)
        format = format_of_files(source);
    if (!format_is_fixed(format))
        return STATUS_OK;
    source->decoding.format = format;
    return decoder_fix_format(source->decoder, format, false, error);
}
