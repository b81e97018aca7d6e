/*
 * Converts calls and messages into masked, signed entries, independently of the transport.
 *
 * Each function appends immediately. To act when the entry is durable, call recorder_on_durable()
 * next:
 *
 *	call = recorder_begin_call(recorder, &(struct record){.server = ...}, request);
 *	recorder_on_durable(recorder, send_request, context);
 *	...
 *	call_finish(call, &(struct call_result){.reply = reply}, &outcome);
 *	recorder_on_durable(recorder, send_response, context);
 *
 * Text fields of a record may be untrusted input: invalid UTF-8 is replaced, and the text is
 * truncated to the format's limits.
 */
#ifndef CAPTURE_RECORDER_RECORDER_H
#define CAPTURE_RECORDER_RECORDER_H

#include "capture/recorder/masker.h"
#include "capture/store/journal.h"
#include "formats/mcp/reply.h"

struct recorder;
struct call;

/* The reason that a call ended without a reply. */
enum no_reply_reason {
	NO_REPLY_CONNECTION_LOST,
	NO_REPLY_NOT_SENT, /* only if it is certain that no byte was sent */
	NO_REPLY_TIMEOUT,
	NO_REPLY_CANCELLED,
	NO_REPLY_SERVER_EXITED,
	NO_REPLY_TOO_LARGE,
	NO_REPLY_AMBIGUOUS, /* parsers could interpret the reply differently */
	NO_REPLY_RECORDER_STOPPED,
	NO_REPLY_TASK_FAILED,
	NO_REPLY_TASK_PENDING,
	NO_REPLY_PRIVATE_KEY, /* recorder_refuse_private_key() rejected the reply */
};

struct call_result {
	/*
	 * The reply's class decides the outcome. An HTTP response without a body is empty, not
	 * absent.
	 */
	struct bytes reply;
	enum no_reply_reason no_reply_reason; /* used when `reply` is absent */
	unsigned http_status;                 /* 0 without an HTTP response */
	struct bytes task, reply_id; /* the `outcome` members of those names; may be absent */
	const enum reply_class *reply_class; /* nullptr to classify `reply` */
};

struct call_outcome {
	enum operation_status operation;
	const char *reason; /* static; nullptr if the call succeeded */
	const char *gaps;   /* static; a JSON array */
	struct entry_location call_location, location;
};

/* Opens a journal with `options` on `base`. Returns nullptr and sets `err` on failure. */
struct recorder *recorder_open(struct event_base *base, const struct journal_options *options,
                               enum masking_mode masking_mode, struct error *err);
/* Returns the masker, which `recorder` owns. */
struct masker *recorder_get_masker(struct recorder *recorder);
/* Returns the journal, which `recorder` owns. */
struct journal *recorder_get_journal(struct recorder *recorder);
/* Calls `callback` when the entries appended so far are durable; see journal_on_durable(). */
void recorder_on_durable(struct recorder *recorder, journal_durable_fn *callback, void *context);

/*
 * Protects `credentials.key` in `state_directory` (nullptr for the default) as the signing key is
 * protected, from the time that the file exists. Only the first call has an effect.
 */
void recorder_protect_state_key(struct recorder *recorder, const char *state_directory);
/*
 * Returns true if `text` contains the signing key or credentials.key. Such text must not be
 * forwarded, nor passed to recorder_begin_call() or call_finish(). The other functions that
 * append entries omit such content automatically.
 */
[[nodiscard]] bool recorder_detect_private_key(struct recorder *recorder, struct bytes text);
/*
 * Returns recorder_detect_private_key() of `text`. If that is true, appends a `refusal` with the
 * code `private_key`, the other members of `record`, and no content.
 */
bool recorder_refuse_private_key(struct recorder *recorder, const struct record *record,
                                 struct bytes text);

/*
 * Appends a `call` entry. `fields` must have server, tool, rpc_id and transport, and `request` must
 * be a `tools/call` that matches them. Returns nullptr if the masked `request` exceeds
 * MESSAGE_MAX_BYTES. Pass every other result to call_finish(), even if its entry could not be
 * written.
 */
struct call *recorder_begin_call(struct recorder *recorder, const struct record *fields,
                                 struct bytes request);
/* Returns the location of the `call` entry. The receipt id is "<log>-<seq>" of that location. */
const struct entry_location *call_get_location(const struct call *call);
/* Appends the `outcome` entry for `result` and frees `call`. `out` may be nullptr. */
void call_finish(struct call *call, const struct call_result *result, struct call_outcome *out);
/* Returns the name of `reason` in the evidence format, such as "timeout". */
const char *no_reply_get_name(enum no_reply_reason reason);

/*
 * Appends `record`, of kind `message`, `refusal` or `event`. `body` may be absent, and `location`
 * may be nullptr.
 */
void recorder_append_entry(struct recorder *recorder, const struct record *record,
                           struct bytes body, struct entry_location *location);
/*
 * Caches a `descriptor` from `tools/list` and returns its digest. Appends a `contract` entry if the
 * current log has none for it, and again in each later log before a call that references it.
 */
struct digest recorder_register_tool(struct recorder *recorder, struct bytes server,
                                     struct bytes tool, struct bytes descriptor);

/*
 * Runs the pending callbacks and appends `close` with `reason`. Returns false if that entry could
 * not be written. All calls must be finished first.
 */
bool recorder_close(struct recorder *recorder, const char *reason);
void recorder_free(struct recorder *recorder);

#endif
