/* The client side of C2SP tlog-witness: collects the cosignatures of one checkpoint. */
#ifndef CAPTURE_CHECKPOINT_WITNESS_CLIENT_H
#define CAPTURE_CHECKPOINT_WITNESS_CLIENT_H

#include "capture/checkpoint/ledger_file.h"
#include "capture/transport/http_client.h"
#include "formats/ledger/quorum.h"

/* All pointers are borrowed. */
struct witness_client {
	const struct witness_policy *policy;
	struct event_base *base; /* run only by witness_client_collect() */
	struct http_client *http;
	int64_t timeout_us; /* for each request */
};

/* The checkpoint at the end of a ledger, and its verified signatures. */
struct signed_checkpoint {
	struct buffer text;
	struct buffer signature_lines;
	struct quorum_tally tally;
	bool has_larger_tree; /* a witness reported a tree that is larger than the ledger's */
};

/*
 * Submits `checkpoint`, which has its log signature, to all witnesses that have a URL, and blocks
 * until each has answered or timed out. Adds the cosignatures that verify, and logs each failure.
 */
void witness_client_collect(const struct witness_client *client, const struct ledger_file *ledger,
                            struct signed_checkpoint *checkpoint);

#endif
