/* One camera's recording on disk: it cuts packets into files, and deletes the oldest. For one
 * thread at a time. */
#pragma once

#include "vision/record/segment_writer.h"
#include "vision/record/segments.h"

/* Zero it and set the first three to start. */
struct shelf {
    char *folder;
    int64_t retention_us;
    int64_t max_bytes; /* 0 for no limit */

    bool listed;
    struct segments closed;
    int64_t closed_bytes;

    struct segment_writer *writer; /* NULL between files */
    int file;
    int64_t start_us, last_us;
};

/* After a failure or a shelf_cut, packets are passed over up to the next key frame. */
enum status shelf_store(struct shelf *shelf, const struct packet_list *packets,
                        struct error *error);
void shelf_cut(struct shelf *shelf);

/* Deletes what is past the limits at that time. */
enum status shelf_tidy(struct shelf *shelf, int64_t now_us, struct error *error);

/* Frees `folder` too. */
void shelf_close(struct shelf *shelf);
