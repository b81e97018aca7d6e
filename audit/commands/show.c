#include "audit/commands/show.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "audit/commands/command_output.h"
#include "audit/query/receipt_lookup.h"
#include "audit/query/tool_versions.h"
#include "audit/render/json_printer.h"
#include "audit/render/receipt_row.h"
#include "audit/render/verify_script.h"
#include "formats/base/escape.h"
#include "formats/os/usage.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"

struct show_command {
	struct sink sink;
	struct command_output output;
	const struct command_args *args;
	struct receipt_lookup lookup;
	struct tool_versions tool_versions;
	struct buffer scratch;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct show_command *command = (struct show_command *)sink;

	receipt_lookup_add_entry(&command->lookup, &command->output.query, checked);
	tool_versions_add_entry(&command->tool_versions, checked, true);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct show_command *command = (struct show_command *)sink;

	receipt_lookup_add_receipt(&command->lookup, &command->output.query, receipt);
}

static void
print_field(struct show_command *command, const char *label, struct bytes value)
{
	if (!value.ptr)
		return;
	buffer_printf(&command->output.stream.text, "%-12s", label);
	escape_terminal(&command->output.stream.text, value);
	buffer_append_char(&command->output.stream.text, '\n');
}

static void
print_scratch_field(struct show_command *command, const char *label)
{
	print_field(command, label, buffer_get_bytes(&command->scratch));
	command->scratch.len = 0;
}

static void
print_heading(struct show_command *command, const char *heading)
{
	buffer_append_char(&command->output.stream.text, '\n');
	output_append_coloured(&command->output.stream, COLOUR_BOLD, heading);
}

static void
print_verdict(struct show_command *command, const struct receipt *receipt)
{
	struct bytes key = receipt_get_record(receipt)->key;
	const char *signer =
	    key_entries_get_name(trust_find_key(&command->args->verify.trust, key));
	struct receipt_id id = receipt_format_id(receipt);

	print_field(command, "Receipt", bytes_from_string(id.text));
	buffer_printf(&command->scratch, "%s: ", receipt_get_verdict_label(receipt));
	explain_receipt(&command->scratch, receipt);
	print_scratch_field(command, "Verdict");
	buffer_printf(&command->scratch, "%.*s (%s%s%s)", BYTES_ARG(key), signer ? signer : "",
	              signer ? ", " : "", messages_get_trust_label(receipt->trust_status));
	print_scratch_field(command,
	                    receipt->verdict == VERDICT_INVALID ? "Claimed key" : "Signer");
	format_location(&command->scratch, &receipt->location);
	print_scratch_field(command, "Source");
}

static void
print_witness_time(struct show_command *command, const struct receipt *receipt)
{
	int64_t call_us = receipt_get_record(receipt)->time_us;

	if (receipt->witnessed_us == NOT_WITNESSED_US) {
		print_field(command, "Witnessed", BYTES("no"));
		return;
	}
	time_zone_format_time(command->output.table.zone, &command->scratch, receipt->witnessed_us,
	                      TIME_STYLE_OFFSET);
	if (receipt->witnessed_us > call_us) {
		buffer_append_string(&command->scratch, ", ");
		cell_format_duration(&command->scratch,
		                     (uint64_t)(receipt->witnessed_us - call_us));
		buffer_append_string(&command->scratch, " after the call");
	}
	print_scratch_field(command, "Witnessed");
}

static void
print_records(struct show_command *command, const struct receipt *receipt)
{
	const struct record *call = receipt_get_record(receipt);
	const struct record *outcome = receipt->outcome ? &receipt->outcome->entry.record : nullptr;
	const struct {
		const char *label;
		struct bytes value;
	} fields[] = {
	    {"Server", call->server},
	    {"Tool", call->tool},
	    {"Actor", call->actor},
	    {"Effect", call->effect_class},
	    {"Capability", call->capability},
	    {"Client", call->client},
	    {"Server info", call->server_info},
	    {"Transport", call->transport},
	    {"Endpoint", call->endpoint},
	    {"Protocol", call->protocol},
	    {"Session", call->session},
	    {"Labels", command->lookup.labels},
	    {"Contract", call->contract},
	    {"Task", outcome ? outcome->task : NO_BYTES},
	};

	time_zone_format_time(command->output.table.zone, &command->scratch, call->time_us,
	                      TIME_STYLE_OFFSET);
	print_scratch_field(command, "Time");
	if (command->args->verify.witnesses_path)
		print_witness_time(command, receipt);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		print_field(command, fields[i].label, fields[i].value);
	if (!outcome)
		return;
	buffer_append_string(&command->scratch, operation_to_string(outcome->operation));
	if (outcome->reason.ptr) {
		buffer_append_string(&command->scratch, ": ");
		buffer_append(&command->scratch, outcome->reason);
	}
	if (outcome->http_status.is_present)
		buffer_printf(&command->scratch, ", HTTP %" PRIu64, outcome->http_status.value);
	if (outcome->duration_us.is_present) {
		buffer_append_string(&command->scratch, ", after ");
		cell_format_duration(&command->scratch, outcome->duration_us.value);
	}
	print_scratch_field(command, "Outcome");
}

static void
print_body(struct show_command *command, const char *heading, const struct checked_entry *checked)
{
	struct buffer *out = &command->output.stream.text;

	print_heading(command, heading);
	if (!checked || !checked->entry.record.body_digest.ptr) {
		buffer_append_string(out, ": not recorded\n");
		return;
	}
	buffer_append_string(out, checked->is_withheld ? " (withheld, " : " (");
	format_count(out, checked->entry.record.body_bytes, "byte");
	if (checked->entry.record.body_masked > 0) {
		buffer_append_string(out, ", ");
		format_count(out, checked->entry.record.body_masked, "masked value");
	}
	buffer_append_string(out, ")\n");
	if (checked->entry.content.ptr)
		json_printer_print(&command->output.stream, checked->entry.content);
}

static void
print_descriptor(struct show_command *command, const struct receipt *receipt,
                 const struct tool_version *version)
{
	struct buffer *out = &command->output.stream.text;

	print_heading(command, "Tool descriptor at the time of the call");
	if (version && version->descriptor.ptr) {
		buffer_append_string(out, version->is_masked ? " (with masked values)\n" : "\n");
		json_printer_print(&command->output.stream, version->descriptor);
	} else if (version) {
		buffer_append_string(out, ": withheld\n");
	} else {
		buffer_append_string(out, receipt_get_record(receipt)->contract.ptr
		                              ? ": no valid entry in the input contains it\n"
		                              : ": none was recorded before this call\n");
	}
}

static void
print_receipt_text(struct show_command *command, const struct receipt *receipt,
                   const struct tool_version *version)
{
	bool fails = verdict_is_failure(receipt->verdict);

	command->output.has_tables = true;
	print_verdict(command, receipt);
	if (fails && !options_get_value(&command->args->options, "unverified")) {
		command_output_add_note(&command->output,
		                        "The content is hidden because this receipt failed "
		                        "verification; --unverified shows it.");
		return;
	}
	if (fails)
		print_heading(
		    command,
		    "UNVERIFIED. The following data failed verification: do not rely on it.\n");
	print_records(command, receipt);
	print_body(command, fails ? "UNVERIFIED request" : "Request", receipt->call);
	print_body(command, fails ? "UNVERIFIED reply" : "Reply", receipt->outcome);
	if (!fails)
		print_descriptor(command, receipt, version);
}

static void
print_receipt_row(struct show_command *command, const struct receipt *receipt,
                  const struct tool_version *version)
{
	static const struct table_column extra_columns[] = {{"signer", nullptr, CELL_TEXT},
	                                                    {"request", nullptr, CELL_TEXT},
	                                                    {"reply", nullptr, CELL_TEXT},
	                                                    {"descriptor", nullptr, CELL_TEXT}};
	struct receipt_row row = {};
	bool fails = verdict_is_failure(receipt->verdict);

	command_output_begin_table(
	    &command->output,
	    receipt_row_build_schema(&row, extra_columns, COUNT_OF(extra_columns), false), nullptr);
	struct cell *cells = row.extra_cells;

	receipt_row_fill(&row, receipt, command->output.format);
	cells[0] = cell_from_bytes(receipt_get_record(receipt)->key);
	if (!fails || options_get_value(&command->args->options, "unverified")) {
		cells[1] =
		    receipt->call ? cell_from_bytes(receipt->call->entry.content) : EMPTY_CELL;
		cells[2] = receipt->outcome ? cell_from_bytes(receipt->outcome->entry.content)
		                            : EMPTY_CELL;
		cells[3] = version && !fails ? cell_from_bytes(version->descriptor) : EMPTY_CELL;
	}
	command_output_add_row(&command->output, row.cells, fails);
	table_end(&command->output.table);
	receipt_row_free(&row);
}

/* Returns true if jq can read location->source directly, and its name is safe to print. */
static bool
is_plain_file(const struct source_location *location)
{
	struct stat status;

	for (size_t i = 0; i < location->source.len; i++)
		if (location->source.ptr[i] < ' ' || location->source.ptr[i] > '~')
			return false;
	if (location->outer_len != location->source.len ||
	    bytes_equal_string(location->source, "-") || stat(location->source.ptr, &status) != 0 ||
	    !S_ISREG(status.st_mode))
		return false;
	FILE *file = fopen(location->source.ptr, "rbe");
	bool is_plain = file && fgetc(file) == '{';

	if (file)
		fclose(file);
	return is_plain;
}

static void
on_end(struct sink *sink, const struct summary *)
{
	struct show_command *command = (struct show_command *)sink;
	const struct receipt *receipt = &command->lookup.owned.receipt;

	if (receipt_lookup_get_error(&command->lookup)) {
		command_output_report_error(&command->output, "%s: %s", command->args->id,
		                            receipt_lookup_get_error(&command->lookup));
		return;
	}
	command_output_verify_standalone(&command->output, &command->lookup.owned);
	const struct tool_version *version =
	    tool_versions_find(&command->tool_versions, receipt_get_record(receipt));

	if (command->output.is_raw)
		verify_script_write(&command->output.stream.text, receipt,
		                    is_plain_file(&receipt->location));
	else if (command->output.format == FORMAT_TEXT)
		print_receipt_text(command, receipt, version);
	else
		print_receipt_row(command, receipt, version);
}

static int
run_show(struct command_args *args)
{
	struct show_command command = {
	    .sink = {.entry = on_entry, .receipt = on_receipt, .end = on_end},
	    .args = args,
	    .tool_versions = tool_versions_init()};
	bool as_script = options_get_value(&args->options, "reperform") != nullptr;
	struct error err;

	if (!receipt_lookup_init(&command.lookup, args->id, &err))
		return usage_report_error("%s", err.message);
	if (as_script && options_get_value(&args->options, "format"))
		return usage_report_error("--reperform cannot be combined with --format");
	command_output_init(&command.output, args->format, args);
	command.output.is_raw = as_script;
	int status = command_output_run(&command.output, &command.sink);

	receipt_lookup_free(&command.lookup);
	tool_versions_free(&command.tool_versions);
	buffer_free(&command.scratch);
	return status;
}

static const struct command_option option_table[] = {
    {"reperform", nullptr,
     .help = "Print a shell script that verifies the receipt with only openssl, jq and sha256sum."},
    {"unverified", nullptr,
     .help = "Show the content of a receipt that fails verification, marked UNVERIFIED."},
    {},
};

const struct audit_command audit_show = {
    .command.name = "show",
    .command.summary = "Show one receipt with its request, reply and tool descriptor.",
    .command.usage = "[OPTION]... ID PATH...",
    .command.description = "Verifies the signatures of one receipt and shows it. ID is LOG-SEQ, "
                           "where LOG may be an unambiguous prefix of the log id.",
    .command.examples =
        "  ardyn-audit show 3f9a21c4-17 q4.tar.gz\n"
        "  ardyn-audit show --reperform 3f9a21c4-17 store/ > check.sh && sh check.sh\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         PERIOD_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .has_id_operand = true,
    .prints_content = true,
    .run = run_show,
};
