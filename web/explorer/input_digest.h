/* A sink that detects whether two verification passes saw the same receipts in the same order. */
#ifndef WEB_EXPLORER_INPUT_DIGEST_H
#define WEB_EXPLORER_INPUT_DIGEST_H

#include "verify/engine/sink.h"

struct input_digest {
	struct sink sink;
	struct hasher hasher;
	uint64_t receipt_count;
	struct digest result; /* set at the end of the pass */
};

/* Initializes `digest`, whose sink is followed by `next`. */
void input_digest_init(struct input_digest *digest, struct sink *next);

#endif
