/* The files that a source follows. Each is known by its inode, and then checked by the fingerprint
 * in its saved state, since inodes are used again and a copy has a new one. */
#pragma once

#include "connect/files/data_file.h"
#include "connect/files/notices.h"
#include "connect/files/sightings.h"

struct followed {
    char *path;             /* where the pattern last matched it */
    struct stamp stamp;     /* before it was last read */
    bool caught_up;         /* all that the stamp covers has been read */
    json_t *saved;          /* of data_file_save; NULL at its start */
    struct data_file *file; /* NULL while it is closed */
    bool rests;             /* it is Parquet or damaged, so it stays closed until it changes */
    char *stored;           /* its part of the position, kept while it is closed; or NULL */
    int watch_number;
    bool listed;       /* the pattern matched it at the last look */
    int64_t active_us; /* when it last changed or left the listing, by the monotonic clock */
};

struct follower {
    struct file_source *source;
    struct notices watch;
    bool many; /* the pattern is a folder or a glob */
    struct followed **files;
    size_t count, capacity, open_count;
    bool unsaved; /* the list has changed since the last delivery */
    char trouble[ERROR_MESSAGE_SIZE];
};

/* Reads the list from the source's position. */
enum status follower_load(struct follower *follower, struct error *error);

/* Delivers the rows that have been held back, and any change to the list. */
enum status follower_flush(struct follower *follower, struct error *error);

/* NULL when out of memory. */
struct followed *follower_insert(struct follower *follower, size_t index, const char *path,
                                 struct stamp stamp);
void follower_remove(struct follower *follower, size_t index);
void follower_free(struct follower *follower);

enum opening {
    OPENING_DONE,
    OPENING_OTHER_FILE, /* it does not have the bytes that were read */
    OPENING_PUT_OFF,    /* it cannot be opened now, or has just been replaced */
};

/* Opens what was sighted, to go on from where `followed` was. */
enum opening followed_open(struct follower *follower, struct followed *followed,
                           const struct sighting *sighting);
bool followed_rename(struct follower *follower, struct followed *followed, const char *path);
void followed_close(struct follower *follower, struct followed *followed);

/* Reads all that an open file has; the last rows wait for the flush. It is closed if it is Parquet,
 * damaged or `rewritten`. */
enum status followed_drain(struct follower *follower, struct followed *followed, bool complete,
                           bool *rewritten, struct error *error);
