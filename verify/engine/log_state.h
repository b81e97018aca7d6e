/* The per-log state that the checks across logs need. */
#ifndef VERIFY_ENGINE_LOG_STATE_H
#define VERIFY_ENGINE_LOG_STATE_H

#include "verify/engine/sink.h"

/* The last entry of one copy of a log. */
struct copy_end {
	uint64_t seq;
	struct digest hash;
	int64_t time_us; /* INT64_MIN unless the entry is intact */
	struct source_location location;
	uint64_t withheld_checksum; /* identifies the copy's set of withheld entries */
};

struct log_state {
	struct bytes id;
	struct source_location location; /* of the first copy */
	uint64_t copy_count;
	struct digest first_hash; /* of the first copy's last entry */
	uint64_t first_withheld_checksum;
	/* The longest copies with the lowest and the highest hash. Usually they are equal. */
	struct copy_end longest[2];
	/* From the `open` entry. If the copies differ, from the one with the lowest hash. */
	bool has_open;
	struct digest open_hash;
	uint64_t number;
	char store[ID_HEX_LEN], after[ID_HEX_LEN];
	int64_t open_us; /* INT64_MIN unless the `open` is intact */
	/* The latest timestamp among the entries that its `open.heads` names, or INT64_MIN. */
	int64_t referenced_entry_us;
	int64_t reference_us; /* for the next log's `open`; see timing_advance_reference() */
	/* The --heads entries for this log, sorted by seq. */
	struct expected_head *heads;
	size_t head_count;
};

#endif
