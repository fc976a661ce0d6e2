#include "cli/demo_site.h"

#include "base/files.h"
#include "cli/demo_samples.h"
#include "cli/demo_sql.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CAMERAS = 16,
};

static const char camera_table[] =
    "CREATE TABLE cameras (camera TEXT, url TEXT, title TEXT, tags TEXT[], longitude DOUBLE, "
    "latitude DOUBLE);";

/* The places are made up, so that the map has something to show. */
static const char places[] = "UPDATE cameras SET longitude = -0.9455 + rowid % 4 * 0.0011, "
                             "latitude = 51.4412 - rowid // 4 * 0.0007 + rowid % 2 * 0.0003;";

static const char common_views[] =
    "CREATE MATERIALIZED VIEW objects_by_minute WITH (retention = '1 day') AS "
    "SELECT window_start, camera, label, count(DISTINCT track_id) AS objects "
    "FROM tumble(site, ts, INTERVAL 1 MINUTE) GROUP BY ALL;";

static const char own_video_views[] =
    "CREATE ZONE \"Middle\" AS 'LINESTRING(0.5 0, 0.5 1)' WITH (units = 'fraction');"
    "CREATE MATERIALIZED VIEW middle AS SELECT * FROM crossings(site, 'Middle');"
    "CREATE RULE crossed_the_middle ON middle COOLDOWN INTERVAL 1 MINUTE PER (camera) "
    "DO SAVE CLIP WITH (before = '3 seconds', after = '3 seconds', retention = '1 hour');";

static void add_own_videos(const char *videos, struct text *cameras, struct text *views)
{
    text_add(cameras,
             "INSERT INTO cameras (camera, url) SELECT parse_filename(file, true), file FROM ");
    if (path_is_file(videos)) {
        text_add(cameras, "(SELECT ");
        text_add_string(cameras, videos);
        text_add(cameras, " AS file);");
    } else {
        text_add(cameras, "glob(");
        text_add_string(cameras, videos);
        text_add(cameras,
                 "%s) WHERE regexp_matches(file, '[.](mp4|mov|mkv|avi|webm|ts)$', 'i') "
                 "ORDER BY file LIMIT %d;",
                 path_is_folder(videos) ? " || '/*'" : "", MAX_CAMERAS);
    }
    text_add(views, "%s", own_video_views);
}

static void add_samples(const struct demo *demo, struct text *cameras, struct text *views)
{
    for (const struct demo_sample *sample = demo_samples; sample->file; sample++) {
        char *path = NULL;
        struct error error;
        if (demo_sample_find(sample, &demo->cancelled, &path, &error)) {
            if (error.status != STATUS_INTERRUPTED)
                console_say("warning: ", error.message);
        } else {
            text_add(cameras,
                     "INSERT INTO cameras (camera, title, tags, url) VALUES ('%s', '%s', ['%s'], ",
                     sample->camera, sample->title, sample->tag);
            text_add_string(cameras, path);
            text_add(cameras, ");");
            text_add(views, "%s", sample->sql);
            fprintf(stderr, "The camera %s plays footage of %s.\n", sample->camera, sample->credit);
        }
        free(path);
    }
}

static bool has_cameras(struct sightline *db)
{
    static const char sql[] = "FROM cameras";
    struct sightline_result *result = NULL;
    bool has_row = false;
    if (!sightline_query(db, sql, strlen(sql), &result, NULL))
        sightline_next(result, &has_row, NULL);
    sightline_result_free(result);
    return has_row;
}

static void add_source(struct text *sql, const char *model, const char *folder)
{
    char *recordings = path_format("%s/recordings", folder);
    sql->failed |= !recordings;
    text_add(sql,
             "%sCREATE SOURCE site FROM (FROM cameras) WITH (loop = true, retention = '1 hour', "
             "record_retention = '1 hour', record_max_size = '1 GB', record = ",
             places);
    text_add_string(sql, recordings ? recordings : "");
    if (model) {
        text_add(sql, ", model = ");
        text_add_string(sql, model);
    }
    text_add(sql, ");%s", common_views);
    free(recordings);
}

enum exit_status demo_site_create(struct demo *demo)
{
    const struct demo_site *site = demo->context;
    struct sightline *db = demo->db;
    const char *videos = site->videos;
    struct text sql = {0}, views = {0};
    text_add(&sql, "%s", camera_table);
    if (videos)
        add_own_videos(videos, &sql, &views);
    else
        add_samples(demo, &sql, &views);
    enum exit_status status = demo_sql_run(db, &sql);
    if (atomic_load(&demo->cancelled))
        status = EXIT_INTERRUPTED;
    if (!status && !has_cameras(db)) {
        console_say(videos ? "error: there is no video at " : "error: no sample could be fetched",
                    videos ? videos : "");
        console_say("hint: ", "give a video file, or a folder of them, with --video PATH");
        status = EXIT_ERROR;
    }
    if (!status) {
        add_source(&sql, site->model, demo->folder);
        status = demo_sql_run(db, &sql);
    }
    if (!status)
        status = demo_sql_run(db, &views);
    text_free(&views);
    return status;
}
