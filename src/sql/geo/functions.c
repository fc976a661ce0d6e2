#include "sql/geo/functions.h"

#include "base/array.h"

enum status geo_functions_register(struct db *db, struct error *error)
{
    static enum status (*const parts[])(struct db *, struct error *) = {
        geography_type_register,  geojson_functions_register,  geometry_functions_register,
        globe_functions_register, transform_function_register, topology_functions_register,
        geojson_copy_register,    boxes_meet_register,
    };
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < COUNT_OF(parts); i++)
        status = parts[i](db, error);
    return status;
}
