/* Finds the last entry of each log in a file, which a recorder may still be writing. */
#ifndef CAPTURE_CHECKPOINT_LOG_TAIL_H
#define CAPTURE_CHECKPOINT_LOG_TAIL_H

#include <sys/stat.h>

#include "capture/checkpoint/head_index.h"

struct log_tail {
	/* The last whole entry that the ledger names, or whose own signature is valid. */
	struct head last;
	bool has_last;
	bool has_named_entry;       /* the entry that the ledger last named for this log */
	bool has_invalid_signature; /* on an entry after `last` */
	/* Private to log_tail.c. */
	struct buffer unverified; /* the key, signature and signed bytes of `last` */
};

/*
 * Fills `tails`, an empty MAP_OF(struct log_tail), by log id, from the regular file `fd` that
 * `status` describes. `named_heads` are the ledger's. An uncompressed file with one log costs time
 * in proportion to the entries after the named one. `err` omits the file name.
 */
[[nodiscard]] bool log_tail_read_file(int fd, const struct stat *status,
                                      const struct head_index *named_heads, struct map *tails,
                                      struct error *err);
/* Frees the values of `tails`, and leaves it empty. */
void log_tail_clear_map(struct map *tails);

#endif
