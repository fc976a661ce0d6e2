/* One copy of each model, for all the cameras that use it. */
#pragma once

#include "vision/scan/analysis.h"
#include "vision/scan/attribute_pass.h"
#include "vision/scan/attribute_set.h"
#include "vision/scan/scan_set.h"

#include <pthread.h>

struct model_shelf {
    pthread_mutex_t lock;
    struct shelved_model *first;
    struct meter_shelf meters; /* they go with the last model */
};

/* What one camera looks with. */
struct outfit {
    const struct model *model;
    bool *wanted_labels; /* NULL for all */
    struct regions regions;
    struct meter_list meters;
};

void model_shelf_init(struct model_shelf *shelf);
void model_shelf_destroy(struct model_shelf *shelf);

/* Fills a zeroed outfit, which must be returned after a failure too. Safe from any thread. */
enum status model_shelf_lend(struct model_shelf *shelf, const struct scan_options *options,
                             const char *camera, const struct monitor *monitor,
                             struct outfit *outfit, struct error *error);
void model_shelf_return(struct model_shelf *shelf, struct outfit *outfit);
