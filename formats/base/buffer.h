/* A growable byte buffer. Initialize with {}. */
#ifndef FORMATS_BASE_BUFFER_H
#define FORMATS_BASE_BUFFER_H

#include <stdarg.h>

#include "formats/base/bytes.h"

struct buffer {
	char *ptr;
	size_t len, capacity;
};

/* The slow path of buffer_reserve(): reallocates `buffer` to fit `extra_len` more bytes. */
void buffer_grow(struct buffer *buffer, size_t extra_len);

/*
 * Ensures capacity for `extra_len` more bytes and returns their address. The caller increases
 * buffer->len by the number of bytes that it writes.
 */
static inline char *
buffer_reserve(struct buffer *buffer, size_t extra_len)
{
	if (!buffer->ptr || buffer->capacity - buffer->len < extra_len)
		buffer_grow(buffer, extra_len);
	return buffer->ptr + buffer->len;
}

static inline void
buffer_append(struct buffer *buffer, struct bytes data)
{
	if (data.len > 0)
		memcpy(buffer_reserve(buffer, data.len), data.ptr, data.len);
	buffer->len += data.len;
}

static inline void
buffer_append_string(struct buffer *buffer, const char *string)
{
	buffer_append(buffer, bytes_from_string(string));
}

static inline void
buffer_append_char(struct buffer *buffer, char c)
{
	*buffer_reserve(buffer, 1) = c;
	buffer->len++;
}

/* Returns the content, which is valid until `buffer` is modified. Never returns NO_BYTES. */
static inline struct bytes
buffer_get_bytes(const struct buffer *buffer)
{
	return (struct bytes){buffer->ptr ? buffer->ptr : "", buffer->len};
}

void buffer_append_uint(struct buffer *buffer, uint64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* NUL-terminates the content of `buffer` and returns it. buffer->len excludes the NUL. */
char *buffer_get_string(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
