/* The audit report: one HTML file that starts with the conclusion. */
#ifndef AUDIT_HTML_REPORT_H
#define AUDIT_HTML_REPORT_H

#include "audit/html/issue_table.h"
#include "audit/query/tool_versions.h"
#include "audit/render/overview.h"

struct report_paths {
	const char *const *items;
	size_t count;
};

/* How the evidence was checked. All members are borrowed. */
struct report_settings {
	const struct filter *filter;
	struct time_zone *zone;
	int64_t now_us;
	char *const *arguments; /* those after the program name; nullptr-terminated */
	struct report_paths trust_paths, heads_paths;
	size_t head_count;
	const char *witnesses_path; /* may be nullptr */
};

/* The input of a report. All members are borrowed, and their _finish functions have run. */
struct report_data {
	const struct report_settings *settings;
	struct overview overview;
	const struct tool_versions *tool_versions;
	const struct issue_table *issues;
	struct bytes refusal_table; /* HTML */
	uint64_t refusal_count;
};

/* Writes the report for `data` to `page`, which must buffer its text in memory. */
void html_report_write(struct output *page, const struct report_data *data);

#endif
