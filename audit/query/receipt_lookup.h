/* Finds one receipt by id, and copies it with its content. */
#ifndef AUDIT_QUERY_RECEIPT_LOOKUP_H
#define AUDIT_QUERY_RECEIPT_LOOKUP_H

#include "audit/query/query.h"

/* Zero-initialize before receipt_lookup_init(). */
struct receipt_lookup {
	char log_prefix[ID_HEX_LEN]; /* the prefix of the log id */
	size_t log_prefix_len;
	uint64_t seq;
	bool is_found, is_in_period, is_ambiguous;
	struct owned_receipt owned;
	struct bytes labels;
	struct arena arena;
};

/* Parses `id` as LOG-SEQ, where LOG is a case-insensitive prefix of a log id. */
[[nodiscard]] bool receipt_lookup_init(struct receipt_lookup *lookup, const char *id,
                                       struct error *err);
void receipt_lookup_add_entry(struct receipt_lookup *lookup, struct query *query,
                              const struct checked_entry *checked);
void receipt_lookup_add_receipt(struct receipt_lookup *lookup, struct query *query,
                                const struct receipt *receipt);
/* After the query, returns an error message unless exactly one receipt matched, else nullptr. */
const char *receipt_lookup_get_error(const struct receipt_lookup *lookup);
void receipt_lookup_free(struct receipt_lookup *lookup);

#endif
