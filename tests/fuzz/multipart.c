/* Fuzzes the multipart/form-data parser of the gateway's unauthenticated /verify endpoint. */
#include "tests/fuzz/fuzz.h"

#include "capture/gateway/web/multipart.h"

static void
fuzz_input(struct bytes input)
{
	struct multipart_reader reader = multipart_create_reader(input);
	struct multipart_file file;
	const char *previous_end = input.ptr;

	while (multipart_read_file(&reader, &file) == MULTIPART_FILE) {
		REQUIRE(file.name.len > 0);
		REQUIRE(file.content.ptr > previous_end);
		previous_end = file.content.ptr + file.content.len;
		REQUIRE(previous_end < input.ptr + input.len);
		REQUIRE(bytes_starts_with(bytes_skip(input, (size_t)(previous_end - input.ptr) + 2),
		                          reader.delimiter));
	}
}
