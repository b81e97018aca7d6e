#include "formats/mcp/revision.h"

static const char *const revision_names[] = {nullptr,      "2024-11-05", "2025-03-26",
                                             "2025-06-18", "2025-11-25", "2026-07-28"};

enum revision
revision_from_string(struct bytes name)
{
	for (size_t i = REVISION_2024_11_05; i < COUNT_OF(revision_names); i++)
		if (bytes_equal_string(name, revision_names[i]))
			return (enum revision)i;
	return REVISION_UNKNOWN;
}

const char *
revision_to_string(enum revision revision)
{
	return revision_names[revision];
}
