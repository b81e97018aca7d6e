/* Random identifiers. */
#ifndef FORMATS_BASE_RANDOM_H
#define FORMATS_BASE_RANDOM_H

#include <stddef.h>

/* Writes `len` random hex digits and a NUL to `out`. `len` must be even and at most 64. */
void generate_random_hex(char *out, size_t len);

#endif
