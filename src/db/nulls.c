#include "db/nulls.h"

#include <duckdb.h>

void db_vector_set_nulls(struct db_vector *vector, const uint32_t *flags, uint32_t flag,
                         size_t count)
{
    duckdb_vector_ensure_validity_writable((duckdb_vector)vector);
    uint64_t *validity = duckdb_vector_get_validity((duckdb_vector)vector);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t nulls = 0;
        for (size_t row = first; row < count && row < first + 64; row++)
            nulls |= (uint64_t)((flags[row] & flag) == 0) << (row - first);
        validity[first / 64] = ~nulls;
    }
}
