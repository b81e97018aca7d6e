#include "formats/os/log.h"

#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/base/escape.h"
#include "formats/base/memory.h"
#include "formats/base/program.h"

/* jansson can return a wrong value after a failed allocation, so exit instead of failing. */
static void *
allocate_for_jansson(size_t size)
{
	return memory_realloc(nullptr, size, 1);
}

/* Not log_error(), which allocates. */
static void
exit_out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory\n", program_get_name());
	_exit(EXIT_ERROR);
}

void
program_init(const char *name)
{
	program_set_name(name);
	memory_set_exhaustion_handler(exit_out_of_memory);
	if (sodium_init() < 0) {
		log_error("cannot initialize libsodium");
		exit(EXIT_ERROR);
	}
	json_set_alloc_funcs(allocate_for_jansson, free);
	json_object_seed(0);
}

void
log_write(enum log_severity, const char *format, ...)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	[[gnu::cleanup(buffer_free)]] struct buffer line = {};
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	buffer_printf(&line, "%s: ", program_get_name());
	escape_terminal(&line, buffer_get_bytes(&text));
	buffer_append_char(&line, '\n');
	fwrite(line.ptr, 1, line.len, stderr);
}

bool
terminal_supports_color(int fd)
{
	const char *terminal = getenv("TERM");
	const char *no_color = getenv("NO_COLOR");

	return !(no_color && no_color[0] != '\0') && !(terminal && strcmp(terminal, "dumb") == 0) &&
	       isatty(fd);
}
