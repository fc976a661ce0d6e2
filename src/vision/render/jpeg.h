/* A picture as a JPEG in memory, as a player shows it and with nothing drawn on it. */
#pragma once

#include "base/error.h"
#include "vision/video/picture.h"

#include <libavcodec/packet.h>

/* It is scaled down to `max_width`, but never up. The caller frees the packet. */
enum status jpeg_encode(const struct picture *picture, int max_width, AVPacket **jpeg,
                        struct error *error);
