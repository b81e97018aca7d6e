#include "formats/base/digest_parts.h"

struct digest
digest_compute_parts(const struct bytes *parts, size_t count)
{
	struct hasher hasher;

	hasher_init(&hasher);
	for (size_t i = 0; i < count; i++)
		hasher_update(&hasher, parts[i]);
	return hasher_finish(&hasher);
}
