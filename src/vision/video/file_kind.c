#include "vision/video/file_kind.h"

#include "base/files.h"
#include "base/shape_files.h"

#include <string.h>
#include <strings.h>

static const char *const video_extensions[] = {
    "mp4",  "m4v", "mov",  "qt",  "3gp",  "3g2",  "mkv",   "webm", "avi",  "ts",  "mts", "m2ts",
    "m2t",  "mpg", "mpeg", "vob", "m1v",  "m2v",  "flv",   "f4v",  "wmv",  "asf", "ogv", "mxf",
    "nut",  "dv",  "dav",  "gif", "apng", "h264", "264",   "avc",  "h265", "265", "ivf", "hevc",
    "h266", "266", "vvc",  "obu", "y4m",  "mjpg", "mjpeg", "lrv",  NULL,
};

static const char *const image_extensions[] = {
    "jpg",  "jpeg", "jfif", "png", "bmp", "webp", "tif", "tiff",
    "avif", "heic", "heif", "jxl", "ppm", "pgm",  "pnm", NULL,
};

static const char *const table_extensions[] = {
    "csv", "tsv", "parquet", "json", "jsonl", "ndjson", "gz", "zst", NULL,
};

static bool is_listed(const char *extension, const char *const *list)
{
    for (; *list; list++)
        if (strcasecmp(extension, *list) == 0)
            return true;
    return false;
}

enum file_kind file_kind_of(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    if (!dot)
        return FILE_OTHER;
    if (is_listed(dot + 1, video_extensions))
        return FILE_VIDEO;
    if (is_listed(dot + 1, image_extensions))
        return FILE_IMAGE;
    if (is_listed(dot + 1, (const char *const[]){"nmea", "ais", "gpx", NULL}))
        return FILE_POSITIONS;
    return is_listed(dot + 1, table_extensions) || shape_file_of(path, NULL) ? FILE_TABLE
                                                                             : FILE_OTHER;
}
