#include "sql/access/tokens.h"
#include "sql/concepts/concepts.h"
#include "sql/models/models.h"
#include "sql/scene/calibrations.h"
#include "sql/site/site.h"
#include "sql/zones/zones.h"

const struct site_kind *const site_kinds[] = {
    &zone_kind, &calibration_kind, &concept_kind, &model_site_kind, &access_token_kind, NULL,
};
