#include "cli/demo_samples.h"

#include "base/files.h"
#include "cli/console.h"

#include <stdlib.h>

enum {
    STALL_SECONDS = 20,
};

const struct demo_sample demo_samples[] = {
    {.file = "vtest.avi",
     .download = {"https://raw.githubusercontent.com/opencv/opencv/4.6.0/samples/data/vtest.avi",
                  8131690, "45cddc9490be69345cbdab64ca583be65987e864ca408038e648db99e10516cf",
                  STALL_SECONDS, NULL},
     .credit = "PETS 2009, University of Reading",
     .camera = "campus",
     .title = "Campus road",
     .tag = "outdoor",
     .sql =
         "CREATE ZONE \"Junction\" ON campus AS 'LINESTRING(0.64 0.27, 0.56 0.72)'"
         " WITH (units = 'fraction');"
         "CREATE ZONE \"Lawn\" ON campus AS"
         " 'POLYGON((0.02 0.62, 0.45 0.66, 0.85 0.98, 0.02 0.98, 0.02 0.62))'"
         " WITH (units = 'fraction');"
         "CREATE MATERIALIZED VIEW junction AS SELECT * FROM crossings(site, 'Junction')"
         " WHERE camera = 'campus' AND is_a(label, 'person');"
         "CREATE MATERIALIZED VIEW lawn AS SELECT * FROM crossings(site, 'Lawn')"
         " WHERE camera = 'campus' AND direction = 'in' AND is_a(label, 'person');"
         "CREATE RULE on_the_lawn ON lawn COOLDOWN INTERVAL 30 SECONDS"
         " DO SAVE CLIP WITH (before = '3 seconds', after = '3 seconds', retention = '1 hour');"},
    {.file = "one-by-one.mp4",
     .download = {"https://raw.githubusercontent.com/intel-iot-devkit/sample-videos/"
                  "57978890822836f2b4743852f04f62fc511757e4/one-by-one-person-detection.mp4",
                  3291918, "a5964aa259099a482a8b360ffc2c57b5a30f84d5919236a4dad01f8e929ac07c",
                  STALL_SECONDS, NULL},
     .credit = "Intel, CC BY 4.0",
     .camera = "reception",
     .title = "Reception",
     .tag = "indoor",
     .sql =
         "CREATE ZONE \"Desk\" ON reception AS"
         " 'POLYGON((0.45 0.6, 0.75 0.6, 0.8 0.97, 0.4 0.97, 0.45 0.6))' WITH (units = 'fraction');"
         "CREATE MATERIALIZED VIEW visitors AS SELECT * FROM crossings(site, 'Desk')"
         " WHERE camera = 'reception' AND direction = 'in' AND is_a(label, 'person');"
         "CREATE RULE visitor_waiting ON visitors COOLDOWN INTERVAL 1 MINUTE"
         " DO NOTIFY 'console' WITH (retention = '1 hour');"},
    {0},
};

enum status demo_sample_find(const struct demo_sample *sample, const atomic_bool *cancelled,
                             char **path, struct error *error)
{
    char *folder = NULL;
    if (user_cache_folder("samples", &folder, error))
        return error->status;
    *path = path_format("%s/%s", folder, sample->file);
    free(folder);
    if (!*path)
        return error_no_memory(error);
    if (!download_is_present(&sample->download, *path))
        console_say("Fetching the sample ", sample->file);
    return download_file(&sample->download, *path, &(struct monitor){.cancelled = cancelled},
                         error);
}
