/*
 * One log that is open for writing. Entries are appended to a batch with placeholders for their
 * hashes and signatures. Writing the batch fills those in, and may run on another thread.
 */
#ifndef CAPTURE_STORE_LOG_H
#define CAPTURE_STORE_LOG_H

#include "capture/store/log_file.h"
#include "capture/store/signing_key.h"
#include "formats/base/map.h"
#include "formats/evidence/heads.h"

/* Length of a log's file name, such as 20270102T120000Z-<log>.jsonl. */
constexpr size_t LOG_NAME_LEN = 16 + 1 + ID_HEX_LEN + 6;

/* The location of an entry, which may not be written yet. */
struct entry_location {
	char log[ID_HEX_LEN + 1];
	char file[LOG_NAME_LEN + 1]; /* relative to the store directory */
	uint64_t seq;
	uint64_t offset, len; /* of the entry's line, including its line feed */
	int64_t time_us;
};

struct entry_batch {
	struct buffer lines;
	struct unsigned_entry *items;
	size_t count, capacity;
};

/* The only state that store_log_write_batch() accesses. */
struct log_output {
	const struct signing_key *key;
	struct log_file file;
	struct head last_written; /* the last entry appended to `file` */
	struct entry_batch batch;
	struct digest last_hash;
	struct map call_hashes;   /* by seq, until the call's outcome */
	_Atomic int error_number; /* errno of the first failure, which stops all writing */
};

struct store_log {
	struct bytes key_hex;
	int64_t started_us;
	struct entry_location last_entry;
	uint64_t entry_count, size; /* including unwritten entries */
	struct entry_batch pending;
	struct buffer record_text;
	struct log_output output;
};

/* Initializes `log` with a new id and file name. Takes ownership of `fd`, and borrows `key`. */
void store_log_init(struct store_log *log, int fd, const struct signing_key *key);
/*
 * Appends `record` and `content` (may be absent) to log->pending, and sets the entry's log, seq,
 * prev, key, time, body digest and call hash. Stores its location in log->last_entry.
 */
void store_log_append_entry(struct store_log *log, const struct record *record,
                            struct bytes content);
/* Moves log->pending to log->output. Must not run concurrently with store_log_write_batch(). */
void store_log_swap_batch(struct store_log *log);
/*
 * Signs and writes output->batch, and syncs it unless it has only `message` and `contract` entries.
 * Returns false if any of its entries may be missing from the file.
 */
[[nodiscard]] bool store_log_write_batch(struct log_output *output);
void store_log_free(struct store_log *log);
/* Writes 16 random bytes to `id` as NUL-terminated hex. */
void store_log_generate_id(char id[ID_HEX_LEN + 1]);

#endif
