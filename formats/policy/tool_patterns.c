#include "formats/policy/tool_patterns.h"

#include "formats/base/ascii.h"
#include "formats/base/escape.h"
#include "formats/base/memory.h"

/* Names copied from a web page often contain invisible characters. */
bool
tool_glob_has_invisible_character(struct bytes glob)
{
	[[gnu::cleanup(buffer_free)]] struct buffer escaped = {};

	escape_terminal(&escaped, glob);
	return escaped.len != glob.len || bytes_contains(glob, BYTES("\u00A0")) ||
	       bytes_trim(glob).len != glob.len;
}

/* Rejects other pattern syntaxes: as a glob they would match no tool, and so deny none. */
static bool
check_glob(const char *name, const char *glob, struct error *err)
{
	bool is_other_syntax = glob[0] == '^' || glob[0] == '!';

	if (tool_glob_has_invisible_character(bytes_from_string(glob)))
		return FAIL(err,
		            "\"%s\": \"%s\" has a leading or trailing space, or an invisible "
		            "character; remove it, or match it with ?",
		            name, glob);
	if (glob[0] == '/' || glob[strlen(glob) - 1] == '/')
		return FAIL(err,
		            "\"%s\": \"%s\" has an empty server or tool name; write * for any name",
		            name, glob);

	for (const char *cursor = glob; *cursor != '\0'; cursor++) {
		if (*cursor == '\\' && cursor[1] != '\0')
			cursor++;
		else if (strchr("{|(,$\\", *cursor) || (*cursor == '[' && !strchr(cursor, ']')) ||
		         (cursor > glob && strchr("_-", cursor[-1]) && cursor[0] == '.' &&
		          cursor[1] == '*'))
			is_other_syntax = true;
	}
	return !is_other_syntax ||
	       FAIL(err,
	            "\"%s\": \"%s\" is not a glob, which has only *, ? and [...]; list each name "
	            "separately, or escape a literal character with a backslash",
	            name, glob);
}

bool
glob_list_parse(const json_t *object, const char *name, struct glob_list *out, struct error *err)
{
	const json_t *value = json_object_get(object, name);
	size_t count = json_is_array(value) ? json_array_size(value) : value != nullptr;

	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;

		if (bytes_trim(jansson_get_bytes(item)).len == 0)
			return FAIL(err, "\"%s\" must be an array of non-empty strings", name);
		*LIST_APPEND(out) = json_string_value(item);
	}
	return true;
}

bool
tool_globs_parse(const json_t *object, const char *name, struct glob_list *out, struct error *err)
{
	if (!glob_list_parse(object, name, out, err))
		return false;
	for (size_t i = 0; i < out->count; i++)
		if (!check_glob(name, out->items[i], err))
			return false;
	return true;
}

static bool
matches_for_allow(const char *glob, const struct record *record)
{
	const char *slash = strrchr(glob, '/');

	if (!slash)
		return glob_matches(glob, record->tool, false);
	AUTO_FREE char *server = memory_copy_string(bytes_from_range(glob, slash));

	return glob_matches(server, record->server, false) &&
	       glob_matches(slash + 1, record->tool, false);
}

static bool
matches_for_deny(const char *glob, struct bytes server, struct bytes tool)
{
	[[gnu::cleanup(buffer_free)]] struct buffer qualified_name = {};
	bool matches = glob_matches(glob, tool, true);

	if (matches || !strchr(glob, '/'))
		return matches;
	buffer_append(&qualified_name, server);
	buffer_append_char(&qualified_name, '/');
	buffer_append(&qualified_name, tool);
	return glob_matches(glob, buffer_get_bytes(&qualified_name), true);
}

static bool
matches_tool_verbatim(const char *glob, const struct record *record, enum match_mode mode)
{
	struct bytes truncated_name = bytes_truncate_at_nul(record->tool);

	if (mode == MATCH_FOR_ALLOW)
		return matches_for_allow(glob, record);
	return matches_for_deny(glob, record->server, record->tool) ||
	       (truncated_name.len < record->tool.len &&
	        matches_for_deny(glob, record->server, truncated_name));
}

/* Reports print `server / tool`. Returns the text of `glob` without those spaces, in `out`. */
static char *
trim_around_slashes(struct buffer *out, const char *glob)
{
	struct bytes rest = bytes_from_string(glob), part;

	while (bytes_split(&rest, '/', &part)) {
		buffer_append(out, bytes_trim(part));
		if (rest.len > 0)
			buffer_append_char(out, '/');
	}
	return buffer_get_string(out);
}

bool
tool_glob_matches(const char *glob, const struct record *record, enum match_mode mode)
{
	[[gnu::cleanup(buffer_free)]] struct buffer trimmed = {};

	if (matches_tool_verbatim(glob, record, mode))
		return true;
	return strchr(glob, ' ') &&
	       matches_tool_verbatim(trim_around_slashes(&trimmed, glob), record, mode);
}

bool
tool_globs_match(const struct glob_list *globs, const struct record *record, enum match_mode mode)
{
	for (size_t i = 0; i < globs->count; i++)
		if (tool_glob_matches(globs->items[i], record, mode))
			return true;
	return false;
}

bool
tool_glob_matches_server(const char *glob, struct bytes server)
{
	[[gnu::cleanup(buffer_free)]] struct buffer trimmed = {};
	char *prefix = trim_around_slashes(&trimmed, glob);

	for (char *slash = strrchr(prefix, '/'); slash; slash = strrchr(prefix, '/')) {
		*slash = '\0';
		if (glob_matches(prefix, server, true))
			return true;
	}
	return false;
}

bool
tool_glob_matches_without_server(const char *glob, struct bytes tool)
{
	[[gnu::cleanup(buffer_free)]] struct buffer trimmed = {};

	for (const char *slash = strchr(trim_around_slashes(&trimmed, glob), '/'); slash;
	     slash = strchr(slash + 1, '/'))
		if (strcmp(slash + 1, "*") != 0 && glob_matches(slash + 1, tool, true))
			return true;
	return false;
}

/* Appends `name` in lower case, without ASCII punctuation and spaces. */
static void
append_folded_name(struct buffer *out, struct bytes name)
{
	for (size_t i = 0; i < name.len; i++) {
		uint8_t byte = (uint8_t)name.ptr[i];

		if (byte >= 0x80 || ascii_is_alnum(byte))
			buffer_append_char(out, ascii_to_lower(byte));
	}
}

/* Returns true if `name` is the tool, the server or both of `record`, apart from punctuation. */
static bool
equals_folded_name(const char *name, const struct record *record)
{
	[[gnu::cleanup(buffer_free)]] struct buffer folded_name = {}, folded_record = {};

	append_folded_name(&folded_name, bytes_from_string(name));
	append_folded_name(&folded_record, record->server);
	size_t server_len = folded_record.len;

	append_folded_name(&folded_record, record->tool);
	struct bytes expected = buffer_get_bytes(&folded_name),
	             actual = buffer_get_bytes(&folded_record);

	return bytes_equal(expected, actual) ||
	       bytes_equal(expected, bytes_skip(actual, server_len)) ||
	       bytes_equal(expected, (struct bytes){actual.ptr, server_len});
}

/* Appends `token` as a glob: `.*`, `.+` and `%` become `*`, and `-` and `_` match each other. */
static void
append_relaxed_glob(struct buffer *out, struct bytes token)
{
	for (const char *cursor = token.ptr; cursor < token.ptr + token.len; cursor++) {
		bool is_regex_wildcard = cursor[0] == '.' && (cursor[1] == '*' || cursor[1] == '+');

		cursor += is_regex_wildcard;
		if (is_regex_wildcard || *cursor == '%')
			buffer_append_char(out, '*');
		else if (*cursor == '-' || *cursor == '_')
			buffer_append_string(out, "[-_]");
		else
			buffer_append_char(out, *cursor);
	}
}

/* Splits `glob` at quotes and separators. Returns true if a relaxed token matches `record`. */
static bool
matches_relaxed_token(const char *glob, const struct record *record)
{
	static const char delimiters[] = " ;`'\"";
	[[gnu::cleanup(buffer_free)]] struct buffer tokens = {}, relaxed_glob = {};
	const char *cursor = trim_around_slashes(&tokens, glob);

	for (cursor += strspn(cursor, delimiters); *cursor != '\0';
	     cursor += strspn(cursor, delimiters)) {
		struct bytes token = {cursor, strcspn(cursor, delimiters)};

		cursor += token.len;
		relaxed_glob.len = 0;
		append_relaxed_glob(&relaxed_glob, token);
		if (tool_glob_matches(buffer_get_string(&relaxed_glob), record, MATCH_FOR_DENY))
			return true;
	}
	return false;
}

bool
tool_glob_is_misspelling(const char *glob, const struct record *record)
{
	static const char *const separators[] = {".", ":", "::", "__"};
	[[gnu::cleanup(buffer_free)]] struct buffer qualified_name = {};

	if (matches_relaxed_token(glob, record))
		return true;
	if (bytes_starts_with(bytes_from_string(glob), BYTES("mcp__")))
		glob += strlen("mcp__");
	if (!strpbrk(glob, "*?["))
		return equals_folded_name(glob, record);
	for (size_t i = 0; i < COUNT_OF(separators); i++) {
		if (!strstr(glob, separators[i]))
			continue;
		qualified_name.len = 0;
		buffer_append(&qualified_name, record->server);
		buffer_append_string(&qualified_name, separators[i]);
		buffer_append(&qualified_name, record->tool);
		if (glob_matches(glob, buffer_get_bytes(&qualified_name), true))
			return true;
	}
	return false;
}
