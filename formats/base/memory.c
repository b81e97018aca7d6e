#include "formats/base/memory.h"

#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>

static void (*exhaustion_handler)(void);

void
memory_set_exhaustion_handler(void (*handler)(void))
{
	exhaustion_handler = handler;
}

[[noreturn]] void
memory_exit_exhausted(void)
{
	if (exhaustion_handler)
		exhaustion_handler();
	abort();
}

void *
memory_calloc(size_t size)
{
	void *block = calloc(1, size > 0 ? size : 1);

	if (!block)
		memory_exit_exhausted();
	return block;
}

void *
memory_realloc(void *old_block, size_t count, size_t size)
{
	size_t total_size;

	if (ckd_mul(&total_size, count, size))
		memory_exit_exhausted();
	void *block = realloc(old_block, total_size > 0 ? total_size : 1);

	if (!block)
		memory_exit_exhausted();
	return block;
}

char *
memory_copy_string(struct bytes text)
{
	char *copy = memory_realloc(nullptr, text.len + 1, 1);

	if (text.len > 0)
		memcpy(copy, text.ptr, text.len);
	copy[text.len] = '\0';
	return copy;
}

char *
memory_printf(const char *format, ...)
{
	char short_text[256];
	va_list args;

	va_start(args, format);
	int len = vsnprintf(short_text, sizeof(short_text), format, args);

	va_end(args);
	if (len < 0)
		memory_exit_exhausted();
	if ((size_t)len < sizeof(short_text))
		return memory_copy_string((struct bytes){short_text, (size_t)len});
	char *text = memory_realloc(nullptr, (size_t)len + 1, 1);

	va_start(args, format);
	vsnprintf(text, (size_t)len + 1, format, args);
	va_end(args);
	return text;
}

void *
memory_grow_array(void *items, size_t count, size_t *capacity, size_t size)
{
	if (items && count < *capacity)
		return items;
	*capacity = count < 4 ? 8 : 2 * count;
	return memory_realloc(items, *capacity, size);
}
