#include "formats/schema/uri.h"

#include "formats/base/digest.h"

/* Each component includes its delimiter, and is empty if absent. */
struct uri_components {
	struct bytes scheme, authority, path, query;
};

/* Removes and returns the prefix of `rest` before the first of `delimiters` at or after `start`. */
static struct bytes
consume_until(struct bytes *rest, size_t start, const char *delimiters)
{
	struct bytes consumed = {rest->ptr, start};

	while (consumed.len < rest->len &&
	       !memchr(delimiters, rest->ptr[consumed.len], strlen(delimiters)))
		consumed.len++;
	*rest = bytes_skip(*rest, consumed.len);
	return consumed;
}

struct bytes
uri_split_fragment(struct bytes *uri)
{
	struct bytes rest = *uri;

	*uri = consume_until(&rest, 0, "#");
	return bytes_skip(rest, rest.len > 0);
}

static struct uri_components
parse_uri(struct bytes uri)
{
	struct uri_components components = {};
	struct bytes rest = uri, first = consume_until(&rest, 0, ":/?");

	if (first.len > 0 && bytes_starts_with(rest, BYTES(":"))) {
		components.scheme = (struct bytes){uri.ptr, first.len + 1};
		uri = bytes_skip(rest, 1);
	}
	if (bytes_starts_with(uri, BYTES("//")))
		components.authority = consume_until(&uri, 2, "/?");
	components.path = consume_until(&uri, 0, "?");
	components.query = uri;
	return components;
}

/* Removes the last segment and its leading slash from the path at index `start` of `out`. */
static void
remove_last_segment(struct buffer *out, size_t start)
{
	while (out->len > start) {
		out->len--;
		if (out->ptr[out->len] == '/')
			return;
	}
}

static void
append_without_dot_segments(struct buffer *out, struct bytes path)
{
	size_t start = out->len;

	while (path.len > 0) {
		struct bytes segment = consume_until(&path, 1, "/");
		struct bytes name = bytes_skip(segment, segment.ptr[0] == '/');

		if (bytes_equal_string(name, ".."))
			remove_last_segment(out, start);
		if (!bytes_equal_string(name, ".") && !bytes_equal_string(name, ".."))
			buffer_append(out, segment);
		else if (path.len == 0)
			buffer_append_char(out, '/');
	}
}

static void
append_base_directory(struct buffer *out, const struct uri_components *base)
{
	struct bytes directory = base->path;

	while (directory.len > 0 && directory.ptr[directory.len - 1] != '/')
		directory.len--;
	buffer_append(out, base->authority.len > 0 && directory.len == 0 ? BYTES("/") : directory);
}

void
uri_resolve(struct buffer *out, struct bytes base, struct bytes reference)
{
	struct uri_components base_components = parse_uri(base), target = parse_uri(reference);
	[[gnu::cleanup(buffer_free)]] struct buffer path = {};

	if (target.scheme.len == 0 && target.authority.len == 0) {
		target.authority = base_components.authority;
		if (target.path.len == 0) {
			target.path = base_components.path;
			target.query = target.query.len > 0 ? target.query : base_components.query;
		} else if (target.path.ptr[0] != '/') {
			append_base_directory(&path, &base_components);
		}
	}
	buffer_append(&path, target.path);
	buffer_append(out, target.scheme.len > 0 ? target.scheme : base_components.scheme);
	buffer_append(out, target.authority);
	append_without_dot_segments(out, buffer_get_bytes(&path));
	buffer_append(out, target.query);
}

void
uri_append_decoded(struct buffer *out, struct bytes text)
{
	for (size_t i = 0; i < text.len; i++) {
		uint8_t byte = (uint8_t)text.ptr[i];
		char hex[3];

		if (byte == '%' && i + 2 < text.len &&
		    hex_normalize((struct bytes){text.ptr + i + 1, 2}, hex, 2)) {
			hex_decode(&byte, (struct bytes){hex, 2});
			i += 2;
		}
		buffer_append_char(out, (char)byte);
	}
}
