#include "capture/recorder/recorder.h"

#include <sodium.h>
#include <unistd.h>

#include "capture/recorder/key_detector.h"
#include "capture/recorder/secret_ranges.h"
#include "formats/base/composite_key.h"
#include "formats/base/map.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"
#include "formats/mcp/contract.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/xdg.h"

/* Descriptors are cached so that a later log can repeat them. Real tool lists are under 1 MiB. */
constexpr size_t DESCRIPTOR_CACHE_MAX_BYTES = 16 * MIB;

struct cached_descriptor {
	struct digest contract;
	char log_id[ID_HEX_LEN]; /* the latest log that has its `contract` entry */
	char *text;
	size_t len;
};

struct recorder {
	struct journal *journal;
	struct masker *masker;
	struct key_detector *key_detector;
	char *state_key_path;
	bool is_state_key_loaded;
	struct map descriptors; /* struct cached_descriptor, by server and tool */
	size_t descriptor_bytes;
	struct buffer cache_key;
	struct arena text_arena;
};

struct call {
	struct recorder *recorder;
	struct journal_log *log;
	struct entry_location location;
	int64_t start_us;
	size_t rpc_id_len;
	char rpc_id[];
};

static const struct {
	const char *name;
	enum operation_status operation;
} no_reply_reasons[] = {
    [NO_REPLY_CONNECTION_LOST] = {"connection_lost", OPERATION_UNKNOWN},
    [NO_REPLY_NOT_SENT] = {"not_sent", OPERATION_FAILED},
    [NO_REPLY_TIMEOUT] = {"timeout", OPERATION_UNKNOWN},
    [NO_REPLY_CANCELLED] = {"cancelled", OPERATION_UNKNOWN},
    [NO_REPLY_SERVER_EXITED] = {"server_exited", OPERATION_UNKNOWN},
    [NO_REPLY_TOO_LARGE] = {"reply_too_large", OPERATION_UNKNOWN},
    [NO_REPLY_AMBIGUOUS] = {"ambiguous_reply", OPERATION_UNKNOWN},
    [NO_REPLY_RECORDER_STOPPED] = {"recorder_stopped", OPERATION_UNKNOWN},
    [NO_REPLY_TASK_FAILED] = {"task_failed", OPERATION_FAILED},
    [NO_REPLY_TASK_PENDING] = {"task_pending", OPERATION_UNKNOWN},
    [NO_REPLY_PRIVATE_KEY] = {"private_key", OPERATION_UNKNOWN},
};

const char *
no_reply_get_name(enum no_reply_reason reason)
{
	return no_reply_reasons[reason].name;
}

struct recorder *
recorder_open(struct event_base *base, const struct journal_options *options,
              enum masking_mode masking_mode, struct error *err)
{
	struct journal *journal = journal_open(base, options, err);

	if (!journal)
		return nullptr;
	struct recorder *recorder = memory_calloc(sizeof(*recorder));
	recorder->journal = journal;
	recorder->masker = masker_new(masking_mode);
	recorder->key_detector = key_detector_new();
	key_detector_add_key(recorder->key_detector, signing_key_get_seed(options->key));
	recorder->descriptors = MAP_OF(struct cached_descriptor);
	return recorder;
}

struct masker *
recorder_get_masker(struct recorder *recorder)
{
	return recorder->masker;
}

struct journal *
recorder_get_journal(struct recorder *recorder)
{
	return recorder->journal;
}

void
recorder_on_durable(struct recorder *recorder, journal_durable_fn *callback, void *context)
{
	journal_on_durable(recorder->journal, callback, context);
}

void
recorder_protect_state_key(struct recorder *recorder, const char *state_directory)
{
	struct error ignored;

	if (recorder->state_key_path)
		return;
	AUTO_FREE char *directory =
	    state_directory ? memory_copy_string(bytes_from_string(state_directory))
	                    : xdg_get_default_path(DEFAULT_PATH_GATEWAY_STATE, &ignored);
	if (directory)
		recorder->state_key_path = memory_printf("%s/credentials.key", directory);
}

/* The first `login` or `serve` creates the file, possibly while this process runs. */
static void
load_state_key(struct recorder *recorder)
{
	uint8_t key[DETECTED_KEY_BYTES];
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	struct error ignored;
	size_t key_len = 0;

	if (access(recorder->state_key_path, R_OK) != 0)
		return;
	if (file_read(recorder->state_key_path, KIB, &file, &ignored)) {
		struct bytes hex = bytes_trim(buffer_get_bytes(&file));
		int status =
		    sodium_hex2bin(key, sizeof(key), hex.ptr, hex.len, nullptr, &key_len, nullptr);

		recorder->is_state_key_loaded = status == 0 && key_len == sizeof(key);
	}
	if (recorder->is_state_key_loaded)
		key_detector_add_key(recorder->key_detector, key);
	sodium_memzero(key, sizeof(key));
	if (file.ptr)
		sodium_memzero(file.ptr, file.len);
}

bool
recorder_detect_private_key(struct recorder *recorder, struct bytes text)
{
	if (recorder->state_key_path && !recorder->is_state_key_loaded)
		load_state_key(recorder);
	return key_detector_search(recorder->key_detector, text);
}

bool
recorder_refuse_private_key(struct recorder *recorder, const struct record *record,
                            struct bytes text)
{
	if (!recorder_detect_private_key(recorder, text))
		return false;
	struct record refusal = *record;

	refusal.kind = KIND_REFUSAL;
	refusal.code = bytes_from_string(no_reply_get_name(NO_REPLY_PRIVATE_KEY));
	recorder_append_entry(recorder, &refusal, NO_BYTES, nullptr);
	return true;
}

static void
sanitize_text(struct recorder *recorder, struct bytes *text)
{
	if (!text->ptr)
		return;
	if (key_detector_search(recorder->key_detector, *text))
		*text = BYTES(SECRET_MASK);
	if (!utf8_is_valid(*text)) {
		[[gnu::cleanup(buffer_free)]] struct buffer repaired = {};

		utf8_append_lossy(&repaired, *text);
		*text = arena_copy_bytes(&recorder->text_arena, buffer_get_bytes(&repaired));
	}
	*text = utf8_truncate(*text, NAME_MAX_BYTES);
}

/* A peer's name, version and protocol fields can echo a credential, as a message body can. */
static void
mask_text(struct recorder *recorder, struct bytes *text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer masked = {};

	if (text->ptr && masker_mask_text(recorder->masker, *text, &masked) > 0)
		*text = arena_copy_bytes(&recorder->text_arena, buffer_get_bytes(&masked));
}

static void
sanitize_record(struct recorder *recorder, struct record *record)
{
	struct bytes *fields[] = {&record->server,      &record->tool,     &record->actor,
	                          &record->session,     &record->endpoint, &record->client,
	                          &record->server_info, &record->protocol, &record->method,
	                          &record->capability};

	arena_reset(&recorder->text_arena);
	mask_text(recorder, &record->client);
	mask_text(recorder, &record->server_info);
	mask_text(recorder, &record->protocol);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		sanitize_text(recorder, fields[i]);
}

/* Returns false, and appends nothing, if the masked `body` exceeds MESSAGE_MAX_BYTES. */
static bool
append_entry(struct recorder *recorder, struct journal_log *log, struct record record,
             struct bytes body, struct entry_location *location)
{
	[[gnu::cleanup(buffer_free)]] struct buffer masked = {};

	if (body.ptr)
		record.body_masked = masker_mask_message(recorder->masker, body, &masked);
	if (masked.len > 0)
		body = buffer_get_bytes(&masked);
	if (body.len > MESSAGE_MAX_BYTES)
		return false;
	sanitize_record(recorder, &record);
	journal_append_entry(log, &record, body, location);
	return true;
}

void
recorder_append_entry(struct recorder *recorder, const struct record *record, struct bytes body,
                      struct entry_location *location)
{
	struct journal_log *log = journal_acquire_log(recorder->journal);

	if (body.ptr && recorder_detect_private_key(recorder, body))
		body = NO_BYTES;
	if (!append_entry(recorder, log, *record, body, location))
		append_entry(recorder, log, *record, NO_BYTES, location);
	journal_release_log(log);
}

static size_t
get_cached_size(const struct recorder *recorder, const struct cached_descriptor *cached)
{
	return sizeof(*cached) + map_get_key(&recorder->descriptors, cached).len + cached->len;
}

static void
evict_descriptor(struct recorder *recorder, struct cached_descriptor *cached)
{
	recorder->descriptor_bytes -= get_cached_size(recorder, cached);
	free(cached->text);
	map_remove(&recorder->descriptors, cached);
}

static void
append_contract_once(struct recorder *recorder, struct journal_log *log,
                     struct cached_descriptor *cached, struct bytes server, struct bytes tool)
{
	struct record record = {.kind = KIND_CONTRACT, .server = server, .tool = tool};

	if (memcmp(cached->log_id, journal_log_get_id(log).ptr, ID_HEX_LEN) == 0)
		return;
	memcpy(cached->log_id, journal_log_get_id(log).ptr, ID_HEX_LEN);
	record.contract = digest_get_hex(&cached->contract);
	struct bytes descriptor = {cached->text, cached->len};

	if (!recorder_detect_private_key(recorder, descriptor))
		append_entry(recorder, log, record, descriptor, nullptr);
}

struct digest
recorder_register_tool(struct recorder *recorder, struct bytes server, struct bytes tool,
                       struct bytes descriptor)
{
	struct bytes key = COMPOSITE_KEY(&recorder->cache_key, server, tool);
	struct cached_descriptor *cached = map_find(&recorder->descriptors, key);
	bool is_unchanged =
	    cached && bytes_equal((struct bytes){cached->text, cached->len}, descriptor);
	struct digest contract =
	    is_unchanged ? cached->contract : contract_compute_digest(descriptor);

	if (!cached || !bytes_equal(digest_get_hex(&cached->contract), digest_get_hex(&contract))) {
		if (cached)
			evict_descriptor(recorder, cached);
		cached = map_put(&recorder->descriptors, key, nullptr);
		cached->contract = contract;
		cached->text = memory_copy_string(descriptor);
		cached->len = descriptor.len;
		recorder->descriptor_bytes += get_cached_size(recorder, cached);
	}
	struct journal_log *log = journal_acquire_log(recorder->journal);
	append_contract_once(recorder, log, cached, server, tool);
	journal_release_log(log);
	while (recorder->descriptor_bytes > DESCRIPTOR_CACHE_MAX_BYTES)
		evict_descriptor(recorder, map_get_first(&recorder->descriptors));
	return contract;
}

struct call *
recorder_begin_call(struct recorder *recorder, const struct record *fields, struct bytes request)
{
	struct call *call = memory_calloc(sizeof(*call) + fields->rpc_id.len);
	struct record record = *fields;

	call->recorder = recorder;
	call->log = journal_acquire_log(recorder->journal);
	call->rpc_id_len = fields->rpc_id.len;
	memcpy(call->rpc_id, fields->rpc_id.ptr, call->rpc_id_len);
	if (fields->contract.ptr) {
		struct cached_descriptor *cached =
		    map_find(&recorder->descriptors,
		             COMPOSITE_KEY(&recorder->cache_key, fields->server, fields->tool));

		if (cached && bytes_equal(digest_get_hex(&cached->contract), fields->contract))
			append_contract_once(recorder, call->log, cached, fields->server,
			                     fields->tool);
	}
	record.kind = KIND_CALL;
	if (!append_entry(recorder, call->log, record, request, &call->location)) {
		journal_release_log(call->log);
		free(call);
		return nullptr;
	}
	call->start_us = timestamp_get_monotonic();
	return call;
}

const struct entry_location *
call_get_location(const struct call *call)
{
	return &call->location;
}

static struct call_outcome
make_no_reply_outcome(enum no_reply_reason reason)
{
	return (struct call_outcome){.operation = no_reply_reasons[reason].operation,
	                             .reason = no_reply_reasons[reason].name};
}

static struct call_outcome
classify_result(const struct call *call, const struct call_result *result)
{
	if (!result->reply.ptr)
		return make_no_reply_outcome(result->no_reply_reason);

	struct bytes id =
	    result->task.ptr ? result->reply_id : (struct bytes){call->rpc_id, call->rpc_id_len};
	enum reply_class class = result->reply_class
	                             ? *result->reply_class
	                             : reply_classify(result->reply, result->task, id);
	unsigned status = result->http_status;

	if (class == REPLY_MALFORMED && status != 0 && status != 200)
		return (struct call_outcome){
		    .operation =
		        status >= 300 && status < 500 ? OPERATION_FAILED : OPERATION_UNKNOWN,
		    .reason = "http_error",
		};
	if (class == REPLY_TASK)
		return make_no_reply_outcome(NO_REPLY_TASK_PENDING);
	return (struct call_outcome){
	    .operation = reply_class_to_operation(class),
	    .reason = class == REPLY_SUCCEEDED ? nullptr : reply_class_to_string(class),
	};
}

static bool
append_outcome(struct call *call, const struct call_result *result, struct bytes body,
               struct call_outcome *outcome)
{
	outcome->call_location = call->location;
	outcome->gaps = outcome->reason ? "[\"TOOL_RESULT_MISSING\"]" : "[]";
	struct record record = {
	    .kind = KIND_OUTCOME,
	    .call = {call->location.seq, call->location.len > 0},
	    .operation = outcome->operation,
	    .reason = bytes_from_string(outcome->reason),
	    .gaps = bytes_from_string(outcome->gaps),
	    .task = result->task,
	    .reply_id = result->reply_id,
	    .http_status = {result->http_status, result->http_status != 0},
	    .duration_us = RECORD_NUMBER((uint64_t)(timestamp_get_monotonic() - call->start_us)),
	};
	return append_entry(call->recorder, call->log, record, body, &outcome->location);
}

void
call_finish(struct call *call, const struct call_result *result, struct call_outcome *out)
{
	struct call_outcome outcome = classify_result(call, result);
	bool has_body = result->reply.len > 0 ||
	                !bytes_equal_string(bytes_from_string(outcome.reason), "http_error");

	if (!append_outcome(call, result, has_body ? result->reply : NO_BYTES, &outcome)) {
		outcome = make_no_reply_outcome(NO_REPLY_TOO_LARGE);
		append_outcome(call, result, NO_BYTES, &outcome);
	}
	if (out)
		*out = outcome;
	journal_release_log(call->log);
	free(call);
}

bool
recorder_close(struct recorder *recorder, const char *reason)
{
	return journal_close(recorder->journal, reason);
}

void
recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	for (struct cached_descriptor *cached; (cached = map_get_first(&recorder->descriptors));)
		evict_descriptor(recorder, cached);
	map_clear(&recorder->descriptors);
	journal_free(recorder->journal);
	masker_free(recorder->masker);
	key_detector_free(recorder->key_detector);
	free(recorder->state_key_path);
	buffer_free(&recorder->cache_key);
	arena_free(&recorder->text_arena);
	free(recorder);
}
