#include "formats/policy/pattern_check.h"

#include "formats/base/ascii.h"

/* Returns the `]` that closes the bracket expression at `start`, or the last character. */
static const char *
skip_bracket_expression(const char *start)
{
	const char *cursor = start + 1;

	cursor += *cursor == '^';
	cursor += *cursor == ']';
	for (; *cursor != '\0' && *cursor != ']'; cursor++) {
		const char *class_end =
		    cursor[0] == '[' && cursor[1] == ':' ? strstr(cursor + 2, ":]") : nullptr;

		if (class_end)
			cursor = class_end + 1;
	}
	return *cursor == '\0' ? cursor - 1 : cursor;
}

static bool
is_literal(char character)
{
	return character != '\0' && !strchr("\\^$.[]|()*+?{}", character);
}

/* Returns true if `text` starts with a literal or a group, and that cannot match empty text. */
static bool
requires_character(const char *text)
{
	if (text[0] == '(')
		return ascii_is_alpha(text[1]) && !strpbrk(text, "*?{|");
	return is_literal(text[0]) && (text[1] == '\0' || !strchr("*?{", text[1]));
}

bool
pattern_check_can_match(const char *pattern, struct error *err)
{
	bool follows_literal = false;

	for (const char *cursor = pattern; *cursor != '\0'; cursor++) {
		if (*cursor == '\b' || *cursor == '\f')
			return FAIL(err,
			            "\"%s\" has the control character that JSON decodes \\%c to; "
			            "write the backslash twice",
			            pattern, *cursor == '\b' ? 'b' : 'f');
		if ((*cursor == '$' && requires_character(cursor + 1)) ||
		    (*cursor == '^' && follows_literal))
			return FAIL(err,
			            "\"%s\" has text outside the anchor %c, which can never match; "
			            "write \\\\%c for the character",
			            pattern, *cursor, *cursor);
		follows_literal = is_literal(*cursor);
		if (*cursor == '[')
			cursor = skip_bracket_expression(cursor);
		else if (strncmp(cursor, "(?:", 3) == 0)
			cursor += 2;
		else if (*cursor == '\\' && cursor[1] != '\0')
			cursor++;
	}
	return true;
}
