/* The differences between two descriptors of a tool, with invisible characters escaped. */
#ifndef AUDIT_RENDER_DIFF_H
#define AUDIT_RENDER_DIFF_H

#include "audit/query/tool_versions.h"

/*
 * Appends the diff from `before` to `after`, escaped for a terminal. A line starts with "- " for a
 * removed value, "+ " for an added value, or "! " for a warning.
 */
void diff_append(struct buffer *out, const struct tool_version *before,
                 const struct tool_version *after);
/* Appends a "! " line if the descriptor of `version` has invisible characters. */
void diff_append_invisible_warning(struct buffer *out, const struct tool_version *version);

#endif
