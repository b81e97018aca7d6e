/* Stages a copy of the evidence in which the content that a query selects is withheld. */
#ifndef AUDIT_COPY_REDACTOR_H
#define AUDIT_COPY_REDACTOR_H

#include "audit/copy/related_messages.h"
#include "audit/copy/staging.h"
#include "audit/query/query.h"

/* A staged log. `items` is retained until no further entry of the log can be withheld. */
struct written_log {
	struct redacted_line *items;
	size_t count, capacity;
	char *path;
	bool needs_rewriting;
};

struct redactor {
	struct query *query;
	struct staging staging; /* the caller publishes and frees it */
	struct related_messages related;
	/* True if the call entry alone determines whether its receipt matches the filter. */
	bool is_decided_by_call;
	struct written_log current;
	struct {
		struct written_log *items;
		size_t count, capacity;
	} previous_logs;
	uint64_t withheld_counts[KIND_COUNT], readable_counts[KIND_COUNT],
	    already_withheld_counts[KIND_COUNT];
};

/* Creates a staging directory for the output `path`. Borrows `query`, whose filter is `filter`. */
[[nodiscard]] bool redactor_init(struct redactor *redactor, struct query *query,
                                 const struct filter *filter, const char *path, struct error *err);
void redactor_add_entry(struct redactor *redactor, const struct checked_entry *checked,
                        bool in_document);
void redactor_add_receipt(struct redactor *redactor, const struct receipt *receipt);
void redactor_end_log(struct redactor *redactor, const struct log_end *end);
/* Completes the counts and, if `will_publish` is true, the staged logs. Call it exactly once. */
void redactor_finish(struct redactor *redactor, bool will_publish);

#endif
