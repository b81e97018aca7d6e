/* The signed part of an entry. One table of members drives both the reader and the writer. */
#ifndef FORMATS_EVIDENCE_RECORD_H
#define FORMATS_EVIDENCE_RECORD_H

#include "formats/evidence/limits.h"
#include "formats/json/span.h"

#define FORMAT_FAMILY "ardyn-receipt/"
#define FORMAT_NAME FORMAT_FAMILY "1"
constexpr int ID_HEX_LEN = 32; /* a log id or a store id */

enum record_kind {
	KIND_UNKNOWN, /* from a later release */
	KIND_OPEN,
	KIND_CALL,
	KIND_OUTCOME,
	KIND_REFUSAL,
	KIND_CONTRACT,
	KIND_MESSAGE,
	KIND_EVENT,
	KIND_CLOSE,
	KIND_COUNT
};

enum operation_status {
	OPERATION_NONE,
	OPERATION_SUCCEEDED,
	OPERATION_FAILED,
	OPERATION_INPUT_REQUIRED,
	OPERATION_UNKNOWN,
};

struct record_number {
	uint64_t value;
	bool is_present;
};

#define RECORD_NUMBER(number) ((struct record_number){(number), true})

/*
 * Strings are borrowed, decoded and valid UTF-8; binary values remain in hex. A member that the
 * record or its kind lacks is absent. docs/format.md defines each member.
 */
struct record {
	enum record_kind kind;
	enum operation_status operation;
	uint64_t seq;
	int64_t time_us;
	struct bytes log, prev, key;
	struct bytes time; /* set by record_read(); record_write() uses time_us */

	struct bytes body_digest; /* present if and only if there is a body */
	uint64_t body_bytes, body_masked;

	struct bytes server, tool, actor, session, contract, capability, effect_class, reason;
	/* call */
	struct bytes rpc_id, transport, endpoint, protocol, client, server_info;
	/* outcome */
	struct record_number call, http_status, duration_us;
	struct bytes call_hash, task, reply_id;
	/* open */
	struct record_number number;
	struct bytes recorder, store, after, host;
	/* refusal, message, event */
	struct bytes code, from, method, action;
	/* JSON text in canonical form */
	struct bytes gaps, heads, labels;
};

const char *record_kind_to_string(enum record_kind kind);
/* Returns nullptr for OPERATION_NONE. */
const char *operation_to_string(enum operation_status operation);

/*
 * Reads the next value of `scanner`. Sets *signed_bytes to its canonical form, and parses *out from
 * that form; both borrow from the input and `arena`. The whole value is consumed even on failure,
 * unless scanner->error is set.
 */
[[nodiscard]] bool record_read(struct scanner *scanner, struct arena *arena, struct record *out,
                               struct bytes *signed_bytes, struct error *err);
/* Appends `record` to `out` in canonical form, omitting members that its kind does not allow. */
void record_write(struct buffer *out, const struct record *record);

#endif
