/* track(rel): the tracker on rows from anywhere. See track_expansion for the SQL around it. */
#pragma once

#include "db/db.h"

/* `monitor` must outlive the database. */
enum status track_register(struct db *db, struct error *error);
