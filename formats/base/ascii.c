#include "formats/base/ascii.h"

bool
ascii_equal_nocase(struct bytes a, struct bytes b)
{
	if (a.len != b.len)
		return false;
	for (size_t i = 0; i < a.len; i++)
		if (ascii_to_lower(a.ptr[i]) != ascii_to_lower(b.ptr[i]))
			return false;
	return true;
}

bool
ascii_starts_with_nocase(struct bytes text, const char *prefix)
{
	size_t len = strlen(prefix);

	return text.len >= len &&
	       ascii_equal_nocase((struct bytes){text.ptr, len}, (struct bytes){prefix, len});
}
