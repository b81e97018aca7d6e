/* The libFuzzer entry point that all targets share. Each target defines fuzz_input(). */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "formats/os/log.h"

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);            \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

static void fuzz_input(struct bytes input);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool is_initialized;

	if (!is_initialized)
		program_init("fuzz");
	is_initialized = true;
	fuzz_input((struct bytes){(const char *)data, size});
	return 0;
}

#endif
