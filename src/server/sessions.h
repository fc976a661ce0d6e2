/* Handles that last from one request to the next, with their transactions and temporary tables. */
#pragma once

#include "server/internal.h"

struct lasting_session;

struct sessions *sessions_new(struct server *server);

/* Closes those that are left. No request may be under way. */
void sessions_free(struct sessions *sessions);

/* The caller's session of that id, for this request alone. Else replies and gives NULL. */
struct lasting_session *session_take(struct request *request, const char *id);
void session_give_back(struct lasting_session *session);

struct sightline *session_handle(const struct lasting_session *session);
