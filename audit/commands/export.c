#include "audit/commands/export.h"

#include <unistd.h>

#include "audit/commands/command_output.h"
#include "audit/copy/destination.h"
#include "audit/query/receipt_lookup.h"
#include "audit/render/json_printer.h"
#include "formats/evidence/document.h"
#include "formats/evidence/limits.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

struct export_command {
	struct sink sink;
	struct command_output output;
	const struct command_args *args;
	struct receipt_lookup lookup;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct export_command *command = (struct export_command *)sink;

	receipt_lookup_add_entry(&command->lookup, &command->output.query, checked);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct export_command *command = (struct export_command *)sink;

	receipt_lookup_add_receipt(&command->lookup, &command->output.query, receipt);
}

static void
write_document(struct export_command *command, struct owned_receipt *owned)
{
	const char *output_option = options_get_value(&command->args->options, "output");
	const char *path = output_option ? output_option : "-";
	[[gnu::cleanup(buffer_free)]] struct buffer document = {}, ascii = {};
	struct error err;

	if (options_get_value(&command->args->options, "withhold")) {
		owned->call->entry.content = NO_BYTES;
		if (owned->outcome)
			owned->outcome->entry.content = NO_BYTES;
	}
	document_write(&document, &owned->call->entry,
	               owned->outcome ? &owned->outcome->entry : nullptr);
	/* The ASCII form has the same verification result, and is safe to print on a terminal. */
	json_printer_append_ascii_json(&ascii, buffer_get_bytes(&document));
	/* Escapes take up to six times the space, which can exceed the verifier's entry limit. */
	bool is_escaped = ascii.len <= ENTRY_MAX_BYTES;

	if (!is_escaped && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		command_output_report_error(
		    &command->output,
		    "receipt %s is too large for a terminal (%zu bytes); use -o FILE",
		    command->args->id, document.len);
	else if (!destination_write(path, buffer_get_bytes(is_escaped ? &ascii : &document), 0600,
	                            &err))
		command_output_report_error(&command->output, "%s", err.message);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct export_command *command = (struct export_command *)sink;

	if (receipt_lookup_get_error(&command->lookup)) {
		command_output_report_error(&command->output, "%s: %s", command->args->id,
		                            receipt_lookup_get_error(&command->lookup));
		return;
	}
	command_output_verify_standalone(&command->output, &command->lookup.owned);
	/* A receipt from a tampered log could pass verification as a standalone document. */
	if (command->output.fails_standalone || !destination_is_copy_allowed(summary))
		command_output_add_note(&command->output, NOTHING_WRITTEN);
	else
		write_document(command, &command->lookup.owned);
}

static int
run_export(struct command_args *args)
{
	struct export_command command = {
	    .sink = {.entry = on_entry, .receipt = on_receipt, .end = on_end}, .args = args};
	const char *path = options_get_value(&args->options, "output");
	struct error err;

	if (!receipt_lookup_init(&command.lookup, args->id, &err))
		return usage_report_error("%s", err.message);
	if (path && !destination_check_file(path, &args->verify, nullptr, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	command_output_init(&command.output, FORMAT_TEXT, args);
	command.output.is_raw = true;
	int status = command_output_run(&command.output, &command.sink);

	receipt_lookup_free(&command.lookup);
	return status;
}

static const struct command_option option_table[] = {
    {"output", "FILE", "Write to the new file FILE instead of standard output.", .short_name = 'o',
     .rejects_repeat = true},
    {"withhold", nullptr, .help = "Omit the request and the reply."},
    {},
};

const struct audit_command audit_export = {
    .command.name = "export",
    .command.summary = "Export one receipt as a standalone, verifiable document.",
    .command.usage = "[OPTION]... ID PATH...",
    .command.description =
        "Writes one receipt as a receipt document. Nothing is exported if verification fails.",
    .command.examples = "  ardyn-audit export 3f9a21c4-17 store/ > receipt.json\n",
    .command.sections = {{.options = option_table}, PERIOD_SECTIONS, VERIFY_SECTION},
    .command.run = command_line_run_command,
    .has_id_operand = true,
    .prints_content = true,
    .run = run_export,
};
