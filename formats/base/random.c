#include "formats/base/random.h"

#include <sodium.h>

void
generate_random_hex(char *out, size_t len)
{
	uint8_t random[32];

	randombytes_buf(random, len / 2);
	sodium_bin2hex(out, len + 1, random, len / 2);
}
