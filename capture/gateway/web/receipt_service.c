#include "capture/gateway/web/receipt_service.h"

#include <unistd.h>

#include "capture/gateway/model/receipt_index.h"
#include "capture/gateway/model/receipt_search.h"
#include "capture/gateway/web/multipart.h"
#include "formats/base/utf8.h"
#include "formats/os/trust_file_io.h"
#include "formats/os/xdg.h"
#include "formats/source/memory_source.h"
#include "verify/cli/file_output.h"
#include "verify/engine/engine.h"
#include "verify/report/report.h"

#define KEY_NAME "this gateway"
/* Reading a receipt of this size takes about as long as dispatching a job to a thread. */
static constexpr size_t INLINE_EXPORT_MAX_BYTES = 32 * KIB;

void
receipt_service_start_search(struct background_job job)
{
	job.queue = JOB_QUEUE_SEARCH;
	job.receipt_index = receipt_index_get_reader(job.request->gateway->receipt_index);
	background_job_start(job);
}

json_t *
receipt_service_search(struct background_job *job)
{
	if (!job->receipt_index) {
		API_FAIL(&job->api_err, UNAVAILABLE,
		         "the receipt index is not writable, so search results would be "
		         "incomplete; export by receipt id still works");
		return nullptr;
	}
	return receipt_search_run(job->receipt_index, &job->request->actor, job->params,
	                          &job->api_err);
}

bool
receipt_service_write_search(struct background_job *job)
{
	return background_job_append_json(job, receipt_service_search(job));
}

enum job_queue
receipt_service_select_export_queue(const json_t *location)
{
	return (size_t)row_get_int(location, "bytes") > INLINE_EXPORT_MAX_BYTES ? JOB_QUEUE_EXPORT
	                                                                        : JOB_QUEUE_NONE;
}

bool
receipt_service_export(struct background_job *job)
{
	return receipt_index_export(job->request->gateway->receipt_index, job->params, &job->output,
	                            &job->api_err);
}

struct trust_store
receipt_service_load_keys(struct gateway *gateway)
{
	json_auto_t *rows = database_query_rows(gateway->state.db,
	                                        "SELECT key FROM signing_keys ORDER BY rowid", "");
	struct trust_store keys = {};
	struct public_key key;
	const json_t *row;
	size_t i;

	json_array_foreach (rows, i, row)
		if (hex_is_valid(row_get_bytes(row, "key"), PUBLIC_KEY_HEX_LEN)) {
			hex_decode(key.bytes, row_get_bytes(row, "key"));
			trust_store_add(&keys, &key, BYTES(KEY_NAME));
		}
	return keys;
}

bool
receipt_service_check_upload(struct bytes evidence, struct api_error *api_err)
{
	struct bytes text = bytes_trim(utf8_strip_bom(evidence));

	if (evidence.len > UPLOAD_MAX_BYTES)
		return API_FAIL(api_err, TOO_LARGE,
		                "the file is larger than %zu MiB; check it with ardyn-verify",
		                UPLOAD_MAX_BYTES / MIB);
	if (text.len == 0)
		return API_FAIL(api_err, INVALID_REQUEST, "the file is empty");
	if (utf8_has_utf16_bom(evidence))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "the file is saved as UTF-16; save it as UTF-8");
	/* A tar archive can start with any name, but always has NULs in its first block. */
	return (text.ptr[0] == '{' &&
	        !memchr(evidence.ptr, '\0', evidence.len < KIB ? evidence.len : KIB)) ||
	       API_FAIL(
	           api_err, INVALID_REQUEST,
	           "the file is not an uncompressed receipt or log; use ardyn-verify for archives");
}

static void
add_key(struct trust_store *trust, const struct trust_store *trust_file,
        const struct public_key *key)
{
	struct public_key_hex hex = public_key_to_hex(key);
	struct key_entries entries = trust_find_key(trust_file, bytes_from_string(hex.text));

	if (entries.count == 0)
		trust_store_add(trust, key, BYTES(KEY_NAME));
	for (size_t i = 0; i < entries.count; i++) {
		struct trusted_key *entry = trust_store_add(trust, key, BYTES(KEY_NAME));

		entry->not_before_us = entries.items[i].not_before_us;
		entry->not_after_us = entries.items[i].not_after_us;
		entry->revoked = entries.items[i].revoked;
	}
}

/*
 * Copies `keys` to `out` with the revocations and validity periods of the operator's trust file,
 * whose other keys are ignored. Returns false if that file exists but cannot be loaded.
 */
static bool
apply_trust_file(const struct trust_store *keys, struct trust_store *out)
{
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust_file = {};
	struct error err;
	AUTO_FREE char *path = xdg_get_default_path(DEFAULT_PATH_TRUST, &err);
	bool loaded = !path || access(path, F_OK) != 0 || trust_file_load(&trust_file, path, &err);

	trust_sort_keys(&trust_file);
	for (size_t i = 0; i < keys->count; i++)
		add_key(out, &trust_file, &keys->items[i].key);
	trust_sort_keys(out);
	return loaded;
}

void
receipt_service_start_verify(struct background_job job)
{
	job.queue = JOB_QUEUE_VERIFY;
	job.keys = receipt_service_load_keys(job.request->gateway);
	background_job_start(job);
}

static void
verify_source(struct background_job *job,
              struct source *(*open_source)(const struct source_options *), struct bytes evidence,
              struct sink *sink)
{
	struct output report = output_from_fd(-1, "the report");
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};
	char name[] = "evidence", *paths[] = {name};
	struct engine_options options = {
	    .input = {.open = open_source, .paths = paths, .path_count = 1, .memory = evidence},
	    .trust = &trust,
	    .thread_count = 1,
	};

	if (!apply_trust_file(&job->keys, &trust))
		options.setup_error =
		    "the gateway's trust file cannot be read, so a key may be revoked";
	engine_run(&options, sink ? sink : report_open_json(&report));
	buffer_free(&job->output);
	job->output = report.text;
}

void
receipt_service_verify(struct background_job *job, struct bytes evidence, struct sink *sink)
{
	verify_source(job, source_open_memory, evidence, sink);
}

void
receipt_service_verify_form(struct background_job *job, struct bytes body, struct sink *sink)
{
	verify_source(job, multipart_open_source, body, sink);
}
