/* Handles whose statements run in a server. */
#include "remote/remote.h"
#include "engine/engine.h"

enum status engine_check_local(const struct sightline *db, const char *what, struct error *error)
{
    return db->remote
               ? error_set(error, STATUS_INVALID,
                           "%s needs the database itself, and this handle leads to a server", what)
               : STATUS_OK;
}

enum sightline_status sightline_open_remote(const char *url, const char *token, const char *ca_file,
                                            struct sightline **db, struct sightline_error *error)
{
    struct error failure;
    struct sightline *opened = engine_new_handle();
    enum status status = opened ? remote_open(url, token, ca_file, &opened->session.monitor,
                                              &opened->remote, &failure)
                                : error_no_memory(&failure);
    if (status)
        engine_free_handle(opened);
    *db = status ? NULL : opened;
    return engine_report(status, &failure, error);
}

enum sightline_status sightline_open_shared(const char *path, struct sightline **db,
                                            struct sightline_error *error)
{
    struct error failure;
    *db = engine_new_handle();
    if (!*db)
        return engine_report(error_no_memory(&failure), &failure, error);
    enum status status = remote_open_local(path, &(*db)->session.monitor, &(*db)->remote, &failure);
    if ((*db)->remote)
        return SIGHTLINE_OK;
    engine_free_handle(*db);
    /* The socket's server may be dead or stopping, so only the file's lock tells. */
    enum sightline_status opened = sightline_open(path, db, error);
    return opened && status ? engine_report(status, &failure, error) : opened;
}

const char *sightline_server_url(const struct sightline *db)
{
    return db->remote ? remote_url(db->remote) : NULL;
}
