/* Answers common questions about a video source from its index, where the answer is the same. */
#pragma once

/* A struct shortcut's `find`, whose context is the runtime. */
char *index_shortcut(void *context, const char *sql);
