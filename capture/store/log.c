#include "capture/store/log.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/random.h"
#include "formats/base/timestamp.h"
#include "formats/os/clock.h"

/*
 * A larger batch buffer is freed, so that one large reply does not increase memory use permanently.
 */
constexpr size_t RETAINED_BUFFER_MAX_BYTES = MIB;
#define PLACEHOLDER_HASH "0000000000000000000000000000000000000000000000000000000000000000"

struct unsigned_entry {
	struct entry_offsets offsets;
	size_t record_len;
	enum record_kind kind;
	uint64_t seq, call_seq;
};

void
store_log_generate_id(char id[ID_HEX_LEN + 1])
{
	generate_random_hex(id, ID_HEX_LEN);
}

void
store_log_init(struct store_log *log, int fd, const struct signing_key *key)
{
	*log = (struct store_log){
	    .key_hex = signing_key_get_hex(key),
	    .started_us = timestamp_get_realtime(),
	    .output = {.key = key, .file.fd = fd, .call_hashes = MAP_OF(struct digest)},
	};

	time_t seconds = (time_t)(log->started_us / SECOND_US);
	struct tm utc;
	char start_time[17] = "";

	strftime(start_time, sizeof(start_time), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	store_log_generate_id(log->last_entry.log);
	memcpy(log->output.last_written.log, log->last_entry.log, ID_HEX_LEN);
	snprintf(log->last_entry.file, sizeof(log->last_entry.file), "%s-%s.jsonl", start_time,
	         log->last_entry.log);
}

void
store_log_append_entry(struct store_log *log, const struct record *record, struct bytes content)
{
	struct entry entry = {
	    .record = *record, .sig = BYTES(PLACEHOLDER_HASH PLACEHOLDER_HASH), .content = content};
	struct buffer *lines = &log->pending.lines;
	size_t line_offset = lines->len;
	struct digest content_digest;

	entry.record.log = (struct bytes){log->last_entry.log, ID_HEX_LEN};
	entry.record.seq = log->entry_count++;
	entry.record.prev = entry.record.seq > 0 ? BYTES(PLACEHOLDER_HASH) : NO_BYTES;
	entry.record.call_hash = record->kind == KIND_OUTCOME ? BYTES(PLACEHOLDER_HASH) : NO_BYTES;
	entry.record.key = log->key_hex;
	entry.record.time_us = timestamp_get_realtime();
	if (content.ptr) {
		randombytes_buf(entry.salt, sizeof(entry.salt));
		content_digest = entry_compute_content_digest(&entry);
		entry.record.body_digest = digest_get_hex(&content_digest);
		entry.record.body_bytes = content.len;
	}
	log->record_text.len = 0;
	record_write(&log->record_text, &entry.record);
	entry.signed_bytes = buffer_get_bytes(&log->record_text);
	struct entry_offsets offsets = entry_write(lines, &entry);
	buffer_append_char(lines, '\n');
	*LIST_APPEND(&log->pending) = (struct unsigned_entry){
	    offsets, entry.signed_bytes.len, record->kind, entry.record.seq, record->call.value};

	log->last_entry.seq = entry.record.seq;
	log->last_entry.time_us = entry.record.time_us;
	log->last_entry.offset = log->size;
	log->last_entry.len = lines->len - line_offset;
	log->size += log->last_entry.len;
}

void
store_log_swap_batch(struct store_log *log)
{
	struct entry_batch empty_batch = log->output.batch;

	log->output.batch = log->pending;
	log->pending = empty_batch;
}

/*
 * Overwrites the placeholder after `member` in `record` with `hash`. The match is unique: quotes
 * inside strings are escaped, and only `open` has user-defined member names.
 */
static void
fill_hash(char *record, size_t len, struct bytes member, const struct digest *hash)
{
	char *member_start = memmem(record, len, member.ptr, member.len);

	if (!member_start || !hash)
		abort();
	memcpy(member_start + member.len, hash->hex, sizeof(hash->hex));
}

static struct bytes
make_seq_key(const uint64_t *seq)
{
	return (struct bytes){(const char *)seq, sizeof(*seq)};
}

static void
sign_entry(struct log_output *output, const struct unsigned_entry *pending)
{
	char *record = output->batch.lines.ptr + pending->offsets.signed_bytes;
	char *sig = output->batch.lines.ptr + pending->offsets.sig;
	struct entry entry = {.signed_bytes = {record, pending->record_len},
	                      .sig = {sig, SIGNATURE_HEX_LEN}};

	if (pending->seq > 0)
		fill_hash(record, pending->record_len, BYTES(",\"prev\":\""), &output->last_hash);
	if (pending->kind == KIND_OUTCOME) {
		struct digest *call_hash =
		    map_find(&output->call_hashes, make_seq_key(&pending->call_seq));

		fill_hash(record, pending->record_len, BYTES(",\"call_hash\":\""), call_hash);
		map_remove(&output->call_hashes, call_hash);
	}
	signing_key_sign(output->key, entry.signed_bytes, sig);
	output->last_hash = entry_compute_hash(&entry);
	if (pending->kind == KIND_CALL)
		*(struct digest *)map_put(&output->call_hashes, make_seq_key(&pending->seq),
		                          nullptr) = output->last_hash;
}

static bool
sign_and_write_batch(struct log_output *output)
{
	const struct entry_batch *batch = &output->batch;
	bool needs_sync = false;

	for (size_t i = 0; i < batch->count; i++) {
		enum record_kind kind = batch->items[i].kind;

		sign_entry(output, &batch->items[i]);
		needs_sync |= kind != KIND_MESSAGE && kind != KIND_CONTRACT;
	}
	if (!log_file_append(&output->file, buffer_get_bytes(&batch->lines), needs_sync))
		return false;
	output->last_written.seq = batch->items[batch->count - 1].seq;
	output->last_written.hash = output->last_hash;
	return true;
}

static void
free_batch(struct entry_batch *batch)
{
	buffer_free(&batch->lines);
	free(batch->items);
	*batch = (struct entry_batch){};
}

bool
store_log_write_batch(struct log_output *output)
{
	if (output->batch.count == 0)
		return true;
	/*
	 * Never retry a failed sync: Linux may have dropped the dirty pages and would report
	 * success.
	 */
	if (!output->error_number && !sign_and_write_batch(output))
		output->error_number = errno ? errno : EIO;
	output->batch.lines.len = output->batch.count = 0;
	if (output->batch.lines.capacity > RETAINED_BUFFER_MAX_BYTES)
		free_batch(&output->batch);
	return !output->error_number;
}

void
store_log_free(struct store_log *log)
{
	log_file_close(&log->output.file);
	free_batch(&log->pending);
	free_batch(&log->output.batch);
	map_clear(&log->output.call_hashes);
	buffer_free(&log->record_text);
}
