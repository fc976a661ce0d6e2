#include "sql/scene/functions.h"

enum status scene_functions_register(struct db *db, struct site *site, struct error *error)
{
    enum status status = ground_functions_register(db, site, error);
    if (!status)
        status = zone_shape_register(db, site, error);
    return status ? status : pair_functions_register(db, site, error);
}
