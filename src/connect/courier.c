#include "connect/courier.h"

#include "base/background.h"

#include <stdlib.h>

static void *deliver(void *context)
{
    struct courier *courier = context;
    courier->status =
        courier->intake->deliver(courier->intake->context, &courier->arrival, &courier->error);
    harvest_clear(&courier->harvest);
    atomic_store(&courier->is_back, true);
    return NULL;
}

enum status courier_send(struct courier *courier, const struct intake *intake,
                         const struct arrival *arrival, char *position, struct error *error)
{
    struct harvest *full = arrival->context;
    struct harvest empty = courier->harvest;
    courier->harvest = *full;
    *full = empty;
    free(courier->position);
    courier->intake = intake;
    courier->arrival = *arrival;
    courier->arrival.context = &courier->harvest;
    courier->arrival.position = courier->position = position;
    atomic_store(&courier->is_back, false);
    enum status status = background_start(&courier->thread, deliver, courier, error);
    courier->is_out = !status;
    return status;
}

enum status courier_wait(struct courier *courier, struct error *error)
{
    if (!courier->is_out)
        return STATUS_OK;
    pthread_join(courier->thread, NULL);
    courier->is_out = false;
    if (courier->status)
        *error = courier->error;
    return courier->status;
}

void courier_free(struct courier *courier)
{
    harvest_free(&courier->harvest);
    free(courier->position);
    courier->position = NULL;
}
