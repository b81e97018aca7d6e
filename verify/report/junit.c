/* JUnit XML: a test case per issue, one per log for its SUPPORTED receipts, one for the run. */
#include "verify/report/junit.h"

#include <inttypes.h>

#include "formats/base/escape.h"
#include "verify/report/issue_collector.h"
#include "verify/report/messages.h"

/* Limits the file to a few megabytes, which GitLab and Jenkins accept. */
constexpr size_t ISSUES_MAX = 5000;

struct junit_report {
	struct issue_collector collector;
	struct buffer passed_xml; /* serialized passing test cases */
	uint64_t passed_case_count, log_pass_count, document_pass_count;
};

enum testcase_status {
	TESTCASE_PASSED,
	TESTCASE_FAILURE,
	TESTCASE_ERROR,
	TESTCASE_SKIPPED,
	TESTCASE_STATUS_COUNT
};

static const char *const element_names[TESTCASE_STATUS_COUNT] = {"", "failure", "error", "skipped"};

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct junit_report *report = (struct junit_report *)sink;

	if (receipt->verdict != VERDICT_SUPPORTED)
		issue_collector_add_receipt(sink, receipt);
	else
		++*(receipt->is_document ? &report->document_pass_count : &report->log_pass_count);
}

/* CI systems track a test by its name, so `count` goes in the output and not in the name. */
static void
end_passed_testcase(struct junit_report *report, uint64_t *count)
{
	buffer_append_string(&report->passed_xml, "\"><system-out>");
	format_count(&report->passed_xml, *count, "SUPPORTED receipt");
	buffer_append_string(&report->passed_xml, "</system-out></testcase>\n");
	report->passed_case_count++;
	*count = 0;
}

static void
on_log_end(struct sink *sink, const struct log_end *log)
{
	struct junit_report *report = (struct junit_report *)sink;

	if (report->log_pass_count == 0)
		return;
	buffer_append_string(&report->passed_xml, "<testcase classname=\"");
	escape_markup(&report->passed_xml, log->location.source);
	buffer_printf(&report->passed_xml, "\" name=\"SUPPORTED receipts of log %.*s",
	              BYTES_ARG(log->log));
	end_passed_testcase(report, &report->log_pass_count);
}

static enum testcase_status
get_testcase_status(const struct issue *issue)
{
	if (issue->is_allowed)
		return TESTCASE_SKIPPED;
	return issue->rule->issue_class == CLASS_NOT_CHECKED ? TESTCASE_ERROR : TESTCASE_FAILURE;
}

/* GitLab discards a test case with a duplicate name. */
static void
add_unique_name(struct junit_report *report, struct buffer *out, const struct issue *issue,
                struct map *names)
{
	struct buffer *name = &report->collector.scratch;

	name->len = 0;
	buffer_append_string(name, issue->title);
	if (issue->subject.ptr)
		buffer_printf(name, " %.*s", BYTES_ARG(issue->subject));
	if (issue->location.line > 0)
		buffer_printf(name, " at line %" PRIu64, issue->location.line);
	uint64_t *use_count = map_put(names, buffer_get_bytes(name), nullptr);

	buffer_append(out, buffer_get_bytes(name));
	if (++*use_count > 1)
		buffer_printf(out, " (%" PRIu64 ")", *use_count);
	name->len = 0;
}

static void
add_issue_testcase(struct junit_report *report, struct buffer *out, const struct issue *issue,
                   struct map *names)
{
	struct buffer *body = &report->collector.scratch;
	const char *element = element_names[get_testcase_status(issue)];

	buffer_append_string(out, "<testcase classname=\"");
	escape_markup(out, issue->location.source.ptr ? issue->location.source : BYTES("input"));
	buffer_append_string(out, "\" name=\"");
	add_unique_name(report, out, issue, names);
	buffer_printf(out, "\"><%s message=\"", element);
	escape_markup(out, issue->message);
	if (!issue->is_allowed)
		buffer_printf(out, "\" type=\"%s", issue->rule->code);
	buffer_append_string(out, "\">");
	/* GitLab shows the element's text, and not its message. */
	format_location(body, &issue->location);
	buffer_append_string(body, body->len > 0 ? ": " : "");
	buffer_append(body, issue->message);
	buffer_append_string(body, ". ");
	format_advice(body, issue->rule);
	escape_markup(out, buffer_get_bytes(body));
	buffer_printf(out, "</%s></testcase>\n", element);
}

/* This test case fails whenever the exit status is not 0, even if issues were omitted. */
static void
add_summary_testcase(struct buffer *out, enum testcase_status status, uint64_t omitted_count,
                     const struct summary *summary)
{
	buffer_append_string(out,
	                     "<testcase classname=\"input\" name=\"the evidence as a whole\">");
	if (status != TESTCASE_PASSED) {
		buffer_printf(out, "<%s message=\"%s\">", element_names[status],
		              messages_get_result(summary));
		[[gnu::cleanup(buffer_free)]] struct buffer conclusion = {};

		format_conclusion(&conclusion, summary);
		escape_markup(out, buffer_get_bytes(&conclusion));
		buffer_printf(out, "</%s>", element_names[status]);
	}
	buffer_append_string(out, "<system-out>");
	format_verdict_counts(out, summary);
	if (omitted_count > 0)
		buffer_printf(out, ". %" PRIu64 " more exceptions are not listed.", omitted_count);
	if (status == TESTCASE_PASSED && summary->conclusion) {
		buffer_append_char(out, '\n');
		escape_markup(out, bytes_from_string(summary->conclusion));
	}
	[[gnu::cleanup(buffer_free)]] struct buffer statement = {};

	messages_append_witness_statement(&statement, summary);
	buffer_append_char(out, '\n');
	escape_markup(out, buffer_get_bytes(&statement));
	buffer_append_string(out, "</system-out></testcase>\n");
}

static void
write_junit_report(struct issue_collector *collector, const struct issue_list *issues,
                   uint64_t omitted_count, const struct summary *summary)
{
	struct junit_report *report = (struct junit_report *)collector;
	struct buffer *out = &collector->output->text;
	[[gnu::cleanup(map_clear)]] struct map names = MAP_OF(uint64_t);
	uint64_t counts[TESTCASE_STATUS_COUNT] = {};
	enum testcase_status result = summary->exit_status == STATUS_PASSED ? TESTCASE_PASSED
	                              : summary->exit_status == STATUS_NOT_CHECKED
	                                  ? TESTCASE_ERROR
	                                  : TESTCASE_FAILURE;

	if (report->document_pass_count > 0) {
		buffer_append_string(&report->passed_xml,
		                     "<testcase classname=\"input\" name=\"SUPPORTED documents");
		end_passed_testcase(report, &report->document_pass_count);
	}
	counts[result]++;
	for (size_t i = 0; i < issues->count; i++)
		counts[get_testcase_status(&issues->items[i])]++;
	buffer_append_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	for (int level = 0; level < 2; level++)
		buffer_printf(
		    out,
		    "<testsuite%s name=\"ardyn\" tests=\"%" PRIu64 "\" failures=\"%" PRIu64
		    "\" errors=\"%" PRIu64 "\" skipped=\"%" PRIu64 "\">\n",
		    level == 0 ? "s" : "", 1 + issues->count + report->passed_case_count,
		    counts[TESTCASE_FAILURE], counts[TESTCASE_ERROR], counts[TESTCASE_SKIPPED]);
	add_summary_testcase(out, result, omitted_count, summary);
	for (size_t i = 0; i < issues->count; i++) {
		add_issue_testcase(report, out, &issues->items[i], &names);
		output_flush_if_full(collector->output);
	}
	buffer_append(out, buffer_get_bytes(&report->passed_xml));
	buffer_append_string(out, "</testsuite>\n</testsuites>\n");
	buffer_free(&report->passed_xml);
}

struct sink *
report_open_junit(struct output *output)
{
	struct issue_collector *collector = issue_collector_new(sizeof(struct junit_report), output,
	                                                        ISSUES_MAX, write_junit_report);

	collector->sink.receipt = on_receipt;
	collector->sink.log_end = on_log_end;
	return &collector->sink;
}
