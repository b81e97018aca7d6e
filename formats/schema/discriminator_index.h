/*
 * The alternatives of an `anyOf` or `oneOf`, indexed by discriminator: the only value that an
 * alternative allows for the instance or for a member such as "type". Without the index, each item
 * of a long array would be validated against every alternative.
 */
#ifndef FORMATS_SCHEMA_DISCRIMINATOR_INDEX_H
#define FORMATS_SCHEMA_DISCRIMINATOR_INDEX_H

#include "formats/schema/compiled.h"

struct discriminator {
	const struct json_node *member; /* has the member's name; nullptr for the instance */
	const struct json_node *value;
	size_t alternative;
};

struct discriminator_index {
	struct discriminator *discriminators; /* for one member, sorted by value */
	size_t *unindexed;                    /* alternatives without a discriminator */
	size_t discriminator_count, unindexed_count;
};

/*
 * Builds in `arena` the index of `keyword`, whose alternatives must be compiled. Returns nullptr if
 * no discriminator distinguishes them or `budget` is exhausted; validation is then only slower.
 */
const struct discriminator_index *discriminator_index_new(const struct compiled_keyword *keyword,
                                                          struct arena *arena,
                                                          struct step_budget *budget);
/* Returns the number of discriminators that equal `value`, and sets *first to the first. */
size_t discriminator_index_find(const struct discriminator_index *index,
                                const struct json_node *value, struct step_budget *budget,
                                const struct discriminator **first);

#endif
