#include "audit/commands/heads.h"

#include "audit/commands/command_output.h"
#include "audit/copy/destination.h"
#include "audit/render/overview.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

struct heads_command {
	struct sink sink;
	struct command_output output;
	const char *output_path; /* nullptr for standard output */
};

static size_t
count_selected_logs(const struct log_index *log_index)
{
	size_t log_count = 0;

	for (size_t i = 0; i < log_index->count; i++)
		log_count += log_index_is_selected(log_index, log_index->sorted[i]);
	return log_count;
}

static void
write_heads_file(struct heads_command *command, const struct overview *overview)
{
	struct output file = {.fd = -1};
	struct table table = {
	    .output = &file, .format = FORMAT_JSON, .zone = command->output.table.zone};
	struct error err;

	buffer_append_char(&file.text, '{');
	table_begin(&table, &overview_heads.schema);
	overview_heads.add_rows(&table, overview);
	table_end(&table);
	buffer_append_string(&file.text, "\"exit\":0}\n");
	if (destination_write(command->output_path, buffer_get_bytes(&file.text), 0777, &err))
		command_output_add_note(&command->output, "Wrote %s.", command->output_path);
	else
		command_output_report_error(&command->output, "%s", err.message);
	buffer_free(&file.text);
}

/* After a failure the output has no `heads` member, so --heads rejects a redirected copy of it. */
static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct heads_command *command = (struct heads_command *)sink;
	struct command_output *output = &command->output;
	struct overview overview = {.log_index = &output->query.log_index, .summary = summary};

	if (command_output_get_evidence_status(output, summary) != STATUS_PASSED) {
		command_output_add_note(
		    output, "No heads were written: the evidence must pass verification.");
	} else if (count_selected_logs(overview.log_index) == 0) {
		command_output_report_error(output,
		                            "no heads were written: no log matches the filters");
	} else if (command->output_path) {
		write_heads_file(command, &overview);
	} else {
		command_output_begin_table(output, &overview_heads.schema, nullptr);
		overview_heads.add_rows(&output->table, &overview);
		table_end(&output->table);
	}
}

static int
run_heads(struct command_args *args)
{
	struct heads_command command = {.sink = {.end = on_end},
	                                .output_path = options_get_value(&args->options, "output")};
	enum table_format format =
	    options_get_value(&args->options, "format") ? args->format : FORMAT_JSON;
	struct error err;

	if (command.output_path && strcmp(command.output_path, "-") == 0)
		command.output_path = nullptr;
	if (command.output_path && format != FORMAT_JSON)
		return usage_report_error("--output requires --format json");
	if (command.output_path &&
	    !destination_check_file(command.output_path, &args->verify, nullptr, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	/* A head does not depend on content. */
	args->verify.engine.compares_withheld_content = false;
	command_output_init(&command.output, command.output_path ? FORMAT_TEXT : format, args);
	return command_output_run(&command.output, &command.sink);
}

static const struct command_option option_table[] = {
    {"output", "FILE", "Write to the new file FILE instead of standard output.", .short_name = 'o',
     .rejects_repeat = true},
    {},
};

const struct audit_command audit_heads = {
    .command.name = "heads",
    .command.summary = "Save each log's last entry, to detect later tampering.",
    .command.usage = "[OPTION]... PATH...",
    .command.description =
        "Prints the last entry of each log, by default as the JSON that --heads reads. Store it "
        "where the recorder's owner cannot modify it: a later copy that is missing one of these "
        "entries or logs then fails verification. No heads are written if verification fails.",
    .command.examples = "  ardyn-audit heads -o heads.json store/\n"
                        "  ardyn-verify --heads heads.json --allow partial,unknown store/\n",
    .command.sections =
        {{.options = option_table}, FORMAT_SECTION, PERIOD_SECTIONS, LABEL_SECTION, VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_heads,
};
