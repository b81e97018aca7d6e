#include "capture/checkpoint/log_tail.h"

#include <errno.h>
#include <unistd.h>

#include "formats/archive/decompress.h"
#include "formats/archive/input.h"
#include "formats/evidence/entry.h"
#include "formats/keys/public_key.h"

/* The first suffix of a file that is searched. It holds a `close` entry many times over. */
constexpr uint64_t FIRST_SUFFIX_BYTES = 8 * KIB;
constexpr uint64_t SUFFIX_GROWTH_FACTOR = 4;

struct entry_stream {
	struct stream *stream;
	struct buffer buffer;
	size_t consumed_len;
	struct arena arena;
	bool is_eof;
	bool needs_line_start; /* the next entry is at the next line that starts with '{' */
};

enum read_result {
	READ_ERROR,
	READ_ENTRY,
	READ_END
};

enum pass_mode {
	PASS_FIRST_ENTRY,
	PASS_ALL_ENTRIES,
	PASS_EVERY_SIGNATURE, /* finds the last valid entry before a forged one */
};

struct tail_search {
	int fd;
	const struct stat *status;
	const struct head_index *named_heads;
	struct map *tails;
	bool is_compressed;
};

static void
free_entry_stream(struct entry_stream *entries)
{
	buffer_free(&entries->buffer);
	arena_free(&entries->arena);
}

/* Doubles the unconsumed text, so that scanning a large entry again costs linear time overall. */
static bool
fill_buffer(struct entry_stream *entries, struct error *err)
{
	struct buffer *buffer = &entries->buffer;

	buffer->len -= entries->consumed_len;
	if (buffer->len > 0)
		memmove(buffer->ptr, buffer->ptr + entries->consumed_len, buffer->len);
	entries->consumed_len = 0;
	size_t target_len = 2 * buffer->len + FIRST_SUFFIX_BYTES;

	while (buffer->len < target_len && !entries->is_eof) {
		size_t capacity = target_len - buffer->len;
		ssize_t len =
		    stream_read(entries->stream, buffer_reserve(buffer, capacity), capacity, err);

		if (len < 0)
			return false;
		buffer->len += (size_t)len;
		entries->is_eof = len == 0;
	}
	return true;
}

static struct bytes
get_unconsumed_text(const struct entry_stream *entries)
{
	return bytes_skip(buffer_get_bytes(&entries->buffer), entries->consumed_len);
}

static void
skip_to_line_start(struct entry_stream *entries)
{
	struct bytes text = get_unconsumed_text(entries);
	const char *newline = memmem(text.ptr, text.len, "\n{", 2);

	entries->needs_line_start = !newline;
	if (newline)
		entries->consumed_len += (size_t)(newline + 1 - text.ptr);
	else if (text.len > 0)
		entries->consumed_len += text.len - 1;
}

/* Returns true if it has read *entry. Sets *needs_input if the buffer ends too early to tell. */
static bool
parse_value(struct entry_stream *entries, struct entry *entry, bool *needs_input)
{
	struct bytes text = get_unconsumed_text(entries);
	struct scanner scanner = scanner_create(text);
	struct error ignored;

	scanner_peek(&scanner);
	entries->consumed_len += (size_t)(scanner.cursor - text.ptr);
	text = get_unconsumed_text(entries);
	if (bytes_starts_with(text, BYTES("\xEF\xBB\xBF"))) {
		entries->consumed_len += 3;
		return false;
	}
	scanner = scanner_create(text);
	arena_reset(&entries->arena);
	bool is_entry = entry_read(&scanner, &entries->arena, entry, &ignored);

	if (text.len < 3 || (scanner.error == SCAN_TRUNCATED && text.len <= ENTRY_MAX_BYTES)) {
		*needs_input = true;
		return false;
	}
	entries->consumed_len += (size_t)(scanner.cursor - text.ptr);
	if (scanner.error != SCAN_OK) {
		entries->needs_line_start = true;
		/* The error may be at the first byte of the next entry's line. */
		if (scanner.cursor > text.ptr)
			entries->consumed_len--;
	}
	return is_entry;
}

/* Skips malformed values as a verifier does. *entry is valid until the next call. */
static enum read_result
read_next_entry(struct entry_stream *entries, struct entry *entry, struct error *err)
{
	for (;;) {
		if (entries->needs_line_start)
			skip_to_line_start(entries);
		bool needs_input = entries->needs_line_start;

		if (!needs_input && parse_value(entries, entry, &needs_input))
			return READ_ENTRY;
		if (needs_input && entries->is_eof)
			return READ_END;
		if (needs_input && !fill_buffer(entries, err))
			return READ_ERROR;
	}
}

static void
add_entry(struct tail_search *search, const struct entry *entry, enum pass_mode mode)
{
	struct log_tail *tail = map_put(search->tails, entry->record.log, nullptr);
	const struct head *named = head_index_find(search->named_heads, entry->record.log);
	struct head head = {.seq = entry->record.seq, .hash = entry_compute_hash(entry)};

	memcpy(head.log, entry->record.log.ptr, ID_HEX_LEN);
	bool is_named = named && head_is_equal(named, &head);

	tail->has_named_entry |= is_named;
	if (tail->has_last && head.seq <= tail->last.seq)
		return;
	if (mode == PASS_EVERY_SIGNATURE && !is_named) {
		tail->has_invalid_signature = !entry_signature_is_valid(entry);
		if (tail->has_invalid_signature)
			return;
	}
	tail->last = head;
	tail->has_last = true;
	tail->unverified.len = 0;
	if (mode != PASS_EVERY_SIGNATURE && !is_named) {
		buffer_append(&tail->unverified, entry->record.key);
		buffer_append(&tail->unverified, entry->sig);
		buffer_append(&tail->unverified, entry->signed_bytes);
	}
}

static bool
add_entries(struct tail_search *search, struct entry_stream *entries, enum pass_mode mode,
            struct error *err)
{
	for (;;) {
		struct entry entry;
		enum read_result result = read_next_entry(entries, &entry, err);

		if (result != READ_ENTRY)
			return result == READ_END;
		add_entry(search, &entry, mode);
		if (mode == PASS_FIRST_ENTRY)
			return true;
	}
}

/* Replaces search->tails with those of the entries from the first line start at `offset`. */
static bool
run_pass(struct tail_search *search, uint64_t offset, enum pass_mode mode, struct error *err)
{
	struct input input;
	struct bytes prefix = {};

	log_tail_clear_map(search->tails);
	if (lseek(search->fd, (off_t)offset, SEEK_SET) < 0)
		return FAIL(err, "cannot read: %s", strerror(errno));
	input_init_file(&input, search->fd, search->status, false);
	if (offset == 0 && !stream_peek(&input.stream, &prefix, err))
		return false;
	struct expansion_counter expansion = {.input_bytes = &input.consumed_bytes};
	struct stream *decompressor =
	    offset == 0 ? decompress_open(&input.stream, prefix, &expansion) : nullptr;
	[[gnu::cleanup(free_entry_stream)]] struct entry_stream entries = {
	    .stream = decompressor ? decompressor : &input.stream, .needs_line_start = offset > 0};
	bool is_read = add_entries(search, &entries, mode, err);

	search->is_compressed = decompressor != nullptr;
	stream_close(decompressor);
	return is_read;
}

/* Sets *is_found if a proper suffix of the file has all that is needed of the file's only log. */
static bool
search_suffixes(struct tail_search *search, bool *is_found, struct error *err)
{
	uint64_t size = (uint64_t)search->status->st_size;

	if (size <= FIRST_SUFFIX_BYTES)
		return true;
	if (!run_pass(search, 0, PASS_FIRST_ENTRY, err))
		return false;
	const struct log_tail *first = map_get_first(search->tails);

	if (!first || search->is_compressed)
		return true;
	struct head first_head = first->last;
	struct bytes log_id = head_get_log_id(&first_head);
	bool is_named = head_index_find(search->named_heads, log_id) != nullptr;

	for (uint64_t len = FIRST_SUFFIX_BYTES; len < size && !*is_found;
	     len *= SUFFIX_GROWTH_FACTOR) {
		if (!run_pass(search, size - len, PASS_ALL_ENTRIES, err))
			return false;
		const struct log_tail *tail = map_find(search->tails, log_id);

		if (search->tails->count > (tail ? 1 : 0))
			break;
		*is_found = tail && (tail->has_named_entry || !is_named);
	}
	return true;
}

static bool
verify_last_signatures(const struct map *tails)
{
	for (const struct log_tail *tail = map_get_first(tails); tail; tail = map_get_next(tail)) {
		struct bytes saved = buffer_get_bytes(&tail->unverified);

		if (saved.len == 0)
			continue;
		struct entry entry = {
		    .record.key = {saved.ptr, PUBLIC_KEY_HEX_LEN},
		    .sig = {saved.ptr + PUBLIC_KEY_HEX_LEN, SIGNATURE_HEX_LEN},
		    .signed_bytes = bytes_skip(saved, PUBLIC_KEY_HEX_LEN + SIGNATURE_HEX_LEN),
		};

		if (!entry_signature_is_valid(&entry))
			return false;
	}
	return true;
}

bool
log_tail_read_file(int fd, const struct stat *status, const struct head_index *named_heads,
                   struct map *tails, struct error *err)
{
	struct tail_search search = {
	    .fd = fd, .status = status, .named_heads = named_heads, .tails = tails};
	bool is_found = false;

	if (!search_suffixes(&search, &is_found, err))
		return false;
	if (!is_found && !run_pass(&search, 0, PASS_ALL_ENTRIES, err))
		return false;
	return verify_last_signatures(tails) || run_pass(&search, 0, PASS_EVERY_SIGNATURE, err);
}

void
log_tail_clear_map(struct map *tails)
{
	for (struct log_tail *tail = map_get_first(tails); tail; tail = map_get_next(tail))
		buffer_free(&tail->unverified);
	map_clear(tails);
}
