#include "verify/report/issue_collector.h"

#include "formats/base/utf8.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"

/* Fits every built-in message. Quoted evidence can be of any length, and is truncated. */
constexpr size_t MESSAGE_MAX_LEN = 800;

/* Appends a copy of `issue` to `list`, and consumes its message from collector->scratch. */
static void
store_issue(struct issue_collector *collector, struct issue_list *list, struct issue issue)
{
	if (!issue.location.source.ptr ||
	    !bytes_equal(collector->last_source, issue.location.source))
		collector->last_source = arena_copy_bytes(&collector->arena, issue.location.source);
	issue.location.source = collector->last_source;
	issue.subject = arena_copy_bytes(&collector->arena, issue.subject);
	issue.message =
	    arena_copy_bytes(&collector->arena,
	                     utf8_truncate(buffer_get_bytes(&collector->scratch), MESSAGE_MAX_LEN));
	*LIST_APPEND(list) = issue;
	collector->scratch.len = 0;
}

/* Returns the list for the class of `rule`, or nullptr if that list is full. */
static struct issue_list *
get_class_list(struct issue_collector *collector, const struct rule *rule)
{
	struct issue_list *list = &collector->by_class[__builtin_ctz(rule->issue_class)];

	return list->count < collector->max_count ? list : nullptr;
}

void
issue_collector_add_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct issue_collector *collector = (struct issue_collector *)sink;
	const struct rule *rule = receipt_get_rule(receipt);
	struct issue_list *list = rule ? get_class_list(collector, rule) : nullptr;

	if (!list)
		return;
	struct receipt_id id = receipt_format_id(receipt);

	format_call_name(&collector->scratch, receipt);
	buffer_append_string(&collector->scratch, ": ");
	explain_receipt(&collector->scratch, receipt);
	store_issue(collector, list,
	            (struct issue){.rule = rule,
	                           .title = receipt_get_verdict_label(receipt),
	                           .subject = bytes_from_string(id.text),
	                           .location = receipt->location});
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct issue_collector *collector = (struct issue_collector *)sink;
	struct issue_list *list = get_class_list(collector, finding->rule);

	if (!list)
		return;
	buffer_append_string(&collector->scratch, finding->message);
	store_issue(collector, list,
	            (struct issue){.rule = finding->rule,
	                           .title = finding->rule->code,
	                           .subject = finding->log,
	                           .location = finding->location});
}

static void
select_issues(const struct issue_collector *collector, unsigned classes, bool is_allowed,
              struct issue_list *issues)
{
	for (size_t bit = 0; bit < COUNT_OF(collector->by_class); bit++) {
		const struct issue_list *list = &collector->by_class[bit];

		for (size_t i = 0; (classes >> bit & 1) && i < list->count &&
		                   issues->count < collector->max_count;
		     i++) {
			struct issue *issue = LIST_APPEND(issues);

			*issue = list->items[i];
			issue->is_allowed = is_allowed;
		}
	}
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct issue_collector *collector = (struct issue_collector *)sink;
	struct issue_list issues = {};
	uint64_t total = summary->receipt_count - summary->verdict_counts[VERDICT_SUPPORTED] +
	                 summary->finding_count + summary->error_count;

	select_issues(collector, ~summary->allowed_classes, false, &issues);
	select_issues(collector, summary->allowed_classes, true, &issues);
	collector->write(collector, &issues, total > issues.count ? total - issues.count : 0,
	                 summary);

	free(issues.items);
	for (size_t bit = 0; bit < COUNT_OF(collector->by_class); bit++)
		free(collector->by_class[bit].items);
	arena_free(&collector->arena);
	buffer_free(&collector->scratch);
	free(collector);
}

struct issue_collector *
issue_collector_new(size_t size, struct output *output, size_t max_count,
                    issue_collector_write_fn *write)
{
	struct issue_collector *collector = memory_calloc(size);

	collector->sink = (struct sink){.receipt = issue_collector_add_receipt,
	                                .finding = on_finding,
	                                .error = on_finding,
	                                .end = on_end};
	collector->output = output;
	collector->max_count = max_count;
	collector->write = write;
	return collector;
}
