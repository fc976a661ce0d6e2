#include "connect/shapes/csv_layout.h"

#include "connect/decode/split.h"

#include <string.h>

enum {
    HEAD_BYTES = 64 << 10,
    NO_DELIMITER = 0x1F,
};

/* The commonest outside quotes and shapes, or 0. */
static char delimiter_of(struct db_text line)
{
    static const char marks[] = "\t;,|"; /* in a tie, the one that names are least likely to have */
    size_t counts[sizeof marks] = {0}, depth = 0, best = 0;
    bool quoted = false, in_srid = false;
    for (size_t i = 0; i < line.length; i++) {
        char c = line.bytes[i];
        const char *mark = c ? strchr(marks, c) : NULL;
        quoted ^= c == '"';
        if (quoted)
            continue;
        if (c == '(')
            depth++;
        else if (c == ')' && depth > 0)
            depth--;
        else if (mark && depth == 0 && !(in_srid && c == ';'))
            counts[mark - marks]++;
        in_srid =
            (in_srid && !mark) || text_starts_in_any_case(line.bytes + i, line.length - i, "SRID=");
    }
    for (size_t i = 1; marks[i]; i++)
        best = counts[i] > counts[best] ? i : best;
    return counts[best] ? marks[best] : '\0';
}

enum status csv_layout_find(struct text_files *files, struct csv_layout *layout,
                            struct error *error)
{
    while (!files->ended && text_files_window(files).length < HEAD_BYTES)
        if (text_files_extend(files, error))
            return error->status;
    *layout = (struct csv_layout){.delimiter = NO_DELIMITER};
    struct db_text rest = text_files_window(files);
    for (size_t number = 0; rest.length > 0; number++) {
        struct db_text line = {rest.bytes, line_length(rest)};
        bool is_aside = text_starts_in_any_case(line.bytes, line.length, "# ") ||
                        text_starts_in_any_case(line.bytes, line.length, "sep=") /* Excel's */ ||
                        text_trimmed(line).length == 0;
        char delimiter = is_aside ? '\0' : delimiter_of(line);
        if (delimiter) {
            *layout = (struct csv_layout){delimiter, number};
            break;
        }
        size_t quote = text_starts_in_any_case(line.bytes, line.length, "\"");
        if (text_looks_like_shape(line.bytes + quote, line.length - quote))
            break;
        /* Above a single column, a title cannot be told from its header. */
        layout->skip += is_aside && layout->skip == number;
        struct db_text end = {rest.bytes + line.length, rest.length - line.length};
        size_t end_length =
            text_starts_in_any_case(end.bytes, end.length, "\r\n") ? 2 : end.length > 0;
        rest = (struct db_text){end.bytes + end_length, end.length - end_length};
    }
    return STATUS_OK;
}
