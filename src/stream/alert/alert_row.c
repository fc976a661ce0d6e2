/* Finds the camera, the time and the objects in a rule's row. */
#include "base/array.h"
#include "sql/pictures/pictures.h"
#include "stream/alert/alert.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* In order of preference. */
static const char *const time_columns[] = {"ts", "end_ts", "start_ts", "window_end",
                                           "window_start"};

enum status alert_check_columns(const struct db_schema *schema, struct error *error)
{
    ptrdiff_t camera = db_schema_find(schema, "camera");
    ptrdiff_t time = -1;
    for (size_t i = 0; time < 0 && i < COUNT_OF(time_columns); i++)
        time = db_schema_find(schema, time_columns[i]);
    bool has_camera = camera >= 0 && db_column_is_text(&schema->columns[camera]);
    if (has_camera && time >= 0 && strncmp(schema->columns[time].time_type, "TIMESTAMP", 9) == 0)
        return STATUS_OK;
    error_format(error, STATUS_SQL, "SAVE CLIP needs %s",
                 has_camera ? "a timestamp in the column ts, end_ts, start_ts or window_end"
                            : "the camera's name as text, in a column camera");
    error_hint(error, "put the rule on a materialized view that has it");
    return STATUS_SQL;
}

static json_t *find_field(json_t *row, const char *name)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(row, key, value)
    {
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return NULL;
}

static int64_t find_time(json_t *row, const char *name)
{
    const char *text = json_string_value(find_field(row, name));
    int64_t time_us = 0;
    return text && db_parse_timestamp(text, &time_us) && llabs(time_us) < WISH_MAX_US ? time_us
                                                                                      : NO_TIME;
}

static int64_t find_track(json_t *row, const char *name)
{
    const double greatest_exact = 0x1p53;
    json_t *id = find_field(row, name);
    double value = json_is_number(id) ? json_number_value(id) : -1;
    return value >= 0 && value < greatest_exact ? (int64_t)value : -1;
}

static bool copy_text(json_t *row, const char *name, char **text)
{
    const char *value = json_string_value(find_field(row, name));
    *text = value ? strdup(value) : NULL;
    return *text || !value;
}

static void read_times(json_t *row, struct alert *alert)
{
    alert->ts_us = NO_TIME;
    for (size_t i = 0; alert->ts_us == NO_TIME && i < COUNT_OF(time_columns); i++)
        alert->ts_us = find_time(row, time_columns[i]);
    int64_t start_us = find_time(row, "start_ts");
    int64_t end_us = find_time(row, "end_ts");
    bool is_interval = start_us != NO_TIME && end_us >= start_us;
    alert->start_us = is_interval ? start_us : alert->ts_us;
    alert->end_us = is_interval ? end_us : alert->ts_us;
}

enum status alert_read(struct db_text row, int64_t firing, struct alert *alert, struct error *error)
{
    *alert = (struct alert){.firing = firing, .row = strndup(row.bytes, row.length)};
    /* A row that is nested too deeply to parse is still an alert, though with no camera. */
    json_t *fields =
        json_loadb(row.bytes, row.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    read_times(fields, alert);
    alert->track_ids[0] = find_track(fields, "track_id");
    alert->track_ids[1] = find_track(fields, "other_id");
    bool fits = alert->row && copy_text(fields, "camera", &alert->camera) &&
                copy_text(fields, "label", &alert->label);
    json_decref(fields);
    return fits ? STATUS_OK : error_no_memory(error);
}

void alert_free(struct alert *alert)
{
    free(alert->row);
    free(alert->camera);
    free(alert->label);
    *alert = (struct alert){0};
}
