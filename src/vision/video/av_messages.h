/* Keeps FFmpeg's log off standard error, and catches the errors that it reports only there. */
#pragma once

#include <stdbool.h>

struct av_complaint {
    const void *source; /* the FFmpeg context to listen to, or NULL for any */
    bool heard;
    bool counter_broke; /* a transport stream's packets were not in sequence */
    bool lost_packets;  /* some of RTP never came */
    char text[160];     /* the first error, as one printable line */
};

/* Call before any other use of FFmpeg. Its log is one per process, so this silences a host's too.
 */
void av_messages_silence(void);

/* Errors logged on this thread go to `complaint`, until a call with NULL. */
void av_messages_listen(struct av_complaint *complaint);
