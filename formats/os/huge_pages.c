#include "formats/os/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/base/bytes.h"

constexpr size_t HUGE_PAGE_BYTES = 2 * MIB;

void
memory_advise_huge_pages(void *block, size_t size)
{
	/* Align to the page: mremap() cannot extend a mapping that madvise() has split. */
	size_t page_offset = (uintptr_t)block % (size_t)getpagesize();

	if (size >= HUGE_PAGE_BYTES)
		madvise((void *)((uintptr_t)block - page_offset),
		        page_offset + malloc_usable_size(block), MADV_HUGEPAGE);
}
