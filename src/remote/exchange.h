/* One HTTP request to a server at a time, whose reply is read by lines as it comes. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/waker.h"

#include <curl/curl.h>
#include <jansson.h>

/* The strings belong to whoever made it. */
struct endpoint {
    char *base;                                  /* the URL, with no slash at its end */
    char *authorization, *ca_file, *socket_path; /* each may be NULL */
    bool is_loopback;
    char name[320]; /* for messages */
};

/* All zeros is one with no request. */
struct exchange {
    CURLM *multi; /* keeps the connection for the next request */
    CURL *easy;
    struct curl_slist *headers;
    char *body;
    size_t body_length, body_sent;
    struct text received;
    size_t taken, searched; /* of `received`: what has been read, and what has no line's end */
    bool has_ended;
    CURLcode outcome;
    char why[CURL_ERROR_SIZE];
};

/* Drops the request before it. Takes `body`, which is NULL for none. */
enum status exchange_start(struct exchange *exchange, const struct endpoint *endpoint,
                           const char *method, const char *path, json_t *body, struct error *error);

/* Sends and receives what it can, waiting at most `timeout_ms`, or until `waker` wakes. */
void exchange_wait(struct exchange *exchange, struct waker *waker, int timeout_ms);

/* The status of the reply, or 0 until it has come. */
long exchange_status(const struct exchange *exchange);

/* The next line of a reply of 200, without its end, valid until the next wait; false if no whole
 * one has come. */
bool exchange_take_line(struct exchange *exchange, const char **line, size_t *length);

/* How many of the whole lines that are next begin with `first`. */
size_t exchange_count_lines(const struct exchange *exchange, char first);

/* Of one that has ended before it should have, or with another status than 200: says why. */
enum status exchange_failure(const struct exchange *exchange, const struct endpoint *endpoint,
                             struct error *error);

/* From the body of an error. */
enum status error_from_json(const json_t *body, struct error *error);

/* Closes its connection too, if the request is under way. */
void exchange_drop(struct exchange *exchange);
void exchange_free(struct exchange *exchange);
