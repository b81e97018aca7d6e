/* The writer of docs/ledger.md: appends heads and a cosigned checkpoint to a directory's ledger. */
#ifndef CAPTURE_CHECKPOINT_CHECKPOINTER_H
#define CAPTURE_CHECKPOINT_CHECKPOINTER_H

#include "capture/store/signing_key.h"
#include "formats/base/timestamp.h"

constexpr int64_t WITNESS_TIMEOUT_DEFAULT_US = 10 * SECOND_US;

/* All pointers are borrowed for the lifetime of the checkpointer. */
struct checkpointer_options {
	const char *directory, *policy_path;
	const struct signing_key *key;
	const char *ca_file; /* may be nullptr */
	int64_t timeout_us;  /* for each request to a witness */
	bool prints_summary; /* one line on standard output for each checkpoint */
};

/* The values are the exit statuses of the `checkpoint` command. */
enum checkpoint_status {
	CHECKPOINT_WITNESSED = 0,
	CHECKPOINT_FAILED = 1, /* it was appended, but a log or the witnesses have an error */
	CHECKPOINT_ERROR = 2,  /* it may not have been appended */
};

struct checkpointer;

/*
 * Loads the policy, and writes nothing. Returns nullptr unless the policy has a `log` line for
 * options->key, and URLs for a quorum of witnesses.
 */
struct checkpointer *checkpointer_new(const struct checkpointer_options *options,
                                      struct error *err);
/*
 * Makes one checkpoint, and logs every error. It blocks, and may run on any one thread at a time.
 * If the tree is unchanged, and this `checkpointer` got a quorum for it less than `reuse_period_us`
 * ago, it appends nothing.
 */
enum checkpoint_status checkpointer_run(struct checkpointer *checkpointer, int64_t reuse_period_us);
/* Accepts nullptr. */
void checkpointer_free(struct checkpointer *checkpointer);

#endif
