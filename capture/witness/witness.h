/* The rules of C2SP tlog-witness, independent of the HTTP server. */
#ifndef CAPTURE_WITNESS_WITNESS_H
#define CAPTURE_WITNESS_WITNESS_H

#include "capture/store/signing_key.h"
#include "formats/ledger/witness_policy.h"

/* The values are HTTP status codes. */
enum witness_status {
	WITNESS_OK = 200,
	WITNESS_BAD_REQUEST = 400,
	WITNESS_BAD_SIGNATURE = 403,
	WITNESS_NOT_FOUND = 404,
	WITNESS_SIZE_CONFLICT = 409,
	WITNESS_INCONSISTENT = 422,
	WITNESS_RATE_LIMITED = 429,
	WITNESS_STATE_ERROR = 500,
	WITNESS_CLOCK_ERROR = 503,
};

/* The witness borrows every pointer. */
struct witness_options {
	const char *name, *state_directory, *watermark_path;
	const struct signing_key *key;
	const struct witness_policy *policy; /* only its logs are used */
	uint64_t checkpoints_per_minute;     /* changes of one log's tree; not 0 */
};

struct witness;

struct witness *witness_open(const struct witness_options *options, struct error *err);
void witness_close(struct witness *witness);
const struct note_key *witness_get_key(const struct witness *witness);

/*
 * Handles the add-checkpoint request `body`. Appends the response body to the empty `response` for
 * WITNESS_OK and WITNESS_SIZE_CONFLICT, and sets `err` for any other status. With WITNESS_OK, the
 * checkpoint is on disk.
 */
[[nodiscard]] enum witness_status witness_add_checkpoint(struct witness *witness, struct bytes body,
                                                         struct buffer *response,
                                                         struct error *err);
/*
 * Appends to the empty `response` the latest cosigned note of the log whose origin has the SHA-256
 * `origin_hex`. Sets `err` unless the status is WITNESS_OK.
 */
[[nodiscard]] enum witness_status witness_get_checkpoint(struct witness *witness,
                                                         struct bytes origin_hex,
                                                         struct buffer *response,
                                                         struct error *err);

#endif
