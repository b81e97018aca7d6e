/* Differential test of the scanner and RFC 8785 against jansson, for a fuzzer and a unit test. */
#ifndef TESTS_FUZZ_JANSSON_DIFFERENTIAL_H
#define TESTS_FUZZ_JANSSON_DIFFERENTIAL_H

#include <jansson.h>

#include "formats/json/canonical.h"
#include "formats/json/duplicate_keys.h"
#include "formats/json/number.h"

constexpr int AS_DOUBLES = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;

/* Converts `value` to a jansson value, and sets *has_duplicate_key if any object has one. */
static json_t *
build_jansson_value(struct span value, struct arena *arena, bool *has_duplicate_key)
{
	struct scanner items = span_iterate(value);
	struct bytes text = span_decode_string(value, arena);
	struct span name, item;
	struct key_set keys;

	if (value.type == SPAN_STRING)
		return json_stringn(text.ptr, text.len);
	if (value.type == SPAN_NUMBER)
		return json_real(number_to_double(value.raw));
	if (value.type < SPAN_ARRAY)
		return value.type == SPAN_NULL ? json_null()
		                               : json_boolean(value.type == SPAN_TRUE);
	json_t *container = value.type == SPAN_ARRAY ? json_array() : json_object();

	while (span_next_element(&items, &item))
		json_array_append_new(container,
		                      build_jansson_value(item, arena, has_duplicate_key));
	key_set_init(&keys);
	while (span_next_member(&items, &name, &item)) {
		key_set_add(&keys, name);
		text = span_decode_string(name, arena);
		json_object_setn_new(container, text.ptr, text.len,
		                     build_jansson_value(item, arena, has_duplicate_key));
	}
	*has_duplicate_key |= key_set_finish(&keys, KEYS_CASE_SENSITIVE);
	return container;
}

static const char *
compare_canonical(struct bytes text, const json_t *jansson_value, bool has_duplicate_key)
{
	[[gnu::cleanup(buffer_free)]] struct buffer canonical = {};
	[[gnu::cleanup(buffer_free)]] struct buffer recanonicalized = {};
	struct scanner scanner = scanner_create(text);
	const char *mismatch = nullptr;

	if ((canonical_append_value(&canonical, &scanner, NUMBERS_ANY) != nullptr) !=
	    has_duplicate_key)
		mismatch = "canonicalization must fail if and only if there is a duplicate key";
	if (!mismatch && !has_duplicate_key) {
		json_t *reparsed = json_loadb(canonical.ptr, canonical.len, AS_DOUBLES, nullptr);

		scanner = scanner_create(buffer_get_bytes(&canonical));
		if (!json_equal(reparsed, jansson_value))
			mismatch = "the canonical form has a different value";
		else if (canonical_append_value(&recanonicalized, &scanner, NUMBERS_ANY) ||
		         !bytes_equal(buffer_get_bytes(&canonical),
		                      buffer_get_bytes(&recanonicalized)))
			mismatch = "canonicalization is not idempotent";
		json_decref(reparsed);
	}
	return mismatch;
}

static const char *
compare_values(struct bytes text, struct span scanned, const json_t *jansson_value)
{
	struct arena arena = {};
	bool has_duplicate_key = false;
	json_t *rebuilt = build_jansson_value(scanned, &arena, &has_duplicate_key);
	json_t *strict =
	    json_loadb(text.ptr, text.len, AS_DOUBLES | JSON_REJECT_DUPLICATES, nullptr);
	const char *mismatch = !json_equal(rebuilt, jansson_value) ? "the values differ"
	                       : has_duplicate_key == (strict != nullptr)
	                           ? "duplicate key detection differs"
	                           : compare_canonical(text, jansson_value, has_duplicate_key);

	json_decref(rebuilt);
	json_decref(strict);
	arena_free(&arena);
	return mismatch;
}

/*
 * Parses `text` with both parsers. Returns a description of the mismatch, or nullptr if they agree
 * or differ only by a known jansson limitation or by JSON_MAX_DEPTH.
 */
static const char *
compare_with_jansson(struct bytes text, bool *is_accepted)
{
	struct scanner scanner = scanner_create(text);
	struct span scanned;
	json_error_t jansson_error;
	json_t *jansson_value = json_loadb(text.ptr, text.len, AS_DOUBLES, &jansson_error);
	const char *mismatch = nullptr;

	*is_accepted = scanner_read_value(&scanner, &scanned) && scanner_finish(&scanner);
	if (*is_accepted && jansson_value)
		mismatch = compare_values(text, scanned, jansson_value);
	else if (jansson_value && scanner.error != SCAN_TOO_DEEP &&
	         !memchr(text.ptr, '\0', text.len))
		mismatch = "only jansson accepts the input";
	else if (*is_accepted && !scanner.saw_lone_surrogate &&
	         json_error_code(&jansson_error) != json_error_numeric_overflow &&
	         json_error_code(&jansson_error) != json_error_null_byte_in_key)
		mismatch = "only the scanner accepts the input";
	json_decref(jansson_value);
	return mismatch;
}

#endif
