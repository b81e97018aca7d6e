/* C2SP tlog-checkpoint: the text of a note that commits to a tree. */
#ifndef FORMATS_LEDGER_CHECKPOINT_H
#define FORMATS_LEDGER_CHECKPOINT_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"
#include "formats/ledger/merkle.h"

struct checkpoint {
	struct bytes origin; /* borrowed */
	uint64_t size;
	struct merkle_hash root;
};

/* Parses the note text `text` into *checkpoint. Extension lines are allowed, and are not stored. */
[[nodiscard]] bool checkpoint_parse_text(struct bytes text, struct checkpoint *checkpoint,
                                         struct error *err);
/* Appends the note text of `checkpoint` to `out`: three lines, each with LF. */
void checkpoint_write_text(struct buffer *out, const struct checkpoint *checkpoint);

#endif
