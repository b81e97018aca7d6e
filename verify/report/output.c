#include "verify/report/output.h"

constexpr size_t FLUSH_THRESHOLD_BYTES = 128 * KIB;

void
output_flush(struct output *output)
{
	if (!output->write || output->text.len == 0)
		return;
	output->write(output, buffer_get_bytes(&output->text));
	output->text.len = 0;
}

void
output_flush_if_full(struct output *output)
{
	if (output->text.len >= FLUSH_THRESHOLD_BYTES)
		output_flush(output);
}

void
output_append_coloured(struct output *output, enum colour colour, const char *text)
{
	if (output->has_colour)
		buffer_printf(&output->text, "\033[%dm%s\033[0m", (int)colour, text);
	else
		buffer_append_string(&output->text, text);
}
