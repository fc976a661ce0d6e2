/* What a source that runs the detector makes of its options, for recordings and live cameras alike.
 */
#pragma once

#include "connect/video/camera_list.h"
#include "connect/video/ledger.h"
#include "sql/scan_function.h"

/* The engine's options that such a reader heeds too, since it sets the watermark itself. */
struct watermark_settings {
    int64_t lateness_us, idle_us;
};

/* Zero it to start. It must not move. */
struct scan_setup {
    const struct source_spec *spec;
    struct scan_settings scan;
    struct watermark_settings watermark;
    struct text_list track_attributes;
    struct kept_attributes attributes;
    struct camera_list list;
    struct ledger ledger;
    json_t *position;
    int threads;
};

/* track_attributes */
extern const struct option_def scan_setup_option_defs[];

/* Reads the options and the position. Close it after a failure too. */
enum status scan_setup_open(struct scan_setup *setup, const struct source_spec *spec,
                            struct error *error);
void scan_setup_close(struct scan_setup *setup);

/* Fills `attributes`, `list` and `threads`. */
enum status scan_setup_list_cameras(struct scan_setup *setup, struct error *error);

/* Without regions. It borrows from `setup`. */
struct scan_options scan_setup_options(const struct scan_setup *setup);

/* Loads the detector and the attributes' models, to refuse a bad one at once. */
enum status scan_setup_check_models(const struct scan_setup *setup, struct error *error);

/* As `run` starts. The query is run anew after a restart, and may by then give other columns. */
enum status scan_setup_start(struct scan_setup *setup, const struct intake *intake,
                             struct error *error);

/* False while CREATE SOURCE may yet fail. */
static inline bool scan_setup_has_source(const struct scan_setup *setup)
{
    return setup->ledger.intake || setup->spec->position;
}

/* A source_def's `infer`. */
enum status scan_setup_columns(const struct scan_setup *setup, char **columns, struct error *error);
