#include "formats/policy/file_path.h"

#include "formats/base/ascii.h"

static bool
may_need_normalization(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '/')
			return bytes_contains(text, BYTES("/.")) ||
			       bytes_contains(text, BYTES("//"));
		if (text.ptr[i] == ':' || (uint8_t)text.ptr[i] <= ' ')
			return false;
	}
	return false;
}

/* Each segment in `out` ends with a slash. The first `root_len` bytes are never removed. */
static void
remove_last_segment(struct buffer *out, size_t root_len)
{
	if (out->len > root_len)
		out->len--;
	while (out->len > root_len && out->ptr[out->len - 1] != '/')
		out->len--;
}

static enum file_path_change
normalize_segments(struct buffer *out, struct bytes text)
{
	if (!may_need_normalization(text))
		return FILE_PATH_UNCHANGED;
	bool is_absolute = text.ptr[0] == '/', has_resolved_parent = false;
	bool ends_with_name = false;
	size_t root_len = is_absolute;
	struct bytes rest = text, segment;

	buffer_append_string(out, is_absolute ? "/" : "");
	while (bytes_split(&rest, '/', &segment)) {
		bool is_parent = bytes_equal_string(segment, "..");

		ends_with_name = false;
		if (is_parent && (is_absolute || out->len > root_len)) {
			remove_last_segment(out, root_len);
			has_resolved_parent = true;
		} else if (segment.len > 0 && !bytes_equal_string(segment, ".")) {
			buffer_append(out, segment);
			buffer_append_char(out, '/');
			root_len = is_parent ? out->len : root_len;
			ends_with_name = true;
		}
	}
	if (ends_with_name && text.ptr[text.len - 1] != '/')
		out->len--;
	if (has_resolved_parent)
		return FILE_PATH_RESOLVED_PARENT;
	return out->len == text.len ? FILE_PATH_UNCHANGED : FILE_PATH_SIMPLIFIED;
}

/* Returns the index of the path in `text` if that starts with `SCHEME://AUTHORITY/`, or 0. */
static size_t
find_url_path(struct bytes text)
{
	size_t index = 0;

	while (index < text.len && ascii_is_alnum(text.ptr[index]))
		index++;
	if (index == 0 || !bytes_starts_with(bytes_skip(text, index), BYTES("://")))
		return 0;
	index += strlen("://");
	while (index < text.len && !strchr("/?# ", text.ptr[index]))
		index++;
	return index < text.len && text.ptr[index] == '/' ? index : 0;
}

/* URL parsers read `%2e` as a dot when they resolve segments (RFC 3986, section 6.2.2). */
static enum file_path_change
normalize_url(struct buffer *out, struct bytes url, size_t path_index)
{
	[[gnu::cleanup(buffer_free)]] struct buffer decoded_path = {}, normalized_path = {};
	size_t index = path_index;

	while (index < url.len && !strchr("?#", url.ptr[index])) {
		struct bytes rest = bytes_skip(url, index);
		bool is_encoded_dot =
		    bytes_starts_with(rest, BYTES("%2e")) || bytes_starts_with(rest, BYTES("%2E"));

		buffer_append_char(&decoded_path, is_encoded_dot ? '.' : url.ptr[index]);
		index += is_encoded_dot ? strlen("%2e") : 1;
	}
	enum file_path_change change =
	    normalize_segments(&normalized_path, buffer_get_bytes(&decoded_path));

	if (change == FILE_PATH_UNCHANGED)
		return change;
	buffer_append(out, (struct bytes){url.ptr, path_index});
	buffer_append(out, buffer_get_bytes(&normalized_path));
	buffer_append(out, bytes_skip(url, index));
	return change;
}

enum file_path_change
file_path_normalize(struct buffer *out, struct bytes text)
{
	size_t path_index = find_url_path(text);

	return path_index > 0 ? normalize_url(out, text, path_index)
	                      : normalize_segments(out, text);
}
