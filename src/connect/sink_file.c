/* A file of CSV, JSON lines, GeoJSON or XML that grows. Its position is where the next row belongs.
 * After a crash the file may go on past that, with rows that are about to be sent again. Those are
 * compared rather than written, so none is there twice, and one that was cut short is completed. */
#include "base/array.h"
#include "base/files.h"
#include "base/shape_files.h"
#include "base/text.h"
#include "connect/feature_collection.h"
#include "connect/sink.h"
#include "connect/sink_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 16384,
    NO_END = -1,
};

struct file_settings {
    bool append;
};

static const struct option_def file_options[] = {
    {.name = "append", .type = OPTION_BOOLEAN, .offset = offsetof(struct file_settings, append)},
    {0},
};

struct file_writer {
    const char *path;
    struct file_settings settings;
    enum sink_format format;
    int file;  /* or -1 */
    off_t end; /* of the last row that is known to be ours, or NO_END */
    bool unsynced;
    struct feature_collection collection; /* the present parcel, if the file is one */
};

static enum status find_format(const char *path, enum sink_format *format, struct error *error)
{
    static const struct {
        const char *extension;
        enum sink_format format;
    } formats[] = {{".csv", SINK_CSV},          {".jsonl", SINK_JSONL}, {".ndjson", SINK_JSONL},
                   {".json", SINK_JSONL},       {".xml", SINK_XML},     {".geojson", SINK_GEOJSON},
                   {".geojsonl", SINK_GEOJSONL}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(path_extension(path), formats[i].extension) == 0) {
            *format = formats[i].format;
            return STATUS_OK;
        }
    error_format(error, STATUS_INVALID, "the name '%s' does not say which format to write",
                 path_name(path));
    error_hint(
        error,
        "end it with .csv, .jsonl, .xml, .geojson or .parquet, or add WITH (format = 'csv')");
    return STATUS_INVALID;
}

static enum status file_open(const struct sink_spec *spec, struct sink_needs *needs, void **writer,
                             struct error *error)
{
    struct file_settings settings = {0};
    enum status status = options_take(file_options, spec->options, &settings, error);
    if (!status && !spec->format_given)
        status = find_format(spec->url, &needs->format, error);
    if (status)
        return status;
    if (needs->format == SINK_GEOJSON && shape_file_of(spec->url, NULL) == SHAPE_FILE_GEOJSON_LINES)
        needs->format = SINK_GEOJSONL;
    struct file_writer *opened = malloc(sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    *opened = (struct file_writer){
        .path = spec->url,
        .settings = settings,
        .format = needs->format,
        .file = -1,
        .end = spec->position ? strtoll(spec->position, NULL, 10) : NO_END,
    };
    needs->for_spreadsheets = true;
    *writer = opened;
    return STATUS_OK;
}

static void let_go(struct file_writer *writer)
{
    if (writer->file >= 0)
        close(writer->file);
    writer->file = -1;
}

static bool write_at(struct file_writer *writer, off_t at, struct db_text text)
{
    writer->unsynced = true;
    for (size_t done = 0; done < text.length;) {
        ssize_t count =
            pwrite(writer->file, text.bytes + done, text.length - done, at + (off_t)done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

/* How many of the text's first bytes the file has at that place. */
static size_t count_same(int file, off_t at, struct db_text text)
{
    char block[BLOCK_BYTES];
    size_t same = 0;
    while (same < text.length) {
        size_t left = text.length - same;
        ssize_t count =
            pread(file, block, left < sizeof block ? left : sizeof block, at + (off_t)same);
        if (count <= 0)
            break;
        for (ssize_t i = 0; i < count; i++, same++)
            if (block[i] != text.bytes[same])
                return same;
    }
    return same;
}

static bool has_at(int file, off_t at, struct db_text text)
{
    return at >= 0 && count_same(file, at, text) == text.length;
}

/* A loss of power can leave a file longer than what reached the disk. */
static bool is_zeros_from(int file, off_t at)
{
    char block[BLOCK_BYTES];
    ssize_t count = 0;
    for (; (count = pread(file, block, sizeof block, at)) > 0; at += count)
        for (ssize_t i = 0; i < count; i++)
            if (block[i])
                return false;
    return count == 0;
}

static enum status refuse_foreign(const struct file_writer *writer, struct error *error)
{
    error_format(error, STATUS_INVALID,
                 "'%s' does not have this sink's format and columns, so it is left as it is",
                 writer->path);
    error_hint(error, "move it away, or choose another name");
    return STATUS_INVALID;
}

/* The header may end with CRLF, where a spreadsheet has saved the file. */
static bool starts_like_ours(const struct file_writer *writer, struct db_text header)
{
    if (writer->format == SINK_JSONL || writer->format == SINK_GEOJSONL)
        return has_at(writer->file, 0, (struct db_text){"{", 1});
    size_t same = count_same(writer->file, 0, header);
    return same == header.length ||
           (same + 1 == header.length &&
            has_at(writer->file, (off_t)same, (struct db_text){"\r\n", 2}));
}

static enum status start_file(struct file_writer *writer, const struct parcel *parcel, size_t has,
                              struct error *error)
{
    struct db_text rest = {parcel->header.bytes + has, parcel->header.length - has};
    if (!write_at(writer, (off_t)has, rest) ||
        !write_at(writer, (off_t)parcel->header.length, parcel->footer))
        return sink_path_fail(writer->path, error);
    sink_path_sync_folder(writer->path);
    writer->end = (off_t)parcel->header.length;
    return STATUS_OK;
}

/* Goes on after all that the file has, whoever wrote it. */
static enum status go_to_end(struct file_writer *writer, const struct parcel *parcel, off_t size,
                             struct error *error)
{
    size_t same = count_same(writer->file, 0, parcel->header);
    if ((off_t)same == size ||
        (same == parcel->header.length &&
         (off_t)(same + count_same(writer->file, (off_t)same, parcel->footer)) == size))
        return start_file(writer, parcel, same, error);
    off_t end = size - (off_t)parcel->footer.length;
    if (!starts_like_ours(writer, parcel->header) || !has_at(writer->file, end, parcel->footer))
        return refuse_foreign(writer, error);
    struct db_text line_feed = {"\n", 1};
    bool line_is_open = !parcel->footer.length && !has_at(writer->file, end - 1, line_feed);
    if (line_is_open && !write_at(writer, end, line_feed))
        return sink_path_fail(writer->path, error);
    writer->end = line_is_open ? end + 1 : end;
    return STATUS_OK;
}

static enum status take_file(struct file_writer *writer, const struct parcel *parcel,
                             struct error *error)
{
    /* Appending leaves no hole in a file that is emptied under us, but cannot replace a footer. */
    int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | (parcel->footer.length ? 0 : O_APPEND);
    struct stat info;
    if (stat(writer->path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(error, STATUS_IO, "cannot write '%s': it is not a regular file",
                         writer->path);
    writer->file = open(writer->path, flags, 0666);
    if (writer->file < 0)
        return sink_path_fail(writer->path, error);
    if (flock(writer->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        let_go(writer);
        return error_set(error, STATUS_IO,
                         "cannot write '%s': another sink or program is writing it", writer->path);
    }
    if (!starts_like_ours(writer, parcel->header))
        writer->end = NO_END;
    return STATUS_OK;
}

static bool was_moved_away(const struct file_writer *writer)
{
    struct stat named;
    struct stat held;
    return stat(writer->path, &named) != 0 || fstat(writer->file, &held) != 0 ||
           named.st_ino != held.st_ino || named.st_dev != held.st_dev;
}

static enum status find_size(const struct file_writer *writer, off_t *size, struct error *error)
{
    *size = lseek(writer->file, 0, SEEK_END);
    return *size < 0 ? sink_path_fail(writer->path, error) : STATUS_OK;
}

/* Leaves the file that now has our name open, and `end` within it. */
static enum status attach(struct file_writer *writer, const struct parcel *parcel, off_t *size,
                          struct error *error)
{
    if (writer->file >= 0 && was_moved_away(writer)) {
        fsync(writer->file);
        let_go(writer);
        writer->end = NO_END;
    }
    enum status status = writer->file < 0 ? take_file(writer, parcel, error) : STATUS_OK;
    if (!status)
        status = find_size(writer, size, error);
    if (status || (writer->end != NO_END && writer->end <= *size))
        return status;
    writer->end = NO_END;
    status = go_to_end(writer, parcel, *size, error);
    return status ? status : find_size(writer, size, error);
}

static enum status file_begin(void *context, const struct parcel *empty, struct error *error)
{
    struct file_writer *writer = context;
    off_t size = 0;
    if (writer->format == SINK_GEOJSON)
        empty = feature_collection_take(&writer->collection, empty);
    enum status status = empty ? take_file(writer, empty, error) : error_no_memory(error);
    if (!status)
        status = find_size(writer, &size, error);
    bool has_no_rows = size == 0 || (size == (off_t)(empty->header.length + empty->footer.length) &&
                                     has_at(writer->file, 0, empty->header));
    if (!status && !has_no_rows && !writer->settings.append) {
        error_format(error, STATUS_INVALID, "'%s' exists already, and a sink overwrites nothing",
                     writer->path);
        error_hint(error, "remove it, choose another name, or add WITH (append = true)");
        return STATUS_INVALID;
    }
    return status ? status : go_to_end(writer, empty, size, error);
}

/* Passes over the rows that the file has at `end`. `*partial` is how much it has of the next. */
static void skip_written(struct file_writer *writer, const struct parcel *parcel, size_t *rows,
                         size_t *partial)
{
    feature_collection_place(&writer->collection, 0, writer->end);
    struct db_text all = {parcel->bytes, parcel->starts[parcel->count]};
    size_t same = count_same(writer->file, writer->end, all);
    while (*rows < parcel->count && parcel->starts[*rows + 1] <= same)
        ++*rows;
    writer->end += (off_t)parcel->starts[*rows];
    *partial = same - parcel->starts[*rows];
}

/* Writes from row `first` on, but for its `partial` bytes. A failure leaves only whole rows. */
static enum status write_rows(struct file_writer *writer, const struct parcel *parcel, size_t first,
                              size_t partial, struct error *error)
{
    feature_collection_place(&writer->collection, first, writer->end);
    size_t length = parcel->starts[parcel->count] - parcel->starts[first];
    struct db_text rest = {parcel->bytes + parcel->starts[first] + partial, length - partial};
    bool written = false;
    if (parcel->footer.length) {
        /* In one call, so that the document is unfinished for as short a time as can be. */
        struct text both = {0};
        text_add_bytes(&both, rest.bytes, rest.length);
        text_add_bytes(&both, parcel->footer.bytes, parcel->footer.length);
        written = !both.failed && write_at(writer, writer->end + (off_t)partial,
                                           (struct db_text){both.bytes, both.length});
        text_free(&both);
    } else {
        written = write_at(writer, writer->end + (off_t)partial, rest);
    }
    if (written) {
        writer->end += (off_t)length;
        return STATUS_OK;
    }
    enum status status = sink_path_fail(writer->path, error);
    if (ftruncate(writer->file, writer->end + (off_t)parcel->footer.length) == 0)
        write_at(writer, writer->end, parcel->footer);
    return status;
}

static enum status file_send(void *context, const struct parcel *parcel, struct receipt *receipt,
                             struct error *error)
{
    struct file_writer *writer = context;
    if (writer->format == SINK_GEOJSON)
        parcel = feature_collection_take(&writer->collection, parcel);
    if (!parcel)
        return error_no_memory(error);
    off_t footer = (off_t)parcel->footer.length;
    off_t size = 0;
    size_t partial = 0;
    enum status status = attach(writer, parcel, &size, error);
    if (status)
        return status;
    if (size > writer->end + footer)
        skip_written(writer, parcel, &receipt->taken, &partial);
    off_t known = writer->end + (off_t)partial;
    if (size > known + footer) {
        writer->unsynced = true; /* the run that wrote them may not have got so far */
        if (receipt->taken == parcel->count)
            return STATUS_OK;
        if (is_zeros_from(writer->file, known + footer)) {
            if (ftruncate(writer->file, known) != 0)
                return sink_path_fail(writer->path, error);
        } else {
            partial = 0;
            status = go_to_end(writer, parcel, size, error);
        }
    }
    return status ? status : write_rows(writer, parcel, receipt->taken, partial, error);
}

static enum status file_checkpoint(void *context, char **position, struct error *error)
{
    struct file_writer *writer = context;
    if (writer->file >= 0 && writer->unsynced && fsync(writer->file) != 0)
        return sink_path_fail(writer->path, error);
    writer->unsynced = false;
    *position = path_format("%lld", (long long)writer->end);
    return *position ? STATUS_OK : error_no_memory(error);
}

static void file_close(void *context)
{
    struct file_writer *writer = context;
    feature_collection_free(&writer->collection);
    let_go(writer);
    free(writer);
}

const struct sink_def file_sink = {
    .name = "file",
    .claims = sink_path_is_local,
    .options = (const struct option_def *const[]){file_options, NULL},
    .formats = SINK_TEXT_FORMATS,
    .settle_url = sink_path_settle,
    .open = file_open,
    .begin = file_begin,
    .send = file_send,
    .checkpoint = file_checkpoint,
    .close = file_close,
};
