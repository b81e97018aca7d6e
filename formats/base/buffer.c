#include "formats/base/buffer.h"

#include <stdckdint.h>
#include <stdio.h>

#include "formats/base/memory.h"

constexpr int BUFFER_MIN_BYTES = 128;

void
buffer_grow(struct buffer *buffer, size_t extra_len)
{
	size_t required;

	if (ckd_add(&required, buffer->len, extra_len))
		memory_exit_exhausted();
	size_t capacity = buffer->capacity + buffer->capacity / 2;

	if (capacity < required)
		capacity = required;
	if (capacity < BUFFER_MIN_BYTES)
		capacity = BUFFER_MIN_BYTES;
	buffer->ptr = memory_realloc(buffer->ptr, capacity, 1);
	buffer->capacity = capacity;
}

void
buffer_append_uint(struct buffer *buffer, uint64_t number)
{
	char digits[20];
	char *first = digits + sizeof(digits);

	do {
		*--first = (char)('0' + number % 10);
		number /= 10;
	} while (number != 0);
	buffer_append(buffer, bytes_from_range(first, digits + sizeof(digits)));
}

void
buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	va_list args_copy;
	char *dest = buffer_reserve(buffer, BUFFER_MIN_BYTES);
	size_t available = buffer->capacity - buffer->len;

	va_copy(args_copy, args);
	int len = vsnprintf(dest, available, format, args);

	if (len >= 0 && (size_t)len >= available)
		len = vsnprintf(buffer_reserve(buffer, (size_t)len + 1), (size_t)len + 1, format,
		                args_copy);
	va_end(args_copy);
	if (len < 0)
		memory_exit_exhausted();
	buffer->len += (size_t)len;
}

void
buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

char *
buffer_get_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return buffer->ptr;
}

void
buffer_free(struct buffer *buffer)
{
	free(buffer->ptr);
	*buffer = (struct buffer){};
}
