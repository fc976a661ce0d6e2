/* Requests are counted by their route's pattern and never by their path, so that no client can
 * make the number of series grow. */
#include "server/tally.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    STATUS_COUNT = 600,
};

static const char *const bounds[] = {"0.005", "0.025", "0.1", "0.5", "2.5", "10", "60", "+Inf"};
static const double bounds_s[] = {0.005, 0.025, 0.1, 0.5, 2.5, 10, 60};

struct route_counts {
    _Atomic uint64_t by_status[STATUS_COUNT];
    _Atomic uint64_t by_duration[COUNT_OF(bounds)];
    _Atomic uint64_t total_us;
};

struct tally {
    size_t route_count;
    struct route_counts routes[]; /* and one more, for requests that had none */
};

struct tally *tally_create(void)
{
    size_t count = 0;
    while (routes[count].path)
        count++;
    struct tally *tally = calloc(1, sizeof *tally + (count + 1) * sizeof *tally->routes);
    if (tally)
        tally->route_count = count;
    return tally;
}

void tally_add(struct tally *tally, const struct route *route, int status, double seconds)
{
    struct route_counts *counts =
        &tally->routes[route ? (size_t)(route - routes) : tally->route_count];
    size_t bucket = 0;
    while (bucket < COUNT_OF(bounds_s) && seconds > bounds_s[bucket])
        bucket++;
    counts->by_status[status > 0 && status < STATUS_COUNT ? status : 0]++;
    counts->by_duration[bucket]++;
    counts->total_us += (uint64_t)(seconds * 1e6);
}

/* Up to its last label, for the caller to end. */
static void begin_sample(struct text *out, const char *suffix, const struct route *route)
{
    text_add(out, "sightline_http_request%s{method=\"%s\",route=\"%s\"", suffix,
             route->path ? route->method : "", route->path ? route->path : "");
}

static void write_durations(struct route_counts *counts, const struct route *route,
                            struct text *out)
{
    uint64_t totals[COUNT_OF(bounds)];
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        total += counts->by_duration[i];
        totals[i] = total;
    }
    if (total == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        begin_sample(out, "_duration_seconds_bucket", route);
        text_add(out, ",le=\"%s\"} %" PRIu64 "\n", bounds[i], totals[i]);
    }
    uint64_t total_us = counts->total_us;
    begin_sample(out, "_duration_seconds_sum", route);
    text_add(out, "} %" PRIu64 ".%06" PRIu64 "\n", total_us / 1000000, total_us % 1000000);
    begin_sample(out, "_duration_seconds_count", route);
    text_add(out, "} %" PRIu64 "\n", total);
}

void tally_write(struct tally *tally, struct text *out)
{
    text_add(out, "# HELP sightline_http_requests_total Requests answered.\n"
                  "# TYPE sightline_http_requests_total counter\n");
    for (size_t i = 0; i <= tally->route_count; i++)
        for (int status = 0; status < STATUS_COUNT; status++) {
            uint64_t count = tally->routes[i].by_status[status];
            if (count == 0)
                continue;
            begin_sample(out, "s_total", &routes[i]);
            text_add(out, ",code=\"%d\"} %" PRIu64 "\n", status, count);
        }
    text_add(out, "# HELP sightline_http_request_duration_seconds Time until a reply began.\n"
                  "# TYPE sightline_http_request_duration_seconds histogram\n");
    for (size_t i = 0; i <= tally->route_count; i++)
        write_durations(&tally->routes[i], &routes[i], out);
}
