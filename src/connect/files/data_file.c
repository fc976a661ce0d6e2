#include "connect/files/data_file.h"

#include "connect/files/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    /* A footer has the statistics of each column, so it tells files apart. */
    FOOTER_BYTES = 1 << 14,
};

static const char parquet_magic[] = "PAR1";

static uint32_t checksum(const char *bytes, size_t length)
{
    return (uint32_t)crc32(0, (const Bytef *)bytes, (uInt)length);
}

static bool has_parquet_magic(const struct data_file *file, int64_t offset)
{
    char bytes[4];
    return offset >= 0 && pread(file->descriptor, bytes, sizeof bytes, offset) == sizeof bytes &&
           memcmp(bytes, parquet_magic, sizeof bytes) == 0;
}

bool data_file_lacks_footer(const struct data_file *file)
{
    return file->is_parquet && (file->size < 12 || !has_parquet_magic(file, file->size - 4));
}

static void note_footer(struct data_file *file)
{
    char bytes[FOOTER_BYTES];
    struct stat info;
    file->size = fstat(file->descriptor, &info) == 0 ? info.st_size : 0;
    ssize_t length = pread(file->descriptor, bytes, sizeof bytes,
                           file->size > FOOTER_BYTES ? file->size - FOOTER_BYTES : 0);
    file->footer_sum = checksum(bytes, length > 0 ? (size_t)length : 0);
}

static enum status start_reading(struct data_file *file, struct error *error)
{
    struct file_source *source = file->source;
    enum input_format format = source->decoding.format;
    format = format ? format : format_of_name(file->path);
    file->is_parquet = format == FORMAT_PARQUET || (!format && has_parquet_magic(file, 0));
    if (file->is_parquet) {
        note_footer(file);
        return STATUS_OK;
    }
    enum status status =
        input_open(file->descriptor, file->name, source->decoding.encoding, &file->input, error);
    if (!status)
        status = feed_open(source->decoder, file->name, &file->feed, error);
    struct stat info;
    bool regular = fstat(file->descriptor, &info) == 0 && S_ISREG(info.st_mode);
    if (!status)
        feed_set_file(file->feed, format, regular && !source->settings.follow);
    return status;
}

enum status data_file_open(struct file_source *source, const char *path, struct data_file **file,
                           struct error *error)
{
    struct data_file *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->source = source;
    opened->path = strdup(path);
    /* A named pipe would not open until it had a writer. */
    opened->descriptor = strcmp(path, "/dev/stdin") == 0
                             ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum status status = opened->path ? STATUS_OK : error_no_memory(error);
    if (opened->descriptor < 0)
        status = error_set(error, STATUS_IO, "cannot open '%s': %s", path, strerror(errno));
    if (!status) {
        opened->name = pattern_short_name(source->pattern, opened->path);
        status = start_reading(opened, error);
    }
    if (status)
        data_file_close(opened);
    else
        *file = opened;
    return status;
}

void data_file_close(struct data_file *file)
{
    if (!file)
        return;
    harvest_free(&file->harvest);
    parquet_close(file->parquet);
    feed_discard(file->feed);
    input_close(file->input);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    free(file);
}

static enum status read_parquet(struct data_file *file, struct piece *piece, struct error *error)
{
    struct file_source *source = file->source;
    enum status status = file->parquet
                             ? STATUS_OK
                             : parquet_open(&source->parquet, file->path, file->name,
                                            source->intake->schema, false, &file->parquet, error);
    harvest_clear(&file->harvest);
    if (!status && file->row < parquet_row_count(file->parquet)) {
        status = parquet_read(file->parquet, &file->row, &file->harvest, error);
        piece->found = true;
    }
    if (status)
        return status;
    piece->harvest = &file->harvest;
    piece->state = file->row < parquet_row_count(file->parquet) ? INPUT_FLOWING : INPUT_DRY;
    return harvest_finish(&file->harvest, &piece->arrival, error);
}

static enum status end_text(struct data_file *file, bool complete, struct error *error)
{
    if (input_is_cut_short(file->input))
        return complete ? error_set(error, STATUS_INVALID, "%s is damaged: it ends too early",
                                    file->name)
                        : STATUS_OK;
    if (complete)
        feed_end_line(file->feed);
    return STATUS_OK;
}

enum status take_held_rows(struct file_source *source, struct piece *piece, struct error *error)
{
    struct decoded decoded = {0};
    enum status status =
        source->decoder ? decoder_take(source->decoder, &decoded, error) : STATUS_OK;
    piece->found = decoded.found;
    piece->arrival = decoded.arrival;
    piece->harvest = decoded.arrival.context;
    return status;
}

enum status data_file_read(struct data_file *file, struct read_plan plan, struct piece *piece,
                           struct error *error)
{
    *piece = (struct piece){0};
    if (file->is_parquet)
        return read_parquet(file, piece, error);
    struct decoder *decoder = file->source->decoder;
    bool full = false;
    enum status status = decoder_work(decoder, &full, error);
    for (size_t length = 0; !status && !full && !piece->state && length < plan.most;) {
        struct db_text text;
        status = input_read(file->input, &text, &piece->state, error);
        length += text.length;
        if (!status)
            status = feed_add(file->feed, text.bytes, text.length, error);
        if (!status && (piece->state == INPUT_DRY || piece->state == INPUT_ENDED))
            status = end_text(file, plan.complete || piece->state == INPUT_ENDED, error);
        if (!status)
            status = decoder_work(decoder, &full, error);
    }
    if (full)
        piece->state = INPUT_FLOWING;
    if (!status && plan.holds_back && piece->state == INPUT_DRY)
        return STATUS_OK;
    struct error other;
    enum status taken = take_held_rows(file->source, piece, status ? &other : error);
    piece->arrival.more_follows = piece->found && full && !status;
    return status ? status : taken;
}

bool data_file_has_rest(const struct data_file *file)
{
    return file->feed && (feed_has_rest(file->feed) || input_is_cut_short(file->input) ||
                          feed_awaits_end(file->feed));
}

bool data_file_awaits_end(const struct data_file *file)
{
    return file && file->feed && !feed_has_rest(file->feed) && feed_awaits_end(file->feed);
}

static json_t *pack_fingerprint(int64_t end, uint32_t sum)
{
    return json_pack("{sIsI}", "seen", (json_int_t)end, "crc32", (json_int_t)sum);
}

json_t *data_file_save(const struct data_file *file, const struct place *place)
{
    json_t *saved = NULL;
    bool whole = false;
    if (file->is_parquet) {
        saved = pack_fingerprint(file->size, file->footer_sum);
        whole = !json_object_set_new(saved, "row", json_integer(place ? place->offset : file->row));
    } else {
        struct place end = feed_place(file->feed);
        struct db_text recent = feed_recent_bytes(file->feed);
        saved = pack_fingerprint(end.offset, checksum(recent.bytes, recent.length));
        whole = feed_save(file->feed, place, saved);
    }
    if (!whole)
        json_decref(saved);
    return whole ? saved : NULL;
}

bool data_file_saved_nothing(const json_t *saved)
{
    return json_integer_value(json_object_get(saved, "seen")) == 0;
}

enum status data_file_restore(struct data_file *file, const json_t *saved, bool *same,
                              struct error *error)
{
    int64_t seen = json_integer_value(json_object_get(saved, "seen"));
    int64_t sum = json_integer_value(json_object_get(saved, "crc32"));
    *same = data_file_saved_nothing(saved);
    if (*same)
        return STATUS_OK;
    if (file->is_parquet || json_object_get(saved, "row")) {
        *same = file->is_parquet && seen == file->size && sum == file->footer_sum;
        file->row = json_integer_value(json_object_get(saved, "row"));
        return STATUS_OK;
    }
    struct text before = {0};
    int64_t offset = feed_saved_offset(saved);
    enum status status = input_seek(file->input, seen, FINGERPRINT_BYTES, &before, same, error);
    *same = !status && *same && sum == checksum(before.bytes, before.length);
    if (*same && offset != seen)
        status = input_seek(file->input, offset, FINGERPRINT_BYTES, &before, same, error);
    if (!status && *same)
        status =
            feed_restore(file->feed, saved, (struct db_text){before.bytes, before.length}, error);
    text_free(&before);
    return status;
}
