#include "formats/policy/glob.h"

#include "formats/base/unicode.h"
#include "formats/base/utf8.h"
#include "formats/policy/regex_matcher.h"

/* An invalid byte is read as this value plus the byte, so that it equals only itself. */
constexpr uint32_t INVALID_BYTE_BASE = 0xDC00;

/* Removes the first character from the non-empty *text, and returns it. */
static uint32_t
consume_character(struct bytes *text)
{
	uint32_t byte = (uint8_t)text->ptr[0], code_point = byte;
	size_t len = byte < 0x80 ? 1 : utf8_decode(*text, &code_point);

	*text = bytes_skip(*text, len > 0 ? len : 1);
	return len > 0 ? code_point : INVALID_BYTE_BASE + byte;
}

static uint32_t
fold_character(uint32_t code_point, bool ignore_case)
{
	return ignore_case ? unicode_to_lower(code_point) : code_point;
}

/* Removes a character, with the backslash that escapes it, from the non-empty *glob. */
static uint32_t
consume_literal(struct bytes *glob, bool ignore_case)
{
	*glob = bytes_skip(*glob, glob->len > 1 && glob->ptr[0] == '\\');
	return fold_character(consume_character(glob), ignore_case);
}

/* Removes a class, range or character from the non-empty *set. Returns true if it matches. */
static bool
match_set_item(struct bytes *set, uint32_t code_point, bool ignore_case)
{
	if (bytes_starts_with(*set, BYTES("[:"))) {
		struct bytes name = {set->ptr + 2,
		                     strspn(set->ptr + 2, "abcdefghijklmnopqrstuvwxyz")};

		if (bytes_starts_with(bytes_skip(*set, 2 + name.len), BYTES(":]"))) {
			*set = bytes_skip(*set, name.len + 4);
			return regex_class_contains(name, code_point);
		}
	}
	uint32_t first = consume_literal(set, ignore_case), last = first;

	if (set->len > 1 && set->ptr[0] == '-' && set->ptr[1] != ']') {
		*set = bytes_skip(*set, 1);
		last = consume_literal(set, ignore_case);
	}
	code_point = fold_character(code_point, ignore_case);
	return code_point >= first && code_point <= last;
}

/* Removes one element other than `*` from the non-empty *glob. Returns true if it matches. */
static bool
match_element(struct bytes *glob, uint32_t code_point, bool ignore_case)
{
	struct bytes rest = bytes_skip(*glob, 1);

	if (glob->ptr[0] == '?') {
		*glob = rest;
		return true;
	}
	if (glob->ptr[0] == '[') {
		bool is_negated = rest.ptr[0] == '!' || rest.ptr[0] == '^', is_member = false;

		for (rest = bytes_skip(rest, is_negated); rest.len > 0;) {
			is_member |= match_set_item(&rest, code_point, ignore_case);
			if (rest.ptr[0] == ']') {
				*glob = bytes_skip(rest, 1);
				return is_member != is_negated;
			}
		}
	}
	return consume_literal(glob, ignore_case) == fold_character(code_point, ignore_case);
}

/* After a mismatch, only the last `*` needs to take one more character. */
static bool
match_with_backtracking(struct bytes glob, struct bytes name, bool ignore_case)
{
	struct bytes retry_glob = NO_BYTES, retry_name = NO_BYTES;

	while (name.len > 0) {
		if (glob.ptr[0] == '*') {
			glob = retry_glob = bytes_skip(glob, 1);
			retry_name = name;
		} else if (glob.len == 0 ||
		           !match_element(&glob, consume_character(&name), ignore_case)) {
			if (!retry_glob.ptr)
				return false;
			consume_character(&retry_name);
			glob = retry_glob;
			name = retry_name;
		}
	}
	return strspn(glob.ptr, "*") == glob.len;
}

bool
glob_matches(const char *glob, struct bytes name, bool ignore_case)
{
	size_t literal_len = strcspn(glob, "*?[\\");

	if (!name.ptr)
		return false;
	if (!ignore_case && glob[literal_len] == '\0')
		return bytes_equal_string(name, glob);
	if (!ignore_case && strcmp(glob + literal_len, "*") == 0)
		return bytes_starts_with(name, (struct bytes){glob, literal_len});
	return match_with_backtracking(bytes_from_string(glob), name, ignore_case);
}

bool
glob_list_matches(const struct glob_list *globs, struct bytes name)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_matches(globs->items[i], name, false))
			return true;
	return false;
}
