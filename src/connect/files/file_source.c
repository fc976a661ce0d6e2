/* The kind of source for paths, globs, folders and standard input. */
#include "connect/files/file_source.h"

#include "base/files.h"
#include "connect/decode/encoding.h"
#include "connect/files/data_file.h"
#include "connect/files/fixed_files.h"
#include "connect/files/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char stdin_path[] = "/dev/stdin";

static const struct option_def file_options[] = {
    {"follow", OPTION_BOOLEAN, .offset = offsetof(struct file_settings, follow)},
    {"speed", OPTION_NUMBER, offsetof(struct file_settings, speed), .min = 1e-3, .max = 1e9},
    {0},
};

json_t *json_of_path(const char *path)
{
    struct text text = {0};
    while (*path) {
        size_t length = strcspn(path, "\\");
        text_add_escaped(&text, (struct db_text){path, length});
        text_add(&text, "%s", path[length] ? "\\x5C" : "");
        path += length + (path[length] != '\0');
    }
    json_t *string = text.failed ? NULL : json_string(text.bytes);
    text_free(&text);
    return string;
}

char *path_of_json(const json_t *text)
{
    const char *from = json_string_value(text);
    char *path = from ? strdup(from) : NULL, *to = path;
    while (path && *from) {
        bool escaped = from[0] == '\\' && from[1] && from[2] && from[3];
        *to++ = escaped ? (char)strtol((char[]){from[2], from[3], '\0'}, NULL, 16) : *from;
        from += escaped ? 4 : 1;
    }
    if (path)
        *to = '\0';
    return path;
}

enum status file_source_deliver(struct file_source *source, struct arrival *arrival,
                                json_t *position, const char *member, struct error *error)
{
    bool whole = position && (!source->decoder || decoder_save(source->decoder, position)) &&
                 fixed_format_save(source->decoding.format, position);
    char *text = whole ? json_dumps(position, JSON_COMPACT) : NULL;
    if (text && member) {
        char *joined =
            path_format("{%s%s%s", member, json_object_size(position) ? "," : "", text + 1);
        free(text);
        text = joined;
    }
    json_decref(position);
    if (!text)
        return error_no_memory(error);
    enum status status = courier_wait(&source->courier, error);
    if (!status && arrival->more_follows && arrival->rows.count >= ARRIVAL_ROWS / 8 &&
        db_threads(source->spec->db) > 1)
        return courier_send(&source->courier, source->intake, arrival, text, error);
    arrival->position = text;
    if (!status)
        status = source->intake->deliver(source->intake->context, arrival, error);
    arrival->position = NULL;
    free(text);
    return status;
}

static bool claims(const struct source_spec *spec)
{
    return spec->url && !strstr(spec->url, "://");
}

static void close_source(void *reader)
{
    struct file_source *source = reader;
    data_file_close(source->pipe);
    decoder_close(source->decoder);
    db_worker_close(source->parquet.worker);
    db_worker_close(source->parquet.scanner);
    decode_settings_free(&source->decoding);
    text_list_free(&source->paths);
    json_decref(source->position);
    waker_close(&source->waker);
    free(source);
}

static enum status read_options(struct file_source *source, struct error *error)
{
    const struct source_spec *spec = source->spec;
    enum status status = options_take(file_options, spec->options, &source->settings, error);
    if (!status)
        status = decode_settings_read(spec->options, &source->decoding, error);
    if (!status && source->settings.follow && source->settings.speed > 0)
        return error_set(error, STATUS_INVALID, "a source takes follow or speed, but not both");
    if (!status && source->decoding.format != FORMAT_PARQUET)
        status = decoder_open(spec, &source->decoder, error);
    if (status || !spec->position)
        return status;
    source->position = json_loads(spec->position, JSON_ALLOW_NUL, NULL);
    if (!json_object_get(source->position, source->settings.follow ? "files" : "file"))
        return error_set(error, STATUS_INVALID, "the stored position of %s is damaged", spec->name);
    if (source->decoder)
        decoder_restore(source->decoder, source->position);
    return STATUS_OK;
}

static enum status open_pipe(struct file_source *source, struct error *error)
{
    if (source->decoding.format == FORMAT_PARQUET ||
        format_of_name(source->pattern) == FORMAT_PARQUET)
        return error_set(error, STATUS_INVALID, "Parquet cannot be read from a pipe");
    if (source->settings.speed > 0)
        return error_set(error, STATUS_INVALID, "speed is for files: a pipe has its own pace");
    return data_file_open(source, source->pattern, &source->pipe, error);
}

static enum status find_files(struct file_source *source, struct error *error)
{
    const char *pattern = source->pattern;
    enum status status = pattern_list(pattern, source->decoding.format, &source->paths, error);
    if (status || source->paths.count > 0 || source->position ||
        (source->settings.follow &&
         (source->spec->schema || format_is_fixed(source->decoding.format))))
        return status;
    struct stat info;
    if (pattern_is_many(pattern))
        error_format(error, STATUS_IO, "'%s' has no %s file", pattern,
                     source->decoding.format == FORMAT_AIS   ? "AIS"
                     : source->decoding.format == FORMAT_GPX ? "GPX"
                                                             : "CSV, JSON lines or Parquet");
    else
        error_format(error, STATUS_IO, "cannot open '%s': %s", pattern,
                     strerror(stat(pattern, &info) ? errno : EINVAL));
    if (source->settings.follow)
        error_hint(error, "to wait for it, give the columns, as in CREATE SOURCE s (ts TIMESTAMP, "
                          "speed DOUBLE) FROM ...; for recordings, add format = 'video'");
    return STATUS_IO;
}

static bool is_pipe(const char *path)
{
    struct stat info;
    if (strcmp(path, stdin_path) == 0)
        return fstat(STDIN_FILENO, &info) != 0 || !S_ISREG(info.st_mode);
    return stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
}

static enum status open_source(const struct source_spec *spec, void **reader, struct error *error)
{
    struct file_source *source = calloc(1, sizeof *source);
    if (!source)
        return error_no_memory(error);
    bool is_stdin = strcasecmp(spec->url, "stdin") == 0 || strcmp(spec->url, "-") == 0;
    source->spec = spec;
    source->pattern = is_stdin ? stdin_path : spec->url;
    source->parquet = (struct parquet_context){.spec = spec, .settings = &source->decoding};
    enum status status = waker_open(&source->waker, error);
    if (!status)
        status = read_options(source, error);
    source->parquet.is_slow = source->settings.speed > 0;
    if (!status && !source->decoding.format)
        status = fixed_format_find(source, error);
    if (!status)
        status = (is_pipe(source->pattern) ? open_pipe : find_files)(source, error);
    if (!status && !source->pipe && spec->schema && !source->position &&
        !format_is_fixed(source->decoding.format) &&
        db_schema_find(spec->schema, spec->time_column) >= 0)
        status = sample_files(source, NULL, error);
    if (status)
        close_source(source);
    else
        *reader = source;
    return status;
}

static enum source_ending ending(const void *reader)
{
    const struct file_source *source = reader;
    if (source->pipe || source->settings.speed > 0)
        return SOURCE_PACED;
    return source->settings.follow ? SOURCE_ENDLESS : SOURCE_FINITE;
}

static enum status infer(void *reader, char **columns, struct error *error)
{
    struct file_source *source = reader;
    *columns = NULL;
    if (format_is_fixed(source->decoding.format))
        return decoder_infer(source->decoder, columns, error);
    return (source->pipe ? pipe_infer : sample_files)(source, columns, error);
}

static enum status run(void *reader, const struct intake *intake, struct error *error)
{
    struct file_source *source = reader;
    source->intake = intake;
    if (source->pipe)
        return pipe_read(source, error);
    enum status status =
        source->decoder ? decoder_start(source->decoder, intake, error) : STATUS_OK;
    if (status)
        return status;
    status = (source->settings.follow ? follow_files : read_whole_files)(source, error);
    enum status last = courier_wait(&source->courier, error);
    courier_free(&source->courier);
    return last ? last : status;
}

static void stop(void *reader)
{
    waker_stop(&((struct file_source *)reader)->waker);
}

const struct source_def file_source = {
    .name = "file",
    .claims = claims,
    .options = (const struct option_def *const[]){file_options, decode_options, NULL},
    .open = open_source,
    .ending = ending,
    .infer = infer,
    .run = run,
    .stop = stop,
    .close = close_source,
};
