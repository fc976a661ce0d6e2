/* What a request to /v1/sql asks for. */
#pragma once

#include "server/internal.h"

enum answer_form {
    ANSWER_JSON,
    ANSWER_LINES,
    ANSWER_CSV,
    ANSWER_GEOJSON,
};

enum value_form {
    VALUES_JSON,
    VALUES_TEXT,
    VALUES_BOTH, /* all that a handle of the C API can be asked for */
};

/* Text is borrowed from the request. */
struct sql_call {
    const char *sql, *id, *session;
    struct sightline_parameter *parameters;
    size_t parameter_count;
    json_t *parameter_texts; /* of those that were not strings */
    /* Only for several statements: room for the parameters of one of them. */
    struct sightline_parameter *chosen;
    bool *used;
    double time_limit_s; /* 0 for none */
    bool asked_for_limit;
    int64_t max_rows;
    enum answer_form form;
    enum value_form values;
    bool wants_progress, finishes;
};

extern const char *const kind_names[];

/* If the request is bad, replies and gives false. Free it either way. */
bool sql_call_read(struct request *request, struct sql_call *call);
void sql_call_free(struct sql_call *call);

/* The length of the first statement, which needs no semicolon; 0 if there is none. */
size_t sql_next_statement(const char *sql, size_t length);

/* Those of one of the call's statements, valid until the next call. */
const struct sightline_parameter *sql_call_parameters(struct sql_call *call, const char *statement,
                                                      size_t length, size_t *count);
