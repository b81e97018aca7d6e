/* GitHub Actions workflow commands: annotations for the most severe issues, and a summary. */
#include "verify/report/github.h"

#include <inttypes.h>

#include "formats/base/escape.h"
#include "verify/report/location.h"
#include "verify/report/messages.h"

/* GitHub shows at most this many annotations per level and step. */
constexpr size_t ANNOTATIONS_MAX = 10;

/*
 * Moves `text`, which has no newline, to `out`, and percent-encodes `special_chars`. The runner
 * also interprets the legacy form "##[" anywhere in a line that is not a "::" command, so untrusted
 * text is written only inside such commands.
 */
static void
move_percent_encoded(struct buffer *out, struct buffer *text, const char *special_chars)
{
	for (size_t i = 0; i < text->len; i++)
		buffer_printf(out, strchr(special_chars, text->ptr[i]) ? "%%%02X" : "%c",
		              (uint8_t)text->ptr[i]);
	text->len = 0;
}

static void
add_annotation(struct output *output, const struct issue *issue, struct buffer *text)
{
	struct buffer *out = &output->text;
	[[gnu::cleanup(buffer_free)]] struct buffer path = {};
	uint64_t line = location_append_path(&path, &issue->location, output->working_directory);

	buffer_append_string(out, issue->is_allowed ? "::notice " : "::error ");
	if (path.len > 0) {
		buffer_append_string(out, "file=");
		escape_terminal(text, buffer_get_bytes(&path));
		move_percent_encoded(out, text, "%:,");
		buffer_printf(out, ",line=%" PRIu64 ",", line);
	}
	buffer_printf(out, "title=%s::", issue->title);
	location_append_message(text, issue);
	move_percent_encoded(out, text, "%");
	buffer_append_char(out, '\n');
}

static void
add_witness_statement(struct buffer *out, const struct summary *summary, struct buffer *text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer statement = {};

	messages_append_witness_statement(&statement, summary);
	if (summary->witnessing.is_proved)
		buffer_append_string(out, "::notice title=Witnessed::");
	text->len = 0;
	escape_terminal(text, buffer_get_bytes(&statement));
	move_percent_encoded(out, text, "%");
	buffer_append_char(out, '\n');
}

static void
write_github_report(struct issue_collector *collector, const struct issue_list *issues,
                    uint64_t omitted_count, const struct summary *summary)
{
	struct buffer *out = &collector->output->text;

	for (size_t i = 0; i < issues->count; i++)
		add_annotation(collector->output, &issues->items[i], &collector->scratch);
	add_witness_statement(out, summary, &collector->scratch);
	buffer_printf(out, "%s. ", messages_get_result(summary));
	format_verdict_counts(out, summary);
	buffer_append_string(out, ". ");
	format_count(out, issues->count + omitted_count, "exception");
	if (omitted_count > 0)
		buffer_printf(out, ", of which %" PRIu64 " are not shown", omitted_count);
	buffer_append_string(out, ". ");
	format_conclusion(out, summary);
	buffer_append_char(out, '\n');
}

struct sink *
report_open_github(struct output *output)
{
	return &issue_collector_new(sizeof(struct issue_collector), output, ANNOTATIONS_MAX,
	                            write_github_report)
	            ->sink;
}
