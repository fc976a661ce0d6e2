/* Studies a source's files before it is made. Files that are read whole are studied whole if their
 * columns are to be inferred, so that no row is rejected for want of a longer look. */
#include "connect/files/data_file.h"

enum {
    STEP_BYTES = 1 << 17,
    FOLLOWED_SAMPLE_BYTES = 64 << 20,
};

struct sample {
    struct file_source *source;
    bool infers;
    size_t steps;
    struct text_list parquet_paths;
};

static bool is_enough(const struct sample *sample)
{
    const struct file_source *source = sample->source;
    if (sample->steps == 0 || (sample->infers && !source->settings.follow))
        return false;
    return (!sample->infers || sample->steps >= FOLLOWED_SAMPLE_BYTES / STEP_BYTES) &&
           !decoder_survey_has_doubts(source->decoder);
}

static enum status sample_text(struct sample *sample, struct data_file *file, struct error *error)
{
    struct file_source *source = sample->source;
    struct piece piece = {0};
    enum status status = STATUS_OK;
    while (!status && piece.state == INPUT_FLOWING && !is_enough(sample)) {
        if (monitor_cancelled(&source->spec->monitor) || waker_stopped(&source->waker))
            return error_interrupted(error);
        struct read_plan plan = {.complete = !source->settings.follow, .most = STEP_BYTES};
        status = data_file_read(file, plan, &piece, error);
        sample->steps++;
    }
    return status;
}

static enum status sample_parquet(struct sample *sample, struct data_file *file,
                                  struct error *error)
{
    struct file_source *source = sample->source;
    if (source->settings.follow && data_file_lacks_footer(file))
        return STATUS_OK;
    if (!text_list_add(&sample->parquet_paths, file->path))
        return error_no_memory(error);
    return sample->infers ? STATUS_OK
                          : parquet_open(&source->parquet, file->path, file->name,
                                         source->spec->schema, true, &file->parquet, error);
}

static enum status sample_all(struct sample *sample, struct error *error)
{
    struct file_source *source = sample->source;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < source->paths.count && !is_enough(sample); i++) {
        struct data_file *file = NULL;
        status = data_file_open(source, source->paths.items[i], &file, error);
        if (!status)
            status = (file->is_parquet ? sample_parquet : sample_text)(sample, file, error);
        data_file_close(file);
        if (!sample->infers && sample->parquet_paths.count > 0)
            break;
    }
    return status;
}

enum status sample_files(struct file_source *source, char **columns, struct error *error)
{
    struct sample sample = {.source = source, .infers = columns != NULL};
    enum status status = source->decoder ? decoder_begin_survey(source->decoder, error) : STATUS_OK;
    if (!status)
        status = sample_all(&sample, error);
    bool from_parquet = columns && sample.parquet_paths.count > 0;
    if (!status && source->decoder)
        status = decoder_end_survey(source->decoder, !source->settings.follow,
                                    from_parquet ? NULL : columns, error);
    if (!status && from_parquet)
        status = parquet_infer(&source->parquet, &sample.parquet_paths, columns, error);
    text_list_free(&sample.parquet_paths);
    if (status || !columns || *columns)
        return status;
    error_format(error, STATUS_INVALID, "'%s' has no row yet to infer the columns from",
                 source->pattern);
    error_hint(error, "give them, as in CREATE SOURCE s (ts TIMESTAMP, speed DOUBLE) FROM ...");
    return STATUS_INVALID;
}
