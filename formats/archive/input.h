/* The lowest stream layer: a file, a pipe or a memory buffer. */
#ifndef FORMATS_ARCHIVE_INPUT_H
#define FORMATS_ARCHIVE_INPUT_H

#include <sys/stat.h>

#include "formats/archive/stream.h"
#include "formats/base/digest.h"

struct input {
	struct stream stream;
	int fd; /* borrowed; -1 for memory */
	struct bytes memory;
	bool is_seekable;
	uint64_t size; /* valid if is_seekable */
	uint64_t consumed_bytes;
	bool is_hashing;
	struct hasher hasher;
};

void input_init_file(struct input *input, int fd, const struct stat *status, bool is_hashing);
void input_init_memory(struct input *input, struct bytes memory);
/* Reads exactly `len` bytes at `offset` of a seekable `input`, without moving its stream. */
[[nodiscard]] bool input_read_at(struct input *input, uint64_t offset, void *dest, size_t len,
                                 struct error *err);

#endif
