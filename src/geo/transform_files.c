#include "geo/transform_files.h"

/* PROJ wants every operation, though those on an open file can never be called. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static PROJ_FILE_HANDLE *no_open(PJ_CONTEXT *context, const char *path, PROJ_OPEN_ACCESS access,
                                 void *user)
{
    return NULL;
}

static size_t no_read(PJ_CONTEXT *context, PROJ_FILE_HANDLE *file, void *bytes, size_t size,
                      void *user)
{
    return 0;
}

static size_t no_write(PJ_CONTEXT *context, PROJ_FILE_HANDLE *file, const void *bytes, size_t size,
                       void *user)
{
    return 0;
}

static int no_seek(PJ_CONTEXT *context, PROJ_FILE_HANDLE *file, long long offset, int whence,
                   void *user)
{
    return false;
}

static unsigned long long no_tell(PJ_CONTEXT *context, PROJ_FILE_HANDLE *file, void *user)
{
    return 0;
}

static void no_close(PJ_CONTEXT *context, PROJ_FILE_HANDLE *file, void *user)
{
}

static int no_path(PJ_CONTEXT *context, const char *path, void *user)
{
    return false;
}

static int no_rename(PJ_CONTEXT *context, const char *from, const char *to, void *user)
{
    return false;
}

bool transform_shut_files(PJ_CONTEXT *context)
{
    static const PROJ_FILE_API none = {
        .version = 1,
        .open_cbk = no_open,
        .read_cbk = no_read,
        .write_cbk = no_write,
        .seek_cbk = no_seek,
        .tell_cbk = no_tell,
        .close_cbk = no_close,
        .exists_cbk = no_path,
        .mkdir_cbk = no_path,
        .unlink_cbk = no_path,
        .rename_cbk = no_rename,
    };
    return proj_context_set_fileapi(context, &none, NULL);
}
