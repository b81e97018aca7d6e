#include "capture/recorder/private_key_blocks.h"

#include <ctype.h>

/* Encoders write 64 to 76 characters to a line. A word of prose is shorter than this. */
constexpr ptrdiff_t LINE_MIN_BYTES = 32;
/* Allows for line prefixes, a short last line, or the headers of an encrypted key. */
constexpr ptrdiff_t LINE_GAP_MAX_BYTES = 200;
constexpr size_t LABEL_MAX_BYTES = 48;

#define DASHES "-----"

/* Accepts base64 characters, and those of percent, HTML and backslash escapes. */
static bool
is_body_byte(char character)
{
	return isalnum((unsigned char)character) || (character && strchr("+/=%&#;\\", character));
}

/* A third of base64 text is upper case, unlike paths, identifiers and hexadecimal digests. */
static bool
is_body_line(struct bytes line)
{
	size_t upper_count = 0;

	for (size_t i = 0; i < line.len; i++)
		upper_count += line.ptr[i] >= 'A' && line.ptr[i] <= 'Z';
	return upper_count * 6 >= line.len;
}

/*
 * Returns the end of a private key's label, or nullptr. `cursor` follows "-----BEGIN" or
 * "-----END".
 */
static const char *
find_label_end(const char *cursor, const char *end)
{
	size_t len =
	    (size_t)(end - cursor) < LABEL_MAX_BYTES ? (size_t)(end - cursor) : LABEL_MAX_BYTES;
	const char *dashes = memmem(cursor, len, DASHES, strlen(DASHES));

	if (!dashes || !bytes_contains(bytes_from_range(cursor, dashes), BYTES("PRIVATE")))
		return nullptr;
	return dashes + strlen(DASHES);
}

/* Returns the end of the key whose header ends at `start`, or `start` if no key data follows. */
static const char *
find_block_end(const char *start, const char *end)
{
	const char *body_end = start, *cursor = start;

	while (cursor < end && cursor - body_end <= LINE_GAP_MAX_BYTES) {
		struct bytes rest = bytes_from_range(cursor, end);

		if (bytes_starts_with(rest, BYTES(DASHES "BEGIN")))
			break;
		if (bytes_starts_with(rest, BYTES(DASHES "END"))) {
			const char *footer_end = find_label_end(cursor + strlen(DASHES "END"), end);
			struct bytes body = bytes_trim(bytes_from_range(start, cursor));
			bool is_short_body = body.len >= 4 && is_body_line(body) &&
			                     !bytes_contains(body, BYTES("XXXX")) &&
			                     !memchr(body.ptr, ' ', body.len);

			return footer_end && (body_end > start || is_short_body) ? footer_end
			                                                         : body_end;
		}
		const char *line = cursor;
		while (cursor < end && is_body_byte(*cursor))
			cursor++;
		bool is_truncated = cursor == end && line - body_end <= 2 && cursor - line >= 4;
		if ((cursor - line >= LINE_MIN_BYTES || is_truncated) &&
		    is_body_line(bytes_from_range(line, cursor)))
			body_end = cursor;
		if (cursor == line)
			cursor++;
	}
	return body_end;
}

void
private_key_blocks_find(struct bytes text, const char *origin, struct secret_ranges *ranges)
{
	const char *cursor = text.ptr, *end = text.ptr + text.len;

	/* memchr() is several times faster than memmem(), and base64 data has no hyphen. */
	cursor = memchr(cursor, '-', text.len);
	while (cursor && end - cursor > LINE_MIN_BYTES) {
		const char *header =
		    memmem(cursor, (size_t)(end - cursor), DASHES "BEGIN", strlen(DASHES "BEGIN"));

		if (!header)
			return;
		cursor = header + strlen(DASHES "BEGIN");
		const char *body = find_label_end(cursor, end);
		if (!body)
			continue;
		cursor = find_block_end(body, end);
		if (cursor > body)
			secret_ranges_add(ranges, origin, bytes_from_range(header, cursor));
	}
}
