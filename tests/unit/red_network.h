/* Stands in for ONNX Runtime, which the thread sanitizer cannot see into, with a network that finds
 * red and counts its runs. */
#pragma once

#include "base/files.h"
#include "vision/box.h"
#include "vision/detect/network.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 160,
    CANDIDATES = 8,
};

static atomic_int runs, embedder_runs, networks_open;

/* If set, it is called for each run of the detector, and may fail it. */
static enum status (*on_detector_run)(struct error *error);

/* Any other network is the detector. */
#define EMBEDDER "c.y4m"

enum status network_open(const char *path, const struct network_options *options,
                         struct network **opened, struct error *error)
{
    (void)options, (void)error;
    networks_open++;
    *opened = strcmp(path_name(path), EMBEDDER) == 0 ? (struct network *)&embedder_runs : NULL;
    return STATUS_OK;
}

void network_close(struct network *network)
{
    (void)network;
    networks_open--;
}

struct network_shape network_shape(const struct network *network)
{
    (void)network;
    return (struct network_shape){SIDE, SIDE, false};
}

char *network_metadata(const struct network *network, const char *key)
{
    return !network && strcmp(key, "names") == 0 ? strdup("['red']") : NULL;
}

static void embed(const struct image_tensor *image, struct network_outputs *outputs)
{
    float *values = calloc(3, sizeof *values);
    for (int i = 0; i < 3 * SIDE * SIDE; i++)
        values[i / (SIDE * SIDE)] += image->data[i];
    *outputs = (struct network_outputs){{{"embedding", values, 2, {1, 3}, NULL, values}}, 1};
    embedder_runs++;
}

enum status network_run(const struct network *network, const struct image_tensor *image,
                        struct network_outputs *outputs, struct error *error)
{
    if (!network && on_detector_run && on_detector_run(error))
        return error->status;
    if (network) {
        embed(image, outputs);
        return STATUS_OK;
    }
    struct box red = {0};
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            struct box pixel = {(float)x, (float)y, 1, 1};
            if (image->data[y * SIDE + x] > 0.8F)
                red = red.w > 0 ? box_union(red, pixel) : pixel;
        }
    }
    const float column[] = {red.x + red.w / 2, red.y + red.h / 2, red.w, red.h, 0.9F};
    float *values = calloc(5 * CANDIDATES, sizeof *values);
    for (int i = 0; i < 5; i++)
        values[i * CANDIDATES] = column[i];
    *outputs =
        (struct network_outputs){{{"output", values, 3, {1, 5, CANDIDATES}, NULL, values}}, 1};
    runs += image->image_width > 0;
    return STATUS_OK;
}

void network_outputs_release(const struct network *network, struct network_outputs *outputs)
{
    (void)network;
    free(outputs->items[0].converted);
}

const char *network_runtime_version(void)
{
    return "none";
}
