#include "formats/os/huge_pages.h"

/* WebAssembly has no control over the host's page size. */
void
memory_advise_huge_pages(void *, size_t)
{
}
