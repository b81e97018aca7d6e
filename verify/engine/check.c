#include "verify/engine/check.h"

#include "formats/base/utf8.h"
#include "formats/evidence/document.h"
#include "verify/engine/sniff.h"
#include "verify/engine/value_iterator.h"

/* A decompression bomb repeats a few entries; the cache verifies each once per work unit. */
constexpr size_t SIGNATURE_CACHE_SIZE = 256;

struct checker {
	struct work_unit *unit;
	const struct engine_options *options;
	struct file_chunk *chunk;
	size_t first_entry, first_error; /* indexes at which the chunk starts */
	bool value_is_resync_point;
	/* Indexed by the first two bytes of the entry's hash. */
	struct cached_signature {
		struct digest hash;
		bool is_valid;
	} signature_cache[SIGNATURE_CACHE_SIZE];
	/* Cache of the last key lookup: a log has only one key. */
	struct bytes key;
	struct key_entries key_entries;
};

static void
init_parsed_entry(struct checker *checker, struct parsed_entry *parsed, enum entry_role role,
                  uint64_t line)
{
	const struct record *record = &parsed->checked.entry.record;

	parsed->role = role;
	parsed->is_resync_point = checker->value_is_resync_point;
	parsed->checked.line = line;
	checked_entry_check_content(&parsed->checked);
	if (!bytes_equal(checker->key, record->key)) {
		checker->key = record->key;
		checker->key_entries = trust_find_key(checker->options->trust, record->key);
	}
	parsed->checked.trust_status =
	    key_entries_get_status(checker->key_entries, record->time_us);
}

static bool
read_entry(struct checker *checker, struct scanner *scanner, struct error *err)
{
	struct parsed_entry *parsed = LIST_APPEND(&checker->unit->entries);
	uint64_t line = scanner->newline_count;

	if (!entry_read(scanner, &checker->unit->arena, &parsed->checked.entry, err)) {
		checker->unit->entries.count--;
		return false;
	}
	init_parsed_entry(checker, parsed, ROLE_LOG_ENTRY, line);
	return true;
}

static void
add_document_entry(struct checker *checker, const struct entry *entry, enum entry_role role,
                   uint64_t line)
{
	struct parsed_entry *parsed = LIST_APPEND(&checker->unit->entries);

	parsed->checked.entry = *entry;
	init_parsed_entry(checker, parsed, role, line);
}

static bool
read_document(struct checker *checker, struct scanner *scanner, struct span *format,
              struct error *err)
{
	struct document document;
	uint64_t line = scanner->newline_count;
	bool ok = document_read(scanner, &checker->unit->arena, &document, err);

	*format = document.format;
	if (ok)
		add_document_entry(checker, &document.call, ROLE_DOCUMENT_CALL, line);
	if (ok && document.has_outcome)
		add_document_entry(checker, &document.outcome, ROLE_DOCUMENT_OUTCOME, line);
	return ok;
}

/* Describes `text`, which is not a JSON object, and names the usual conversion mistakes. */
static const char *
get_non_object_message(struct bytes text, bool starts_file)
{
	if (starts_file && (utf8_has_utf16_bom(text) || (text.len > 1 && text.ptr[0] == '{')))
		return UTF16_ERROR_MESSAGE;
	if (text.ptr[0] == '[')
		return "found a JSON array, but a log is a sequence of JSON objects (jq -c '.[]' "
		       "unpacks an array)";
	return "the value is not a JSON object, so it cannot be an entry";
}

static bool
has_reached_error_limit(const struct checker *checker)
{
	return checker->unit->errors.count - checker->first_error > FINDINGS_REPORTED_MAX;
}

/*
 * Errors beyond FINDINGS_REPORTED_MAX are only counted. The position of the last is retained,
 * because it may be a truncated last line.
 */
static void
add_parse_error(struct checker *checker, uint64_t line, enum scan_error scan_error,
                const char *message)
{
	struct work_unit *unit = checker->unit;
	bool is_reported = !has_reached_error_limit(checker);
	struct parse_error *error =
	    is_reported ? LIST_APPEND(&unit->errors) : &unit->errors.items[unit->errors.count - 1];

	error->omitted_before = is_reported ? 0 : error->omitted_before + 1;
	error->message =
	    is_reported ? arena_copy_bytes(&unit->arena, bytes_from_string(message)).ptr : "";
	error->entries_before = unit->entries.count;
	error->line = line;
	error->is_resync_point = checker->value_is_resync_point;
	error->is_not_json = scan_error != SCAN_OK && scan_error != SCAN_TOO_DEEP;
	error->is_truncated = scan_error == SCAN_TRUNCATED;
}

/*
 * Skips a value that ends or is malformed within SIGNATURE_HEX_LEN bytes, and so cannot be an
 * entry. This is the fast path for decompression bombs. Returns false if the value is longer.
 */
static bool
skip_short_value(struct scanner *scanner)
{
	struct scanner start = *scanner;
	struct span ignored;

	if (scanner->end - scanner->cursor <= SIGNATURE_HEX_LEN)
		return false;
	scanner->end = scanner->cursor + SIGNATURE_HEX_LEN;
	scanner_read_value(scanner, &ignored);
	if (scanner->error != SCAN_TRUNCATED)
		return true;
	*scanner = start;
	return false;
}

static void
detect_later_format(struct checker *checker, struct bytes text, struct span format)
{
	struct span value;

	/* An entry rejected for its format was not decoded in place, so it can be parsed again. */
	if (format.type == SPAN_ABSENT && span_parse(text, &value, nullptr))
		format = sniff_get_declared_format(value);
	struct bytes name = span_decode_string(format, &checker->unit->arena);

	if (sniff_is_later_format(name))
		checker->chunk->later_format = name;
}

static bool
read_value(struct checker *checker, struct value_iterator *iterator)
{
	struct scanner *scanner = &iterator->scanner;
	struct bytes rest = bytes_from_range(iterator->start, iterator->end);
	bool starts_file = checker->chunk->is_first &&
	                   checker->unit->entries.count == checker->first_entry &&
	                   checker->unit->errors.count == checker->first_error;
	uint64_t line = scanner->newline_count;
	struct span format = NO_SPAN;
	struct error err;

	if (rest.ptr[0] != '{' || (starts_file && bytes_starts_with(rest, BYTES("{\0")))) {
		add_parse_error(checker, line, SCAN_SYNTAX,
		                get_non_object_message(rest, starts_file));
		return false;
	}
	if (has_reached_error_limit(checker) && skip_short_value(scanner)) {
		add_parse_error(checker, line, scanner->error, "");
		return false;
	}
	bool is_document =
	    !bytes_starts_with(rest, BYTES("{\"record\"")) && document_is_at_start(rest);
	bool is_parsed = is_document ? read_document(checker, scanner, &format, &err)
	                             : read_entry(checker, scanner, &err);

	if (is_parsed)
		return true;
	struct bytes consumed = bytes_from_range(rest.ptr, scanner->cursor);
	/* The message must be the same as if the chunk ended here. */
	bool is_truncated =
	    scanner->error == SCAN_SYNTAX && scanner->cursor[-1] == '\n' && *scanner->cursor == '{';

	if (starts_file && scanner->error == SCAN_OK)
		detect_later_format(checker, consumed, format);
	if (scanner->error == SCAN_TRUNCATED && consumed.len > ENTRY_MAX_BYTES)
		add_parse_error(checker, line, SCAN_OK,
		                "the entry exceeds the size limit of 160 MiB");
	else
		add_parse_error(checker, line, scanner->error,
		                is_truncated ? scanner_describe_error(SCAN_TRUNCATED)
		                             : err.message);
	return false;
}

static bool
has_valid_signature(struct checker *checker, const struct checked_entry *checked)
{
	uint8_t hash_prefix[2];

	hex_decode(hash_prefix, (struct bytes){checked->hash.hex, 2 * sizeof(hash_prefix)});
	struct cached_signature *cached =
	    &checker->signature_cache[((size_t)hash_prefix[0] << 8 | hash_prefix[1]) %
	                              SIGNATURE_CACHE_SIZE];

	if (!bytes_equal(digest_get_hex(&cached->hash), digest_get_hex(&checked->hash)))
		*cached = (struct cached_signature){checked->hash,
		                                    entry_signature_is_valid(&checked->entry)};
	return cached->is_valid;
}

static enum integrity
compute_integrity(struct checker *checker, const struct parsed_entry *parsed,
                  const struct checked_entry *next)
{
	const struct checked_entry *checked = &parsed->checked;
	enum integrity inherited = NOT_INTACT;

	if (parsed->role == ROLE_LOG_ENTRY && !checker->options->every_signature &&
	    checked->entry.record.seq % BLOCK_ENTRIES != 0) {
		if (!next)
			inherited = checker->chunk->is_last ? NOT_INTACT : INTACT_IF_NEXT_IS;
		else if (checked_entry_links_to(next, checked))
			inherited = next->integrity;
	}
	return inherited == INTACT || has_valid_signature(checker, checked) ? INTACT : inherited;
}

/* Iterates backwards, because a valid signature authenticates the entries that it links to. */
static void
check_signatures(struct checker *checker)
{
	const struct checked_entry *next = nullptr;

	for (size_t i = checker->unit->entries.count; i-- > checker->first_entry;) {
		struct parsed_entry *parsed = &checker->unit->entries.items[i];

		parsed->checked.integrity = compute_integrity(checker, parsed, next);
		if (parsed->role == ROLE_LOG_ENTRY)
			next = &parsed->checked;
	}
}

static void
check_chunk(struct checker *checker)
{
	struct bytes text = {buffer_get_bytes(&checker->unit->text).ptr + checker->chunk->offset,
	                     checker->chunk->len};
	struct value_iterator iterator =
	    value_iterator_init(text, checker->chunk->starts_resyncing);

	checker->first_entry = checker->unit->entries.count;
	checker->first_error = checker->unit->errors.count;
	while (value_iterator_next(&iterator)) {
		checker->value_is_resync_point =
		    *iterator.start == '{' &&
		    (iterator.start > text.ptr ? iterator.start[-1] == '\n'
		                               : checker->chunk->starts_line);
		iterator.is_resyncing = !read_value(checker, &iterator);
	}
	checker->chunk->ends_resyncing = iterator.is_resyncing;
	checker->chunk->line_count = iterator.scanner.newline_count;
	check_signatures(checker);
}

void
check_work_unit(struct work_unit *unit, const struct engine_options *options)
{
	struct checker checker = {.unit = unit, .options = options};

	for (size_t i = 0; i < unit->chunks.count; i++) {
		checker.chunk = &unit->chunks.items[i];
		if (checker.chunk->type == CHUNK_TEXT)
			check_chunk(&checker);
		else if (checker.chunk->type == CHUNK_LEDGER)
			ledger_chunk_verify_signatures(checker.chunk->ledger,
			                               options->witnessing.policy);
		checker.chunk->entries_end = unit->entries.count;
		checker.chunk->errors_end = unit->errors.count;
	}
}
