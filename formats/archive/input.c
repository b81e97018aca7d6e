#include "formats/archive/input.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static ssize_t
read_file(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct input *input = (struct input *)stream;
	ssize_t bytes_read = TEMP_FAILURE_RETRY(read(input->fd, dest, capacity));

	if (bytes_read < 0) {
		error_set(err, "cannot read: %s", strerror(errno));
		return -1;
	}
	input->consumed_bytes += (uint64_t)bytes_read;
	if (input->is_hashing)
		hasher_update(&input->hasher, (struct bytes){dest, (size_t)bytes_read});
	return bytes_read;
}

void
input_init_file(struct input *input, int fd, const struct stat *status, bool is_hashing)
{
	*input = (struct input){
	    .stream.read = read_file,
	    .fd = fd,
	    .is_seekable = S_ISREG(status->st_mode),
	    .size = (uint64_t)status->st_size,
	    .is_hashing = is_hashing,
	};
	hasher_init(&input->hasher);
}

static ssize_t
read_memory(struct stream *stream, char *dest, size_t capacity, struct error *err)
{
	struct input *input = (struct input *)stream;
	size_t remaining = input->memory.len - (size_t)input->consumed_bytes;
	size_t len = remaining < capacity ? remaining : capacity;

	if (!input_read_at(input, input->consumed_bytes, dest, len, err))
		return -1;
	input->consumed_bytes += len;
	return (ssize_t)len;
}

void
input_init_memory(struct input *input, struct bytes memory)
{
	*input = (struct input){
	    .stream.read = read_memory,
	    .fd = -1,
	    .memory = memory,
	    .is_seekable = true,
	    .size = memory.len,
	};
}

bool
input_read_at(struct input *input, uint64_t offset, void *dest, size_t len, struct error *err)
{
	if (offset > input->size || len > input->size - offset)
		return FAIL(err,
		            "truncated or corrupt archive: cannot read %zu bytes at offset %" PRIu64
		            " (file size %" PRIu64 ")",
		            len, offset, input->size);
	if (len == 0)
		return true;
	if (input->fd < 0) {
		memcpy(dest, input->memory.ptr + offset, len);
		return true;
	}
	ssize_t bytes_read = TEMP_FAILURE_RETRY(pread(input->fd, dest, len, (off_t)offset));

	return bytes_read == (ssize_t)len ||
	       FAIL(err, "cannot read: %s",
	            bytes_read < 0 ? strerror(errno) : "the file was truncated during the read");
}
