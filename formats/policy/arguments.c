#include "formats/policy/arguments.h"

#include "formats/json/duplicate_keys.h"
#include "formats/json/json_pointer.h"
#include "formats/policy/file_path.h"
#include "formats/policy/pattern_check.h"

#define MASK_PLACEHOLDER BYTES("[masked]")

static char *
unescape_segment(struct bytes segment)
{
	struct buffer name = {};

	json_pointer_unescape(&name, segment);
	return buffer_get_string(&name);
}

/* Splits rule->path into segments. Rejects other notations, which would match no argument. */
static bool
parse_path(struct argument_rule *rule, struct error *err)
{
	struct bytes rest = bytes_from_string(rule->path), segment;
	bool is_pointer = rule->path[0] == '/';

	if (!is_pointer && strpbrk(rule->path, "/.[$ ,|"))
		return FAIL(err,
		            "\"path\": \"%s\" is neither an argument name nor a JSON Pointer into "
		            "the arguments, such as /options/cwd or /files/*",
		            rule->path);
	if (tool_glob_has_invisible_character(rest))
		return FAIL(err,
		            "\"path\": \"%s\" has a leading or trailing space, or an "
		            "invisible character",
		            rule->path);
	for (rest = bytes_skip(rest, is_pointer); bytes_split(&rest, '/', &segment);) {
		char *name = bytes_equal_string(segment, "*") ? nullptr : unescape_segment(segment);

		*LIST_APPEND(&rule->segments) = name;
		if (name && (*name == '\0' || strpbrk(name, "*?[")))
			return FAIL(
			    err,
			    "\"path\": \"%s\": each segment must be a complete name, an index "
			    "or a single *, as in /files/*",
			    rule->path);
	}
	return true;
}

/* Compiles `source` into *pattern. Succeeds without doing so if `source` is nullptr. */
static bool
compile_pattern(const char *source, enum pattern_syntax syntax, struct search_pattern **pattern,
                struct error *err)
{
	if (!source)
		return true;
	if (!pattern_check_can_match(source, err))
		return false;
	*pattern = search_pattern_new(source, syntax, err);
	return *pattern != nullptr;
}

bool
argument_rule_parse(struct argument_rule *rule, json_t *item, struct error *err)
{
	bool ignore_case = false;

	if (!fields_check_keys(item,
	                       "tool, path, must_match, must_not_match, ignore_case, optional, "
	                       "description",
	                       err) ||
	    !tool_globs_parse(item, "tool", &rule->tools, err) ||
	    !fields_get_string(item, "path", &rule->path, err) ||
	    !fields_get_string(item, "must_match", &rule->required_source, err) ||
	    !fields_get_string(item, "must_not_match", &rule->forbidden_source, err) ||
	    !fields_get_bool(item, "ignore_case", &ignore_case, err) ||
	    !fields_get_bool(item, "optional", &rule->is_optional, err) ||
	    (rule->path && !parse_path(rule, err)))
		return false;
	enum pattern_syntax syntax = ignore_case ? PATTERN_REGEX_IGNORE_CASE : PATTERN_REGEX;

	if (!rule->required_source && !rule->forbidden_source)
		return FAIL(err, "requires \"must_match\" or \"must_not_match\"");
	return compile_pattern(rule->required_source, syntax, &rule->required_pattern, err) &&
	       compile_pattern(rule->forbidden_source, syntax, &rule->forbidden_pattern, err);
}

struct argument_check {
	const struct argument_rule *rule;
	bool is_masked;
	struct arena *scratch;
	enum argument_result result;
	bool has_value;
};

static void
merge_result(struct argument_check *check, enum argument_result result)
{
	if (result > check->result)
		check->result = result;
}

static bool
check_masked(struct argument_check *check, struct bytes text)
{
	bool has_mask = check->is_masked && text.ptr && bytes_contains(text, MASK_PLACEHOLDER);

	if (has_mask)
		merge_result(check, ARGUMENT_MASKED);
	return has_mask;
}

static void
check_pattern(struct argument_check *check, struct search_pattern *pattern, struct bytes text,
              enum match_result expected, enum argument_result mismatch_result)
{
	enum match_result match = pattern ? search_pattern_match(pattern, text) : expected;

	if (match != expected)
		merge_result(check, match == MATCH_LIMIT_EXCEEDED ? ARGUMENT_MATCH_LIMIT_EXCEEDED
		                                                  : mismatch_result);
}

/* A file server resolves `/workspace/../etc` to `/etc`, so the patterns apply to that too. */
static void
check_normalized_path(struct argument_check *check, struct bytes text, bool is_forbidden_only)
{
	[[gnu::cleanup(buffer_free)]] struct buffer normalized = {};
	enum file_path_change change = file_path_normalize(&normalized, text);

	if (change == FILE_PATH_UNCHANGED)
		return;
	check_pattern(check, check->rule->forbidden_pattern, buffer_get_bytes(&normalized),
	              MATCH_NOT_FOUND, ARGUMENT_HAS_FORBIDDEN);
	if (change == FILE_PATH_RESOLVED_PARENT && !is_forbidden_only && !check_masked(check, text))
		check_pattern(check, check->rule->required_pattern, buffer_get_bytes(&normalized),
		              MATCH_FOUND, ARGUMENT_LACKS_REQUIRED);
}

static void
check_text(struct argument_check *check, struct bytes text, bool is_forbidden_only)
{
	check_pattern(check, check->rule->forbidden_pattern, text, MATCH_NOT_FOUND,
	              ARGUMENT_HAS_FORBIDDEN);
	if (!check_masked(check, text) && !is_forbidden_only)
		check_pattern(check, check->rule->required_pattern, text, MATCH_FOUND,
		              ARGUMENT_LACKS_REQUIRED);
	/* A server that uses C strings truncates the value at the first NUL. */
	if (bytes_truncate_at_nul(text).len < text.len)
		check_text(check, bytes_truncate_at_nul(text), is_forbidden_only);
	else
		check_normalized_path(check, text, is_forbidden_only);
}

/* Returns the JSON object or array in `text`, which many servers parse, or NO_SPAN. */
static struct span
parse_embedded_json(struct bytes text)
{
	struct bytes json = bytes_trim(text);
	struct span value;

	return json.len > 0 && (json.ptr[0] == '{' || json.ptr[0] == '[') &&
	               span_parse(json, &value, nullptr)
	           ? value
	           : NO_SPAN;
}

static void check_value(struct argument_check *check, struct scanner *scanner, bool is_embedded);

static void
check_string(struct argument_check *check, struct bytes text, bool is_embedded)
{
	struct span embedded =
	    check->rule->forbidden_pattern && !is_embedded ? parse_embedded_json(text) : NO_SPAN;
	struct scanner scanner = scanner_create(embedded.raw);

	check_text(check, text, is_embedded);
	if (embedded.type != SPAN_ABSENT)
		check_value(check, &scanner, true);
}

/*
 * Checks the value at `scanner` recursively, so that an array or object cannot bypass a pattern.
 * With `is_embedded` (JSON inside a string) only the forbidden pattern applies, because the
 * enclosing string must match the required one.
 */
static void
check_value(struct argument_check *check, struct scanner *scanner, bool is_embedded)
{
	enum span_type type = scanner_peek(scanner);
	struct span span;
	bool is_empty = true;

	if (type < SPAN_ARRAY) {
		if (scanner_read_value(scanner, &span))
			check_string(check,
			             type == SPAN_STRING ? span_decode_string(span, check->scratch)
			                                 : span.raw,
			             is_embedded);
		return;
	}
	for (scanner_enter(scanner); type == SPAN_ARRAY ? scanner_next_element(scanner)
	                                                : scanner_next_member(scanner, &span);) {
		if (type == SPAN_OBJECT)
			check_text(check, span_decode_string(span, check->scratch), true);
		check_value(check, scanner, is_embedded);
		is_empty = false;
	}
	if (is_empty && !is_embedded && check->rule->required_pattern && !check->rule->is_optional)
		merge_result(check, ARGUMENT_ABSENT);
}

/*
 * Returns true if `segment` selects the member `name` or the element `index`. Every duplicate and
 * every letter case of a name matches, because servers differ in which one they use.
 */
static bool
matches_segment(struct argument_check *check, const char *segment, struct span name, size_t index,
                bool *is_exact)
{
	uint64_t number;

	if (!segment || name.type == SPAN_ABSENT) {
		*is_exact = !segment ||
		            (bytes_parse_uint(bytes_from_string(segment), UINT32_MAX, &number) &&
		             number == index);
		return *is_exact;
	}
	check_masked(check, span_decode_string(name, check->scratch));
	*is_exact = span_equals_string(name, segment);
	return *is_exact || key_equals_ignore_case(name, bytes_from_string(segment));
}

static void follow_path(struct argument_check *check, struct span value, size_t depth);

/* Many servers accept a string where the schema has an array, or parse a string as JSON. */
static void
follow_path_into_string(struct argument_check *check, struct bytes text, size_t depth)
{
	struct span embedded = parse_embedded_json(text);
	bool is_target_value = embedded.type == SPAN_ABSENT &&
	                       !check->rule->segments.items[depth] &&
	                       depth + 1 == check->rule->segments.count;

	check->has_value |= is_target_value;
	check_text(check, text, !is_target_value);
	if (embedded.type != SPAN_ABSENT)
		follow_path(check, embedded, depth);
	/* A more lenient JSON parser might find the argument in `text`. */
	else if (!is_target_value && check->rule->required_pattern && !check_masked(check, text))
		merge_result(check, ARGUMENT_LACKS_REQUIRED);
}

static bool
is_name_segment(const char *segment)
{
	return segment && segment[strspn(segment, "0123456789")] != '\0';
}

static void
follow_path(struct argument_check *check, struct span value, size_t depth)
{
	struct scanner items = span_iterate(value), value_scanner = scanner_create(value.raw);
	struct span name = NO_SPAN, item;
	bool is_found = false, is_exact;

	if (depth == check->rule->segments.count && value.type != SPAN_ABSENT) {
		check->has_value = true;
		check_value(check, &value_scanner, false);
		return;
	}
	for (size_t i = 0; value.type >= SPAN_ARRAY &&
	                   (value.type == SPAN_ARRAY ? span_next_element(&items, &item)
	                                             : span_next_member(&items, &name, &item));
	     i++) {
		if (matches_segment(check, check->rule->segments.items[depth], name, i,
		                    &is_exact)) {
			follow_path(check, item, depth + 1);
			is_found = is_found || is_exact;
		} else if (value.type == SPAN_ARRAY &&
		           is_name_segment(check->rule->segments.items[depth])) {
			/* Some servers accept an array of objects in place of one object. */
			follow_path(check, item, depth);
		}
	}
	if (value.type == SPAN_STRING)
		follow_path_into_string(check, span_decode_string(value, check->scratch), depth);
	if (!is_found && check->rule->required_pattern && !check->rule->is_optional &&
	    check->result != ARGUMENT_MASKED)
		merge_result(check, ARGUMENT_ABSENT);
}

enum argument_result
argument_rule_apply(const struct argument_rule *rule, struct span params, bool is_masked,
                    struct arena *scratch, bool *has_value)
{
	struct argument_check check = {.rule = rule, .is_masked = is_masked, .scratch = scratch};
	struct span name, arguments;
	bool has_arguments = false;

	/* The recorder forwards "Arguments", and case-insensitive servers accept it. */
	for (struct scanner members = span_iterate(params);
	     span_next_member(&members, &name, &arguments);) {
		if (key_equals_ignore_case(name, BYTES("arguments"))) {
			follow_path(&check, arguments, 0);
			has_arguments = true;
		}
	}
	if (!has_arguments)
		follow_path(&check, NO_SPAN, 0);
	arena_reset(scratch);
	*has_value = check.has_value;
	return check.result;
}

void
argument_rule_free(struct argument_rule *rule)
{
	for (size_t i = 0; i < rule->segments.count; i++)
		free(rule->segments.items[i]);
	free(rule->segments.items);
	free(rule->tools.items);
	search_pattern_free(rule->required_pattern);
	search_pattern_free(rule->forbidden_pattern);
}
