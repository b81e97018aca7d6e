#include "formats/archive/stream.h"

/* Evidence contains signatures and salted digests, so its compression ratio is far lower. */
constexpr int EXPANSION_MAX_RATIO = 200;
constexpr size_t EXPANSION_THRESHOLD_BYTES = 256 * MIB;

bool
expansion_exceeds_limit(const struct expansion_counter *expansion)
{
	return expansion->output_bytes > EXPANSION_THRESHOLD_BYTES &&
	       expansion->output_bytes / EXPANSION_MAX_RATIO > *expansion->input_bytes;
}

static bool
count_expansion(struct expansion_counter *expansion, size_t len, struct error *err)
{
	expansion->output_bytes += len;
	return !expansion_exceeds_limit(expansion) ||
	       FAIL(err, "possible decompression bomb: the output exceeds 256 MiB and the limit of "
	                 "200 times the input size");
}

static ssize_t
read_unbuffered(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	if (!stream->has_failed && !stream->is_eof) {
		ssize_t bytes_read = stream->read(stream, dest, capacity, &stream->error);

		stream->is_eof = bytes_read == 0;
		stream->has_failed =
		    bytes_read < 0 ||
		    (stream->expansion &&
		     !count_expansion(stream->expansion, (size_t)bytes_read, &stream->error));
		if (!stream->has_failed)
			return bytes_read;
	}
	if (!stream->has_failed)
		return 0;
	*err = stream->error;
	return -1;
}

bool
stream_peek(struct stream *stream, struct bytes *prefix, struct error *err)
{
	ssize_t bytes_read = 1;

	while (stream->prefix_len < STREAM_PREFIX_BYTES && bytes_read > 0) {
		bytes_read = read_unbuffered(stream, stream->prefix + stream->prefix_len,
		                             STREAM_PREFIX_BYTES - stream->prefix_len, err);
		stream->prefix_len += bytes_read > 0 ? (size_t)bytes_read : 0;
	}
	*prefix = (struct bytes){stream->prefix, stream->prefix_len};
	return bytes_read >= 0;
}

ssize_t
stream_read(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	size_t len = stream->prefix_len - stream->prefix_consumed;

	if (len == 0)
		return read_unbuffered(stream, dest, capacity, err);
	if (len > capacity)
		len = capacity;
	memcpy(dest, stream->prefix + stream->prefix_consumed, len);
	stream->prefix_consumed += len;
	return (ssize_t)len;
}

bool
stream_drain(struct stream *stream, struct error *err)
{
	char discarded[32 * KIB];
	ssize_t bytes_read;

	do
		bytes_read = stream_read(stream, discarded, sizeof(discarded), err);
	while (bytes_read > 0);
	return bytes_read == 0;
}

void
stream_close(struct stream *stream)
{
	if (stream && stream->close)
		stream->close(stream);
}
