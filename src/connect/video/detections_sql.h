/* The queries that read a file of detections, whatever types and order it has. */
#pragma once

#include "connect/source.h"

struct detections_sql {
    char *rows;    /* the sound ones, with the columns of detect(), in order of ts */
    char *tracks;  /* as s_tracks, in order of ts */
    char *rejects; /* reason and row, in the file's order */
};

/* Finds the file's columns, and refuses it if one that is needed is missing. */
enum status detections_describe(const struct source_spec *spec, struct db_worker *worker,
                                char **typed, struct error *error);

/* `typed` is from detections_describe. This reads the file, to see whether it needs sorting. */
enum status detections_plan(const char *typed, struct db_worker *worker, struct detections_sql *sql,
                            struct error *error);
void detections_sql_free(struct detections_sql *sql);
