#include "audit/commands/contracts.h"

#include "audit/commands/command_output.h"
#include "audit/copy/destination.h"
#include "audit/render/diff.h"
#include "formats/base/escape.h"
#include "formats/mcp/contract.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "formats/policy/contract_lockfile.h"

struct contracts_command {
	struct sink sink;
	struct command_output output;
	struct tool_versions tool_versions;
	const char *lockfile_path;
	struct buffer diff;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct contracts_command *command = (struct contracts_command *)sink;

	tool_versions_add_entry(&command->tool_versions, checked,
	                        command->output.query.is_selected);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct contracts_command *command = (struct contracts_command *)sink;

	tool_versions_add_receipt(&command->tool_versions, receipt,
	                          command->output.query.is_selected);
}

static const char *
get_descriptor_state(const struct tool_version *version)
{
	if (verdict_is_failure(version->verdict))
		return "not shown";
	if (version->descriptor.ptr)
		return version->is_masked ? "masked" : "present";
	return version->has_contract_entry ? "withheld"
	       : version->contract.ptr     ? "not in the input"
	                                   : "never listed";
}

/* Converts the lines of command->diff in place to a list cell. */
static struct cell
make_diff_cell(struct contracts_command *command)
{
	for (size_t i = 0; i < command->diff.len; i++)
		if (command->diff.ptr[i] == '\n')
			command->diff.ptr[i] = LIST_ITEM_END;
	return LIST_CELL(buffer_get_bytes(&command->diff));
}

/* `previous` is the version of the same tool that precedes `version`, or nullptr. */
static void
print_version(struct contracts_command *command, const struct tool_version *version,
              const struct tool_version *previous)
{
	struct bytes contract = version->contract;

	if (contract.ptr && command->output.format == FORMAT_TEXT)
		contract.len = CONTRACT_SHORT_LEN;
	command->diff.len = 0;
	if (previous && command->output.format != FORMAT_TEXT)
		diff_append(&command->diff, previous, version);
	else
		diff_append_invisible_warning(&command->diff, version);
	if (command->output.format == FORMAT_TEXT && command->diff.len > 0 && !previous)
		command_output_add_note(&command->output, "Contract %.*s of tool %.*s: %.*s",
		                        BYTES_ARG(contract), BYTES_ARG(version->tool),
		                        (int)command->diff.len - 3, command->diff.ptr + 2);
	command_output_add_row(
	    &command->output,
	    (struct cell[]){STRING_CELL(verdict_is_failure(version->verdict)
	                                    ? verdict_get_name(version->verdict)
	                                    : "authentic"),
	                    cell_from_bytes(version->server), cell_from_bytes(version->tool),
	                    cell_from_bytes(contract), TIME_CELL(version->first_us),
	                    TIME_CELL(version->last_us), NUMBER_CELL(version->call_count),
	                    STRING_CELL(get_descriptor_state(version)),
	                    previous ? cell_from_bytes(previous->contract) : EMPTY_CELL,
	                    make_diff_cell(command), cell_from_bytes(version->descriptor)},
	    verdict_is_failure(version->verdict));
}

static void
print_versions(struct contracts_command *command)
{
	static const struct table_column columns[] = {
	    {"verdict", "Verdict", CELL_TEXT},
	    {"server", "Server", CELL_TEXT},
	    {"tool", "Tool", CELL_TEXT},
	    {"contract", "Contract", CELL_TEXT},
	    {"first_seen", "First seen", CELL_TIME},
	    {"last_seen", "Last seen", CELL_TIME},
	    {"calls", "Calls", CELL_NUMBER},
	    {"descriptor_state", "Descriptor", CELL_TEXT},
	    {"previous", nullptr, CELL_TEXT},
	    {"diff", nullptr, CELL_LIST},
	    {"descriptor", nullptr, CELL_TEXT},
	};
	static const struct table_schema schema = TABLE_SCHEMA("contracts", "contract", columns);
	const struct tool_version *previous = nullptr;

	command_output_begin_table(&command->output, &schema, nullptr);
	for (size_t i = 0; i < command->tool_versions.versions.count; i++) {
		const struct tool_version *version = command->tool_versions.sorted[i];

		if (previous && !tool_version_has_same_tool(previous, version))
			previous = nullptr;
		if (version->is_selected)
			print_version(command, version,
			              version->has_contract_entry ? previous : nullptr);
		if (version->has_contract_entry)
			previous = version;
	}
	table_end(&command->output.table);
}

/* Prints every change, so a change that was later reverted appears twice. */
static void
print_changes(struct contracts_command *command)
{
	struct buffer *out = &command->output.stream.text;

	for (size_t i = 0; i < command->tool_versions.observations.count; i++) {
		const struct contract_observation *observation =
		    &command->tool_versions.observations.items[i];

		if (!observation->previous || !observation->is_selected)
			continue;
		buffer_append_char(out, '\n');
		time_zone_format_time(command->output.table.zone, out, observation->time_us,
		                      TIME_STYLE_MILLISECONDS);
		buffer_printf(out, "  %.*s became %.*s  ", CONTRACT_SHORT_LEN,
		              observation->previous->contract.ptr, CONTRACT_SHORT_LEN,
		              observation->version->contract.ptr);
		escape_terminal(out, observation->version->server);
		buffer_append_string(out, " / ");
		escape_terminal(out, observation->version->tool);
		buffer_append_char(out, '\n');
		diff_append(out, observation->previous, observation->version);
		output_flush_if_full(&command->output.stream);
	}
}

/* The lockfile parser rejects NUL. A tool that is omitted for that reason fails every check. */
static bool
is_representable_in_lockfile(const struct tool_version *version)
{
	return !memchr(version->server.ptr, '\0', version->server.len) &&
	       !memchr(version->tool.ptr, '\0', version->tool.len);
}

/* Writes the most recently listed version of each selected tool to command->lockfile_path. */
static void
write_lockfile(struct contracts_command *command)
{
	AUTO_FREE struct tool_version **latest = memory_realloc(
	    nullptr, command->tool_versions.observations.count, sizeof(struct tool_version *));
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	struct error err;
	size_t count = 0, change_count = 0;

	for (size_t i = 0; i < command->tool_versions.observations.count; i++) {
		const struct contract_observation *observation =
		    &command->tool_versions.observations.items[i];

		if (!observation->is_selected ||
		    !is_representable_in_lockfile(observation->version))
			continue;
		if (count > 0 &&
		    tool_version_has_same_tool(latest[count - 1], observation->version))
			change_count += latest[--count] != observation->version;
		latest[count++] = observation->version;
	}
	json_t *contracts = json_array();

	for (size_t i = 0; i < count; i++)
		lockfile_append_contract(contracts, latest[i]->server, latest[i]->tool,
		                         latest[i]->contract);
	lockfile_write(&file, contracts);
	if (count == 0)
		command_output_report_error(
		    &command->output, "%s: not written: no tool descriptor matches the filters",
		    command->lockfile_path);
	else if (file.len > LOCKFILE_MAX_BYTES)
		command_output_report_error(
		    &command->output,
		    "%s: not written: lockfile size %zu bytes exceeds the limit of 16 MiB",
		    command->lockfile_path, file.len);
	else if (!destination_write(command->lockfile_path, buffer_get_bytes(&file), 0777, &err))
		command_output_report_error(&command->output, "%s", err.message);
	else
		command_output_add_note(
		    &command->output, "Wrote %s with the latest version of %zu tool%s.%s",
		    command->lockfile_path, count, count == 1 ? "" : "s",
		    change_count > 0
		        ? " Some descriptors changed within this evidence: review the changes."
		        : "");
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct contracts_command *command = (struct contracts_command *)sink;

	tool_versions_finish(&command->tool_versions);
	print_versions(command);
	if (command->output.format == FORMAT_TEXT)
		print_changes(command);
	if (command->lockfile_path && destination_is_copy_allowed(summary))
		write_lockfile(command);
	else if (command->lockfile_path)
		command_output_add_note(
		    &command->output,
		    "No lockfile was written: the evidence must pass verification.");
}

static bool
is_lockfile(const char *, struct bytes start)
{
	return bytes_contains(start, BYTES("\"" LOCKFILE_FORMAT_PREFIX));
}

static int
run_contracts(struct command_args *args)
{
	struct contracts_command command = {
	    .sink = {.entry = on_entry, .receipt = on_receipt, .end = on_end},
	    .tool_versions = tool_versions_init(),
	    .lockfile_path = options_get_value(&args->options, "write-lock")};
	struct error err;

	if (command.lockfile_path && strcmp(command.lockfile_path, "-") == 0)
		return usage_report_error("--write-lock: expected a file name, got -");
	if (command.lockfile_path &&
	    !destination_check_file(command.lockfile_path, &args->verify, is_lockfile, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	command_output_init(&command.output, args->format, args);
	int status = command_output_run(&command.output, &command.sink);

	tool_versions_free(&command.tool_versions);
	buffer_free(&command.diff);
	return status;
}

static const struct command_option option_table[] = {
    {"write-lock", "FILE",
     "Write the latest version of each tool to the lock file FILE, as a baseline for the check "
     "command.",
     .rejects_repeat = true},
    {},
};

const struct audit_command audit_contracts = {
    .command.name = "contracts",
    .command.summary = "List the versions of each tool descriptor, and their changes.",
    .command.usage = "[OPTION]... PATH...",
    .command.description =
        "Lists each version of each tool descriptor, when it was first and last seen, and its "
        "number of calls. A diff of each change follows, with invisible characters escaped.",
    .command.examples = "  ardyn-audit contracts --server crm store/\n"
                        "  ardyn-audit contracts --write-lock tools.lock.json reviewed-run/\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .prints_content = true,
    .run = run_contracts,
};
