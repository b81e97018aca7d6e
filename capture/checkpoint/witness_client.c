/*
 * Requests are sent in rounds, because a proof for a lagging witness can take a pass over the whole
 * ledger, which must not count against the timeouts of requests in flight.
 */
#include "capture/checkpoint/witness_client.h"

#include <inttypes.h>

#include "formats/ledger/encoding.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

/*
 * The second round corrects the old size. The third covers a request of a killed writer that the
 * witness processed in between.
 */
constexpr int ROUNDS_MAX = 3;
/* Holds several post-quantum cosignatures. */
constexpr size_t RESPONSE_MAX_BYTES = 64 * KIB;
/* The verifier's tolerance for an entry that is dated after its witness time. */
constexpr int64_t CLOCK_SKEW_MAX_S = 300;

struct collection {
	const struct witness_client *client;
	const struct ledger_file *ledger;
	struct signed_checkpoint *checkpoint;
	int pending_count;
};

struct submission {
	struct collection *collection;
	const struct policy_witness *witness;
	uint64_t old_size;
	struct merkle_proof proof;
	bool is_due;
	struct buffer cosignature_line;
};

PRINTF_LIKE(2, 3)
static void
report_witness(const struct submission *submission, const char *format, ...)
{
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	va_list args;

	va_start(args, format);
	buffer_vprintf(&message, format, args);
	va_end(args);
	log_warning("witness %s: %s", submission->witness->name, buffer_get_string(&message));
}

/* Sets *line to the first cosignature in `body` by `key`. All of those must verify for `text`. */
static bool
find_cosignature(struct bytes body, const struct note_key *key, struct bytes text,
                 struct bytes *line, int64_t *timestamp_s, struct error *err)
{
	struct bytes candidate;

	*line = NO_BYTES;
	while (bytes_split(&body, '\n', &candidate)) {
		struct note_signature signature;
		int64_t candidate_timestamp_s;

		candidate = bytes_trim(candidate);
		if (candidate.len == 0)
			continue;
		if (!note_signature_parse(candidate, &signature, err)) {
			error_add_prefix(err, "the response is not a list of signature lines");
			return false;
		}
		if (!note_signature_matches_key(&signature, key))
			continue;
		if (!note_signature_verify(&signature, key, text, &candidate_timestamp_s))
			return FAIL(err, "its cosignature does not verify");
		if (!line->ptr) {
			*line = candidate;
			*timestamp_s = candidate_timestamp_s;
		}
	}
	return line->ptr || FAIL(err, "the response has no cosignature by its key in the policy");
}

static void
handle_cosignatures(struct submission *submission, struct bytes body)
{
	struct bytes text = buffer_get_bytes(&submission->collection->checkpoint->text), line;
	int64_t timestamp_s = 0;
	struct error err;

	if (!find_cosignature(body, &submission->witness->key, text, &line, &timestamp_s, &err)) {
		report_witness(submission, "%s", err.message);
		return;
	}
	buffer_append(&submission->cosignature_line, line);
	int64_t skew_s = timestamp_s - timestamp_get_realtime() / SECOND_US;

	if (llabs(skew_s) > CLOCK_SKEW_MAX_S)
		report_witness(submission, "its clock is %lld s %s this machine's", llabs(skew_s),
		               skew_s > 0 ? "ahead of" : "behind");
}

static const char *
describe_status(unsigned status)
{
	switch (status) {
	case 403:
		return ": it does not accept this signing key for the origin";
	case 404:
		return ": it does not know the origin, or its URL in the policy is wrong";
	case 409:
	case 422:
		return ": the ledger is not consistent with a checkpoint that it cosigned; restore "
		       "the ledger, or use a new origin";
	case 429:
		return ": too many requests";
	default:
		return "";
	}
}

static void
handle_conflict(struct submission *submission, struct bytes body)
{
	uint64_t tree_size = submission->collection->ledger->end.reader.tree.size, witness_size;

	if (!encoding_parse_number(bytes_trim(body), &witness_size)) {
		report_witness(submission, "HTTP 409 without a tree size");
	} else if (witness_size > tree_size) {
		submission->collection->checkpoint->has_larger_tree = true;
		report_witness(submission,
		               "it has a larger tree (%" PRIu64 " heads) than the ledger (%" PRIu64
		               "); restore the ledger, or use a new origin",
		               witness_size, tree_size);
	} else if (witness_size == submission->old_size) {
		report_witness(submission, "HTTP 409%s", describe_status(409));
	} else {
		submission->old_size = witness_size;
		submission->is_due = true;
	}
}

static void
on_response(void *context, const struct http_response *response)
{
	struct submission *submission = context;

	submission->collection->pending_count--;
	if (response->result != HTTP_RESULT_COMPLETE)
		report_witness(submission, "%s", response->detail);
	else if (response->status == 200)
		handle_cosignatures(submission, response->body);
	else if (response->status == 409)
		handle_conflict(submission, response->body);
	else
		report_witness(submission, "HTTP %u%s", response->status,
		               describe_status(response->status));
}

static void
send_request(struct submission *submission)
{
	static const struct http_request_events events = {.on_done = on_response};
	struct collection *collection = submission->collection;
	const char *prefix = submission->witness->url;
	AUTO_FREE char *url =
	    memory_printf("%s%sadd-checkpoint", prefix,
	                  bytes_ends_with_nocase(bytes_from_string(prefix), "/") ? "" : "/");
	[[gnu::cleanup(buffer_free)]] struct buffer body = {};
	struct evkeyvalq headers;

	buffer_printf(&body, "old %" PRIu64 "\n", submission->old_size);
	for (size_t i = 0; i < submission->proof.count; i++) {
		encoding_append_hash(&body, &submission->proof.hashes[i]);
		buffer_append_char(&body, '\n');
	}
	buffer_append_char(&body, '\n');
	buffer_append(&body, buffer_get_bytes(&collection->checkpoint->text));
	buffer_append_char(&body, '\n');
	buffer_append(&body, buffer_get_bytes(&collection->checkpoint->signature_lines));
	TAILQ_INIT(&headers);
	http_headers_add(&headers, "Content-Type", BYTES("text/plain; charset=utf-8"));
	struct http_request_options options = {.method = "POST",
	                                       .url = url,
	                                       .headers = &headers,
	                                       .body = buffer_get_bytes(&body),
	                                       .max_body_bytes = RESPONSE_MAX_BYTES,
	                                       .timeout_us = collection->client->timeout_us};

	submission->is_due = false;
	collection->pending_count++;
	http_request_start(collection->client->http, &options, &events, submission);
	evhttp_clear_headers(&headers);
}

/* Sets the proof of submissions[index], or reuses that of an earlier item. */
static void
prepare_proof(struct submission *submissions, int index)
{
	struct submission *submission = &submissions[index];
	struct error err;

	for (int i = 0; i < index; i++)
		if (submissions[i].is_due && submissions[i].old_size == submission->old_size) {
			submission->proof = submissions[i].proof;
			return;
		}
	submission->is_due = ledger_file_prove_consistency(
	    submission->collection->ledger, submission->old_size, &submission->proof, &err);
	if (!submission->is_due)
		report_witness(submission, "%s", err.message);
}

static void
run_round(struct collection *collection, struct submission *submissions, int count)
{
	for (int i = 0; i < count; i++)
		if (submissions[i].is_due)
			prepare_proof(submissions, i);
	for (int i = 0; i < count; i++)
		if (submissions[i].is_due)
			send_request(&submissions[i]);
	while (collection->pending_count > 0)
		event_base_loop(collection->client->base, EVLOOP_ONCE);
}

static void
add_cosignature(const struct collection *collection, struct bytes line)
{
	struct signed_checkpoint *checkpoint = collection->checkpoint;
	struct note_signature signature;
	struct error ignored;

	/* The log signature is one of the lines. */
	if (__builtin_popcountll(checkpoint->tally.witnesses) == NOTE_SIGNATURES_MAX - 1)
		return;
	if (!note_signature_parse(line, &signature, &ignored))
		return;
	if (quorum_add_signature(&checkpoint->tally, collection->client->policy,
	                         buffer_get_bytes(&checkpoint->text),
	                         &signature) != SIGNATURE_VERIFIED)
		return;
	buffer_append(&checkpoint->signature_lines, line);
	buffer_append_char(&checkpoint->signature_lines, '\n');
}

void
witness_client_collect(const struct witness_client *client, const struct ledger_file *ledger,
                       struct signed_checkpoint *checkpoint)
{
	struct collection collection = {
	    .client = client, .ledger = ledger, .checkpoint = checkpoint};
	int count = client->policy->witness_count;
	AUTO_FREE struct submission *submissions =
	    memory_calloc((size_t)count * sizeof(*submissions));

	for (int i = 0; i < count; i++)
		submissions[i] = (struct submission){
		    .collection = &collection,
		    .witness = &client->policy->witnesses[i],
		    .old_size = ledger->end.checkpoint_size,
		    .is_due = client->policy->witnesses[i].url != nullptr,
		};
	for (int round = 0; round < ROUNDS_MAX; round++)
		run_round(&collection, submissions, count);
	for (int i = 0; i < count; i++) {
		if (submissions[i].is_due)
			report_witness(&submissions[i],
			               "HTTP 409 with a different tree size, %d times", ROUNDS_MAX);
		if (submissions[i].cosignature_line.len > 0)
			add_cosignature(&collection,
			                buffer_get_bytes(&submissions[i].cosignature_line));
		buffer_free(&submissions[i].cosignature_line);
	}
}
