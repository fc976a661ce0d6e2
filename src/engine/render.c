#include "vision/render/render.h"

#include "base/clock.h"
#include "db/threads.h"
#include "engine/engine.h"
#include "sql/concepts/label_questions.h"
#include "sql/scan_function.h"
#include "vision/scan/label_cache.h"

struct render_settings {
    struct scan_settings scan;
    int64_t from_us, to_us, trail_us;
};

static const struct option_def render_option_defs[] = {
    {.name = "from", .type = OPTION_DURATION, .offset = offsetof(struct render_settings, from_us)},
    {.name = "to", .type = OPTION_DURATION, .offset = offsetof(struct render_settings, to_us)},
    {.name = "trail",
     .type = OPTION_DURATION,
     .offset = offsetof(struct render_settings, trail_us)},
    {0},
};

static enum status set_option(struct sightline_option given, struct render_settings *settings,
                              struct error *error)
{
    const struct option_def *option = option_find(render_option_defs, given.name);
    if (option)
        return option_set(option, given.value, settings, error);
    option = option_find(scan_option_defs, given.name);
    if (option)
        return option_set(option, given.value, &settings->scan, error);
    error_format(error, STATUS_INVALID, "render has no option '%s'", given.name);
    options_add_to_hint(scan_option_defs, error);
    options_add_to_hint(render_option_defs, error);
    return STATUS_INVALID;
}

/* Free `settings->scan` afterwards, whatever the outcome. */
static enum status read_settings(const struct sightline_option *options, size_t count,
                                 struct render_settings *settings, struct error *error)
{
    *settings = (struct render_settings){.to_us = INT64_MAX, .trail_us = 2 * SECOND_US};
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = set_option(options[i], settings, error);
    if (!status && settings->to_us < settings->from_us)
        status = error_set(error, STATUS_INVALID, "'to' (%g s) is before 'from' (%g s)",
                           to_seconds(settings->to_us), to_seconds(settings->from_us));
    return status;
}

enum sightline_status sightline_check_render_options(const struct sightline_option *options,
                                                     size_t option_count,
                                                     struct sightline_error *error)
{
    struct error failure;
    struct render_settings settings;
    enum status status = read_settings(options, option_count, &settings, &failure);
    options_free(scan_option_defs, &settings.scan);
    return engine_report(status, &failure, error);
}

static enum status resolve(struct session *session, struct scan_settings *scan, struct error *error)
{
    struct label_questions asked = {0};
    struct text_list labels = {0};
    struct text_list told = {0};
    struct error ignored; /* the scan will meet it too */
    enum status status = scan_settings_resolve(scan, session->site, &asked, error);
    if (!status && label_questions_any(&asked) &&
        !label_cache_find(scan->model, scan->label_file, &labels, &ignored))
        label_questions_check(&asked, session->site, &labels, &told, &session->monitor);
    label_questions_free(&asked);
    text_list_free(&labels);
    text_list_free(&told);
    return status;
}

enum sightline_status sightline_render(struct sightline *db, const char *input, const char *output,
                                       const struct sightline_option *options, size_t option_count,
                                       struct sightline_error *error)
{
    struct error failure;
    struct render_settings settings;
    if (engine_check_local(db, "rendering", &failure))
        return engine_report(failure.status, &failure, error);
    enum status status = read_settings(options, option_count, &settings, &failure);
    struct zone_focus focus;
    if (!status)
        status = engine_begin(db, &failure);
    if (!status && db->session.role != ROLE_ADMIN)
        status = error_set(&failure, STATUS_DENIED, "only an admin can render a file");
    if (!status)
        status = resolve(&db->session, &settings.scan, &failure);
    if (!status)
        status = scan_settings_focus(&settings.scan, db->session.site, &focus, &failure);
    if (!status) {
        struct render_options render = {
            .scan = scan_settings_options(&settings.scan, input),
            .output = output,
            .from_us = settings.from_us,
            .to_us = settings.to_us,
            .trail_us = settings.trail_us,
            .threads = db_full_threads(db->session.db),
        };
        render.scan.regions = zone_focus_finder(&focus);
        status = render_video(&render, &db->session.monitor, &failure);
    }
    options_free(scan_option_defs, &settings.scan);
    return engine_report(status, &failure, error);
}
