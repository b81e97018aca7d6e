#include "formats/archive/decompress.h"

/* Not through libarchive, whose dependencies would add 3 ms to every start of ardyn-capture. */
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "formats/base/memory.h"

#define GZIP_MAGIC "\x1F\x8B"
#define XZ_MAGIC "\xFD\x37zXZ\0"

struct decompressor {
	struct stream stream;
	struct stream *upstream;
	/* gzip */
	z_stream zlib;
	bool between_members, in_padding;
	/* xz */
	lzma_stream xz;
	/* zstd, which also uses between_members */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer zstd_input;

	const char *format_name;
	char buffer[STREAM_CHUNK_BYTES];
};

static ssize_t
fail_corrupt(const struct decompressor *self, const char *cause, struct error *err)
{
	if (self->upstream->has_failed)
		*err = self->upstream->error;
	else
		error_set(err, "truncated or corrupt %s data (%s)", self->format_name,
		          cause ? cause : "no details");
	return -1;
}

static ssize_t
fail_unsupported(const struct decompressor *self, const char *cause, struct error *err)
{
	error_set(err, "the %s data uses unsupported options (%s); decompress it first",
	          self->format_name, cause);
	return -1;
}

/* A gzip member may be followed by another (from `cat`), or by the zero padding of tar. */
static bool
start_next_member(struct decompressor *self)
{
	for (; self->zlib.avail_in > 0 && *self->zlib.next_in == 0;
	     self->zlib.avail_in--, self->zlib.next_in++)
		self->in_padding = true;
	if (self->zlib.avail_in == 0)
		return true;
	self->between_members = false;
	return !self->in_padding && *self->zlib.next_in == 0x1f &&
	       inflateReset(&self->zlib) == Z_OK;
}

static ssize_t
read_gzip(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct decompressor *self = (struct decompressor *)stream;
	uInt requested = capacity < 64 * MIB ? (uInt)capacity : 64 * MIB;

	self->zlib.next_out = (Bytef *)dest;
	self->zlib.avail_out = requested;
	while (self->zlib.avail_out == requested) {
		if (self->zlib.avail_in == 0) {
			ssize_t bytes_read =
			    stream_read(self->upstream, self->buffer, sizeof(self->buffer), err);

			if (bytes_read <= 0)
				return bytes_read == 0 && self->between_members
				           ? 0
				           : fail_corrupt(self, "unexpected end of input", err);
			self->zlib.next_in = (Bytef *)self->buffer;
			self->zlib.avail_in = (uInt)bytes_read;
		}
		if (self->between_members) {
			if (!start_next_member(self))
				return fail_corrupt(
				    self, "trailing data after the last gzip member", err);
			continue;
		}
		int status = inflate(&self->zlib, Z_NO_FLUSH);

		if (status != Z_OK && status != Z_STREAM_END)
			return fail_corrupt(self, self->zlib.msg, err);
		self->between_members = status == Z_STREAM_END;
	}
	return requested - self->zlib.avail_out;
}

static ssize_t
fail_xz(const struct decompressor *self, lzma_ret status, struct error *err)
{
	if (status == LZMA_MEM_ERROR)
		memory_exit_exhausted();
	if (status == LZMA_OPTIONS_ERROR)
		return fail_unsupported(self, "unknown filter or header field", err);
	return fail_corrupt(
	    self, status == LZMA_BUF_ERROR ? "unexpected end of input" : "invalid data", err);
}

static ssize_t
read_xz(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct decompressor *self = (struct decompressor *)stream;
	lzma_ret status = LZMA_OK;

	self->xz.next_out = (uint8_t *)dest;
	self->xz.avail_out = capacity;
	while (self->xz.avail_out == capacity && status == LZMA_OK) {
		if (self->xz.avail_in == 0) {
			ssize_t bytes_read =
			    stream_read(self->upstream, self->buffer, sizeof(self->buffer), err);

			if (bytes_read < 0)
				return -1;
			self->xz.next_in = (uint8_t *)self->buffer;
			self->xz.avail_in = (size_t)bytes_read;
		}
		status = lzma_code(&self->xz, self->xz.avail_in == 0 ? LZMA_FINISH : LZMA_RUN);
	}
	if (status != LZMA_OK && status != LZMA_STREAM_END)
		return fail_xz(self, status, err);
	return (ssize_t)(capacity - self->xz.avail_out);
}

static ssize_t
fail_zstd(const struct decompressor *self, size_t status, struct error *err)
{
	switch (ZSTD_getErrorCode(status)) {
	case ZSTD_error_memory_allocation:
		memory_exit_exhausted();
	case ZSTD_error_frameParameter_windowTooLarge:
	case ZSTD_error_dictionary_wrong:
		return fail_unsupported(self, ZSTD_getErrorName(status), err);
	default:
		return fail_corrupt(self, ZSTD_getErrorName(status), err);
	}
}

static ssize_t
read_zstd(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct decompressor *self = (struct decompressor *)stream;
	ZSTD_outBuffer output = {.dst = dest, .size = capacity};

	while (output.pos == 0) {
		/* zstd consumes a frame's last byte only after it has flushed all of its output. */
		if (self->zstd_input.pos == self->zstd_input.size) {
			ssize_t bytes_read =
			    stream_read(self->upstream, self->buffer, sizeof(self->buffer), err);

			if (bytes_read <= 0)
				return bytes_read == 0 && self->between_members
				           ? 0
				           : fail_corrupt(self, "unexpected end of input", err);
			self->zstd_input =
			    (ZSTD_inBuffer){.src = self->buffer, .size = (size_t)bytes_read};
		}
		size_t status = ZSTD_decompressStream(self->zstd, &output, &self->zstd_input);

		if (ZSTD_isError(status))
			return fail_zstd(self, status, err);
		self->between_members = status == 0;
	}
	return (ssize_t)output.pos;
}

/* Each library accepts the zeroed state of a decoder that was never initialized. */
static void
close_decompressor(struct stream *stream)
{
	struct decompressor *self = (struct decompressor *)stream;

	inflateEnd(&self->zlib);
	lzma_end(&self->xz);
	ZSTD_freeDStream(self->zstd);
	free(self);
}

/* pzstd starts with a skippable frame. */
static bool
is_zstd(struct bytes prefix)
{
	return bytes_starts_with(prefix, BYTES("\x28\xB5\x2F\xFD")) ||
	       (prefix.len >= 4 && (prefix.ptr[0] & 0xF0) == 0x50 &&
	        bytes_starts_with(bytes_skip(prefix, 1), BYTES("\x2A\x4D\x18")));
}

struct stream *
decompress_open(struct stream *upstream, struct bytes prefix, struct expansion_counter *expansion)
{
	bool is_gzip = bytes_starts_with(prefix, BYTES(GZIP_MAGIC));
	bool is_xz = bytes_starts_with(prefix, BYTES(XZ_MAGIC));

	if (!is_gzip && !is_xz && !is_zstd(prefix))
		return nullptr;
	struct decompressor *self = memory_realloc(nullptr, 1, sizeof(*self));

	memset(self, 0, offsetof(struct decompressor, buffer));
	self->stream.read = is_gzip ? read_gzip : is_xz ? read_xz : read_zstd;
	self->stream.close = close_decompressor;
	self->stream.expansion = expansion;
	self->upstream = upstream;
	self->format_name = is_gzip ? "gzip" : is_xz ? "xz" : "zstd";
	bool is_initialized;

	if (is_gzip) {
		is_initialized = inflateInit2(&self->zlib, 16 + MAX_WBITS) == Z_OK;
	} else if (is_xz) {
		is_initialized =
		    lzma_stream_decoder(&self->xz, UINT64_MAX, LZMA_CONCATENATED) == LZMA_OK;
	} else {
		self->zstd = ZSTD_createDStream();
		is_initialized = self->zstd != nullptr;
	}
	if (!is_initialized)
		memory_exit_exhausted();
	return &self->stream;
}
