/* Puts a camera's packets in a Matroska file as they are. The file has no index and is never
 * rewritten, so it can be read while it grows, and after a crash. */
#pragma once

#include "base/error.h"
#include "vision/record/packet_ring.h"

/* Matroska keeps times in milliseconds, so a frame's may be this far from its row's. */
#define SEGMENT_ROUNDING_US 1000

struct segment_writer;

/* `key` is the first packet, which is not written yet. `file` is borrowed, and `name` is for
 * messages. */
enum status segment_writer_open(int file, const char *name, const AVPacket *key,
                                struct segment_writer **writer, struct error *error);

/* Whether the packet is of the same run as the first. */
bool segment_writer_takes(const struct segment_writer *writer, const AVPacket *packet);
enum status segment_writer_add(struct segment_writer *writer, const AVPacket *packet,
                               struct error *error);

/* Hands all that was added to the system. */
enum status segment_writer_flush(struct segment_writer *writer, struct error *error);
int64_t segment_writer_size(const struct segment_writer *writer);

/* Flush it first. `writer` may be NULL. */
void segment_writer_close(struct segment_writer *writer);
