/*
 * A sink that retains the most severe issues of a run, for report formats with a size limit. A
 * format embeds it as the first member of its struct, and writes its output at the end.
 */
#ifndef VERIFY_REPORT_ISSUE_COLLECTOR_H
#define VERIFY_REPORT_ISSUE_COLLECTOR_H

#include "verify/engine/sink.h"
#include "verify/report/output.h"

/*
 * A finding, an error, or a receipt that is not SUPPORTED. Reports call it an exception. Its text
 * is not escaped.
 */
struct issue {
	const struct rule *rule;
	const char *title;    /* the verdict label or rule code; needs no escaping */
	struct bytes subject; /* receipt id or log id, or absent; needs no escaping */
	struct bytes message;
	struct source_location location;
	bool is_allowed;
};

struct issue_list {
	struct issue *items;
	size_t count, capacity;
};

struct issue_collector;
/* Writes the report. `issues` is sorted by severity; `omitted_count` others are not in it. */
typedef void issue_collector_write_fn(struct issue_collector *collector,
                                      const struct issue_list *issues, uint64_t omitted_count,
                                      const struct summary *summary);

struct issue_collector {
	struct sink sink;
	struct output *output;
	issue_collector_write_fn *write;
	size_t max_count;
	/*
	 * The first `max_count` issues of each class; the allowed classes are known only at the
	 * end.
	 */
	struct issue_list by_class[CLASS_COUNT];
	struct arena arena;
	struct bytes last_source;
	struct buffer scratch; /* also available to the report format */
};

/* Allocates `size` zeroed bytes that start with the collector, and frees them after `write`. */
struct issue_collector *issue_collector_new(size_t size, struct output *output, size_t max_count,
                                            issue_collector_write_fn *write);
/* The default `receipt` callback, for a format that installs its own and delegates to this. */
void issue_collector_add_receipt(struct sink *sink, const struct receipt *receipt);

#endif
