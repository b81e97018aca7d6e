/* Formats a request, a reply or a tool definition for reading. No number is rounded. */
#ifndef WEB_EXPLORER_BODY_VIEW_H
#define WEB_EXPLORER_BODY_VIEW_H

#include "audit/query/tool_versions.h"
#include "formats/json/jansson_util.h"

/*
 * Returns a new `Body` object for the content of `checked`, which may be nullptr. Content that
 * differs from its digest is omitted. Control, invisible and bidirectional formatting characters
 * become escape sequences.
 */
json_t *body_view_build_for_entry(const struct checked_entry *checked);
/* Returns a new `Body` object for the descriptor of `version`, which may be nullptr. */
json_t *body_view_build_for_tool(const struct tool_version *version);

#endif
