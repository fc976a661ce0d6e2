/* Plays a camera's recordings as one long video: it places each in time, and its frame numbers and
 * track ids count on. A scan is a function of its file, so after a restart it is run again and the
 * frames already given are passed over. */
#pragma once

#include "connect/video/camera_log.h"
#include "connect/video/scanner.h"

enum play_step {
    PLAY_FRAME, /* `head` is set, until playlist_take */
    PLAY_BREAK, /* no track carries on past here; ask again */
    PLAY_BUSY,  /* the next frame is being worked on */
    PLAY_QUIET, /* there is nothing to read for now */
    PLAY_END,
};

/* The latest recording, and how far it has been given. */
struct play_progress {
    struct file_mark mark;
    char *file; /* as UTF-8; NULL before the first */
    int64_t start_us, frame_offset, id_offset;
    int64_t given_us; /* within it; -1 before its first frame */
    int64_t checksum; /* of the frames given */
    bool finished;
};

struct playlist_settings {
    struct scan_options scan;
    int threads;
    bool follow;
    int64_t settle_us;
    struct monitor monitor;
};

struct playlist {
    struct recordings recordings;
    struct scanner scanner;
    char *trouble; /* why the folder cannot be listed, or NULL */

    /* Kept across restarts. */
    struct play_progress progress;
    int64_t last_number, last_id;
    int64_t origin_us; /* of `seconds` */
    int64_t last_us;   /* of the frame last given, or TICK_START */
    int64_t next_us;   /* where a recording that follows on starts */

    struct recording playing; /* has no cursor between recordings */
    bool catching_up, has_head, opening, told_late;
    int64_t replay_checksum;
    struct played_frame head;
};

/* Borrows `url` and what the settings point to. `saved` may be NULL. `monitor` is for this call
 * alone. Close it after a failure too. */
enum status playlist_open(struct playlist *playlist, const char *url,
                          const struct playlist_settings *settings, json_t *saved,
                          const struct monitor *monitor, struct error *error);
void playlist_close(struct playlist *playlist);

/* Never waits. A bad recording, and frames behind the ledger's watermark, become its rejects. */
enum status playlist_peek(struct playlist *playlist, struct ledger *ledger, enum play_step *step,
                          struct error *error);
void playlist_take(struct playlist *playlist);

/* No frame that it knows of is earlier. TICK_START if it cannot tell yet. */
int64_t playlist_floor(const struct playlist *playlist);

/* NULL when out of memory. */
json_t *playlist_save(const struct playlist *playlist);
