/* snapshot, crop, clip and heatmap: from a camera and a time to the recording, and to a picture. */
#pragma once

#include "db/options.h"
#include "vision/render/footage.h"

struct session;
struct pictures;
struct db_worker;

/* About 30,000 years either way, so that no sum of times overflows. */
#define WISH_MAX_US INT64_C(1000000000000000000)

/* The footage that a picture needs. */
struct footage_wish {
    const char *camera;
    struct scan_bounds ts_us;
    bool one_frame;   /* the first at or after `ts_us.min`, in place of all within */
    bool objects;     /* with their trails */
    bool by_track;    /* it matters which scan the ids are from */
    int64_t slack_us; /* with `one_frame`: all within this of the time will do, and are wanted */

    /* The user's own word on where it is. */
    const char *recording;
    struct optional_time started_at;
    double fps;
};

/* The video sources, which are in a layer above. */
struct footage_sources {
    /* Whether a statement on that connection is a view's or a rule's, and what cancels it if so. */
    bool (*is_live)(void *context, const struct db_worker *caller, const atomic_bool **cancelled);
    /* Sets `*known` if one has the camera, also if it then fails. It must not take the engine's
     * lock. */
    enum status (*find)(void *context, const struct footage_wish *wish, bool live,
                        struct footage *footage, bool *known, struct error *error);
    void *context;
};

/* For the first session, also registers the functions. Destroy the result after its handle. */
enum status pictures_create(struct session *session, struct pictures **pictures,
                            struct error *error);
void pictures_destroy(struct pictures *pictures);

void pictures_use_sources(struct pictures *pictures, struct footage_sources sources);

enum statement_outcome {
    STATEMENT_FAILED,
    STATEMENT_GAVE_ROWS,
    STATEMENT_STORED_ROWS,
};

/* Takes the statement's scans, which may be NULL, so that later ones can picture its rows. */
void pictures_end_statement(struct pictures *pictures, struct scan_set *scans,
                            enum statement_outcome outcome);
