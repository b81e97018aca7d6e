/* A byte stream over a file, memory or a decompressor. */
#ifndef FORMATS_ARCHIVE_STREAM_H
#define FORMATS_ARCHIVE_STREAM_H

#include <sys/types.h>

#include "formats/base/error.h"

/* The size of a tar header, which is enough to detect every supported format. */
constexpr int STREAM_PREFIX_BYTES = 512;
/* The buffer size between stream layers. */
constexpr size_t STREAM_CHUNK_BYTES = 128 * KIB;

/* One layer's output size relative to the file on disk, so that nested ratios do not multiply. */
struct expansion_counter {
	const uint64_t *input_bytes;
	uint64_t output_bytes;
};

bool expansion_exceeds_limit(const struct expansion_counter *expansion);

/* Every implementation embeds this as its first field, with unused fields zeroed. */
struct stream {
	/* Returns the byte count, 0 at end of stream, or -1 and an error without the file name. */
	ssize_t (*read)(struct stream *stream, char *dest, size_t capacity, struct error *err);
	void (*close)(struct stream *stream); /* may be nullptr */
	struct expansion_counter *expansion;  /* nullptr if the stream cannot expand */

	bool is_eof, has_failed;
	struct error error;
	size_t prefix_len, prefix_consumed;
	char prefix[STREAM_PREFIX_BYTES];
};

/* Sets *prefix to the first bytes of `stream` without consuming them. Call before any read. */
[[nodiscard]] bool stream_peek(struct stream *stream, struct bytes *prefix, struct error *err);
/* Reads up to `capacity` bytes. Returns the count, 0 at end of stream, or -1. Errors are sticky. */
ssize_t stream_read(struct stream *stream, char *dest, size_t capacity, struct error *err);
/* Reads and discards the remainder of `stream`, which verifies its trailing checksum. */
[[nodiscard]] bool stream_drain(struct stream *stream, struct error *err);
/* Closes `stream`, which may be nullptr, but not its upstream. */
void stream_close(struct stream *stream);

#endif
