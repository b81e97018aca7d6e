#include "capture/gateway/model/log_ownership.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "capture/gateway/model/capabilities.h"
#include "capture/store/log.h"

enum log_owner {
	OWNER_UNKNOWN,
	OWNER_THIS_GATEWAY,
	OWNER_OTHER,
};

struct recovered_log {
	char file[LOG_NAME_LEN + 1];
	char key_hex[PUBLIC_KEY_HEX_LEN + 1];
	uint64_t number;
};

struct digest
log_ownership_compute_label(const struct state *state, struct bytes key_hex)
{
	json_auto_t *message =
	    json_pack("[s, o]", LOG_OWNERSHIP_LABEL, jansson_new_string(key_hex));

	return state_compute_fingerprint(state, message);
}

static enum log_owner
classify_open_entry(struct state *state, const struct record *record)
{
	struct span labels = NO_SPAN;

	if (record->labels.ptr && !span_parse(record->labels, &labels, nullptr))
		return OWNER_OTHER;
	struct span label = span_get_member(labels, LOG_OWNERSHIP_LABEL);

	if (span_is_set(label)) {
		struct digest expected = log_ownership_compute_label(state, record->key);

		return span_equals(label, digest_get_hex(&expected)) ? OWNER_THIS_GATEWAY
		                                                     : OWNER_OTHER;
	}
	bool is_known_key = database_query_int(
	    state->db, "SELECT 1 FROM signing_keys WHERE key = ?", "b", record->key);

	return is_known_key ? OWNER_UNKNOWN : OWNER_OTHER;
}

/* Logs of releases up to 0.2.0 have no label; a call through a known connection identifies them. */
static enum log_owner
classify_call_entry(struct state *state, const struct record *record)
{
	struct bytes connection_id, tool;

	if (!capability_id_split(record->capability, &connection_id, &tool))
		return OWNER_OTHER;
	bool is_known_connection = database_query_int(
	    state->db, "SELECT 1 FROM connections WHERE id = ?", "b", connection_id);

	return is_known_connection ? OWNER_THIS_GATEWAY : OWNER_UNKNOWN;
}

/* Reads `stream` until its owner is known, and sets log->key_hex and log->number. */
static enum log_owner
classify_log(struct state *state, FILE *stream, struct recovered_log *log)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	enum log_owner owner = OWNER_UNKNOWN;
	char *line = nullptr;
	size_t capacity = 0;

	for (bool is_first = true; owner == OWNER_UNKNOWN; is_first = false) {
		ssize_t len = getline(&line, &capacity, stream);
		struct error ignored;
		struct entry entry;

		if (len <= 0)
			break;
		struct scanner scanner = scanner_create((struct bytes){line, (size_t)len});

		arena_reset(&arena);
		if (!entry_read(&scanner, &arena, &entry, &ignored))
			break;
		if (is_first != (entry.record.kind == KIND_OPEN))
			break;
		if (is_first) {
			snprintf(log->key_hex, sizeof(log->key_hex), "%.*s",
			         BYTES_ARG(entry.record.key));
			log->number = entry.record.number.value;
			owner = classify_open_entry(state, &entry.record);
		} else if (entry.record.kind == KIND_CALL) {
			owner = classify_call_entry(state, &entry.record);
		}
	}
	free(line);
	return owner;
}

static bool
read_unregistered_log(struct state *state, const char *store, const char *file,
                      struct recovered_log *log)
{
	if (strlen(file) != LOG_NAME_LEN ||
	    !bytes_ends_with_nocase(bytes_from_string(file), ".jsonl"))
		return false;
	if (database_query_int(state->db, "SELECT 1 FROM logs WHERE file = ?", "s", file))
		return false;
	AUTO_FREE char *path = memory_printf("%s/%s", store, file);
	FILE *stream = fopen(path, "re");

	if (!stream)
		return false;
	memcpy(log->file, file, sizeof(log->file));
	enum log_owner owner = classify_log(state, stream, log);

	fclose(stream);
	return owner == OWNER_THIS_GATEWAY;
}

static int
compare_log_numbers(const void *left, const void *right)
{
	return COMPARE(((const struct recovered_log *)left)->number,
	               ((const struct recovered_log *)right)->number);
}

bool
log_ownership_recover(struct state *state, const char *store, struct error *err)
{
	DIR *directory = opendir(store);
	struct {
		struct recovered_log *items;
		size_t count, capacity;
	} recovered = {};
	struct recovered_log log;

	if (!directory)
		return FAIL(err, "%s: %s", store, strerror(errno));
	for (const struct dirent *item; (item = readdir(directory));)
		if (read_unregistered_log(state, store, item->d_name, &log))
			*LIST_APPEND(&recovered) = log;
	closedir(directory);
	if (recovered.count == 0)
		return true;
	/* Receipts are listed in the order in which their logs were added. */
	qsort(recovered.items, recovered.count, sizeof(*recovered.items), compare_log_numbers);
	database_begin(state->db);
	for (size_t i = 0; i < recovered.count; i++) {
		database_execute(state->db, "INSERT OR IGNORE INTO logs VALUES (?)", "s",
		                 recovered.items[i].file);
		database_execute(state->db, "INSERT OR IGNORE INTO signing_keys VALUES (?)", "s",
		                 recovered.items[i].key_hex);
	}
	free(recovered.items);
	return database_commit(state->db, err);
}
