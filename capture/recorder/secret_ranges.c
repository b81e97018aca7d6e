#include "capture/recorder/secret_ranges.h"

#include "formats/base/memory.h"

void
secret_ranges_add(struct secret_ranges *ranges, const char *origin, struct bytes secret)
{
	size_t start = (size_t)(secret.ptr - origin);

	*LIST_APPEND(ranges) = (struct secret_range){.start = start, .end = start + secret.len};
}

static int
compare_ranges(const void *left, const void *right)
{
	const struct secret_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

void
secret_ranges_merge(struct secret_ranges *ranges, size_t first_index)
{
	if (ranges->count - first_index < 2)
		return;
	qsort(ranges->items + first_index, ranges->count - first_index, sizeof(struct secret_range),
	      compare_ranges);
	struct secret_range *last = &ranges->items[first_index];
	for (size_t i = first_index + 1; i < ranges->count; i++) {
		if (ranges->items[i].start >= last->end)
			*++last = ranges->items[i];
		else if (ranges->items[i].end > last->end)
			last->end = ranges->items[i].end;
	}
	ranges->count = (size_t)(last - ranges->items) + 1;
}

static void
write_quote(struct buffer *out, unsigned quote_depth)
{
	if (quote_depth == 0)
		return;
	for (unsigned i = 1; i < 1U << (quote_depth - 1); i++)
		buffer_append_char(out, '\\');
	buffer_append_char(out, '"');
}

size_t
secret_ranges_write_masked(struct secret_ranges *ranges, struct bytes text, struct buffer *out)
{
	size_t offset = 0;

	secret_ranges_merge(ranges, 0);
	size_t count = ranges->count;
	for (size_t i = 0; i < count; i++) {
		const struct secret_range *range = &ranges->items[i];

		buffer_append(out, (struct bytes){text.ptr + offset, range->start - offset});
		write_quote(out, range->quote_depth);
		buffer_append(out, BYTES(SECRET_MASK));
		write_quote(out, range->quote_depth);
		offset = range->end;
	}
	if (count > 0)
		buffer_append(out, bytes_skip(text, offset));
	free(ranges->items);
	*ranges = (struct secret_ranges){};
	return count;
}
