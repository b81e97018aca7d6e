#include "capture/witness/witness.h"

#include "capture/witness/cosigning_clock.h"
#include "capture/witness/token_bucket.h"
#include "capture/witness/witness_request.h"
#include "capture/witness/witness_state.h"
#include "formats/base/map.h"
#include "formats/base/memory.h"
#include "formats/os/log.h"

/* Calls error_set() and evaluates to `status`. */
#define REJECT(status, err, ...) (error_set(err, __VA_ARGS__), (status))

struct witnessed_log {
	struct bytes origin;
	struct token_bucket tree_changes;
};

struct witness {
	struct witness_options options;
	struct note_key key;
	struct witness_state *state;
	struct cosigning_clock clock;
	struct map logs; /* struct witnessed_log, keyed by the hex SHA-256 of the origin */
};

/* A request whose log signature is verified. */
struct submission {
	struct witness_request request;
	struct witnessed_log *log;
	struct buffer note; /* the text and the verified signatures only */
};

struct witness *
witness_open(const struct witness_options *options, struct error *err)
{
	const struct public_key *public_key = signing_key_get_public_key(options->key);
	const struct note_key *own_log = witness_policy_find_log(options->policy, public_key);
	struct witness *witness = memory_calloc(sizeof(*witness));

	witness->options = *options;
	witness->logs = MAP_OF(struct witnessed_log);
	for (size_t i = 0; i < options->policy->logs.count; i++) {
		struct bytes origin = bytes_from_string(options->policy->logs.items[i].name);
		struct digest hash = digest_compute(origin);
		struct witnessed_log *log = map_put(&witness->logs, digest_get_hex(&hash), nullptr);

		log->origin = origin;
	}
	cosigning_clock_init(&witness->clock);
	if (own_log)
		error_set(err, "--key is the key of the log %s; a witness needs its own key",
		          own_log->name);
	else if (!note_key_init(&witness->key, bytes_from_string(options->name), NOTE_KEY_WITNESS,
	                        public_key, err))
		error_add_prefix(err, "--name");
	else
		witness->state = witness_state_open(options->state_directory,
		                                    options->watermark_path, public_key, err);
	if (witness->state)
		return witness;
	witness_close(witness);
	return nullptr;
}

void
witness_close(struct witness *witness)
{
	if (!witness)
		return;
	witness_state_close(witness->state);
	map_clear(&witness->logs);
	free(witness);
}

const struct note_key *
witness_get_key(const struct witness *witness)
{
	return &witness->key;
}

/*
 * Returns false if the signature of `key` is invalid. Like Go's sumdb/note, it ignores a key's
 * repeated lines, which bounds the cost of an unauthenticated request.
 */
static bool
append_verified_signature(struct buffer *out, const struct witness_request *request,
                          const struct note_key *key)
{
	struct note_signature signature;
	struct error ignored_error;
	int64_t ignored_timestamp;

	for (struct bytes rest = request->signature_lines, line; bytes_split(&rest, '\n', &line);) {
		if (!note_signature_parse(line, &signature, &ignored_error))
			return false;
		if (!note_signature_matches_key(&signature, key))
			continue;
		buffer_append(out, line);
		buffer_append_char(out, '\n');
		return note_signature_verify(&signature, key, request->note_text,
		                             &ignored_timestamp);
	}
	return true;
}

static bool
verify_log_signatures(const struct witness_policy *policy, struct submission *submission)
{
	const struct witness_request *request = &submission->request;

	buffer_append(&submission->note, request->note_text);
	buffer_append_char(&submission->note, '\n');
	size_t unsigned_len = submission->note.len;

	for (size_t i = 0; i < policy->logs.count; i++) {
		const struct note_key *key = &policy->logs.items[i];

		if (!bytes_equal_string(request->checkpoint.origin, key->name))
			continue;
		if (!append_verified_signature(&submission->note, request, key))
			return false;
	}
	return submission->note.len > unsigned_len;
}

static void
record_fork(struct witness *witness, const struct submission *submission, uint64_t cosigned_size,
            bool is_proven)
{
	const struct checkpoint *checkpoint = &submission->request.checkpoint;
	struct fork_evidence evidence = {
	    .checkpoint = checkpoint,
	    .note = buffer_get_bytes(&submission->note),
	    .proof = cosigned_size == checkpoint->size ? &(struct merkle_proof){}
	                                               : &submission->request.proof,
	    .cosigned_size = cosigned_size,
	    .is_proven = is_proven,
	};

	if (witness_state_store_fork(witness->state, &evidence))
		log_warning("%s: %.*s signed a tree of size %llu that %s the cosigned tree of size "
		            "%llu; --forks prints the evidence",
		            is_proven ? "fork" : "possible fork", BYTES_ARG(checkpoint->origin),
		            (unsigned long long)checkpoint->size,
		            is_proven ? "conflicts with" : "has no valid consistency proof from",
		            (unsigned long long)cosigned_size);
}

/* Two roots for one size prove a fork, whatever else is wrong with the request. */
static void
record_same_size_fork(struct witness *witness, const struct submission *submission)
{
	const struct checkpoint *checkpoint = &submission->request.checkpoint;
	struct cosigned_checkpoint cosigned =
	    witness_state_find_size(witness->state, checkpoint->origin, checkpoint->size);

	if (cosigned.exists && !merkle_hash_equal(&cosigned.root, &checkpoint->root))
		record_fork(witness, submission, cosigned.size, true);
}

/*
 * Anyone can replay the latest checkpoint, so a replay takes no token from its log. It needs no
 * limit, because it is written at most once for each timestamp, which is in seconds.
 */
static enum witness_status
cosign_checkpoint(struct witness *witness, struct submission *submission,
                  const struct cosigned_checkpoint *latest, struct buffer *response,
                  struct error *err)
{
	const struct checkpoint *checkpoint = &submission->request.checkpoint;
	bool is_new_tree = !latest->exists || checkpoint->size != latest->size;
	uint64_t rate_limit = witness->options.checkpoints_per_minute;
	int64_t timestamp_s;

	if (!cosigning_clock_read(&witness->clock,
	                          witness_state_get_latest_timestamp(witness->state), &timestamp_s,
	                          err))
		return WITNESS_CLOCK_ERROR;
	if (is_new_tree && !token_bucket_take(&submission->log->tree_changes, rate_limit))
		return REJECT(WITNESS_RATE_LIMITED, err,
		              "the log exceeds the limit of %llu new checkpoints per minute",
		              (unsigned long long)rate_limit);
	signing_key_sign_note(witness->options.key, &witness->key, submission->request.note_text,
	                      timestamp_s, response);
	buffer_append(&submission->note, buffer_get_bytes(response));
	if (is_new_tree || timestamp_s != latest->timestamp_s)
		witness_state_store_checkpoint(witness->state, checkpoint,
		                               buffer_get_bytes(&submission->note), timestamp_s);
	return WITNESS_OK;
}

/* Requires a transaction. */
static enum witness_status
apply_submission(struct witness *witness, struct submission *submission, struct buffer *response,
                 struct error *err)
{
	const struct witness_request *request = &submission->request;
	const struct checkpoint *checkpoint = &request->checkpoint;
	struct cosigned_checkpoint latest =
	    witness_state_get_latest(witness->state, checkpoint->origin);

	record_same_size_fork(witness, submission);
	if (request->old_size > checkpoint->size)
		return REJECT(WITNESS_BAD_REQUEST, err,
		              "the old size %llu is larger than the checkpoint's size %llu",
		              (unsigned long long)request->old_size,
		              (unsigned long long)checkpoint->size);
	if (request->old_size != latest.size) {
		buffer_printf(response, "%llu\n", (unsigned long long)latest.size);
		return WITNESS_SIZE_CONFLICT;
	}
	if (merkle_verify_consistency(latest.size, &latest.root, checkpoint->size,
	                              &checkpoint->root, &request->proof))
		return cosign_checkpoint(witness, submission, &latest, response, err);
	if (latest.size > 0 && latest.size < checkpoint->size)
		record_fork(witness, submission, latest.size,
		            witness_request_proves_other_prefix(request, &latest.root));
	return REJECT(WITNESS_INCONSISTENT, err,
	              "the consistency proof from size %llu to size %llu does not verify",
	              (unsigned long long)latest.size, (unsigned long long)checkpoint->size);
}

static enum witness_status
handle_submission(struct witness *witness, struct submission *submission, struct buffer *response,
                  struct error *err)
{
	struct digest origin_hash = digest_compute(submission->request.checkpoint.origin);

	submission->log = map_find(&witness->logs, digest_get_hex(&origin_hash));
	if (!submission->log)
		return REJECT(WITNESS_NOT_FOUND, err, "the checkpoint's origin is unknown");
	if (!verify_log_signatures(witness->options.policy, submission))
		return REJECT(WITNESS_BAD_SIGNATURE, err,
		              "the log's signature is missing or invalid");
	if (!witness_state_begin(witness->state, err))
		return WITNESS_STATE_ERROR;
	enum witness_status status = apply_submission(witness, submission, response, err);

	if (witness_state_commit(witness->state, err))
		return status;
	response->len = 0;
	return WITNESS_STATE_ERROR;
}

enum witness_status
witness_add_checkpoint(struct witness *witness, struct bytes body, struct buffer *response,
                       struct error *err)
{
	struct submission submission = {};

	if (!witness_request_parse(body, &submission.request, err))
		return WITNESS_BAD_REQUEST;
	enum witness_status status = handle_submission(witness, &submission, response, err);

	buffer_free(&submission.note);
	return status;
}

enum witness_status
witness_get_checkpoint(struct witness *witness, struct bytes origin_hex, struct buffer *response,
                       struct error *err)
{
	const struct witnessed_log *log = map_find(&witness->logs, origin_hex);

	if (!log)
		return REJECT(WITNESS_NOT_FOUND, err, "no known origin has this hash");
	if (!witness_state_read_note(witness->state, log->origin, response, err))
		return WITNESS_STATE_ERROR;
	if (response->len == 0)
		return REJECT(WITNESS_NOT_FOUND, err, "no checkpoint of this log is cosigned yet");
	return WITNESS_OK;
}
