#include "connect/shapes/text_files.h"

#include "connect/decode/encoding.h"
#include "connect/decode/geojson_split.h"
#include "connect/files/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

void text_files_close(struct text_files *files)
{
    if (files->path && files->descriptor >= 0)
        close(files->descriptor);
    input_close(files->input);
    recoder_close(files->recoder);
    text_free(&files->buffer);
    *files = (struct text_files){0};
}

enum status text_files_next(struct text_files *files, const struct shape_table *table, bool *found,
                            struct error *error)
{
    size_t opened = files->opened;
    text_files_close(files);
    *found = opened < table->paths.count;
    files->opened = opened + *found;
    if (!*found)
        return STATUS_OK;
    files->path = table->paths.items[opened];
    files->line = 1;
    files->descriptor = open(files->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (files->descriptor < 0)
        return error_set(error, STATUS_IO, "cannot open '%s': %s", files->path, strerror(errno));
    if (table->encoding && recoder_open(table->encoding, &files->recoder, error))
        return error->status;
    if (files->recoder && recoder_is_wide(files->recoder)) { /* which the input undoes */
        recoder_close(files->recoder);
        files->recoder = NULL;
    }
    return input_open(files->descriptor, files->path, table->encoding, &files->input, error);
}

struct db_text text_files_window(const struct text_files *files)
{
    return (struct db_text){files->buffer.bytes ? files->buffer.bytes + files->start : "",
                            files->buffer.length - files->start};
}

enum status text_files_extend(struct text_files *files, struct error *error)
{
    struct text *buffer = &files->buffer;
    if (files->start > 0) {
        buffer->length -= files->start;
        memmove(buffer->bytes, buffer->bytes + files->start, buffer->length);
        files->start = 0;
    }
    if (buffer->length > SHAPE_TABLE_MAX_BYTES)
        return error_set(error, STATUS_LIMIT,
                         "%s:%" PRId64 ": the shape that starts here is over %d MiB, or never ends",
                         files->path, files->line, SHAPE_TABLE_MAX_BYTES >> 20);
    struct db_text text = {0};
    enum input_state state = INPUT_FLOWING;
    if (input_read(files->input, &text, &state, error)) {
        error->hint[0] = '\0'; /* which speaks of sources */
        return error->status;
    }
    if (state == INPUT_REWRITTEN)
        return error_set(error, STATUS_IO, "%s changed while it was read", files->path);
    files->ended = state != INPUT_FLOWING;
    if (files->ended && input_is_cut_short(files->input))
        return error_set(error, STATUS_INVALID, "%s is damaged: it ends too early", files->path);
    if (files->recoder && text.length > 0)
        recoder_add(files->recoder, text, false, buffer);
    else if (text.length > 0)
        text_add_bytes(buffer, text.bytes, text.length);
    return buffer->failed ? error_no_memory(error) : STATUS_OK;
}

void text_files_pass(struct text_files *files, size_t length)
{
    files->line +=
        (int64_t)text_count_lines((struct db_text){text_files_window(files).bytes, length});
    files->passed += (int64_t)length;
    files->start += length;
}
