#include "vision/render/file_names.h"

#include "base/clock.h"
#include "base/division.h"
#include "base/field.h"
#include "vision/render/footage.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    MAX_CAMERA_BYTES = 120,
};

void file_name_add_camera(struct text *text, const char *camera)
{
    size_t end = text->length + MAX_CAMERA_BYTES;
    const char *next = camera;
    for (; *next && (text->length < end || (*next & 0xc0) == 0x80); next++) {
        unsigned char byte = (unsigned char)*next;
        if (byte >= 0x80 || isalnum(byte) || byte == '_' || (next > camera && strchr("-.", byte)))
            text_add_bytes(text, next, 1);
        else
            text_add(text, "%%%02X", byte);
    }
    if (*next)
        text_add(text, "~%016" PRIx64, bytes_hash((struct bytes){camera, strlen(camera)}));
}

void file_name_add_time(struct text *text, int64_t ts_us)
{
    struct time_text time = footage_time_text(ts_us);
    for (const char *next = time.text; *next && *next != '.'; next++)
        if (*next != '-' && *next != ':')
            text_add_bytes(text, *next == ' ' ? "_" : next, 1);
    text_add(text, ".%06d", (int)floor_remainder(ts_us, SECOND_US));
}
