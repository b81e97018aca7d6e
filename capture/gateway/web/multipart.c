#include "capture/gateway/web/multipart.h"

#include "formats/base/memory.h"

/* RFC 2046, 5.1.1: two hyphens and a boundary of at most 70 characters. */
static constexpr size_t DELIMITER_MAX_BYTES = 72;

struct multipart_source {
	struct source source;
	struct multipart_reader reader;
	struct bytes unread;
};

static const char *
find_text(struct bytes text, struct bytes pattern)
{
	return text.len > 0 ? memmem(text.ptr, text.len, pattern.ptr, pattern.len) : nullptr;
}

struct multipart_reader
multipart_create_reader(struct bytes body)
{
	const char *line_end = find_text(body, BYTES("\r\n"));

	if (!line_end || !bytes_starts_with(body, BYTES("--")))
		return (struct multipart_reader){};
	struct bytes delimiter = bytes_from_range(body.ptr, line_end);

	if (delimiter.len > DELIMITER_MAX_BYTES)
		return (struct multipart_reader){};
	return (struct multipart_reader){delimiter, bytes_skip(body, delimiter.len)};
}

/* Browsers percent-encode a quote or a line break in a file name. */
static struct bytes
get_file_name(struct bytes headers)
{
	struct bytes parameter = BYTES("filename=\""), name;
	const char *start = find_text(headers, parameter);

	if (!start)
		return BYTES("(unnamed)");
	struct bytes remaining = bytes_from_range(start + parameter.len, headers.ptr + headers.len);

	if (!bytes_split(&remaining, '"', &name) || name.len == 0)
		return BYTES("(unnamed)");
	return name;
}

enum multipart_result
multipart_read_file(struct multipart_reader *reader, struct multipart_file *file)
{
	struct bytes remaining = reader->remaining;
	char separator[2 + DELIMITER_MAX_BYTES] = "\r\n";

	/* Data after the closing delimiter would be accepted without being checked. */
	if (bytes_starts_with(remaining, BYTES("--")))
		return bytes_trim(bytes_skip(remaining, 2)).len == 0 ? MULTIPART_END
		                                                     : MULTIPART_MALFORMED;
	if (!bytes_starts_with(remaining, BYTES("\r\n")))
		return MULTIPART_MALFORMED;
	const char *headers_end = find_text(remaining, BYTES("\r\n\r\n"));

	if (!headers_end)
		return MULTIPART_MALFORMED;
	struct bytes headers = bytes_from_range(remaining.ptr, headers_end);
	size_t separator_len = 2 + reader->delimiter.len;

	memcpy(separator + 2, reader->delimiter.ptr, reader->delimiter.len);
	remaining = bytes_skip(remaining, headers.len + strlen("\r\n\r\n"));
	const char *content_end = find_text(remaining, (struct bytes){separator, separator_len});

	if (!content_end)
		return MULTIPART_MALFORMED;
	*file = (struct multipart_file){get_file_name(headers),
	                                bytes_from_range(remaining.ptr, content_end)};
	reader->remaining = bytes_skip(remaining, file->content.len + separator_len);
	return MULTIPART_FILE;
}

static enum source_event
open_next_part(struct source *base, struct source_file *out)
{
	struct multipart_source *source = (struct multipart_source *)base;
	struct multipart_file file;
	enum multipart_result result = multipart_read_file(&source->reader, &file);

	if (result == MULTIPART_END)
		return SOURCE_END;
	if (result == MULTIPART_MALFORMED) {
		source->reader.remaining = BYTES("--");
		*out = (struct source_file){.name = BYTES("the form"),
		                            .detail = BYTES("malformed multipart/form-data body")};
		return SOURCE_ERROR;
	}
	*out = (struct source_file){.name = file.name,
	                            .disk_path_len = file.name.len,
	                            .type = FILE_TYPE_OTHER,
	                            .is_explicit = true};
	source->unread = file.content;
	return SOURCE_FILE;
}

static ssize_t
read_part(struct source *base, char *destination, size_t capacity)
{
	struct multipart_source *source = (struct multipart_source *)base;
	size_t len = source->unread.len < capacity ? source->unread.len : capacity;

	memcpy(destination, source->unread.ptr, len);
	source->unread = bytes_skip(source->unread, len);
	return (ssize_t)len;
}

static void
close_source(struct source *source)
{
	free(source);
}

struct source *
multipart_open_source(const struct source_options *options)
{
	struct multipart_source *source = memory_calloc(sizeof(*source));

	source->source =
	    (struct source){.next = open_next_part, .read = read_part, .close = close_source};
	source->reader = multipart_create_reader(options->memory);
	return &source->source;
}
