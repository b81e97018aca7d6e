#include "verify/engine/split.h"

#include "formats/base/simd.h"
#include "formats/base/utf8.h"
#include "formats/evidence/document.h"
#include "verify/engine/sniff.h"
#include "verify/engine/value_iterator.h"

/* Each work unit costs one signature check, and its text should fit in a core's L2 cache. */
#ifndef UNIT_BYTES
#define UNIT_BYTES (512 * KIB)
#endif
/* A ledger has a signature every 150 bytes, so its units are smaller. */
constexpr size_t LEDGER_UNIT_BYTES = UNIT_BYTES / 32;
/* A small file costs one or two signature checks, so this many equal the work of a full unit. */
constexpr size_t UNIT_MAX_CHUNKS = 32;
/* While no line is a split point, the text is rescanned whenever it grows by this factor. */
constexpr size_t RESCAN_FACTOR = 16;

/* Above this size the buffer grows by an eighth, as one entry can use most of the memory limit. */
constexpr size_t DOUBLING_MAX_BYTES = 48 * MIB;

enum read_result {
	READ_HAS_MORE,
	READ_AT_EOF,
	READ_FAILED,
};

struct splitter
splitter_open(const struct source_options *options, struct ledger_scanner *ledger_scanner)
{
	return (struct splitter){.source = options->open(options),
	                         .ledger_scanner = ledger_scanner};
}

void
splitter_free(struct splitter *splitter)
{
	splitter->source->close(splitter->source);
	buffer_free(&splitter->remainder);
}

static struct file_chunk *
add_chunk(const struct splitter *splitter, struct work_unit *unit, enum chunk_type type,
          struct bytes detail)
{
	struct file_chunk *chunk = LIST_APPEND(&unit->chunks);

	*chunk = (struct file_chunk){.type = type, .file = splitter->file};
	chunk->file.name = arena_copy_bytes(&unit->arena, splitter->file.name);
	chunk->file.detail = arena_copy_bytes(&unit->arena, detail);
	return chunk;
}

/* Reads until `text->len` is at least `len`, the file ends or an error occurs. */
static enum read_result
read_to_length(struct splitter *splitter, struct buffer *text, size_t len)
{
	if (text->capacity < len) {
		size_t extra_capacity =
		    len < DOUBLING_MAX_BYTES && len > 2 * UNIT_BYTES ? len : len / 8;
		/* Input controls this size, so a failure is reported and not fatal. */
		char *grown = realloc(text->ptr, len + extra_capacity + SNIFF_BYTES);

		splitter->is_out_of_memory = !grown;
		if (!grown)
			return READ_FAILED;
		*text = (struct buffer){grown, text->len, len + extra_capacity + SNIFF_BYTES};
		if (splitter->on_buffer_grown)
			splitter->on_buffer_grown(text->ptr, text->capacity);
	}
	while (text->len < len) {
		ssize_t bytes_read = splitter->source->read(splitter->source, text->ptr + text->len,
		                                            len - text->len);

		if (bytes_read <= 0)
			return bytes_read == 0 ? READ_AT_EOF : READ_FAILED;
		text->len += (size_t)bytes_read;
	}
	return READ_HAS_MORE;
}

/* Returns true if the `brace` at the start of a line can be inside a valid JSON value. */
static bool
leaves_value_open(const char *start, const char *brace)
{
	while (brace > start && memchr(" \t\r\n", brace[-1], 4))
		brace--;
	return brace > start && memchr(":[,", brace[-1], 3);
}

/*
 * Returns the offset of a line near the end of `text` that starts with a brace and cannot continue
 * a value, or 0 if there is none from offset `from` on. Parsing resumes exactly there, whether the
 * preceding value is valid or malformed.
 */
static size_t
find_split_by_line(struct bytes text, size_t from)
{
	for (size_t end = text.len; end > from && end > SIMD_LANES; end -= SIMD_LANES) {
		const char *block = text.ptr + end - SIMD_LANES;
		uint64_t braces =
		    simd_to_mask((simd_load(block) == '{') & (simd_load(block - 1) == '\n'));

		for (; braces != 0; braces &= braces - 1)
			if (!leaves_value_open(text.ptr, block + find_lowest_bit(braces)))
				return (size_t)(block - text.ptr) + find_lowest_bit(braces);
	}
	return 0;
}

/*
 * Scans the values in `text`, and returns the offset of the incomplete one, which is 0 if it is the
 * first. Used when find_split_by_line() fails.
 */
static size_t
find_split_by_scanning(struct bytes text, bool *is_resyncing)
{
	struct value_iterator iterator = value_iterator_init(text, *is_resyncing);
	struct span ignored;

	while (value_iterator_next(&iterator)) {
		bool is_object = *iterator.start == '{';

		iterator.is_resyncing =
		    !is_object || !scanner_read_value(&iterator.scanner, &ignored);
		if (is_object ? iterator.scanner.error == SCAN_TRUNCATED
		              : bytes_starts_with(BYTES(UTF8_BOM),
		                                  bytes_from_range(iterator.start, iterator.end))) {
			*is_resyncing = false;
			return (size_t)(iterator.start - text.ptr);
		}
	}
	*is_resyncing = iterator.is_resyncing;
	/* The newline goes to the next chunk, which may start with a resync point. */
	return text.len - (iterator.is_resyncing && bytes_ends_with_nocase(text, "\n"));
}

static struct file_chunk *
add_text_chunk(struct splitter *splitter, struct work_unit *unit, size_t offset, size_t len)
{
	struct file_chunk *chunk = add_chunk(splitter, unit, CHUNK_TEXT, NO_BYTES);

	chunk->offset = offset;
	chunk->len = len;
	chunk->is_first = splitter->is_first;
	chunk->starts_resyncing = splitter->is_resyncing;
	chunk->starts_line = splitter->is_first || splitter->last_byte == '\n';
	splitter->last_byte = (char)(len > 0 ? unit->text.ptr[offset + len - 1] : '\0');
	splitter->is_first = false;
	return chunk;
}

static struct bytes
get_text_from(const struct work_unit *unit, size_t offset)
{
	return bytes_skip(buffer_get_bytes(&unit->text), offset);
}

/* Reads until the text from `offset` has a split point, and adds a chunk that ends there. */
static void
read_text_chunk(struct splitter *splitter, struct work_unit *unit, size_t offset,
                enum read_result status)
{
	size_t searched_len = 0, next_scan_len = 0, limit = ENTRY_MAX_BYTES;

	while (status == READ_HAS_MORE) {
		struct bytes text = get_text_from(unit, offset);
		size_t split_offset = find_split_by_line(text, searched_len);
		bool is_resyncing = false;

		/* A document may contain a second entry of the maximum size after its first. */
		if (split_offset == 0 && text.len > limit && limit == ENTRY_MAX_BYTES)
			limit += document_find_first_entry_end(bytes_trim(utf8_strip_bom(text)));
		if (split_offset == 0 && (text.len >= next_scan_len || text.len > limit)) {
			is_resyncing = splitter->is_resyncing;
			split_offset = find_split_by_scanning(text, &is_resyncing);
			next_scan_len = text.len * RESCAN_FACTOR;
		}
		if (split_offset == 0 && text.len > limit) {
			split_offset = text.len;
			is_resyncing = true;
		}
		if (split_offset > 0) {
			add_text_chunk(splitter, unit, offset, split_offset);
			splitter->is_resyncing = is_resyncing;
			buffer_append(&splitter->remainder, bytes_skip(text, split_offset));
			return;
		}
		searched_len = text.len;
		status = read_to_length(splitter, &unit->text, unit->text.len + UNIT_BYTES / 2);
	}
	struct file_chunk *chunk = add_text_chunk(splitter, unit, offset, unit->text.len - offset);

	chunk->is_last = true;
	chunk->read_failed = status == READ_FAILED;
	splitter->in_file = false;
}

/* Skips a file that does not start as evidence, unless `text` contains a signed entry. */
static void
skip_unless_signed(struct splitter *splitter, struct work_unit *unit, struct bytes text,
                   struct bytes reason)
{
	if (sniff_contains_signed_entry(text))
		add_chunk(splitter, unit, CHUNK_ERROR,
		          BYTES("the file contains signed entries, but does not start as a log or "
		                "a receipt "
		                "document; evidence must be UTF-8, one JSON object after another"));
	else
		add_chunk(splitter, unit, CHUNK_SKIPPED, reason);
}

/* A recorder renames its temporary file before it appends a second entry. */
static void
skip_temporary_file(struct splitter *splitter, struct work_unit *unit, struct bytes text)
{
	if (sniff_starts_as_evidence(text) && bytes_contains(text, BYTES("\n{")))
		add_chunk(
		    splitter, unit, CHUNK_ERROR,
		    BYTES(
		        "the file has a temporary file name, but contains several entries; rename "
		        "it to check it, or remove it"));
	else
		add_chunk(splitter, unit, CHUNK_SKIPPED, BYTES("a temporary file"));
}

/*
 * Returns true if a .json file that does not start as evidence is evidence. Otherwise adds a chunk
 * that skips the file, or reports it if it is not valid JSON.
 */
static bool
classify_json_file(struct splitter *splitter, struct work_unit *unit, size_t offset,
                   enum read_result *status)
{
	struct span value;
	struct error err;

	while (*status == READ_HAS_MORE && unit->text.len - offset <= ENTRY_MAX_BYTES)
		*status = read_to_length(splitter, &unit->text, unit->text.len + UNIT_BYTES);
	struct bytes text = get_text_from(unit, offset);

	if (*status == READ_HAS_MORE) {
		add_chunk(
		    splitter, unit, CHUNK_ERROR,
		    BYTES("a .json file that is not evidence exceeds the size limit of 160 MiB"));
	} else if (*status == READ_FAILED) {
		return false;
	} else if (!span_parse(utf8_strip_bom(text), &value, &err)) {
		add_chunk(splitter, unit, CHUNK_NOT_JSON,
		          bytes_from_string(utf8_has_utf16_bom(text) ? UTF16_ERROR_MESSAGE
		                                                     : err.message));
	} else if (!sniff_claims_format(value)) {
		skip_unless_signed(splitter, unit, text, BYTES("JSON, but not evidence"));
	} else {
		return true;
	}
	return false;
}

static bool
classify_file(struct splitter *splitter, struct work_unit *unit, size_t offset,
              enum read_result *status)
{
	if (splitter->file.type == FILE_TYPE_TEMPORARY && !splitter->file.is_explicit) {
		skip_temporary_file(splitter, unit, get_text_from(unit, offset));
		return false;
	}
	if (splitter->file.is_explicit || splitter->file.type == FILE_TYPE_LOG ||
	    splitter->file.type == FILE_TYPE_ARCHIVE ||
	    sniff_starts_as_evidence(get_text_from(unit, offset)))
		return true;
	if (splitter->file.type == FILE_TYPE_JSON)
		return classify_json_file(splitter, unit, offset, status);
	skip_unless_signed(splitter, unit, get_text_from(unit, offset), BYTES("not evidence"));
	return false;
}

/* Adds the text from `offset`, which `status` describes, as a chunk of the current ledger. */
static void
add_ledger_chunk(struct splitter *splitter, struct work_unit *unit, size_t offset,
                 enum read_result status)
{
	struct file_chunk *chunk = add_chunk(splitter, unit, CHUNK_LEDGER, NO_BYTES);

	chunk->offset = offset;
	chunk->len = unit->text.len - offset;
	chunk->is_first = !splitter->in_ledger;
	chunk->is_last = status != READ_HAS_MORE;
	chunk->read_failed = status == READ_FAILED;
	ledger_scanner_read_chunk(splitter->ledger_scanner, chunk, get_text_from(unit, offset),
	                          &unit->arena);
	splitter->in_file = splitter->in_ledger = !chunk->is_last;
}

static void
start_file(struct splitter *splitter, struct work_unit *unit)
{
	size_t offset = unit->text.len;
	bool is_first_pass = splitter->ledger_scanner->is_first_pass;
	enum read_result status = read_to_length(
	    splitter, &unit->text, offset + (is_first_pass ? LEDGER_SNIFF_BYTES : SNIFF_BYTES));

	if (ledger_scanner_accepts(get_text_from(unit, offset))) {
		add_ledger_chunk(splitter, unit, offset, status);
		return;
	}
	if (is_first_pass || !classify_file(splitter, unit, offset, &status)) {
		unit->text.len = offset;
		return;
	}
	splitter->in_file = splitter->is_first = true;
	splitter->is_resyncing = false;
	read_text_chunk(splitter, unit, offset,
	                status == READ_HAS_MORE ? read_to_length(splitter, &unit->text, UNIT_BYTES)
	                                        : status);
}

static void
continue_file(struct splitter *splitter, struct work_unit *unit)
{
	if (splitter->in_ledger) {
		add_ledger_chunk(splitter, unit, 0,
		                 read_to_length(splitter, &unit->text, LEDGER_UNIT_BYTES));
		return;
	}
	buffer_append(&unit->text, buffer_get_bytes(&splitter->remainder));
	splitter->remainder.len = 0;
	if (splitter->remainder.capacity > 2 * UNIT_BYTES)
		buffer_free(&splitter->remainder);
	size_t len = unit->text.len < UNIT_BYTES / 2 ? UNIT_BYTES : unit->text.len + UNIT_BYTES / 2;

	read_text_chunk(splitter, unit, 0, read_to_length(splitter, &unit->text, len));
}

static void
report_out_of_memory(struct splitter *splitter, struct work_unit *unit)
{
	if (splitter->is_out_of_memory)
		add_chunk(
		    splitter, unit, CHUNK_ERROR,
		    BYTES("not enough memory to read a JSON value; an entry can be up to 160 MiB"));
	splitter->is_out_of_memory = false;
}

bool
splitter_fill_unit(struct splitter *splitter, struct work_unit *unit)
{
	enum source_event event = SOURCE_FILE;

	if (splitter->in_file) {
		continue_file(splitter, unit);
		report_out_of_memory(splitter, unit);
	}
	while (!splitter->in_file && unit->text.len < UNIT_BYTES &&
	       unit->chunks.count < UNIT_MAX_CHUNKS) {
		event = ledger_scanner_is_first_pass_done(splitter->ledger_scanner)
		            ? SOURCE_END
		            : splitter->source->next(splitter->source, &splitter->file);
		if (event == SOURCE_END)
			break;
		if (event == SOURCE_FILE)
			start_file(splitter, unit);
		else if (!splitter->ledger_scanner->is_first_pass)
			add_chunk(splitter, unit,
			          event == SOURCE_SKIPPED  ? CHUNK_SKIPPED
			          : event == SOURCE_HASHED ? CHUNK_HASHED
			                                   : CHUNK_ERROR,
			          splitter->file.detail);
		report_out_of_memory(splitter, unit);
	}
	unit->input_bytes = splitter->source->consumed_bytes;
	return event != SOURCE_END;
}
