#include "capture/oauth/challenge.h"

#include <strings.h>

#include "formats/base/buffer.h"

static bool
is_token(const char *text, size_t len, const char *expected)
{
	return len == strlen(expected) && strncasecmp(text, expected, len) == 0;
}

/* Appends the quoted string or token at `cursor` to `value`, and returns the position after it. */
static const char *
read_value(const char *cursor, struct buffer *value)
{
	if (*cursor != '"') {
		size_t len = strcspn(cursor, ", \t");

		buffer_append(value, (struct bytes){cursor, len});
		return cursor + len;
	}
	for (cursor++; *cursor && *cursor != '"'; cursor++) {
		cursor += cursor[0] == '\\' && cursor[1];
		buffer_append_char(value, *cursor);
	}
	return *cursor ? cursor + 1 : cursor;
}

char *
challenge_get_parameter(const char *header, const char *name)
{
	struct buffer value = {};
	bool in_bearer = false;

	for (const char *cursor = header; *(cursor += strspn(cursor, ", \t")); value.len = 0) {
		const char *token = cursor;
		size_t len = strcspn(token, "=, \t");

		cursor += len;
		cursor += strspn(cursor, " \t");
		if (*cursor != '=') {
			in_bearer = is_token(token, len, "Bearer");
			continue;
		}
		cursor = read_value(cursor + 1 + strspn(cursor + 1, " \t"), &value);
		if (in_bearer && is_token(token, len, name))
			return buffer_get_string(&value);
	}
	buffer_free(&value);
	return nullptr;
}
