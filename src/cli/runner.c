#include "cli/runner.h"

#include "cli/signals.h"

#include <errno.h>
#include <string.h>

static enum exit_status interrupted(void)
{
    console_say("", "interrupted");
    return EXIT_INTERRUPTED;
}

enum exit_status runner_conclude(enum sightline_status status, const struct sightline_error *error,
                                 const struct source *source)
{
    if (status == SIGHTLINE_ERROR_INTERRUPTED)
        return interrupted();
    if (status)
        report_error(error, source);
    return status ? EXIT_ERROR : EXIT_OK;
}

enum exit_status runner_flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_OK;
    int cause = errno;
    clearerr(stdout);
    if (signals_pending())
        return interrupted();
    if (cause == EPIPE)
        return EXIT_PIPE_CLOSED; /* the reader has all that it wants */
    console_say("error: cannot write to standard output: ", strerror(cause));
    return EXIT_ERROR;
}

/* Writes the rows that have come. Stops early if the stream fails, while errno still says why. */
static enum sightline_status write_batch(struct output *output, bool has_row)
{
    enum sightline_status status = SIGHTLINE_OK;
    while (has_row && !status) {
        status = output->style.format->row(output);
        output->rows_written++;
        if (status || ferror(output->stream) || signals_pending() ||
            sightline_rows_ready(output->result) == 0)
            break;
        status = sightline_next(output->result, &has_row, output->error);
    }
    return status;
}

static void allow_progress(struct runner *runner, const struct output_format *format)
{
    /* These leave their last line open for a comma, and progress would overwrite it. */
    if (!runner->rows_on_terminal || (format != &json_format && format != &geojson_format))
        console_pause(&runner->console, false);
}

static enum sightline_status write_rows(struct runner *runner, struct output *output,
                                        enum exit_status *flushed)
{
    const struct output_format *format = output->style.format;
    enum sightline_status status = SIGHTLINE_OK;
    for (bool has_row = true, first = true; has_row && !status && !*flushed; first = false) {
        status = sightline_next(output->result, &has_row, output->error);
        console_pause(&runner->console, true);
        if (!status && first && format->begin)
            status = format->begin(output);
        if (!status)
            status = write_batch(output, has_row);
        if (!status && !has_row && format->end)
            format->end(output);
        *flushed = runner_flush();
        allow_progress(runner, format);
    }
    return status;
}

/* The heading shows at once that the query runs. Cancelling is its usual end, so it is closed. */
static enum sightline_status write_live_rows(struct runner *runner, struct output *output,
                                             enum exit_status *flushed)
{
    const struct output_format *format = output->style.format;
    console_pause(&runner->console, true);
    enum sightline_status status = format->begin ? format->begin(output) : SIGHTLINE_OK;
    if (status)
        return status;
    *flushed = runner_flush();
    for (bool has_row = true; has_row && !status && !*flushed;) {
        status = sightline_next(output->result, &has_row, output->error);
        if (!status)
            status = write_batch(output, has_row);
        if (format->flush)
            format->flush(output);
        if ((status == SIGHTLINE_ERROR_INTERRUPTED || (!status && !has_row)) && format->end)
            format->end(output);
        *flushed = runner_flush();
    }
    return status;
}

static enum exit_status run_statement(struct runner *runner, const struct source *source)
{
    if (signals_pending())
        return interrupted();
    struct sightline_error error;
    struct output output = {.stream = stdout, .style = runner->style, .error = &error};
    enum exit_status flushed = EXIT_OK;
    console_begin_work(&runner->console);
    enum sightline_status status = sightline_query(runner->db, source->text + source->start,
                                                   source->length, &output.result, &error);
    if (!status)
        output.column_count = sightline_column_count(output.result);
    if (output.column_count > 0)
        status = sightline_is_live(output.result) ? write_live_rows(runner, &output, &flushed)
                                                  : write_rows(runner, &output, &flushed);
    if (output.column_count > 0 && output.style.format->release)
        output.style.format->release(&output);
    sightline_result_free(output.result);
    console_end_work(&runner->console);
    return flushed ? flushed : runner_conclude(status, &error, source);
}

enum exit_status runner_run(struct runner *runner, struct source *source, bool to_end)
{
    enum exit_status status = EXIT_OK;
    while (!status && source->start < source->text_length) {
        size_t left = source->text_length - source->start;
        source->length = sightline_statement_length(source->text + source->start, left);
        /* One that is too long already goes to the engine, to be refused. */
        if (!source->length && !to_end && left <= SIGHTLINE_MAX_STATEMENT)
            break;
        if (!source->length)
            source->length = left;
        status = run_statement(runner, source);
        source->start += source->length;
    }
    return status;
}

enum exit_status runner_finish(struct runner *runner)
{
    if (signals_pending())
        return EXIT_INTERRUPTED;
    struct sightline_error error;
    console_begin_work(&runner->console);
    enum sightline_status status = sightline_finish(runner->db, &error);
    console_end_work(&runner->console);
    return runner_conclude(status, &error, NULL);
}
