/* What a file's name says that it holds. Readers go by content; this only chooses among files. */
#pragma once

enum file_kind {
    FILE_OTHER,
    FILE_VIDEO,
    FILE_IMAGE,
    FILE_TABLE,     /* DuckDB reads it */
    FILE_POSITIONS, /* AIS or GPX, which a dashboard camera may write beside its videos */
};

enum file_kind file_kind_of(const char *path);
