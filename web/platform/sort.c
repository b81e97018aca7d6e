/*
 * A merge sort. The qsort() of glibc is one too, so items that compare equal end in the same order
 * in both builds. wasi-libc has an unstable and much slower qsort(), and no qsort_r().
 */
#include <stdlib.h>

#include "formats/base/memory.h"

typedef int compare_fn(const void *, const void *);

struct sorter {
	size_t size;
	int (*compare)(const void *, const void *, void *);
	void *context;
	char *scratch; /* has room for half of the items */
};

static void
sort_range(const struct sorter *sorter, char *items, size_t count)
{
	if (count < 2)
		return;
	size_t size = sorter->size, left_len = count / 2 * size;
	char *right = items + left_len, *right_end = items + count * size;

	sort_range(sorter, items, count / 2);
	sort_range(sorter, right, count - count / 2);
	if (sorter->compare(right - size, right, sorter->context) <= 0)
		return;
	char *left = memcpy(sorter->scratch, items, left_len), *left_end = left + left_len;

	for (; left < left_end && right < right_end; items += size) {
		char **next = sorter->compare(left, right, sorter->context) <= 0 ? &left : &right;

		/* A copy of constant size is inlined, and most arrays hold pointers or indexes. */
		if (size == sizeof(void *))
			memcpy(items, *next, sizeof(void *));
		else
			memcpy(items, *next, size);
		*next += size;
	}
	memcpy(items, left, (size_t)(left_end - left));
}

void
qsort_r(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
        void *context)
{
	AUTO_FREE char *scratch = memory_realloc(nullptr, count / 2, size);

	sort_range(&(struct sorter){size, compare, context, scratch}, items, count);
}

static int
compare_without_context(const void *a, const void *b, void *compare)
{
	return (*(compare_fn **)compare)(a, b);
}

void
qsort(void *items, size_t count, size_t size, compare_fn *compare)
{
	qsort_r(items, count, size, compare_without_context, (void *)&compare);
}
