/* The files in a multipart/form-data body (RFC 7578), as a browser sends them. */
#ifndef CAPTURE_GATEWAY_WEB_MULTIPART_H
#define CAPTURE_GATEWAY_WEB_MULTIPART_H

#include "formats/source/source.h"

/* All members borrow from the body. */
struct multipart_reader {
	struct bytes delimiter, remaining;
};

struct multipart_file {
	struct bytes name, content; /* `name` is "(unnamed)" for a part without a filename */
};

enum multipart_result {
	MULTIPART_MALFORMED,
	MULTIPART_FILE,
	MULTIPART_END,
};

/* The first line of `body` is taken as the delimiter. */
struct multipart_reader multipart_create_reader(struct bytes body);
/* Sets *file to the next part if it returns MULTIPART_FILE. */
enum multipart_result multipart_read_file(struct multipart_reader *reader,
                                          struct multipart_file *file);
/* Opens a source with one file for each part of options->memory. */
struct source *multipart_open_source(const struct source_options *options);

#endif
