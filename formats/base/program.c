#include "formats/base/program.h"

static const char *current_program_name = "ardyn";

void
program_set_name(const char *name)
{
	current_program_name = name;
}

const char *
program_get_name(void)
{
	return current_program_name;
}
