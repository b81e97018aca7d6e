/* Glob matching of tool, server and actor names. */
#ifndef FORMATS_POLICY_GLOB_H
#define FORMATS_POLICY_GLOB_H

#include "formats/base/bytes.h"

/* Owns the array `items` and borrows the strings in it. */
struct glob_list {
	const char **items;
	size_t count, capacity;
};

/*
 * Returns true if `name` matches the shell pattern `glob`, in which `*` also matches `/` and a
 * leading dot. Returns false if `name` is absent.
 */
bool glob_matches(const char *glob, struct bytes name, bool ignore_case);
bool glob_list_matches(const struct glob_list *globs, struct bytes name);

#endif
