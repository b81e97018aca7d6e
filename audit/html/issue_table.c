#include "audit/html/issue_table.h"

#include <inttypes.h>

#include "audit/html/excerpt.h"
#include "audit/html/page.h"
#include "audit/query/filter.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"
#include "verify/rules/reason.h"

constexpr size_t TEXT_MAX_BYTES = 600;
/* Bounds memory: past this total, a group buffers only GROUP_MIN_BYTES. */
constexpr size_t BUFFERED_MAX_BYTES = 4 * PAGE_MAX_BYTES;
constexpr size_t GROUP_MIN_BYTES = 256 * KIB;

#define SIDE_EFFECT_WARNING " A failed call may still have had side effects."

/* Most severe first. */
enum issue_severity {
	SEVERITY_FAILING_FINDINGS,
	SEVERITY_INVALID,
	SEVERITY_UNTRUSTED,
	SEVERITY_OTHER_FINDINGS,
	SEVERITY_UNKNOWN,
	SEVERITY_PARTIAL,
	SEVERITY_WITHHELD,
};

/* All members are static strings: their addresses are the map key. */
struct issue_cause {
	const char *title, *meaning, *advice;
};

struct issue_group {
	struct issue_cause cause;
	enum issue_severity severity;
	size_t index; /* in order of first occurrence */
	uint64_t count;
	struct buffer html;
	struct {
		size_t *items; /* offsets in `html` */
		size_t count, capacity;
	} item_ends;
};

struct issue_table
issue_table_init(struct time_zone *zone, bool with_content)
{
	return (struct issue_table){
	    .zone = zone, .with_content = with_content, .groups = MAP_OF(struct issue_group)};
}

static struct issue_group *
count_issues(struct issue_table *issues, enum issue_severity severity, struct issue_cause cause,
             uint64_t count)
{
	bool is_new;
	struct issue_group *group =
	    map_put(&issues->groups, (struct bytes){(const char *)&cause, sizeof(cause)}, &is_new);

	if (is_new)
		*group = (struct issue_group){
		    .cause = cause, .severity = severity, .index = issues->groups.count};
	group->count += count;
	issues->count += count;
	return group;
}

static const char *
get_css_class(const struct issue_group *group)
{
	return group->severity < SEVERITY_OTHER_FINDINGS ? "fails" : "incomplete";
}

/* Starts an item in group->html. Returns false if `group` has reached its size limit. */
static bool
begin_item(struct issue_table *issues, struct issue_group *group)
{
	size_t max_bytes =
	    issues->buffered_bytes < BUFFERED_MAX_BYTES ? PAGE_MAX_BYTES : GROUP_MIN_BYTES;

	if (group->html.len > max_bytes)
		return false;
	issues->buffered_bytes -= group->html.len;
	issues->scratch.len = 0;
	buffer_printf(&group->html, "<details><summary><b>%s</b> ", group->cause.title);
	return true;
}

static void
append_scratch_term(struct issue_table *issues, struct buffer *out, const char *term)
{
	if (issues->scratch.len > 0)
		page_append_term(out, term, buffer_get_bytes(&issues->scratch), TEXT_MAX_BYTES);
	issues->scratch.len = 0;
}

static void
end_item(struct issue_table *issues, struct issue_group *group,
         const struct source_location *location)
{
	format_location(&issues->scratch, location);
	append_scratch_term(issues, &group->html, "Location");
	buffer_append_string(&group->html, "</dl></details>\n");
	*LIST_APPEND(&group->item_ends) = group->html.len;
	issues->buffered_bytes += group->html.len;
}

static enum issue_severity
get_receipt_severity(const struct receipt *receipt)
{
	if (verdict_is_failure(receipt->verdict))
		return receipt->verdict == VERDICT_INVALID ? SEVERITY_INVALID : SEVERITY_UNTRUSTED;
	if (receipt->verdict == VERDICT_UNKNOWN)
		return SEVERITY_UNKNOWN;
	return receipt->classes & CLASS_PARTIAL ? SEVERITY_PARTIAL : SEVERITY_WITHHELD;
}

/* The advice of RULE_PARTIALLY_SUPPORTED assumes that the reader has the reply. */
static const char *
get_receipt_advice(const struct issue_table *issues, const struct receipt *receipt)
{
	const struct rule *rule = receipt_get_rule(receipt);

	if (rule != &rules[RULE_PARTIALLY_SUPPORTED])
		return rule->advice;
	if (!receipt->outcome->entry.record.body_digest.ptr)
		return "No reply was recorded. Check the state of the target "
		       "system." SIDE_EFFECT_WARNING;
	if (receipt->outcome->is_withheld)
		return "The reply is withheld: request an unredacted copy." SIDE_EFFECT_WARNING;
	if (!issues->with_content)
		return "This report contains no replies. To see them, run ardyn-audit show with a "
		       "receipt id, or ardyn-audit report with --content." SIDE_EFFECT_WARNING;
	return rule->advice;
}

static struct issue_cause
get_receipt_cause(const struct issue_table *issues, const struct receipt *receipt)
{
	const char *reason = verdict_is_failure(receipt->verdict) || !receipt->reason.ptr
	                         ? nullptr
	                         : reason_get_description(receipt->reason, receipt->operation);

	return (struct issue_cause){receipt_get_verdict_label(receipt),
	                            reason ? reason : receipt_get_rule(receipt)->meaning,
	                            get_receipt_advice(issues, receipt)};
}

void
issue_table_add_receipt(struct issue_table *issues, const struct receipt *receipt,
                        struct bytes request)
{
	const struct record *record = receipt_get_record(receipt);
	bool fails = verdict_is_failure(receipt->verdict);
	struct issue_group *group = count_issues(issues, get_receipt_severity(receipt),
	                                         get_receipt_cause(issues, receipt), 1);
	struct buffer *out = &group->html;

	if (!begin_item(issues, group))
		return;
	struct receipt_id id = receipt_format_id(receipt);

	buffer_append_string(&issues->scratch, fails ? "claims to be " : "");
	format_call_name(&issues->scratch, receipt);
	buffer_append_string(&issues->scratch, " at ");
	time_zone_format_time(issues->zone, &issues->scratch, record->time_us, TIME_STYLE_SECONDS);
	page_append_text(out, buffer_get_bytes(&issues->scratch), TEXT_MAX_BYTES);
	issues->scratch.len = 0;
	buffer_printf(out, "</summary><dl><dt>Receipt<dd><code>%s</code>\n", id.text);
	explain_receipt(&issues->scratch, receipt);
	append_scratch_term(issues, out, "Cause");
	if (!fails)
		page_append_term(out, "Actor", record->actor, TEXT_MAX_BYTES);
	if (!fails && issues->with_content) {
		if (request.len > 0)
			excerpt_append_request(out, request);
		if (receipt->outcome && receipt->outcome->entry.content.ptr)
			excerpt_append_reply(out, receipt->outcome->entry.content);
	}
	end_item(issues, group, &receipt->location);
}

static struct issue_group *
count_findings(struct issue_table *issues, const struct rule *rule, uint64_t count)
{
	return count_issues(issues,
	                    rule->issue_class < FIRST_ALLOWABLE_CLASS ? SEVERITY_FAILING_FINDINGS
	                                                              : SEVERITY_OTHER_FINDINGS,
	                    (struct issue_cause){rule->code, rule->meaning, rule->advice}, count);
}

void
issue_table_add_finding(struct issue_table *issues, const struct finding *finding)
{
	struct issue_group *group = count_findings(issues, finding->rule, 1);

	if (!begin_item(issues, group))
		return;
	page_append_text(&group->html, bytes_from_string(finding->message), TEXT_MAX_BYTES);
	buffer_append_string(&group->html, "</summary><dl>");
	page_append_term(&group->html, "Log", finding->log, TEXT_MAX_BYTES);
	if (!finding->log.ptr && !finding->location.source.ptr)
		buffer_append_string(&group->html, "<dt>Location<dd>the entire input");
	end_item(issues, group, &finding->location);
}

static int
compare_groups(const void *a, const void *b)
{
	const struct issue_group *left = a, *right = b;

	if (left->severity != right->severity)
		return COMPARE(left->severity, right->severity);
	if (left->count != right->count)
		return COMPARE(right->count, left->count);
	return COMPARE(left->index, right->index);
}

void
issue_table_finish(struct issue_table *issues, const struct summary *summary)
{
	for (size_t i = 0; i < summary->omitted.count; i++)
		count_findings(issues, summary->omitted.items[i].rule,
		               summary->omitted.items[i].count);
	issues->sorted = map_sort_values(&issues->groups, compare_groups);
}

void
issue_table_append_causes(const struct issue_table *issues, struct buffer *out, size_t max_count)
{
	if (issues->groups.count == 0)
		return;
	buffer_append_string(out, "<ul class=causes>");
	for (size_t i = 0; i < issues->groups.count && i < max_count; i++) {
		const struct issue_group *group = issues->sorted[i];

		buffer_printf(out, "<li class=%s><a href=\"#cause-%zu\">", get_css_class(group), i);
		page_append_count(out, group->count);
		buffer_printf(out, " &times; %s</a>: ", group->cause.title);
		page_append_text(out, bytes_from_string(group->cause.meaning), TEXT_MAX_BYTES);
	}
	if (issues->groups.count > max_count)
		buffer_printf(out, "<li><a href=\"#exceptions\">Further causes: %zu</a>",
		              issues->groups.count - max_count);
	buffer_append_string(out, "</ul>\n");
}

/* Returns the largest size limit per group for which all groups together fit in `max_bytes`. */
static size_t
compute_group_limit(const struct issue_table *issues, size_t max_bytes)
{
	size_t low = 0, high = max_bytes;

	while (low < high) {
		size_t limit = high - (high - low) / 2, total = 0;

		for (size_t i = 0; i < issues->groups.count; i++)
			total += issues->sorted[i]->html.len < limit ? issues->sorted[i]->html.len
			                                             : limit;
		if (total <= max_bytes)
			low = limit;
		else
			high = limit - 1;
	}
	return low;
}

static size_t
count_listed_items(const struct issue_group *group, size_t max_bytes)
{
	size_t count = 0;

	while (count < group->item_ends.count && group->item_ends.items[count] <= max_bytes)
		count++;
	return count;
}

static const char *
get_listing_commands(const struct issue_group *group)
{
	if (group->severity == SEVERITY_FAILING_FINDINGS ||
	    group->severity == SEVERITY_OTHER_FINDINGS)
		return "<code>ardyn-verify</code>";
	return "<code>ardyn-audit list</code> for all of them, and <code>ardyn-audit show</code> "
	       "for one, or open the evidence in the explorer, <code>ardyn-verify.html</code>";
}

static void
append_group(struct buffer *out, const struct issue_group *group, size_t index, size_t max_bytes)
{
	size_t listed_count = count_listed_items(group, max_bytes);

	buffer_printf(out, "<div class=\"cause %s\" id=cause-%zu><h3>", get_css_class(group),
	              index);
	page_append_count(out, group->count);
	buffer_printf(out, " &times; %s: ", group->cause.title);
	page_append_text(out, bytes_from_string(group->cause.meaning), TEXT_MAX_BYTES);
	buffer_append_string(out, "</h3><p>");
	page_append_text(out, bytes_from_string(group->cause.advice), TEXT_MAX_BYTES);
	buffer_append_string(out, "</p>\n");
	page_append_omitted_notice(out, group->count - listed_count, "of these exceptions",
	                           get_listing_commands(group));
	if (listed_count > 0)
		buffer_append(
		    out, (struct bytes){group->html.ptr, group->item_ends.items[listed_count - 1]});
	if (listed_count > 0)
		page_append_omitted_notice(out, group->count - listed_count, "further exceptions",
		                           get_listing_commands(group));
	buffer_append_string(out, "</div>\n");
}

void
issue_table_append_items(const struct issue_table *issues, struct buffer *out, size_t max_bytes)
{
	size_t group_max_bytes = compute_group_limit(issues, max_bytes);

	if (issues->count == 0)
		buffer_append_string(out, "<p class=none>None.</p>\n");
	issue_table_append_causes(issues, out, SIZE_MAX);
	buffer_printf(out,
	              "<p id=search-bar data-total=%" PRIu64 " hidden><input id=search type=search "
	              "aria-label=\"Search the exceptions\" placeholder=\"Search the "
	              "exceptions\"> <span id=count role=status></span></p>\n",
	              issues->count);
	for (size_t i = 0; i < issues->groups.count; i++)
		append_group(out, issues->sorted[i], i, group_max_bytes);
}

void
issue_table_free(struct issue_table *issues)
{
	for (struct issue_group *group = map_get_first(&issues->groups); group;
	     group = map_get_next(group)) {
		buffer_free(&group->html);
		free(group->item_ends.items);
	}
	free(issues->sorted);
	buffer_free(&issues->scratch);
	map_clear(&issues->groups);
}
