/*
 * The Exceptions section of the HTML report. All issues are counted by cause, and listed up to a
 * size limit.
 */
#ifndef AUDIT_HTML_ISSUE_TABLE_H
#define AUDIT_HTML_ISSUE_TABLE_H

#include "audit/query/time_zone.h"
#include "verify/engine/sink.h"

struct issue_table {
	struct time_zone *zone;
	bool with_content;
	struct map groups;
	struct issue_group **sorted; /* set by issue_table_finish(); most severe first */
	struct buffer scratch;
	uint64_t count;
	size_t buffered_bytes;
};

struct issue_table issue_table_init(struct time_zone *zone, bool with_content);
/* Adds `receipt`, which must not be SUPPORTED. `request` is its call's content, or empty. */
void issue_table_add_receipt(struct issue_table *issues, const struct receipt *receipt,
                             struct bytes request);
void issue_table_add_finding(struct issue_table *issues, const struct finding *finding);
/* Counts the findings that the engine omitted, from summary->omitted, and sorts the groups. */
void issue_table_finish(struct issue_table *issues, const struct summary *summary);
/* Appends a list of the causes with their counts, up to `max_count` causes, most severe first. */
void issue_table_append_causes(const struct issue_table *issues, struct buffer *out,
                               size_t max_count);
/*
 * Appends the issues by cause. Their items take at most `max_bytes`, which is shared so that one
 * cause cannot displace another.
 */
void issue_table_append_items(const struct issue_table *issues, struct buffer *out,
                              size_t max_bytes);
void issue_table_free(struct issue_table *issues);

#endif
