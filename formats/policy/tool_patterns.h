/* Tool patterns in a policy: a glob for the tool name, or SERVER/TOOL with a glob on each side. */
#ifndef FORMATS_POLICY_TOOL_PATTERNS_H
#define FORMATS_POLICY_TOOL_PATTERNS_H

#include "formats/evidence/record.h"
#include "formats/json/fields.h"
#include "formats/policy/glob.h"

/* A server chooses its tool names, so allow rules match strictly and deny rules broadly. */
enum match_mode {
	MATCH_FOR_ALLOW, /* case-sensitive; a slash in a tool name is not a separator */
	MATCH_FOR_DENY,  /* case-insensitive; any slash separates; a NUL may end the name */
};

/* Appends the member `name` of `object`, a string or an array of strings, to `out`. */
[[nodiscard]] bool glob_list_parse(const json_t *object, const char *name, struct glob_list *out,
                                   struct error *err);
/* Returns true if `glob` has a control or invisible character, or a space at either end. */
bool tool_glob_has_invisible_character(struct bytes glob);
/*
 * Parses the member `name` of `object`, a glob or an array of globs, into `out`. Fails if one looks
 * like another pattern syntax, such as a regular expression.
 */
[[nodiscard]] bool tool_globs_parse(const json_t *object, const char *name, struct glob_list *out,
                                    struct error *err);
bool tool_glob_matches(const char *glob, const struct record *record, enum match_mode mode);
bool tool_globs_match(const struct glob_list *globs, const struct record *record,
                      enum match_mode mode);

/* Returns true if the text before some slash in `glob` matches `server`, in any letter case. */
bool tool_glob_matches_server(const char *glob, struct bytes server);
/* Returns true if the text after some slash in `glob` matches `tool` and is not a lone `*`. */
bool tool_glob_matches_without_server(const char *glob, struct bytes tool);
/*
 * Returns true if `glob` names the tool of `record` in a notation that tool_glob_matches() does not
 * accept: `db.run_query`, `mcp__db__run_query`, `runQuery`, `run.*`, a list, or the server's name
 * alone.
 */
bool tool_glob_is_misspelling(const char *glob, const struct record *record);

#endif
