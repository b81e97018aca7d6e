/* Splits the input into work units. The split points depend only on the input's bytes. */
#ifndef VERIFY_ENGINE_SPLIT_H
#define VERIFY_ENGINE_SPLIT_H

#include "verify/engine/ledger_scanner.h"

struct splitter {
	struct source *source;
	struct source_file file;
	struct ledger_scanner *ledger_scanner;
	bool in_file, in_ledger, is_first, is_resyncing, is_out_of_memory;
	char last_byte;          /* of the previous chunk */
	struct buffer remainder; /* bytes read beyond the last split point */
	/* Optional. Receives a unit's text buffer after each reallocation, before it is filled. */
	void (*on_buffer_grown)(void *block, size_t size);
};

/*
 * Opens the source, and borrows both arguments. In the first pass of `ledger_scanner`, the splitter
 * adds only the chunks of ledgers.
 */
struct splitter splitter_open(const struct source_options *options,
                              struct ledger_scanner *ledger_scanner);
/* Fills the empty `unit`. Returns false at the end of the input; `unit` may still have chunks. */
bool splitter_fill_unit(struct splitter *splitter, struct work_unit *unit);
void splitter_free(struct splitter *splitter);

#endif
