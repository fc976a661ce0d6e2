#include "cli/shell.h"

#include "cli/dot_commands.h"
#include "cli/glyphs.h"
#include "cli/signals.h"

#include <errno.h>
#include <histedit.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HISTORY_ENTRIES = 1000,
};

struct shell {
    struct shell_settings settings;
    FILE *screen;
    EditLine *editor;
    History *history;
    char *history_path; /* or NULL */
    char *entry;        /* the lines typed so far, or NULL */
};

static struct shell *shell_of(EditLine *editor)
{
    void *shell = NULL;
    el_get(editor, EL_CLIENTDATA, &shell);
    return shell;
}

static const char *prompt(EditLine *editor)
{
    return shell_of(editor)->entry ? "      ...> " : "sightline> ";
}

/* The entry so far, with more after it. NULL when out of memory. */
static char *entry_with(const struct shell *shell, const char *more, size_t length)
{
    char *text = NULL;
    int made = asprintf(&text, "%s%.*s", shell->entry ? shell->entry : "", (int)length, more);
    return made < 0 ? NULL : text;
}

static void replace_word(EditLine *editor, const char *typed, const char *word, size_t length)
{
    int characters = 0;
    for (; *typed; typed++)
        characters += (*typed & 0xC0) != 0x80;
    char *replacement = strndup(word, length);
    if (!replacement)
        return;
    el_deletestr(editor, characters);
    el_insertstr(editor, replacement);
    free(replacement);
}

static void list_completions(FILE *screen, const struct completions *completions)
{
    putc('\n', screen);
    for (size_t i = 0; i < completions->count; i++) {
        glyphs_write(screen, completions->words[i], strlen(completions->words[i]));
        fputs(i + 1 < completions->count ? "  " : "\n", screen);
    }
    fflush(screen);
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    const struct shell *shell = shell_of(editor);
    const LineInfo *line = el_line(editor);
    size_t length = (size_t)(line->cursor - line->buffer);
    /* Pasted SQL may be indented with tabs. */
    if (strspn(line->buffer, " ") >= length)
        return el_insertstr(editor, "    ") == 0 ? CC_REFRESH : CC_ERROR;
    char *text = entry_with(shell, line->buffer, length);
    if (!text)
        return CC_ERROR;
    struct completions completions;
    if (text[0] == '.')
        dot_command_complete(text, &completions);
    else
        completions_find(shell->settings.runner->db, text, &completions);
    const char *typed = text + completions.start;
    size_t common = completions_common_length(&completions);
    unsigned char outcome = CC_REFRESH;
    if (common > strlen(typed)) {
        replace_word(editor, typed, completions.words[0], common);
    } else if (completions.count > 1) {
        list_completions(shell->screen, &completions);
        outcome = CC_REDISPLAY;
    }
    completions_free(&completions);
    free(text);
    return outcome;
}

/* An entry with a credential is recalled in this run, but never written down. */
static bool may_be_saved(const char *entry)
{
    static const char *const telltales[] = {"secret",  "password",   "passphrase", "token",
                                            "headers", "credential", "properties", NULL};
    char *redacted = strdup(entry);
    if (!redacted)
        return false;
    sightline_redact(redacted);
    bool harmless = strcmp(redacted, entry) == 0;
    for (size_t i = 0; telltales[i]; i++)
        harmless &= !strcasestr(entry, telltales[i]);
    free(redacted);
    return harmless;
}

/* Adds to what the file has now, so that shells side by side keep each other's entries. */
static void save_entry(const char *path, const char *entry)
{
    History *saved = history_init();
    HistEvent event;
    if (!saved)
        return;
    history(saved, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(saved, &event, H_SETUNIQUE, 1);
    history(saved, &event, H_LOAD, path);
    history(saved, &event, H_ENTER, entry);
    history(saved, &event, H_SAVE, path);
    history_end(saved);
}

static void remember(struct shell *shell)
{
    size_t length = strlen(shell->entry);
    if (length > 0 && shell->entry[length - 1] == '\n')
        shell->entry[length - 1] = '\0';
    HistEvent event;
    history(shell->history, &event, H_ENTER, shell->entry);
    if (shell->history_path && may_be_saved(shell->entry))
        save_entry(shell->history_path, shell->entry);
}

static void forget_entry(struct shell *shell)
{
    free(shell->entry);
    shell->entry = NULL;
}

/* Whether all that follows its last statement is blank. */
static bool is_whole(const char *entry)
{
    size_t left = strlen(entry);
    for (size_t length = 1; length > 0; entry += length, left -= length)
        length = sightline_statement_length(entry, left);
    return sightline_is_blank(entry, left);
}

static void run_entry(struct shell *shell)
{
    struct source source = {.text = shell->entry, .text_length = strlen(shell->entry), .line = 1};
    double start_s = console_clock_s();
    runner_run(shell->settings.runner, &source, true);
    if (shell->settings.timer)
        fprintf(stderr, "%.3f s\n", console_clock_s() - start_s);
    fflush(stderr);
}

static void take_line(struct shell *shell, const char *line)
{
    char *entry = entry_with(shell, line, strlen(line));
    free(shell->entry);
    shell->entry = entry;
    if (!entry) {
        console_say("error: ", "out of memory");
        return;
    }
    char *first = entry + strspn(entry, " \t");
    if (*first != '.' && !is_whole(entry))
        return;
    if (!sightline_is_blank(entry, strlen(entry))) {
        remember(shell);
        if (*first == '.')
            dot_command_run(&shell->settings, first);
        else
            run_entry(shell);
    }
    forget_entry(shell);
}

static char *find_history_path(void)
{
    const char *chosen = getenv("SIGHTLINE_HISTORY");
    const char *home = getenv("HOME");
    if (chosen)
        return *chosen ? strdup(chosen) : NULL;
    char *path = NULL;
    return home && asprintf(&path, "%s/.sightline_history", home) >= 0 ? path : NULL;
}

static void configure(struct shell *shell)
{
    HistEvent event;
    history(shell->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(shell->history, &event, H_SETUNIQUE, 1);
    if (shell->history_path)
        history(shell->history, &event, H_LOAD, shell->history_path);
    el_set(shell->editor, EL_CLIENTDATA, shell);
    el_set(shell->editor, EL_PROMPT, prompt);
    el_set(shell->editor, EL_EDITOR, "emacs");
    el_set(shell->editor, EL_SIGNAL, 1); /* for Ctrl-Z and a resized window */
    el_set(shell->editor, EL_HIST, history, shell->history);
    el_set(shell->editor, EL_ADDFN, "complete", "Complete a word", complete);
    el_set(shell->editor, EL_BIND, "^I", "complete", NULL);
    el_set(shell->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(shell->editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(shell->editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(shell->editor, NULL);
}

static void read_until_quit(struct shell *shell)
{
    while (!shell->settings.quit && !signals_pending()) {
        int count = 0;
        console_prompt(&shell->settings.runner->console, true);
        const char *line = el_gets(shell->editor, &count);
        int cause = errno;
        console_prompt(&shell->settings.runner->console, false);
        if (line && count > 0) {
            if (signals_pending() == SIGINT) /* it came between two keys, and broke off no read */
                signals_clear();
            take_line(shell, line);
        } else {
            bool broken_off = count < 0 && cause == EINTR;
            putc('\n', shell->screen);
            fflush(shell->screen);
            if (shell->entry && !signals_pending())
                console_say("warning: ", "the last statement had no semicolon, and did not run");
            shell->settings.quit = !signals_pending() && !broken_off;
            forget_entry(shell);
        }
        if (signals_pending() == SIGINT)
            signals_clear();
    }
}

enum exit_status shell_run(struct runner *runner)
{
    /* With the rows sent elsewhere, the prompt must not go with them. */
    FILE *screen = runner->rows_on_terminal ? stdout : stderr;
    struct shell shell = {.settings.runner = runner,
                          .screen = screen,
                          .editor = el_init("sightline", stdin, screen, stderr),
                          .history = history_init(),
                          .history_path = find_history_path()};
    bool ready = shell.editor && shell.history;
    if (ready) {
        configure(&shell);
        fprintf(screen, "Sightline %s. Enter .help for help.\n", sightline_version());
        read_until_quit(&shell);
    } else {
        console_say("error: ", "cannot start the line editor");
    }
    forget_entry(&shell);
    free(shell.history_path);
    if (shell.editor)
        el_end(shell.editor);
    if (shell.history)
        history_end(shell.history);
    return ready ? EXIT_OK : EXIT_ERROR;
}
