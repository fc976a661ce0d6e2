#include "connect/files/input.h"

#include "base/array.h"
#include "connect/decode/encoding.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PIECE_BYTES = 1 << 17,
    /* Each read of a file takes these again, to see that it is still the same file. */
    OVERLAP_BYTES = 256,
};

struct input {
    int descriptor;
    const char *name, *encoding;
    bool is_file;
    int64_t raw_offset, text_offset;
    char overlap[OVERLAP_BYTES];
    size_t overlap_length;

    bool compressed, inside_member;
    z_stream zlib;
    char *inflated;
    bool knows_encoding;
    struct recoder *recoder;
    struct text recoded;
    struct db_text unread; /* what a seek has left of a piece */

    char raw[OVERLAP_BYTES + PIECE_BYTES];
};

enum status input_open(int descriptor, const char *name, const char *encoding, struct input **input,
                       struct error *error)
{
    struct input *opened = *input = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    struct stat info;
    memset(opened, 0, offsetof(struct input, raw));
    opened->descriptor = descriptor;
    opened->name = name;
    opened->encoding = encoding;
    opened->is_file = fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode);
    return STATUS_OK;
}

static void rewind_input(struct input *input)
{
    if (input->compressed)
        inflateEnd(&input->zlib);
    recoder_close(input->recoder);
    input->recoder = NULL;
    input->zlib = (z_stream){0};
    input->compressed = input->inside_member = input->knows_encoding = false;
    input->raw_offset = input->text_offset = 0;
    input->overlap_length = input->unread.length = 0;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    rewind_input(input);
    text_free(&input->recoded);
    free(input->inflated);
    free(input);
}

bool input_is_cut_short(const struct input *input)
{
    return input->inside_member;
}

static enum status fail_to_read(const struct input *input, struct error *error)
{
    return error_set(error, STATUS_IO, "cannot read %s: %s", input->name, strerror(errno));
}

static enum status read_file(struct input *input, struct db_text *raw, enum input_state *state,
                             struct error *error)
{
    size_t overlap = input->overlap_length;
    ssize_t length = 0;
    do
        length = pread(input->descriptor, input->raw, overlap + PIECE_BYTES,
                       input->raw_offset - (off_t)overlap);
    while (length < 0 && errno == EINTR);
    if (length < 0)
        return fail_to_read(input, error);
    if ((size_t)length < overlap || memcmp(input->raw, input->overlap, overlap) != 0) {
        *state = INPUT_REWRITTEN;
        return STATUS_OK;
    }
    /* It takes two bytes to know gzip or UTF-16. */
    if (length == 1 && overlap == 0 && (input->raw[0] < '!' || input->raw[0] > '~'))
        length = 0;
    *raw = (struct db_text){input->raw + overlap, (size_t)length - overlap};
    *state = raw->length > 0 ? INPUT_FLOWING : INPUT_DRY;
    input->overlap_length = length < OVERLAP_BYTES ? (size_t)length : OVERLAP_BYTES;
    memcpy(input->overlap, input->raw + length - input->overlap_length, input->overlap_length);
    return STATUS_OK;
}

/* Standard input is shared with other processes, so it is not made non-blocking. */
static enum status read_pipe(struct input *input, struct db_text *raw, enum input_state *state,
                             struct error *error)
{
    *state = INPUT_DRY;
    if (poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, 0) <= 0)
        return STATUS_OK;
    ssize_t length = read(input->descriptor, input->raw, PIECE_BYTES);
    if (length < 0)
        return errno == EINTR || errno == EAGAIN ? STATUS_OK : fail_to_read(input, error);
    *raw = (struct db_text){input->raw, (size_t)length};
    *state = length > 0 ? INPUT_FLOWING : INPUT_ENDED;
    return STATUS_OK;
}

static bool starts_with(struct db_text text, const char *bytes)
{
    return text.length >= strlen(bytes) && memcmp(text.bytes, bytes, strlen(bytes)) == 0;
}

static enum status start_inflating(struct input *input, struct error *error)
{
    const int gzip_only = 16;
    if (!input->inflated)
        input->inflated = malloc(PIECE_BYTES);
    input->compressed =
        input->inflated && inflateInit2(&input->zlib, MAX_WBITS + gzip_only) == Z_OK;
    return input->compressed ? STATUS_OK : error_no_memory(error);
}

static enum status inflate_piece(struct input *input, struct db_text *text, struct error *error)
{
    z_stream *zlib = &input->zlib;
    zlib->next_out = (Bytef *)input->inflated;
    zlib->avail_out = PIECE_BYTES;
    int outcome = inflate(zlib, Z_NO_FLUSH);
    *text = (struct db_text){input->inflated, PIECE_BYTES - zlib->avail_out};
    input->inside_member = outcome != Z_STREAM_END;
    if (outcome == Z_STREAM_END)
        outcome = inflateReset(zlib);
    if (outcome == Z_MEM_ERROR)
        return error_no_memory(error);
    if (outcome != Z_OK && outcome != Z_BUF_ERROR)
        return error_set(error, STATUS_INVALID, "%s is damaged: %s", input->name,
                         zlib->msg ? zlib->msg : "it is not gzip");
    return STATUS_OK;
}

static enum status read_bytes(struct input *input, struct db_text *bytes, enum input_state *state,
                              struct error *error)
{
    *state = INPUT_FLOWING;
    if (input->zlib.avail_in > 0 || (input->inside_member && input->zlib.avail_out == 0))
        return inflate_piece(input, bytes, error);
    enum status status = (input->is_file ? read_file : read_pipe)(input, bytes, state, error);
    if (!status && input->raw_offset == 0 && starts_with(*bytes, "\x1f\x8b"))
        status = start_inflating(input, error);
    input->raw_offset += (int64_t)bytes->length;
    if (status || !input->compressed || bytes->length == 0)
        return status;
    input->zlib.next_in = (Bytef *)bytes->bytes;
    input->zlib.avail_in = (uInt)bytes->length;
    return inflate_piece(input, bytes, error);
}

static enum status refuse_other_formats(const struct input *input, struct db_text first,
                                        struct error *error)
{
    static const char *const formats[][2] = {
        {"PK\3\4", "a ZIP file or a workbook"},
        {"\xd0\xcf\x11\xe0", "a workbook"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd"},
        {"BZh91AY", "compressed with bzip2"},
        {"\3757zXZ", "compressed with xz"},
        {"PAR1\x15", "Parquet, which must be a plain file with no other format named"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(first, formats[i][0])) {
            error_format(error, STATUS_INVALID, "cannot read %s: it is %s", input->name,
                         formats[i][1]);
            error_hint(error, "a source reads CSV and JSON lines, also in gzip, and Parquet");
            return STATUS_INVALID;
        }
    return STATUS_OK;
}

static enum status find_encoding(struct input *input, struct db_text first, struct error *error)
{
    const char *encoding = input->encoding;
    bool has_pair = first.length >= 2;
    if (starts_with(first, "\xff\xfe") || (has_pair && first.bytes[0] && !first.bytes[1]))
        encoding = encoding && strstr(encoding, "32") ? encoding : "UTF-16LE";
    else if (starts_with(first, "\xfe\xff") || (has_pair && !first.bytes[0] && first.bytes[1]))
        encoding = "UTF-16BE";
    input->knows_encoding = true;
    enum status status = refuse_other_formats(input, first, error);
    if (!status && encoding)
        status = recoder_open(encoding, &input->recoder, error);
    /* The decoder does the others a line at a time, which keeps offsets those of the file. */
    if (input->recoder && !recoder_is_wide(input->recoder)) {
        recoder_close(input->recoder);
        input->recoder = NULL;
    }
    return status;
}

static enum status read_text(struct input *input, struct db_text *text, enum input_state *state,
                             struct error *error)
{
    enum status status = read_bytes(input, text, state, error);
    if (!status && text->length > 0 && !input->knows_encoding)
        status = find_encoding(input, *text, error);
    if (status || !input->recoder || text->length == 0)
        return status;
    input->recoded.length = 0;
    recoder_add(input->recoder, *text, false, &input->recoded);
    *text = (struct db_text){input->recoded.bytes, input->recoded.length};
    return input->recoded.failed ? error_no_memory(error) : STATUS_OK;
}

enum status input_read(struct input *input, struct db_text *text, enum input_state *state,
                       struct error *error)
{
    *text = input->unread;
    *state = INPUT_FLOWING;
    input->unread.length = 0;
    enum status status = text->length > 0 ? STATUS_OK : read_text(input, text, state, error);
    input->text_offset += (int64_t)text->length;
    return status;
}

enum status input_seek(struct input *input, int64_t offset, size_t most, struct text *before,
                       bool *reached, struct error *error)
{
    int64_t first = offset > (int64_t)most ? offset - (int64_t)most : 0;
    enum input_state state = INPUT_FLOWING;
    rewind_input(input);
    before->length = 0;
    while (input->text_offset < offset && state == INPUT_FLOWING) {
        int64_t start = input->text_offset;
        struct db_text text;
        enum status status = input_read(input, &text, &state, error);
        if (status)
            return status;
        int64_t from = start > first ? start : first;
        int64_t to = input->text_offset < offset ? input->text_offset : offset;
        if (from < to)
            text_add_bytes(before, text.bytes + (from - start), (size_t)(to - from));
        if (input->text_offset > offset) {
            input->unread = (struct db_text){text.bytes + (offset - start),
                                             (size_t)(input->text_offset - offset)};
            input->text_offset = offset;
        } else if (input->text_offset < first && !input->compressed && !input->recoder) {
            input->raw_offset = input->text_offset = first;
            input->overlap_length = 0;
        }
    }
    *reached = input->text_offset == offset;
    return before->failed ? error_no_memory(error) : STATUS_OK;
}
