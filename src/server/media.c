#include "server/media.h"

#include "server/internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    KEPT_CLIPS = 8,
    KEEP_SECONDS = 60, /* since it was last asked for */
    MAX_WAITING = 64,
    PATIENCE_SECONDS = 30,
};

/* They are made on the cores that the cameras need. */
static const int turns[] = {[MEDIUM_SNAPSHOT] = 2, [MEDIUM_CLIP] = 1};

struct kept_clip {
    char *key; /* NULL if there is none */
    int file;
    double used_s;
};

struct media {
    pthread_mutex_t lock;
    pthread_cond_t left;
    int making[MEDIUM_CLIP + 1];
    int waiting;
    struct kept_clip clips[KEPT_CLIPS];
};

struct media *media_create(void)
{
    struct media *media = calloc(1, sizeof *media);
    if (media) {
        pthread_mutex_init(&media->lock, NULL);
        pthread_cond_init(&media->left, NULL);
    }
    return media;
}

static void forget(struct kept_clip *clip)
{
    if (clip->key)
        close(clip->file);
    free(clip->key);
    *clip = (struct kept_clip){0};
}

void media_destroy(struct media *media)
{
    if (!media)
        return;
    for (size_t i = 0; i < KEPT_CLIPS; i++)
        forget(&media->clips[i]);
    pthread_cond_destroy(&media->left);
    pthread_mutex_destroy(&media->lock);
    free(media);
}

bool media_enter(struct request *request, enum medium medium)
{
    struct media *media = request->server->media;
    double deadline_s = server_clock_s() + PATIENCE_SECONDS;
    pthread_mutex_lock(&media->lock);
    bool may_wait = media->waiting++ < MAX_WAITING;
    while (media->making[medium] == turns[medium] && may_wait && !request_is_over(request) &&
           server_clock_s() < deadline_s)
        pthread_cond_timedwait(&media->left, &media->lock,
                               &(struct timespec){.tv_sec = time(NULL) + 2});
    media->waiting--;
    bool entered = media->making[medium] < turns[medium];
    media->making[medium] += entered;
    pthread_mutex_unlock(&media->lock);
    if (!entered) {
        reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "busy",
                    "too many pictures are being made");
        reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
    return entered;
}

void media_leave(struct request *request, enum medium medium)
{
    struct media *media = request->server->media;
    pthread_mutex_lock(&media->lock);
    media->making[medium]--;
    pthread_cond_broadcast(&media->left);
    pthread_mutex_unlock(&media->lock);
}

int media_find_clip(struct request *request, const char *key)
{
    struct media *media = request->server->media;
    double now_s = server_clock_s();
    int file = -1;
    pthread_mutex_lock(&media->lock);
    for (size_t i = 0; i < KEPT_CLIPS; i++) {
        struct kept_clip *clip = &media->clips[i];
        if (now_s - clip->used_s > KEEP_SECONDS)
            forget(clip);
        if (file < 0 && clip->key && strcmp(clip->key, key) == 0) {
            clip->used_s = now_s;
            file = fcntl(clip->file, F_DUPFD_CLOEXEC, 0);
        }
    }
    pthread_mutex_unlock(&media->lock);
    return file;
}

static int write_nameless_file(const void *bytes, size_t length)
{
    FILE *stream = tmpfile();
    if (!stream)
        return -1;
    int file = fwrite(bytes, 1, length, stream) == length && fflush(stream) == 0
                   ? fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0)
                   : -1;
    fclose(stream);
    return file;
}

int media_keep_clip(struct request *request, const char *key, const void *bytes, size_t length)
{
    struct media *media = request->server->media;
    struct kept_clip clip = {strdup(key), write_nameless_file(bytes, length), server_clock_s()};
    if (!clip.key || clip.file < 0) {
        free(clip.key);
        return clip.file;
    }
    int file = fcntl(clip.file, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_lock(&media->lock);
    struct kept_clip *oldest = media->clips;
    for (size_t i = 1; i < KEPT_CLIPS; i++)
        if (media->clips[i].used_s < oldest->used_s)
            oldest = &media->clips[i];
    forget(oldest);
    *oldest = clip;
    pthread_mutex_unlock(&media->lock);
    return file;
}
