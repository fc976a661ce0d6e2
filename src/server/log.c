#include "server/internal.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

double server_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void server_make_id(char id[ID_BYTES])
{
    unsigned char bytes[ID_BYTES / 2];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(id, ID_BYTES, bytes, sizeof bytes);
}

/* The C0 and C1 controls could start a line of their own, or drive a terminal. */
static void blank_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] <= 0x9F)
            at[0] = at[1] = ' ';
        else if (*at < ' ' || *at == 0x7F)
            *at = ' ';
    }
}

void server_log(const char *format, ...)
{
    char message[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    sightline_redact(message);
    blank_controls(message);

    struct timespec now;
    struct tm parts;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    fprintf(stderr, "%s.%03ldZ %s\n", stamp, now.tv_nsec / 1000000, message);
}

enum sightline_status server_fail(struct sightline_error *error, enum sightline_status status,
                                  const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    sightline_redact(error->message);
    error->status = status;
    error->position = -1;
    error->hint[0] = '\0';
    return status;
}

void server_hint(struct sightline_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->hint, sizeof error->hint, format, values);
    va_end(values);
}
