/* refine and forecast take two passes, since their SQL has a window of ours in it. The pass over
 * expressions turns their relation into a query for its frames, and the next does the rest. */
#pragma once

#include "sql/expansion.h"
#include "sql/tokenizer.h"

/* If one of the two is called at that token, what stands for its name, its parenthesis and its
 * relation; else NULL. It takes the call's own arguments. */
const struct expansion *sketch_frames_at(const struct tokens *tokens, size_t index);
