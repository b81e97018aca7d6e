/* The revisions of MCP, oldest first. */
#ifndef FORMATS_MCP_REVISION_H
#define FORMATS_MCP_REVISION_H

#include "formats/base/bytes.h"

enum revision {
	REVISION_UNKNOWN,
	REVISION_2024_11_05, /* stdio only: its HTTP+SSE transport is unsupported */
	REVISION_2025_03_26,
	REVISION_2025_06_18,
	REVISION_2025_11_25,
	REVISION_2026_07_28, /* no handshake, no sessions, and no requests from the server */
};

#define SUPPORTED_REVISIONS "2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28"
/* The prefix of the `_meta` keys that MCP reserves. */
#define MCP_META "io.modelcontextprotocol/"

enum revision revision_from_string(struct bytes name);
/* Returns nullptr for REVISION_UNKNOWN. */
const char *revision_to_string(enum revision revision);

#endif
