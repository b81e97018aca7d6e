/* Selects the evidence that a command reports. A filter never limits what is verified. */
#ifndef AUDIT_QUERY_FILTER_H
#define AUDIT_QUERY_FILTER_H

#include "formats/policy/glob.h"
#include "formats/policy/search_pattern.h"
#include "verify/rules/receipt.h"

struct content_search {
	struct search_pattern *pattern;
	const char *option_name, *text; /* as on the command line */
};

/* Initialize with FILTER_NONE. All `labels` must match; of each other list, one item must match. */
struct filter {
	int64_t since_us, until_us; /* inclusive, exclusive */
	struct glob_list servers, tools, actors;
	struct glob_list labels; /* KEY=GLOB */
	unsigned verdicts;       /* bit N for verdict N; 0 for any */
	unsigned operations;     /* bit N for operation_status N; 0 for any */
	struct {
		struct content_search *items;
		size_t count, capacity;
	} searches;
};

#define FILTER_NONE ((struct filter){.since_us = INT64_MIN, .until_us = INT64_MAX})

/* Adds the comma-separated verdict `names` to filter->verdicts. */
[[nodiscard]] bool filter_add_verdicts(struct filter *filter, const char *names, struct error *err);
/* Adds the comma-separated operation status `names` to filter->operations. */
[[nodiscard]] bool filter_add_operations(struct filter *filter, const char *names,
                                         struct error *err);
bool filter_has_period(const struct filter *filter);
/*
 * Returns true if `filter` has a criterion other than a period or labels, which apply to entire
 * logs.
 */
bool filter_has_call_criteria(const struct filter *filter);
bool filter_matches_time(const struct filter *filter, int64_t time_us);
/* Returns true if the period of `filter` overlaps the inclusive range first_us to last_us. */
bool filter_overlaps_range(const struct filter *filter, int64_t first_us, int64_t last_us);
/* Returns true if the server, tool and actor of `record` match `filter`. */
bool filter_matches_names(const struct filter *filter, const struct record *record);
/* Returns true if the server and the tool of `record` match the --server and --tool of `filter`. */
bool filter_matches_tool(const struct filter *filter, const struct record *record);
bool filter_matches_verdict(const struct filter *filter, enum verdict verdict);
bool filter_matches_operation(const struct filter *filter, enum operation_status operation);
/* Searches `content` for any --grep or --regex pattern of `filter`. */
enum match_result filter_search(const struct filter *filter, struct bytes content);
/* Appends the criteria of `filter` other than its period, as command line options, unescaped. */
void filter_append_options(const struct filter *filter, struct buffer *out);
void filter_free(struct filter *filter);

/*
 * Returns true if `labels`, the optional member of an `open` record, matches `key_glob` (KEY=GLOB).
 */
bool labels_contain(struct bytes labels, const char *key_glob);
bool filter_matches_labels(const struct filter *filter, struct bytes labels);

/*
 * Returns INVALID, UNTRUSTED or, if it is valid, SUPPORTED for `checked`, an entry outside any
 * receipt.
 */
enum verdict entry_get_verdict(const struct checked_entry *checked);

static inline bool
verdict_is_failure(enum verdict verdict)
{
	return verdict < VERDICT_UNKNOWN;
}

#endif
