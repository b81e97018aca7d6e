/* States whether the evidence is authentic and complete, and what to do next. */
#ifndef WEB_EXPLORER_ASSESSMENT_H
#define WEB_EXPLORER_ASSESSMENT_H

#include "audit/query/log_index.h"
#include "web/explorer/issue_groups.h"
#include "web/explorer/json_values.h"

/* The results of a finished verification pass. All members are borrowed. */
struct assessment_input {
	const struct summary *summary;
	const struct log_index *log_index;
	const struct issue_groups *issues;
	const struct operation_counts *operations; /* in the period */
	size_t trusted_key_count;
	/* True if a file has both a well-formed entry and a MALFORMED_ENTRY finding. */
	bool has_damaged_file;
};

/* Sets the members `authenticity`, `completeness` and `nextSteps` of the `Summary` object `out`. */
void assessment_add_members(json_t *out, const struct assessment_input *input);

#endif
