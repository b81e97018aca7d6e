/* A ledger on disk that is locked for appending. Every error message includes its path. */
#ifndef CAPTURE_CHECKPOINT_LEDGER_FILE_H
#define CAPTURE_CHECKPOINT_LEDGER_FILE_H

#include "capture/checkpoint/head_index.h"
#include "capture/store/log_file.h"
#include "formats/ledger/ledger.h"

/* The start of a line, and the state that is needed to read on from it. {} is the file's start. */
struct ledger_position {
	uint64_t offset;
	struct ledger_reader reader;
	uint64_t checkpoint_size; /* of the last checkpoint before `offset`, or 0 */
};

/* Initialize with LEDGER_FILE_CLOSED. */
struct ledger_file {
	struct log_file file;
	struct head_index heads;
	struct ledger_position resumed;     /* where ledger_file_read() started */
	struct ledger_position initial_end; /* where it stopped */
	struct ledger_position end;
};

#define LEDGER_FILE_CLOSED ((struct ledger_file){.file.fd = -1, .heads = HEAD_INDEX_EMPTY})

/* Opens or creates `path`, and waits up to `timeout_us` for its lock. */
[[nodiscard]] bool ledger_file_open(struct ledger_file *ledger, const char *path,
                                    int64_t timeout_us, struct error *err);
/*
 * Reads from ledger->resumed, whose heads ledger->heads must have, to the end. Then removes a last
 * line that has no LF, and writes the first line if there is none. Fails, and changes nothing, if a
 * line is invalid or the ledger is not that of `origin`.
 */
[[nodiscard]] bool ledger_file_read(struct ledger_file *ledger, const char *origin,
                                    struct error *err);
/* Validates and appends `lines`, which may be empty, and syncs the whole file. */
[[nodiscard]] bool ledger_file_append(struct ledger_file *ledger, struct bytes lines,
                                      struct error *err);
/* Sets *proof to the consistency proof from `old_size`, at most the tree size, to the tree size. */
[[nodiscard]] bool ledger_file_prove_consistency(const struct ledger_file *ledger,
                                                 uint64_t old_size, struct merkle_proof *proof,
                                                 struct error *err);
/* Releases the lock, and frees the members of `ledger`. */
void ledger_file_close(struct ledger_file *ledger);

#endif
