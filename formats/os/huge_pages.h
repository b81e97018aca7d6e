/* Transparent huge pages for large heap blocks. */
#ifndef FORMATS_OS_HUGE_PAGES_H
#define FORMATS_OS_HUGE_PAGES_H

#include <stddef.h>

/* Requests huge pages for `block`, from malloc(), to reduce page faults when it is filled. */
void memory_advise_huge_pages(void *block, size_t size);

#endif
