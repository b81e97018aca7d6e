/* The byte offsets of some lines of each input file, so that a later read can start near a line. */
#ifndef WEB_EXPLORER_LINE_INDEX_H
#define WEB_EXPLORER_LINE_INDEX_H

#include "formats/json/jansson_util.h"
#include "verify/engine/engine.h"

struct line_index {
	struct engine_options options; /* must be first: the executor receives its address */
	struct map *files; /* a pointer, because the executor receives `options` as const */
};

/* Initializes `index`, and returns options with which engine_run() also fills it, on one thread. */
const struct engine_options *line_index_init(struct line_index *index,
                                             const struct engine_options *options);
/*
 * Returns a new `ReadStart` object (see web/page/worker/types.js) for the last indexed line of the
 * file `source` that is not after `line`, or nullptr if there is none.
 */
json_t *line_index_build_start(const struct line_index *index, struct bytes source, uint64_t line);
void line_index_free(struct line_index *index);

#endif
