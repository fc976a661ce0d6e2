#include "events/machine.h"

#include "events/algebra/spec.h"
#include "events/chance/probable_fluent.h"
#include "events/identity/identities.h"
#include "events/moving/machines.h"
#include "events/recent_steps.h"
#include "events/rows/machine.h"
#include "events/scene/blanks.h"
#include "events/scene/lookout.h"
#include "events/scene/motion.h"
#include "events/scene/pairs.h"
#include "events/states/machines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct machine_def *const machines[] = {
    &rows_machine,
    &algebra_machine,
    &condition_machine,
    &fluent_machine,
    &interval_operation_machine,
    &probable_fluent_machine,
    &crossings_machine,
    &visits_machine,
    &blanks_machine,
    &motion_machine,
    &identities_machine,
    &pairs_machine,
    &recent_steps_machine,
    &geofence_machine,
    &nearby_machine,
    NULL,
};

const struct machine_def *machine_named(const char *name)
{
    for (size_t i = 0; name && machines[i]; i++)
        if (strcmp(machines[i]->name, name) == 0)
            return machines[i];
    return NULL;
}

static bool is_index(const json_t *number, size_t count)
{
    return json_is_integer(number) && (size_t)json_integer_value(number) < count;
}

const struct field *machine_field(const struct machine_setup *setup, const json_t *number,
                                  enum field_type type)
{
    if (!is_index(number, setup->field_count))
        return NULL;
    const struct field *field = &setup->fields[json_integer_value(number)];
    return type == FIELD_OTHER || field->type == type ? field : NULL;
}

const char *machine_setting(const struct machine_setup *setup, const json_t *number)
{
    return is_index(number, setup->setting_count) ? setup->settings[json_integer_value(number)]
                                                  : NULL;
}

enum status machine_read_threshold(const char *name, const char *text, double *threshold,
                                   struct error *error)
{
    struct length number;
    if (length_read((struct time_scale){TIME_FRACTION, 0}, name, text, &number, error) ||
        number.fraction > 1)
        return error_set(error, STATUS_SQL, "%s is %s, but it must be from 0 to 1", name,
                         text ? text : "NULL");
    *threshold = number.fraction * (1 - pow(10, -THRESHOLD_DIGITS));
    return STATUS_OK;
}

enum status machine_keep_plan(const void *plan, size_t size, void **kept, struct error *error)
{
    *kept = malloc(size);
    if (!*kept)
        return error_no_memory(error);
    memcpy(*kept, plan, size);
    return STATUS_OK;
}

enum status machine_bad_spec(struct error *error)
{
    return error_set(error, STATUS_SQL, "this function is for Sightline's own use");
}

enum status machine_too_many(size_t max_partial, struct error *error)
{
    error_format(error, STATUS_LIMIT, "the pattern would hold more than %zu partial matches",
                 max_partial);
    error_hint(error, "shorten WITHIN or narrow the conditions; a view can be made anew with a "
                      "larger max_partial_matches");
    return STATUS_LIMIT;
}
