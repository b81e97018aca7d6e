/* Searches requests and replies, which the receipt table does not hold, in a verification pass. */
#ifndef WEB_EXPLORER_SEARCH_PASS_H
#define WEB_EXPLORER_SEARCH_PASS_H

#include "audit/query/query.h"

/* The search result of one receipt. The counts are those of struct query, from 0 to 2. */
struct search_result {
	bool is_match;
	unsigned unsearched_body_count, masked_body_count;
};

/* Verifies `options->input`, and appends one character for each receipt to `results`. */
void search_pass_run(const struct engine_options *options, const struct filter *filter,
                     struct buffer *results);

static inline char
search_result_encode(struct search_result result)
{
	return (char)('@' | result.masked_body_count << 3 | result.unsearched_body_count << 1 |
	              result.is_match);
}

static inline struct search_result
search_result_decode(char code)
{
	unsigned bits = (uint8_t)code;

	return (struct search_result){(bits & 1) != 0, bits >> 1 & 3, bits >> 3 & 3};
}

#endif
