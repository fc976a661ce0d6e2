/* Standard error: warnings, and on a terminal one line of progress. */
#pragma once

#include "sightline.h"

#include <pthread.h>

struct console {
    pthread_mutex_t lock; /* callbacks may come from other threads */
    bool is_terminal;
    bool paused;
    bool line_shown;
    bool skipped_a_file;
    bool prompting; /* `editor` is reading a line of the shell's */
    pthread_t editor;
    double started_s, last_drawn_s;
    double fraction;
    double moved_s, moved_fraction; /* when it first rose, and to what; 0 until then */
};

/* Takes the database's callbacks. The console must not move afterwards. */
void console_attach(struct console *console, struct sightline *db);

/* Around each piece of work. Ending it rubs out the progress line. */
void console_begin_work(struct console *console);
void console_end_work(struct console *console);

/* Rubs out the line and keeps it away, so that rows can be written to the same terminal. */
void console_pause(struct console *console, bool paused);

/* Around reading a line in the shell: a warning then goes above the line, which is drawn again. */
void console_prompt(struct console *console, bool prompting);

/* A line that starts with `prefix`, with any control character in `message` made harmless. */
void console_say(const char *prefix, const char *message);

double console_clock_s(void);
