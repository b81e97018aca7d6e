/* The functions that the third-party libraries expect from files that are not compiled. */
#include <sodium.h>
#include <stdlib.h>

[[noreturn]] void bz_internal_error(int code);

/* libsodium's own selects an implementation of each algorithm. Here each has only one. */
int
sodium_init(void)
{
	return 0;
}

void
sodium_misuse(void)
{
	abort();
}

void
bz_internal_error(int)
{
	abort();
}
