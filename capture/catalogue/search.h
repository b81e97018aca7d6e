/* Paginated listing and ranked full-text search of catalogue entries. */
#ifndef CAPTURE_CATALOGUE_SEARCH_H
#define CAPTURE_CATALOGUE_SEARCH_H

#include "capture/catalogue/catalogue.h"

constexpr size_t CATALOGUE_QUERY_MAX_BYTES = 1024;

struct catalogue_query {
	const char *text;     /* free text; nullptr or empty lists all entries by name */
	const char *category; /* may be nullptr */
	int64_t limit, offset;
};

/*
 * Returns a new {"total":N,"entries":[...]} in order of relevance. Returns nullptr if
 * query->category is unknown or query->text exceeds CATALOGUE_QUERY_MAX_BYTES.
 */
json_t *catalogue_search(struct catalogue *catalogue, const struct catalogue_query *query,
                         struct error *err);

#endif
