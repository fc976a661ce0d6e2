#include "cli/console.h"

#include "cli/glyphs.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const double quiet_start_s = 0.5; /* quick work shows no progress */
static const double redraw_s = 0.1;

enum {
    BAR_WIDTH = 20,
};

double console_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void console_say(const char *prefix, const char *message)
{
    fputs(prefix, stderr);
    do {
        size_t length = strcspn(message, "\n");
        glyphs_write(stderr, message, length);
        putc('\n', stderr);
        message += length + (message[length] == '\n');
    } while (*message);
    fflush(stderr);
}

static void rub_out(struct console *console)
{
    if (console->line_shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
    console->line_shown = false;
}

static void on_warning(void *context, enum sightline_warning kind, const char *message)
{
    struct console *console = context;
    pthread_mutex_lock(&console->lock);
    bool interrupts_typing = console->prompting && console->is_terminal;
    console->line_shown |= interrupts_typing;
    rub_out(console);
    console->skipped_a_file |= kind == SIGHTLINE_WARNING_SKIPPED;
    console_say("warning: ", message);
    if (interrupts_typing)
        pthread_kill(console->editor, SIGCONT); /* on which libedit draws its line */
    pthread_mutex_unlock(&console->lock);
}

static void format_time(double seconds, char *text, size_t size)
{
    int whole = seconds < 1e9 ? (int)(seconds + 0.5) : 1000000000;
    if (whole >= 3600)
        snprintf(text, size, "%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
    else
        snprintf(text, size, "%d:%02d", whole / 60, whole % 60);
}

static void format_state(const struct console *console, double now, char *text, size_t size)
{
    char time[32];
    double fraction = console->fraction;
    double done = fraction - console->moved_fraction;
    bool can_estimate = console->moved_s > 0 && done > 0;
    format_time(can_estimate ? (now - console->moved_s) * (1 - fraction) / done
                             : now - console->started_s,
                time, sizeof time);
    if (fraction < 0) {
        snprintf(text, size, "%s so far", time);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '-';
    snprintf(text, size, "[%s] %3d%%  %s %s", bar, (int)(fraction * 100), time,
             can_estimate ? "left" : "so far");
}

/* A line that wrapped could not be rubbed out, so the task is cut to fit. */
static void draw(struct console *console, const char *task, const char *state)
{
    struct winsize window = {0};
    size_t columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    size_t length = strlen(task);
    while (length > 0 && (glyphs_write(NULL, task, length) + strlen(state) + 2 > columns ||
                          (task[length] & 0xC0) == 0x80))
        length--;
    putc('\r', stderr);
    glyphs_write(stderr, task, length);
    fprintf(stderr, " %.*s\033[K", columns > 2 ? (int)columns - 2 : 0, state);
    fflush(stderr);
    console->line_shown = true;
}

/* The pace is timed from the first rise, since loading a model comes before it. The task's name is
 * no guide to a new task: a glob changes it with each file. */
static void note_fraction(struct console *console, double fraction, double now)
{
    if (fraction < console->fraction) {
        console->moved_s = 0;
    } else if (fraction > console->fraction && fraction > 0 && console->moved_s == 0) {
        console->moved_s = now;
        console->moved_fraction = fraction;
    }
    console->fraction = fraction;
}

static void on_progress(void *context, const char *task, double fraction)
{
    struct console *console = context;
    double now = console_clock_s();
    pthread_mutex_lock(&console->lock);
    note_fraction(console, fraction > 1 ? 1 : fraction, now);
    if (!console->paused && now >= console->last_drawn_s + redraw_s) {
        char state[96];
        format_state(console, now, state, sizeof state);
        draw(console, task, state);
        console->last_drawn_s = now;
    }
    pthread_mutex_unlock(&console->lock);
}

void console_attach(struct console *console, struct sightline *db)
{
    const char *terminal = getenv("TERM");
    *console = (struct console){.lock = PTHREAD_MUTEX_INITIALIZER};
    console->is_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    sightline_on_warning(db, on_warning, console);
    if (console->is_terminal)
        sightline_on_progress(db, on_progress, console);
}

void console_begin_work(struct console *console)
{
    pthread_mutex_lock(&console->lock);
    console->started_s = console_clock_s();
    console->fraction = console->moved_s = 0;
    console->paused = false;
    console->last_drawn_s = console->started_s + quiet_start_s - redraw_s;
    pthread_mutex_unlock(&console->lock);
}

void console_end_work(struct console *console)
{
    console_pause(console, true);
}

void console_pause(struct console *console, bool paused)
{
    pthread_mutex_lock(&console->lock);
    rub_out(console);
    console->paused = paused;
    pthread_mutex_unlock(&console->lock);
}

void console_prompt(struct console *console, bool prompting)
{
    pthread_mutex_lock(&console->lock);
    console->prompting = prompting;
    console->editor = pthread_self();
    pthread_mutex_unlock(&console->lock);
}
