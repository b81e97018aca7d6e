#include "verify/cli/file_output.h"

#include <errno.h>
#include <unistd.h>

#include "formats/os/file.h"
#include "formats/os/log.h"
#include "verify/cli/progress.h"

static void
write_to_fd(struct output *output, struct bytes text)
{
	if (output->is_terminal)
		progress_hide();
	if (output->write_errno != 0)
		return;
	if (!file_write_all(output->fd, text))
		output->write_errno = errno;
}

struct output
output_from_fd(int fd, const char *name)
{
	bool is_terminal = fd >= 0 && isatty(fd);

	return (struct output){.write = fd >= 0 ? write_to_fd : nullptr,
	                       .name = name,
	                       .fd = fd,
	                       .is_terminal = is_terminal,
	                       .has_colour = is_terminal && terminal_supports_color(fd)};
}

bool
output_close(struct output *output, struct error *err)
{
	output_flush(output);
	buffer_free(&output->text);
	if (output->fd > STDERR_FILENO && close(output->fd) != 0 && output->write_errno == 0)
		output->write_errno = errno;
	return output->write_errno == 0 ||
	       FAIL(err, "%s: cannot write: %s", output->name, strerror(output->write_errno));
}
