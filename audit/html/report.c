#include "audit/html/report.h"

#include "audit/html/chart.h"
#include "audit/html/page.h"
#include "audit/render/diff.h"
#include "formats/base/program.h"
#include "formats/base/shell_quote.h"
#include "formats/mcp/contract.h"
#include "verify/report/messages.h"

constexpr size_t COMMAND_MAX_BYTES = 8 * KIB;
constexpr size_t STATEMENT_MAX_BYTES = 16 * KIB;
constexpr size_t NAME_DISPLAY_BYTES = 200;
constexpr size_t CHANGES_MAX_BYTES = 256 * KIB;
constexpr size_t DIFF_LINE_MAX_BYTES = 4 * KIB;
constexpr size_t CONCLUSION_CAUSES_MAX = 5;
/* The headings of the exceptions, and the four tables and the script that follow them. */
constexpr size_t RESERVED_BYTES = 5 * HTML_TABLE_MAX_BYTES;

struct report_writer {
	const struct report_data *data;
	const struct summary *summary;
	struct buffer *out;
	struct table table;
	struct buffer scratch;
};

static void
append_scratch_term(struct report_writer *writer, const char *term)
{
	page_append_term(writer->out, term, buffer_get_bytes(&writer->scratch), COMMAND_MAX_BYTES);
	writer->scratch.len = 0;
}

static void
append_overview(struct report_writer *writer, const struct overview_table *table)
{
	AUTO_FREE char *command =
	    table == &overview_heads
	        ? memory_printf("ardyn-audit heads")
	        : memory_printf("ardyn-audit stats --table %s", table->schema.name);

	buffer_printf(writer->out, "<h3>%s</h3>\n", table->title);
	table_begin(&writer->table, &table->schema);
	writer->table.listing_command = command;
	table->add_rows(&writer->table, &writer->data->overview);
	table_end(&writer->table);
}

static bool
is_contract_change(const struct contract_observation *observation)
{
	return observation->previous && observation->is_selected;
}

static uint64_t
count_changes(const struct tool_versions *tool_versions)
{
	uint64_t count = 0;

	for (size_t i = 0; i < tool_versions->observations.count; i++)
		count += is_contract_change(&tool_versions->observations.items[i]);
	return count;
}

static void
append_period(struct report_writer *writer, const char *term, int64_t from_us,
              const char *preposition, int64_t to_us)
{
	if (from_us != INT64_MIN) {
		buffer_append_string(&writer->scratch, "from ");
		time_zone_format_time(writer->table.zone, &writer->scratch, from_us,
		                      TIME_STYLE_SECONDS);
	}
	if (to_us != INT64_MAX) {
		buffer_printf(&writer->scratch, " %s ", preposition);
		time_zone_format_time(writer->table.zone, &writer->scratch, to_us,
		                      TIME_STYLE_SECONDS);
	}
	if (writer->scratch.len == 0)
		buffer_append_string(&writer->scratch, "all of the input");
	else
		buffer_printf(&writer->scratch, " (%s)", writer->table.zone->name);
	append_scratch_term(writer, term);
}

/* `label` has no plural form, so that it is correct for any `count`. */
static void
append_metric(struct report_writer *writer, uint64_t count, const char *label)
{
	buffer_append_string(writer->out, "<li><b>");
	page_append_count(writer->out, count);
	buffer_printf(writer->out, "</b> %s", label);
}

static void
append_metrics(struct report_writer *writer)
{
	const struct call_stats *stats = writer->data->overview.stats;
	uint64_t selected_count = 0;

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		selected_count += stats->verdicts[verdict];
	buffer_append_string(writer->out, "<ul class=metrics>");
	append_metric(writer, selected_count, selected_count == 1 ? "call" : "calls");
	append_metric(writer, call_stats_count_operations(stats, OPERATION_FAILED), "failed");
	append_metric(writer, stats->verdicts[VERDICT_UNKNOWN], "outcome unknown");
	append_metric(writer, stats->verdicts[VERDICT_INVALID] + stats->verdicts[VERDICT_UNTRUSTED],
	              "invalid or untrusted");
	append_metric(writer, writer->data->refusal_count, "refused");
	uint64_t change_count = count_changes(writer->data->tool_versions);
	uint64_t gap_count = writer->data->overview.log_index->coverage_gaps.count;

	append_metric(writer, change_count,
	              change_count == 1 ? "contract change" : "contract changes");
	append_metric(writer, gap_count,
	              gap_count == 1 ? "unrecorded period" : "unrecorded periods");
	buffer_append_string(writer->out, "</ul>");
}

static void
append_conclusion(struct report_writer *writer)
{
	const struct summary *summary = writer->summary;
	const struct filter *filter = writer->data->settings->filter;

	buffer_printf(writer->out, "<section id=conclusion class=%s><h2>%s</h2>\n<p>",
	              summary->exit_status == STATUS_PASSED       ? "passes"
	              : summary->exit_status == STATUS_INCOMPLETE ? "incomplete"
	                                                          : "fails",
	              messages_get_result(summary));
	format_conclusion(writer->out, summary);
	buffer_append_string(writer->out, "<p>");
	overview_append_completeness(writer->out, &writer->data->overview);
	buffer_append_string(writer->out, "<p id=statement>");
	messages_append_witness_statement(&writer->scratch, summary);
	page_append_text(writer->out, buffer_get_bytes(&writer->scratch), STATEMENT_MAX_BYTES);
	writer->scratch.len = 0;
	if (summary->classes & CLASS_FAIL)
		buffer_append_string(
		    writer->out, "<p><b>Evidence that failed verification is listed under "
		                 "Exceptions, regardless of filters. It is excluded from the call "
		                 "charts and tables, which may therefore be incomplete.</b>");
	buffer_append_string(writer->out, "<dl>");
	append_period(writer, "Period", filter->since_us, "until before", filter->until_us);
	filter_append_options(filter, &writer->scratch);
	buffer_append_string(&writer->scratch, writer->scratch.len == 0 ? "none" : "");
	append_scratch_term(writer, "Filters");
	buffer_append_string(writer->out, "</dl>");
	append_metrics(writer);
	issue_table_append_causes(writer->data->issues, writer->out, CONCLUSION_CAUSES_MAX);
	buffer_append_string(writer->out, "</section>\n");
}

static void
append_files(struct report_writer *writer, const char *title, const struct table_column columns[2],
             const struct file_detail_list *files, const char *listing_command)
{
	struct table_schema schema = {"files", "file", columns, 2};

	buffer_printf(writer->out, "<h3>%s</h3>\n", title);
	table_begin(&writer->table, &schema);
	writer->table.listing_command = listing_command;
	for (size_t i = 0; i < files->count; i++)
		table_add_row(&writer->table,
		              (struct cell[]){cell_from_bytes(files->items[i].source),
		                              cell_from_bytes(files->items[i].detail)},
		              false);
	table_end(&writer->table);
}

static void
append_hashes(struct report_writer *writer)
{
	static const struct table_column input_columns[] = {{"file", "File", CELL_TEXT},
	                                                    {"hash", "SHA-256", CELL_TEXT}};
	static const struct table_column skipped_columns[] = {{"file", "File", CELL_TEXT},
	                                                      {"reason", "Reason", CELL_TEXT}};

	if (writer->summary->skipped.count > 0)
		append_files(writer, "Skipped files", skipped_columns, &writer->summary->skipped,
		             "ardyn-verify --format json");
	append_files(writer, "Inputs", input_columns, &writer->summary->hashes, "sha256sum");
	append_overview(writer, &overview_heads);
}

static void
append_scope(struct report_writer *writer)
{
	const struct report_settings *settings = writer->data->settings;

	buffer_append_string(writer->out,
	                     "<p>The result above applies to the entire input. The counts apply to "
	                     "the period and the filters.<dl>");
	format_verdict_counts(&writer->scratch, writer->summary);
	append_scratch_term(writer, "Entire input");
	if (writer->summary->first_us <= writer->summary->last_us)
		append_period(writer, "Valid entries", writer->summary->first_us, "to",
		              writer->summary->last_us);
	page_append_term(writer->out, "Time zone", bytes_from_string(settings->zone->name),
	                 NAME_DISPLAY_BYTES);
	format_evidence_counts(&writer->scratch, writer->summary);
	if (writer->summary->skipped.count > 0) {
		buffer_append_string(&writer->scratch, ", ");
		format_count(&writer->scratch, writer->summary->skipped.count, "skipped file");
		buffer_append_string(&writer->scratch, " (see the appendix)");
	}
	append_scratch_term(writer, "Evidence");
	buffer_append_string(&writer->scratch, "ardyn-audit");
	for (char *const *argument = settings->arguments; *argument; argument++) {
		buffer_append_char(&writer->scratch, ' ');
		shell_append_quoted(&writer->scratch, bytes_from_string(*argument));
	}
	append_scratch_term(writer, "Command");
	buffer_append_string(&writer->scratch, "ardyn-audit " PROGRAM_VERSION ", at ");
	time_zone_format_time(writer->table.zone, &writer->scratch, settings->now_us,
	                      TIME_STYLE_SECONDS);
	append_scratch_term(writer, "Generated by");
	buffer_append_string(writer->out, "</dl>");
}

static void
append_allowances(struct report_writer *writer)
{
	const struct summary *summary = writer->summary;

	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1)
		if (summary->allowed_classes & bit)
			buffer_printf(&writer->scratch, "%s%s (%s)",
			              writer->scratch.len > 0 ? ", " : "",
			              issue_class_get_name(bit),
			              summary->classes & bit ? "needed" : "not needed");
	buffer_append_string(&writer->scratch, writer->scratch.len == 0 ? "none" : "");
	append_scratch_term(writer, "Allowed gaps");
}

static void
append_trust(struct report_writer *writer)
{
	static const struct table_column columns[] = {
	    {"key", "Key", CELL_TEXT},
	    {"trust_status", "Trust status", CELL_TEXT},
	    {"name", "Name in your trust file", CELL_TEXT},
	    {"entries", "Entries", CELL_NUMBER}};
	static const struct table_schema schema = TABLE_SCHEMA("signers", "signer", columns);
	const struct report_settings *settings = writer->data->settings;
	const struct map *signers = &writer->summary->signers;

	buffer_append_string(writer->out, "<dl>");
	for (size_t i = 0; i < settings->trust_paths.count; i++)
		buffer_printf(&writer->scratch, "%s%s", i > 0 ? ", " : "",
		              settings->trust_paths.items[i]);
	buffer_append_string(&writer->scratch,
	                     writer->scratch.len == 0 ? "the default trust file" : "");
	append_scratch_term(writer, "Trust files");
	format_count(&writer->scratch, settings->head_count, "head");
	for (size_t i = 0; i < settings->heads_paths.count; i++)
		buffer_printf(&writer->scratch, "%s%s", i > 0 ? ", " : " in ",
		              settings->heads_paths.items[i]);
	buffer_append_string(
	    &writer->scratch,
	    settings->head_count > 0
	        ? "; a head that is missing from the logs is listed as an exception"
	    : settings->witnesses_path
	        ? ", and the ledgers under Witnesses"
	        : ", so tampering by the holder of the signing key cannot be detected");
	append_scratch_term(writer, "Checked against");
	append_allowances(writer);
	buffer_append_string(writer->out, "</dl><h3>Signers</h3>\n");
	table_begin(&writer->table, &schema);
	writer->table.listing_command = "ardyn-verify";
	for (const struct signer *signer = map_get_first(signers); signer;
	     signer = map_get_next(signer))
		table_add_row(
		    &writer->table,
		    (struct cell[]){cell_from_bytes(map_get_key(signers, signer)),
		                    STRING_CELL(messages_get_trust_label(signer->trust_status)),
		                    STRING_CELL(signer->name), NUMBER_CELL(signer->entry_count)},
		    signer->trust_status != KEY_TRUSTED);
	table_end(&writer->table);
}

static void
append_reconciliation(struct report_writer *writer)
{
	append_overview(writer, &overview_stores);
	append_overview(writer, &overview_entries);
	append_overview(writer, &overview_reconciliation);
	append_overview(writer, &overview_verdicts);
}

static void
append_coverage_gaps(struct report_writer *writer)
{
	append_overview(writer, &overview_coverage_gaps);
}

static void
append_calls(struct report_writer *writer)
{
	const struct call_stats *stats = writer->data->overview.stats;

	if (stats->calls.count > 0) {
		chart_append(writer->out, stats, writer->data->settings->filter, writer->table.zone,
		             GROUP_BY_NONE);
		chart_append(writer->out, stats, writer->data->settings->filter, writer->table.zone,
		             GROUP_BY_TOOL);
	}
	append_overview(writer, &overview_calls);
}

static void
add_ledger_row(struct report_writer *writer, const struct ledger_summary *ledger)
{
	const struct witness_policy *policy = writer->summary->witnessing.options->policy;
	bool has_checkpoint = ledger->checkpoint_count > 0;

	for (int i = 0; i < policy->witness_count; i++)
		if (ledger->witnesses >> i & 1)
			buffer_printf(&writer->scratch, "%s%c", policy->witnesses[i].name,
			              LIST_ITEM_END);
	table_add_row(&writer->table,
	              (struct cell[]){STRING_CELL(ledger->origin),
	                              has_checkpoint ? TIME_CELL(ledger->from_us) : EMPTY_CELL,
	                              has_checkpoint ? TIME_CELL(ledger->to_us) : EMPTY_CELL,
	                              NUMBER_CELL(ledger->checkpoint_count),
	                              LIST_CELL(buffer_get_bytes(&writer->scratch))},
	              !has_checkpoint);
	writer->scratch.len = 0;
}

static void
append_witnesses(struct report_writer *writer)
{
	static const struct table_column columns[] = {{"origin", "Origin", CELL_TEXT},
	                                              {"from", "Witnessed from", CELL_TIME},
	                                              {"to", "To", CELL_TIME},
	                                              {"checkpoints", "Checkpoints", CELL_NUMBER},
	                                              {"witnesses", "Witnesses", CELL_LIST}};
	static const struct table_schema schema = TABLE_SCHEMA("ledgers", "ledger", columns);
	const struct witnessing_summary *witnessing = &writer->summary->witnessing;
	const struct report_settings *settings = writer->data->settings;
	const struct call_stats *stats = writer->data->overview.stats;

	if (!settings->witnesses_path) {
		buffer_append_string(writer->out, "<p class=none>No ledger was checked, because "
		                                  "<code>--witnesses</code> was not given.</p>\n");
		return;
	}
	buffer_append_string(writer->out, "<dl>");
	page_append_term(writer->out, "Witness policy", bytes_from_string(settings->witnesses_path),
	                 COMMAND_MAX_BYTES);
	cell_format_duration(&writer->scratch, (uint64_t)witnessing->options->max_delay_us);
	append_scratch_term(writer, "Maximum delay");
	buffer_append_string(writer->out, "</dl>");
	table_begin(&writer->table, &schema);
	writer->table.listing_command = "ardyn-verify --format json";
	for (size_t i = 0; i < witnessing->ledger_count; i++)
		add_ledger_row(writer, &witnessing->ledgers[i]);
	table_end(&writer->table);
	if (stats->calls.count > 0)
		chart_append_delays(writer->out, stats, settings->filter, writer->table.zone,
		                    witnessing->options->max_delay_us);
}

static void
append_change(struct report_writer *writer, const struct contract_observation *observation,
              size_t max_len)
{
	buffer_append_string(writer->out, "<h3>");
	page_append_text(writer->out, observation->version->server, NAME_DISPLAY_BYTES);
	buffer_append_string(writer->out, " / ");
	page_append_text(writer->out, observation->version->tool, NAME_DISPLAY_BYTES);
	buffer_append_string(writer->out, "</h3><p>At ");
	time_zone_format_time(writer->table.zone, writer->out, observation->time_us,
	                      TIME_STYLE_SECONDS);
	buffer_printf(
	    writer->out,
	    ", <code>%.*s</code> became <code>%.*s</code>. Calls under the new contract: ",
	    CONTRACT_SHORT_LEN, observation->previous->contract.ptr, CONTRACT_SHORT_LEN,
	    observation->version->contract.ptr);
	page_append_count(writer->out, observation->version->call_count);
	buffer_append_string(writer->out, ".<pre class=diff>");
	diff_append(&writer->scratch, observation->previous, observation->version);
	struct bytes rest = buffer_get_bytes(&writer->scratch), line;

	while (writer->out->len < max_len && bytes_split(&rest, '\n', &line)) {
		buffer_printf(writer->out, "<span class=%s>",
		              line.ptr[0] == '-'   ? "removed"
		              : line.ptr[0] == '+' ? "added"
		                                   : "remark");
		page_append_text(writer->out, line, DIFF_LINE_MAX_BYTES);
		buffer_append_string(writer->out, "</span>");
	}
	buffer_append_string(writer->out, "</pre>\n");
	page_append_omitted_notice(writer->out, rest.len, "more bytes of this change",
	                           "<code>ardyn-audit contracts</code>");
	writer->scratch.len = 0;
}

/*
 * Lists descriptors with invisible characters. One that was poisoned from the start has no change.
 */
static void
append_invisible_character_table(struct report_writer *writer)
{
	static const struct table_column columns[] = {{"server", "Server", CELL_TEXT},
	                                              {"tool", "Tool", CELL_TEXT},
	                                              {"contract", "Contract", CELL_TEXT},
	                                              {"remark", "Warning", CELL_TEXT}};
	static const struct table_schema schema = TABLE_SCHEMA("hidden", "hidden", columns);
	const struct tool_versions *tool_versions = writer->data->tool_versions;

	buffer_append_string(writer->out, "<h3>Descriptors with invisible characters</h3>\n");
	table_begin(&writer->table, &schema);
	writer->table.listing_command = "ardyn-audit contracts";
	for (size_t i = 0; i < tool_versions->versions.count; i++) {
		const struct tool_version *version = tool_versions->sorted[i];

		if (version->is_selected)
			diff_append_invisible_warning(&writer->scratch, version);
		if (writer->scratch.len == 0)
			continue;
		struct bytes remark = bytes_trim(bytes_skip(buffer_get_bytes(&writer->scratch), 1));
		struct bytes contract = {version->contract.ptr, CONTRACT_SHORT_LEN};

		table_add_row(&writer->table,
		              (struct cell[]){cell_from_bytes(version->server),
		                              cell_from_bytes(version->tool),
		                              cell_from_bytes(contract), cell_from_bytes(remark)},
		              false);
		writer->scratch.len = 0;
	}
	table_end(&writer->table);
}

static void
append_contracts(struct report_writer *writer)
{
	const struct tool_versions *tool_versions = writer->data->tool_versions;
	size_t max_len = writer->out->len + CHANGES_MAX_BYTES;
	uint64_t remaining_count = count_changes(tool_versions);

	if (remaining_count == 0)
		buffer_append_string(
		    writer->out,
		    "<p class=none>No valid entry records a change to a tool descriptor.</p>\n");
	for (size_t i = 0; i < tool_versions->observations.count && writer->out->len < max_len;
	     i++) {
		if (is_contract_change(&tool_versions->observations.items[i])) {
			append_change(writer, &tool_versions->observations.items[i], max_len);
			remaining_count--;
		}
	}
	page_append_omitted_notice(writer->out, remaining_count, "more changes",
	                           "<code>ardyn-audit contracts</code>");
	append_invisible_character_table(writer);
}

static void
append_refusals(struct report_writer *writer)
{
	buffer_append_string(writer->out,
	                     "<p>Messages that the recorder rejected and did not forward.</p>\n");
	buffer_append(writer->out, writer->data->refusal_table);
}

static void
append_exceptions(struct report_writer *writer)
{
	buffer_append_string(
	    writer->out,
	    "<p>Every finding, every receipt that fails verification, and each selected receipt "
	    "that is not SUPPORTED.</p>\n");
	size_t used_bytes = writer->out->len + RESERVED_BYTES;

	issue_table_append_items(writer->data->issues, writer->out,
	                         used_bytes < PAGE_MAX_BYTES ? PAGE_MAX_BYTES - used_bytes : 0);
}

static void
append_limitations(struct report_writer *writer)
{
	buffer_append_string(
	    writer->out,
	    "<ul><li>That a tool did what it reported. SUPPORTED means that the holder of a "
	    "trusted "
	    "key recorded this request and this successful reply."
	    "<li>That every call went through a recorder. A call that bypassed the recorder is not "
	    "in the evidence.");
	if (writer->summary->witnessing.is_period_covered)
		buffer_append_string(writer->out,
		                     "<li>That no call was deleted or fabricated before its "
		                     "witness time, or that the key "
		                     "holder has no other origin than those in the witness policy."
		                     "<li>That actors are accurate, or timestamps more accurate "
		                     "than the witness delay. "
		                     "They come from the recorder's settings and clock.");
	else
		buffer_append_string(writer->out, "<li>That the newest logs or entire stores were "
		                                  "not omitted, or that the key holder "
		                                  "did not tamper with them. Only witnesses or "
		                                  "previously saved heads detect that."
		                                  "<li>That timestamps and actors are accurate. "
		                                  "They come from the recorder's clock and "
		                                  "settings.");
	buffer_append_string(
	    writer->out,
	    "<li>What withheld content or a masked value was."
	    "<li>Whether the calls were authorized, or met any law, standard or contract."
	    "<li>That this page is unchanged. It is not signed: to reproduce it, run the command "
	    "under Scope on inputs with the hashes in the appendix.</ul>\n");
}

void
html_report_write(struct output *page, const struct report_data *data)
{
	static const struct {
		const char *id, *title;
		void (*append)(struct report_writer *writer);
	} sections[] = {
	    {"scope", "Scope", append_scope},
	    {"calls", "Calls", append_calls},
	    {"witnesses", "Witnesses", append_witnesses},
	    {"trust", "Signers, heads and allowed gaps", append_trust},
	    {"reconciliation", "Reconciliation", append_reconciliation},
	    {"limits", "What the evidence cannot show", append_limitations},
	    {"contracts", "Contract changes", append_contracts},
	    {"refusals", "Refusals", append_refusals},
	    {"exceptions", "Exceptions", append_exceptions},
	    {"unrecorded", "Unrecorded periods", append_coverage_gaps},
	    {"hashes", "Appendix: files and hashes", append_hashes},
	};
	struct report_writer writer = {
	    .data = data,
	    .summary = data->overview.summary,
	    .out = &page->text,
	    .table = {.output = page, .format = FORMAT_HTML, .zone = data->settings->zone}};

	page_begin(writer.out, "Audit of MCP tool calls");
	buffer_append_string(writer.out, "<h1>Audit of MCP tool calls</h1>\n");
	append_conclusion(&writer);
	buffer_append_string(writer.out, "<nav>");
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		buffer_printf(writer.out, "<a href=\"#%s\">%s</a>\n", sections[i].id,
		              sections[i].title);
	buffer_append_string(writer.out, "</nav>\n");
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		buffer_printf(writer.out, "<section id=%s><h2>%s</h2>\n", sections[i].id,
		              sections[i].title);
		sections[i].append(&writer);
		buffer_append_string(writer.out, "</section>\n");
	}
	page_end(writer.out);
	buffer_free(&writer.scratch);
}
