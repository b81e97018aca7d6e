/*
 * The serial reading of ledger files, which the splitter calls. Entries need their witness times
 * when they are delivered, so a first pass reads only the first ledger of each origin, and ends
 * when it has them all. The main pass reads the other ledgers, and those in pipes.
 */
#ifndef VERIFY_ENGINE_LEDGER_SCANNER_H
#define VERIFY_ENGINE_LEDGER_SCANNER_H

#include "formats/base/arena.h"
#include "formats/base/map.h"
#include "formats/ledger/ledger.h"
#include "verify/engine/work_unit.h"

/* A file is classified by this many bytes. */
constexpr size_t LEDGER_SNIFF_BYTES = 512;

struct ledger_scanner {
	const struct engine_options *options;
	bool is_first_pass;
	struct map first_pass_files; /* by origin */
	size_t unread_origin_count;
	struct ledger_file *file; /* the state of the current file, or nullptr */
};

/* Borrows `options`. Sets is_first_pass if they need that pass; the caller clears it afterwards. */
void ledger_scanner_init(struct ledger_scanner *scanner, const struct engine_options *options);
/* Returns true if the first pass needs no further file. */
bool ledger_scanner_is_first_pass_done(const struct ledger_scanner *scanner);
/* Returns true if `prefix`, LEDGER_SNIFF_BYTES or more of a file, or all of it, starts a ledger. */
bool ledger_scanner_accepts(struct bytes prefix);
/*
 * Reads `text`, the content of `chunk`, into chunk->ledger, and allocates from `arena`. The caller
 * sets chunk->is_last at the end of the file. This function sets it if it needs no more of the
 * file.
 */
void ledger_scanner_read_chunk(struct ledger_scanner *scanner, struct file_chunk *chunk,
                               struct bytes text, struct arena *arena);
void ledger_scanner_free(struct ledger_scanner *scanner);

#endif
