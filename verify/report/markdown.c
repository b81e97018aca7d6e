/* The Markdown report, for a CI job summary or a pull request comment. */
#include "verify/report/markdown.h"

#include <inttypes.h>

#include "formats/base/escape.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"
#include "verify/report/issue_collector.h"
#include "verify/report/messages.h"

constexpr size_t ROWS_MAX = 1000;
/* GitHub rejects a job summary over 1 MiB. The remainder is for the other sections. */
constexpr size_t TABLE_MAX_BYTES = 800 * KIB;
constexpr size_t LIST_ITEMS_MAX = 20;
constexpr size_t PATH_DISPLAY_MAX_BYTES = 400;

/* A statement that quotes the policy is a code span, because its names may contain markup. */
static void
add_witness_statement(struct buffer *out, const struct summary *summary)
{
	[[gnu::cleanup(buffer_free)]] struct buffer statement = {};

	messages_append_witness_statement(&statement, summary);
	buffer_append_string(out, "\n- ");
	if (summary->witnessing.is_proved)
		escape_markdown(out, buffer_get_bytes(&statement));
	else
		buffer_append(out, buffer_get_bytes(&statement));
}

static void
add_totals(struct buffer *out, const struct summary *summary)
{
	const struct signer *signer = map_get_first(&summary->signers);

	buffer_append_string(out, "\n\n- ");
	format_verdict_counts(out, summary);
	buffer_append_string(out, "\n- ");
	format_evidence_counts(out, summary);
	if (summary->first_us <= summary->last_us) {
		struct timestamp_text first = timestamp_format(summary->first_us);
		struct timestamp_text last = timestamp_format(summary->last_us);

		buffer_printf(out, "\n- Period: %s to %s", first.text, last.text);
	}
	add_witness_statement(out, summary);
	for (size_t i = 0; signer && i < LIST_ITEMS_MAX; i++, signer = map_get_next(signer)) {
		buffer_printf(out, "\n- Signer `%s`, %s ",
		              map_get_key(&summary->signers, signer).ptr,
		              messages_get_trust_label(signer->trust_status));
		escape_markdown(
		    out, utf8_truncate(bytes_from_string(signer->name), PATH_DISPLAY_MAX_BYTES));
	}
	if (signer)
		buffer_printf(out, "\n- %zu more signers", summary->signers.count - LIST_ITEMS_MAX);
	for (size_t i = 0; i < summary->skipped.count && i < LIST_ITEMS_MAX; i++) {
		buffer_append_string(out, "\n- Skipped ");
		escape_markdown(
		    out, utf8_truncate(summary->skipped.items[i].source, PATH_DISPLAY_MAX_BYTES));
	}
	if (summary->skipped.count > LIST_ITEMS_MAX)
		buffer_printf(out, "\n- %zu more skipped", summary->skipped.count - LIST_ITEMS_MAX);
	buffer_append_char(out, '\n');
}

static void
add_row(struct buffer *out, const struct issue *issue, struct buffer *location_text)
{
	struct source_location location = issue->location;

	location.source = utf8_truncate(location.source, PATH_DISPLAY_MAX_BYTES);
	location_text->len = 0;
	format_location(location_text, &location);
	buffer_printf(out, "| `%s`%s | ", issue->title, issue->is_allowed ? " (allowed)" : "");
	escape_markdown(out, issue->subject);
	buffer_append_string(out, " | ");
	escape_markdown(out, issue->message);
	buffer_append_string(out, " | ");
	escape_markdown(out, buffer_get_bytes(location_text));
	buffer_append_string(out, " |\n");
}

static void
add_next_steps(struct buffer *out, const struct issue_list *issues)
{
	[[gnu::cleanup(map_clear)]] struct map advised_codes = MAP_OF(char);
	bool is_new;

	for (size_t i = 0; i < issues->count && !issues->items[i].is_allowed; i++) {
		const struct rule *rule = issues->items[i].rule;

		map_put(&advised_codes, bytes_from_string(rule->code), &is_new);
		if (!is_new)
			continue;
		buffer_printf(out, "%s- `%s`: %s ", i == 0 ? "\n### What to do next\n\n" : "",
		              rule->code, rule->meaning);
		format_advice(out, rule);
		buffer_append_char(out, '\n');
	}
}

static void
write_markdown_report(struct issue_collector *collector, const struct issue_list *issues,
                      uint64_t omitted_count, const struct summary *summary)
{
	struct buffer *out = &collector->output->text;
	size_t row_count = 0;

	buffer_printf(out, "## Receipts: %s\n\n", messages_get_result(summary));
	format_conclusion(out, summary);
	add_totals(out, summary);
	add_next_steps(out, issues);
	if (issues->count > 0)
		buffer_append_string(out, "\n### Exceptions, most severe first\n\n| Verdict or "
		                          "code | Receipt or log | Cause | Location |\n"
		                          "|---|---|---|---|\n");
	for (; row_count < issues->count && out->len < TABLE_MAX_BYTES; row_count++)
		add_row(out, &issues->items[row_count], &collector->scratch);
	omitted_count += issues->count - row_count;
	if (omitted_count > 0)
		buffer_printf(out, "\n%" PRIu64 " more exceptions are not listed.\n",
		              omitted_count);
}

struct sink *
report_open_markdown(struct output *output)
{
	return &issue_collector_new(sizeof(struct issue_collector), output, ROWS_MAX,
	                            write_markdown_report)
	            ->sink;
}
