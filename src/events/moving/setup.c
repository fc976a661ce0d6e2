#include "events/moving/setup.h"

enum status moving_read_length(const struct machine_setup *setup, const char *name,
                               struct length *length, struct error *error)
{
    const json_t *setting = json_object_get(setup->spec, name);
    if (!setting)
        return STATUS_OK;
    enum status status =
        length_read(setup->scale, name, machine_setting(setup, setting), length, error);
    return status || !length_is_zero(*length)
               ? status
               : error_set(error, STATUS_SQL, "%s must be above zero", name);
}

const char *moving_setting(const struct machine_setup *setup, const char *name)
{
    return machine_setting(setup, json_object_get(setup->spec, name));
}

const struct field *moving_field(const struct machine_setup *setup, const char *name,
                                 enum field_type type)
{
    return machine_field(setup, json_object_get(setup->spec, name), type);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is that of all machines
void moving_horizons(const void *state, int64_t horizons[HORIZON_COUNT])
{
    (void)state;
    (void)horizons;
}
