#include "vision/record/shelf.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SEGMENT_US (60 * SECOND_US)
/* A camera that has sent nothing for this long has its file closed, so that it can expire. */
#define SILENCE_US (60 * SECOND_US)

enum {
    SEGMENTS_IN_A_LIMIT = 8, /* at least, since whole files are deleted */
    MIB = 1 << 20,
    RESERVE_MIB = 2048,
};

void shelf_cut(struct shelf *shelf)
{
    if (!shelf->writer)
        return;
    struct segment closed = {shelf->start_us, shelf->last_us, segment_writer_size(shelf->writer)};
    /* Without memory for its entry, it is found when the folder is listed again. */
    shelf->listed &= segments_add(&shelf->closed, closed);
    shelf->closed_bytes += closed.size;
    segment_writer_close(shelf->writer);
    close(shelf->file);
    shelf->writer = NULL;
}

static bool is_full(const struct shelf *shelf, const AVPacket *next)
{
    int64_t length_us = FFMIN(SEGMENT_US, shelf->retention_us / SEGMENTS_IN_A_LIMIT);
    return next->pts - shelf->start_us >= length_us ||
           (shelf->max_bytes > 0 &&
            segment_writer_size(shelf->writer) >= shelf->max_bytes / SEGMENTS_IN_A_LIMIT);
}

/* Video would fill a disk long before rows do, so it stops early and leaves the room to them. */
static enum status check_room(const struct shelf *shelf, struct error *error)
{
    struct statvfs disk;
    if (statvfs(shelf->folder, &disk) != 0 || disk.f_blocks == 0)
        return STATUS_OK;
    double unit = (double)disk.f_frsize / MIB;
    double reserve = FFMIN(RESERVE_MIB, unit * (double)disk.f_blocks / 5);
    if (unit * (double)disk.f_bavail >= reserve)
        return STATUS_OK;
    return error_set(error, STATUS_IO,
                     "the disk of '%s' has under %.0f MiB free; make room, or lower "
                     "record_retention or record_max_size",
                     shelf->folder, reserve);
}

static enum status start_file(struct shelf *shelf, const AVPacket *key, struct error *error)
{
    char *path = segment_path(shelf->folder, key->pts);
    enum status status = path ? segment_create(path, &shelf->file, error) : error_no_memory(error);
    if (!status) {
        status = segment_writer_open(shelf->file, path, key, &shelf->writer, error);
        if (status) {
            close(shelf->file);
            unlink(path);
        }
    }
    shelf->start_us = shelf->last_us = key->pts;
    free(path);
    return status;
}

static enum status store_packet(struct shelf *shelf, const AVPacket *packet, struct error *error)
{
    if (shelf->writer && (!segment_writer_takes(shelf->writer, packet) ||
                          (packet_is_key(packet) && is_full(shelf, packet)))) {
        if (segment_writer_flush(shelf->writer, error))
            return error->status;
        shelf_cut(shelf);
    }
    if (!shelf->writer && packet_is_key(packet) && start_file(shelf, packet, error))
        return error->status;
    shelf->last_us = FFMAX(shelf->last_us, packet->pts);
    return shelf->writer ? segment_writer_add(shelf->writer, packet, error) : STATUS_OK;
}

enum status shelf_store(struct shelf *shelf, const struct packet_list *packets, struct error *error)
{
    enum status status = check_room(shelf, error);
    for (size_t i = 0; !status && i < packets->count; i++)
        status = store_packet(shelf, packets->items[i], error);
    if (!status && shelf->writer)
        status = segment_writer_flush(shelf->writer, error);
    if (status)
        shelf_cut(shelf);
    return status;
}

static enum status list_files(struct shelf *shelf, struct error *error)
{
    struct segments *closed = &shelf->closed;
    closed->count = 0;
    shelf->closed_bytes = 0;
    if (segments_list(shelf->folder, INT64_MIN, INT64_MAX, closed, error))
        return error->status;
    size_t kept = 0;
    for (size_t i = 0; i < closed->count; i++) {
        struct segment segment = closed->items[i];
        if (shelf->writer && segment.start_us == shelf->start_us)
            continue;
        /* A copied folder has new dates, but no file outlasts the start of the next. */
        if (i + 1 < closed->count)
            segment.written_us = FFMIN(segment.written_us, closed->items[i + 1].start_us);
        closed->items[kept++] = segment;
        shelf->closed_bytes += segment.size;
    }
    closed->count = kept;
    shelf->listed = true;
    return STATUS_OK;
}

enum status shelf_tidy(struct shelf *shelf, int64_t now_us, struct error *error)
{
    if (now_us - shelf->last_us > SILENCE_US)
        shelf_cut(shelf);
    if (!shelf->listed && list_files(shelf, error))
        return error->status;
    struct segments *closed = &shelf->closed;
    int64_t open_bytes = shelf->writer ? segment_writer_size(shelf->writer) : 0;
    enum status status = STATUS_OK;
    size_t gone = 0;
    for (; gone < closed->count; gone++) {
        const struct segment *oldest = &closed->items[gone];
        if (now_us - oldest->written_us <= shelf->retention_us &&
            (shelf->max_bytes == 0 || shelf->closed_bytes + open_bytes <= shelf->max_bytes))
            break;
        status = segment_delete(shelf->folder, oldest->start_us, error);
        if (status)
            break;
        shelf->closed_bytes -= oldest->size;
    }
    closed->count -= gone;
    if (gone > 0)
        memmove(closed->items, closed->items + gone, closed->count * sizeof *closed->items);
    return status;
}

void shelf_close(struct shelf *shelf)
{
    shelf_cut(shelf);
    segments_free(&shelf->closed);
    free(shelf->folder);
    *shelf = (struct shelf){0};
}
