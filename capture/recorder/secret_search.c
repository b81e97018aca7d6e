/*
 * Secrets are found in decoded text, also in JSON inside a string, and their offsets are mapped
 * back through each layer of escapes. The mask needs no escaping, so it is valid at any depth.
 */
#include "capture/recorder/secret_search.h"

#include "capture/recorder/credential_values.h"
#include "capture/recorder/private_key_blocks.h"
#include "capture/recorder/secret_assignments.h"
#include "formats/base/memory.h"
#include "formats/base/utf8.h"
#include "formats/json/span.h"

/* Minimum length of an assignment, token or key block. */
constexpr size_t DETECTED_MIN_BYTES = 10;
/* Shorter member names, which are nearly all, are searched for known secrets only. */
constexpr size_t TOKEN_MIN_BYTES = 20;
/* Maximum nesting of JSON inside strings. Deeper text is searched as plain text. */
constexpr unsigned LAYERS_MAX = 4;

struct secret_search {
	const struct known_secrets *known_secrets;
	struct secret_patterns *patterns; /* nullptr to find known secrets only */
	unsigned layer, string_depth;
	const char *origin;
	struct secret_ranges *ranges;
};

/* The position of a value in a message, which decides which members are exempt. */
enum message_level {
	LEVEL_ENVELOPE,
	LEVEL_PARAMS,
	LEVEL_RESULT, /* a result or a task's state */
	LEVEL_DATA,
};

static void search_string(const struct secret_search *search, struct span string);

/* Prose and malformed JSON often contain complete JSON strings, whose escapes hide a secret. */
static void
search_quoted_strings(struct secret_search search, struct bytes text)
{
	const char *cursor = text.ptr, *end = text.ptr + text.len;

	if (++search.layer >= LAYERS_MAX || text.len == 0 || !memchr(cursor, '\\', text.len))
		return;
	for (;;) {
		cursor = memchr(cursor, '"', (size_t)(end - cursor));
		if (!cursor)
			return;
		struct scanner scanner = scanner_create(bytes_from_range(cursor, end));
		struct span string;
		bool is_complete = scanner_read_value(&scanner, &string);

		if (is_complete && string.escaped)
			search_string(&search, string);
		/* After an unmatched quote, this closing quote would be an opening one. */
		cursor = scanner.cursor - is_complete;
	}
}

static void
run_detectors(const struct secret_search *search, struct bytes text)
{
	known_secrets_find(search->known_secrets, text, search->origin, search->ranges);
	if (search->patterns && text.len >= DETECTED_MIN_BYTES) {
		secret_patterns_find(search->patterns, text, search->origin, search->ranges);
		secret_assignments_find(text, search->origin, search->ranges);
		private_key_blocks_find(text, search->origin, search->ranges);
	}
}

static void
search_plain_text(const struct secret_search *search, struct bytes text)
{
	run_detectors(search, text);
	search_quoted_strings(*search, text);
}

static void search_value(const struct secret_search *search, struct scanner *scanner,
                         enum message_level level, enum credential_kind kind);

static bool
search_json(const struct secret_search *search, struct bytes text, enum message_level level)
{
	struct scanner scanner = scanner_create(text);

	search_value(search, &scanner, level, CREDENTIAL_NONE);
	return scanner_finish(&scanner);
}

static void
search_decoded_text(struct secret_search search, struct bytes text)
{
	struct bytes start = bytes_trim(text);
	bool may_be_json = start.len > 0 && (start.ptr[0] == '{' || start.ptr[0] == '[');

	if (may_be_json && ++search.layer < LAYERS_MAX && search_json(&search, text, LEVEL_DATA))
		/* A known value may itself be JSON, such as a service account's key file. */
		known_secrets_find(search.known_secrets, text, search.origin, search.ranges);
	else
		search_plain_text(&search, text);
}

/*
 * Converts the ranges from `first_index` on, from offsets in the decoded text of `string` to
 * offsets in the enclosing text. Advancing by characters prevents a range from splitting one.
 */
static void
map_to_encoded_offsets(const struct secret_search *search, struct span string, size_t first_index)
{
	struct bytes rest = span_strip_quotes(string);
	size_t decoded_offset = 0;
	char scratch[4];

	secret_ranges_merge(search->ranges, first_index);
	for (size_t i = first_index; i < search->ranges->count; i++) {
		size_t *bounds[] = {&search->ranges->items[i].start, &search->ranges->items[i].end};

		for (size_t bound = 0; bound < COUNT_OF(bounds); bound++) {
			while (decoded_offset < *bounds[bound] && rest.len > 0)
				decoded_offset += utf8_encode(scratch, span_next_code_point(&rest));
			*bounds[bound] = (size_t)(rest.ptr - search->origin);
		}
	}
}

static void
search_encoded_string(const struct secret_search *search, struct span string)
{
	struct secret_search inner = *search;
	[[gnu::cleanup(buffer_free)]] struct buffer decoded = {};
	struct bytes text = span_strip_quotes(string);
	size_t first_index = search->ranges->count;

	if (string.escaped) {
		span_append_decoded(&decoded, string);
		text = buffer_get_bytes(&decoded);
	}
	inner.origin = text.ptr;
	inner.string_depth++;
	search_decoded_text(inner, text);
	if (search->ranges->count > first_index)
		map_to_encoded_offsets(search, string, first_index);
}

static inline void
search_string(const struct secret_search *search, struct span string)
{
	struct bytes text = span_strip_quotes(string);
	size_t first_index = search->ranges->count;

	if (text.len < SECRET_MIN_BYTES)
		return;
	if (string.escaped) {
		search_encoded_string(search, string);
		return;
	}
	/* Without an escape, the text has no quote, and so contains no JSON string. */
	struct secret_search inner = *search;
	inner.origin = text.ptr;
	run_detectors(&inner, text);
	if (search->ranges->count > first_index)
		map_to_encoded_offsets(search, string, first_index);
}

/* Returns true if masking `value` would change the message's class, or the call that it is for. */
static bool
is_exempt(enum message_level level, struct span name, struct span value)
{
	if (level == LEVEL_ENVELOPE)
		return span_equals_string(name, "id") || span_equals_string(name, "method");
	if (span_equals_string(name, "status"))
		return span_equals_string(value, "completed") ||
		       span_equals_string(value, "failed") ||
		       span_equals_string(value, "cancelled") ||
		       span_equals_string(value, "working") ||
		       span_equals_string(value, "input_required");
	if (span_equals_string(name, "resultType"))
		return span_equals_string(value, "complete") || span_equals_string(value, "task") ||
		       span_equals_string(value, "input_required");
	return (level == LEVEL_PARAMS && span_equals_string(name, "name")) ||
	       span_equals_string(name, "taskId");
}

static enum message_level
get_member_level(enum message_level level, struct span name)
{
	if (level == LEVEL_DATA)
		return LEVEL_DATA;
	if (level == LEVEL_ENVELOPE && span_equals_string(name, "params"))
		return LEVEL_PARAMS;
	return span_equals_string(name, "result") || span_equals_string(name, "task") ? LEVEL_RESULT
	                                                                              : LEVEL_DATA;
}

static enum credential_kind
classify_escaped_string(struct span string)
{
	[[gnu::cleanup(buffer_free)]] struct buffer decoded = {};

	span_append_decoded(&decoded, string);
	return credential_classify_name(buffer_get_bytes(&decoded));
}

static inline enum credential_kind
classify_string(const struct secret_search *search, struct span string)
{
	if (!search->patterns)
		return CREDENTIAL_NONE;
	return string.escaped ? classify_escaped_string(string)
	                      : credential_classify_name(span_strip_quotes(string));
}

/* Searches `value`, whose member or option name has the classification `kind`. */
static inline void
search_scalar(const struct secret_search *search, struct span value, enum credential_kind kind)
{
	if (value.type == SPAN_NUMBER && kind >= CREDENTIAL_SECRET &&
	    value.raw.len >= SECRET_MIN_BYTES) {
		secret_ranges_add(search->ranges, search->origin, value.raw);
		search->ranges->items[search->ranges->count - 1].quote_depth =
		    search->string_depth + 1;
	}
	if (value.type != SPAN_STRING)
		return;
	if (kind != CREDENTIAL_NONE && credential_is_secret_member(kind, span_strip_quotes(value)))
		secret_ranges_add(search->ranges, search->origin, span_strip_quotes(value));
	else
		search_string(search, value);
}

static void
search_member_name(const struct secret_search *search, struct span name)
{
	struct secret_search name_search = *search;

	if (name.raw.len <= TOKEN_MIN_BYTES)
		name_search.patterns = nullptr;
	if (name_search.patterns || !known_secrets_is_empty(search->known_secrets))
		search_string(&name_search, name);
}

/* `value_kind` applies to a member named "value", as in {"password": {"value": "..."}}. */
static void
search_object(const struct secret_search *search, struct scanner *scanner, enum message_level level,
              enum credential_kind value_kind)
{
	struct span name, value, pair_name = NO_SPAN;

	while (scanner_next_member(scanner, &name)) {
		enum credential_kind kind = classify_string(search, name);

		/* At other levels, two masked names would be duplicates and change the class. */
		if (level == LEVEL_DATA)
			search_member_name(search, name);
		if (span_equals_string(name, "value") || span_equals_string(name, "Value"))
			kind = span_is_set(pair_name) ? classify_string(search, pair_name)
			                              : value_kind;
		enum span_type type = scanner_peek(scanner);
		if (type == SPAN_OBJECT || type == SPAN_ARRAY) {
			search_value(search, scanner, get_member_level(level, name), kind);
			continue;
		}
		if (!scanner_read_value(scanner, &value))
			return;
		if (type != SPAN_STRING) {
			search_scalar(search, value, kind);
			continue;
		}
		if (span_equals_string(name, "name") || span_equals_string(name, "key") ||
		    span_equals_string(name, "Name") || span_equals_string(name, "Key"))
			pair_name = value;
		if (level == LEVEL_DATA || !is_exempt(level, name, value))
			search_scalar(search, value, kind);
	}
}

static void
search_array(const struct secret_search *search, struct scanner *scanner, enum credential_kind kind)
{
	enum credential_kind option_kind = CREDENTIAL_NONE;
	struct span element;

	while (scanner_next_element(scanner)) {
		if (scanner_peek(scanner) != SPAN_STRING) {
			search_value(search, scanner, LEVEL_DATA, kind);
			option_kind = CREDENTIAL_NONE;
			continue;
		}
		if (!scanner_read_value(scanner, &element))
			return;
		/* In ["--password", "..."], an option classifies the next element. */
		bool is_option =
		    element.raw.ptr[1] == '-' && !memchr(element.raw.ptr, '=', element.raw.len);
		search_scalar(search, element,
		              is_option || option_kind == CREDENTIAL_NONE ? kind : option_kind);
		option_kind = is_option ? classify_string(search, element) : CREDENTIAL_NONE;
	}
}

static void
search_value(const struct secret_search *search, struct scanner *scanner, enum message_level level,
             enum credential_kind kind)
{
	enum span_type type = scanner_peek(scanner);
	struct span value;

	if (type == SPAN_OBJECT && scanner_enter(scanner))
		search_object(search, scanner, level, kind);
	else if (type == SPAN_ARRAY && scanner_enter(scanner))
		search_array(search, scanner, kind);
	else if (scanner_read_value(scanner, &value))
		search_scalar(search, value, kind);
}

bool
secret_search_message(const struct known_secrets *known_secrets, struct secret_patterns *patterns,
                      struct bytes message, struct secret_ranges *ranges)
{
	struct secret_search search = {.known_secrets = known_secrets,
	                               .patterns = patterns,
	                               .origin = message.ptr,
	                               .ranges = ranges};

	if (search_json(&search, message, LEVEL_ENVELOPE))
		return true;
	search_plain_text(&search, message);
	return false;
}

void
secret_search_text(const struct known_secrets *known_secrets, struct secret_patterns *patterns,
                   struct bytes text, struct secret_ranges *ranges)
{
	search_plain_text(&(struct secret_search){.known_secrets = known_secrets,
	                                          .patterns = patterns,
	                                          .origin = text.ptr,
	                                          .ranges = ranges},
	                  text);
}
