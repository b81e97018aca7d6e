/* Heads: entries that a log is known to contain, listed in a heads file or in `open.heads`. */
#ifndef FORMATS_EVIDENCE_HEADS_H
#define FORMATS_EVIDENCE_HEADS_H

#include "formats/base/digest.h"
#include "formats/evidence/record.h"

struct head {
	char log[ID_HEX_LEN];
	uint64_t seq;
	struct digest hash;
};

/* Initialize with {}. The owner frees `items`. */
struct heads {
	struct head *items;
	size_t count, capacity;
};

/* Appends the heads in `file_text` to `heads`. A file with no head is an error. */
[[nodiscard]] bool heads_parse(struct heads *heads, struct bytes file_text, struct error *err);
/* Appends the heads in `array`, a record's `heads` member. Only validates if `heads` is nullptr. */
bool heads_read_array(struct heads *heads, struct bytes array);
/* Appends `heads` to `out` as a canonical JSON array, for a record or a heads file. */
void heads_write_array(struct buffer *out, const struct heads *heads);

#endif
