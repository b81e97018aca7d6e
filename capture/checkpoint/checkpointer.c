#include "capture/checkpoint/checkpointer.h"

#include <inttypes.h>
#include <stdio.h>

#include "capture/checkpoint/log_scan.h"
#include "capture/checkpoint/witness_client.h"
#include "capture/transport/url.h"
#include "formats/base/escape.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/text_file.h"

/* Longer than the three requests that another writer can make to a witness. */
constexpr int LOCK_TIMEOUT_IN_REQUEST_TIMEOUTS = 6;

struct checkpointer {
	struct checkpointer_options options;
	char *directory, *ledger_path, *cache_path;
	struct witness_policy policy;
	const struct note_key *log_key;
	struct witness_client witnesses;
	/* The last checkpoint, if it had a quorum; otherwise witnessed_us is 0. */
	struct merkle_hash witnessed_root;
	int64_t witnessed_us;
};

static void
free_signed_checkpoint(struct signed_checkpoint *checkpoint)
{
	buffer_free(&checkpoint->text);
	buffer_free(&checkpoint->signature_lines);
}

static bool
check_witness_url(const struct policy_witness *witness, struct error *err)
{
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (!url_parse(witness->url, &url, err)) {
		error_add_prefix(err, "witness %s", witness->name);
		return false;
	}
	return !strpbrk(witness->url, "?#") ||
	       FAIL(err, "witness %s: the URL is a prefix, and cannot have a query or a fragment",
	            witness->name);
}

static bool
check_policy(struct checkpointer *checkpointer, struct error *err)
{
	const struct witness_policy *policy = &checkpointer->policy;
	const struct public_key *public_key = signing_key_get_public_key(checkpointer->options.key);
	struct quorum_tally reachable = {.has_log_signature = true};
	struct quorum_times ignored;

	checkpointer->log_key = witness_policy_find_log(policy, public_key);
	if (!checkpointer->log_key)
		return FAIL(
		    err,
		    "no `log` line has the signing key %.8s; `ardyn-capture keygen --public "
		    "--log ORIGIN` prints that line",
		    public_key_to_hex(public_key).text);
	for (int i = 0; i < policy->witness_count; i++) {
		if (!policy->witnesses[i].url)
			continue;
		if (!check_witness_url(&policy->witnesses[i], err))
			return false;
		reachable.witnesses |= UINT64_C(1) << i;
		reachable.earliest_s[i] = reachable.latest_s[i] = 1;
	}
	return quorum_evaluate(&reachable, policy, &ignored) ||
	       FAIL(err, "too few `witness` lines have a URL to reach the quorum");
}

static bool
initialize(struct checkpointer *checkpointer, struct error *err)
{
	const struct checkpointer_options *options = &checkpointer->options;
	struct witness_client *witnesses = &checkpointer->witnesses;

	if (!witness_policy_load_with_quorum(&checkpointer->policy, options->policy_path, err))
		return false;
	if (!check_policy(checkpointer, err)) {
		error_add_prefix(err, "%s", options->policy_path);
		return false;
	}
	witnesses->policy = &checkpointer->policy;
	witnesses->timeout_us = options->timeout_us;
	witnesses->base = loop_new(LOOP_MANY_SOCKETS, err);
	if (!witnesses->base)
		return false;
	witnesses->http = http_client_new(
	    witnesses->base,
	    &(struct http_client_options){.ca_file = options->ca_file, .use_proxy_variables = true},
	    err);
	return witnesses->http != nullptr;
}

struct checkpointer *
checkpointer_new(const struct checkpointer_options *options, struct error *err)
{
	struct checkpointer *checkpointer = memory_calloc(sizeof(*checkpointer));
	struct bytes directory = bytes_from_string(options->directory);

	while (directory.len > 1 && directory.ptr[directory.len - 1] == '/')
		directory.len--;
	checkpointer->options = *options;
	checkpointer->directory = memory_copy_string(directory);
	checkpointer->ledger_path = memory_printf("%s/checkpoints.ledger", checkpointer->directory);
	checkpointer->cache_path = memory_printf("%s/checkpoints.cache", checkpointer->directory);
	if (initialize(checkpointer, err))
		return checkpointer;
	checkpointer_free(checkpointer);
	return nullptr;
}

static void
print_summary(const struct checkpointer *checkpointer, const struct ledger_file *ledger,
              const struct log_scan_result *scan, const struct quorum_tally *tally)
{
	[[gnu::cleanup(buffer_free)]] struct buffer names = {};

	for (int i = 0; i < checkpointer->policy.witness_count; i++) {
		if (!(tally->witnesses >> i & 1))
			continue;
		buffer_append_string(&names, names.len > 0 ? ", " : "");
		escape_terminal(&names, bytes_from_string(checkpointer->policy.witnesses[i].name));
	}
	printf(
	    "Checkpoint of %s: %zu log%s, %zu new head%s, tree size %" PRIu64 ", cosigned by %s.\n",
	    checkpointer->log_key->name, scan->log_count, scan->log_count == 1 ? "" : "s",
	    scan->new_head_count, scan->new_head_count == 1 ? "" : "s",
	    ledger->end.reader.tree.size, names.len > 0 ? buffer_get_string(&names) : "no witness");
	fflush(stdout);
}

static enum checkpoint_status
append_checkpoint(struct checkpointer *checkpointer, struct ledger_file *ledger,
                  const struct log_scan_result *scan, struct error *err)
{
	[[gnu::cleanup(free_signed_checkpoint)]] struct signed_checkpoint signed_checkpoint = {};
	[[gnu::cleanup(buffer_free)]] struct buffer lines = {};
	struct checkpoint checkpoint = {.origin = bytes_from_string(checkpointer->log_key->name)};
	int64_t started_us = timestamp_get_realtime();
	struct quorum_times ignored;

	checkpointer->witnessed_us = 0;
	/*
	 * A witness never forgets a tree, so its heads must be durable first. That includes the
	 * heads and the directory entry of a writer that was killed before it synced them.
	 */
	if (!ledger_file_append(ledger, buffer_get_bytes(&scan->head_lines), err))
		return CHECKPOINT_ERROR;
	if (!file_sync_directory(checkpointer->directory, err))
		return CHECKPOINT_ERROR;
	checkpoint.size = ledger->end.reader.tree.size;
	checkpoint.root = merkle_range_compute_root(&ledger->end.reader.tree);
	checkpoint_write_text(&signed_checkpoint.text, &checkpoint);
	signing_key_sign_note(checkpointer->options.key, checkpointer->log_key,
	                      buffer_get_bytes(&signed_checkpoint.text), 0,
	                      &signed_checkpoint.signature_lines);
	signed_checkpoint.tally.has_log_signature = true;
	witness_client_collect(&checkpointer->witnesses, ledger, &signed_checkpoint);

	ledger_write_checkpoint(&lines, &checkpoint);
	buffer_append(&lines, buffer_get_bytes(&signed_checkpoint.signature_lines));
	if (!ledger_file_append(ledger, buffer_get_bytes(&lines), err))
		return CHECKPOINT_ERROR;
	if (checkpointer->options.prints_summary)
		print_summary(checkpointer, ledger, scan, &signed_checkpoint.tally);
	if (!quorum_evaluate(&signed_checkpoint.tally, &checkpointer->policy, &ignored)) {
		log_error("%s: the checkpoint of tree size %" PRIu64 " has no quorum of witnesses",
		          checkpointer->ledger_path, checkpoint.size);
		return CHECKPOINT_FAILED;
	}
	if (signed_checkpoint.has_larger_tree)
		return CHECKPOINT_FAILED;
	checkpointer->witnessed_root = checkpoint.root;
	checkpointer->witnessed_us = started_us;
	return CHECKPOINT_WITNESSED;
}

/* Uses the real-time clock, because the monotonic clock stops while the machine sleeps. */
static bool
is_recently_witnessed(const struct checkpointer *checkpointer, const struct ledger_file *ledger,
                      int64_t reuse_period_us)
{
	struct merkle_hash root = merkle_range_compute_root(&ledger->end.reader.tree);
	int64_t age_us = timestamp_get_realtime() - checkpointer->witnessed_us;

	return age_us >= 0 && age_us < reuse_period_us &&
	       merkle_hash_equal(&root, &checkpointer->witnessed_root);
}

static enum checkpoint_status
update_ledger(struct checkpointer *checkpointer, int64_t reuse_period_us, struct error *err)
{
	[[gnu::cleanup(checkpoint_cache_free)]] struct checkpoint_cache cache = {};
	[[gnu::cleanup(ledger_file_close)]] struct ledger_file ledger = LEDGER_FILE_CLOSED;
	[[gnu::cleanup(log_scan_free_result)]] struct log_scan_result scan = {};
	int64_t lock_timeout_us =
	    LOCK_TIMEOUT_IN_REQUEST_TIMEOUTS * checkpointer->options.timeout_us;
	enum checkpoint_status status = CHECKPOINT_WITNESSED;

	if (!ledger_file_open(&ledger, checkpointer->ledger_path, lock_timeout_us, err))
		return CHECKPOINT_ERROR;
	checkpoint_cache_load(&cache, checkpointer->cache_path, &ledger);
	if (!ledger_file_read(&ledger, checkpointer->log_key->name, err))
		return CHECKPOINT_ERROR;
	if (!log_scan_directory(checkpointer->directory, &ledger.heads, &cache, &scan, err))
		return CHECKPOINT_ERROR;
	/* A ledger that another process replaced may have lost the cosignatures. */
	if (scan.new_head_count > 0 || !cache.matches_ledger ||
	    !is_recently_witnessed(checkpointer, &ledger, reuse_period_us))
		status = append_checkpoint(checkpointer, &ledger, &scan, err);
	if (status == CHECKPOINT_ERROR)
		return status;
	if (!checkpoint_cache_save(&cache, &ledger, &scan.files, scan.new_file_count, err))
		log_warning("warning: %s", err->message);
	return scan.error_count > 0 ? CHECKPOINT_FAILED : status;
}

enum checkpoint_status
checkpointer_run(struct checkpointer *checkpointer, int64_t reuse_period_us)
{
	struct error err;
	enum checkpoint_status status = update_ledger(checkpointer, reuse_period_us, &err);

	if (status == CHECKPOINT_ERROR)
		log_error("%s", err.message);
	return status;
}

void
checkpointer_free(struct checkpointer *checkpointer)
{
	if (!checkpointer)
		return;
	http_client_free(checkpointer->witnesses.http);
	if (checkpointer->witnesses.base)
		event_base_free(checkpointer->witnesses.base);
	witness_policy_free(&checkpointer->policy);
	free(checkpointer->directory);
	free(checkpointer->ledger_path);
	free(checkpointer->cache_path);
	free(checkpointer);
}
