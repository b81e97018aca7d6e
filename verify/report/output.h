/* Buffered output. Initialized with {}, it accumulates all output in `text`. */
#ifndef VERIFY_REPORT_OUTPUT_H
#define VERIFY_REPORT_OUTPUT_H

#include "formats/base/buffer.h"
#include "formats/base/error.h"

struct output {
	struct buffer text; /* append here, then call output_flush_if_full() */
	/* Consumes `text`. If nullptr, the buffer is never flushed. */
	void (*write)(struct output *output, struct bytes text);
	bool is_terminal, has_colour;
	bool is_private_file;          /* a regular file with no group or other permissions */
	const char *working_directory; /* borrowed; CI annotations give paths relative to it */

	/* State of the `write` callback. */
	const char *name; /* borrowed; used in error messages */
	int fd;
	int write_errno; /* of the first failed write, or 0 */
};

enum colour {
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
	COLOUR_BOLD = 1,
};

/* Passes `output->text` to `output->write`, if there is one, and then empties it. */
void output_flush(struct output *output);
/* Calls output_flush() once `output->text` has reached 128 KiB. */
void output_flush_if_full(struct output *output);
/* Appends `text`, unescaped, and in `colour` if `output->has_colour`. */
void output_append_coloured(struct output *output, enum colour colour, const char *text);

#endif
