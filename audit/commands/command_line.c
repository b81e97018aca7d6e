#include "audit/commands/command_line.h"

#include <strings.h>
#include <unistd.h>

#include "audit/commands/system_time_zone.h"
#include "audit/query/time_parse.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

static bool
parse_format(const struct command_option *, char *value, void *field, struct error *err)
{
	static const char *const names[] = {"text", "json", "jsonl", "csv"};
	enum table_format *format = field;

	for (*format = FORMAT_TEXT; *format <= FORMAT_CSV; ++*format)
		if (strcasecmp(value, names[*format]) == 0)
			return true;
	return FAIL(err, "--format: \"%s\" is not one of text, json, jsonl and csv", value);
}

static bool
parse_zone(const struct command_option *, char *value, void *field, struct error *err)
{
	return system_time_zone_load(field, value, err);
}

static bool
parse_label(const struct command_option *option, char *value, void *field, struct error *err)
{
	if (!strchr(value, '='))
		return FAIL(err, "--%s: expected KEY=VALUE, got \"%s\"", option->name, value);
	*LIST_APPEND((struct glob_list *)field) = value;
	return true;
}

static bool
parse_glob(const struct command_option *, char *value, void *field, struct error *)
{
	*LIST_APPEND((struct glob_list *)field) = value;
	return true;
}

static bool
parse_verdicts(const struct command_option *, char *value, void *field, struct error *err)
{
	return filter_add_verdicts(field, value, err);
}

static bool
parse_operations(const struct command_option *, char *value, void *field, struct error *err)
{
	return filter_add_operations(field, value, err);
}

static bool
parse_search(const struct command_option *option, char *value, void *field, struct error *err)
{
	struct filter *filter = field;
	bool is_literal = strcmp(option->name, "grep") == 0;
	struct search_pattern *pattern = search_pattern_new(
	    value, is_literal ? PATTERN_LITERAL_IGNORE_CASE : PATTERN_REGEX_IGNORE_CASE, err);

	if (pattern)
		*LIST_APPEND(&filter->searches) =
		    (struct content_search){pattern, option->name, value};
	return pattern != nullptr;
}

const struct command_option format_option_table[] = {
    {"format", "FORMAT", "Output format.", OPTION_PARSER(parse_format, struct command_args, format),
     .choices = "text, json, jsonl, csv"},
    {},
};

const struct command_option zone_option_table[] = {
    {"tz", "ZONE",
     "Time zone for parsing and printing times: UTC (default), local, an IANA name such as "
     "Asia/Tokyo, or an offset such as +09:00.",
     OPTION_PARSER(parse_zone, struct command_args, zone)},
    {},
};

const struct command_option period_option_table[] = {
    {"since", "TIME",
     .help = "Start of the period, inclusive: 2026-12-01, \"2026-12-01 02:00\", an RFC 3339 "
             "timestamp, today, yesterday, or a duration before now such as 24h. With --witnesses, "
             "the ledger must cover the period."},
    {"until", "TIME",
     .help = "End of the period, exclusive. A date without a time means the start of that day."},
    {"now", "TIME",
     .help =
         "Use TIME as the current time: for relative times, for the age of the last checkpoint, "
         "and for a policy's maximum age and waivers.",
     .rejects_repeat = true},
    {},
};

const struct command_option label_option_table[] = {
    {"label", "KEY=GLOB", "Select logs that have this label. Repeatable; all labels must match.",
     OPTION_PARSER(parse_label, struct command_args, filter.labels)},
    {},
};

const struct command_option name_option_table[] = {
    {"server", "GLOB", "Select this server. Repeatable.",
     OPTION_PARSER(parse_glob, struct command_args, filter.servers)},
    {"tool", "GLOB", "Select this TOOL or SERVER/TOOL. Repeatable.",
     OPTION_PARSER(parse_glob, struct command_args, filter.tools)},
    {"actor", "GLOB",
     "Select this actor, such as os:ci or user:*. A name without a prefix matches any prefix. "
     "Repeatable.",
     OPTION_PARSER(parse_glob, struct command_args, filter.actors)},
    {},
};

const struct command_option search_option_table[] = {
    {"verdict", "NAME,...", "Select receipts with these verdicts.",
     OPTION_PARSER(parse_verdicts, struct command_args, filter),
     .choices = "supported, partial, unknown, untrusted, invalid"},
    {"operation", "NAME,...", "Select calls with these outcomes.",
     OPTION_PARSER(parse_operations, struct command_args, filter),
     .choices = "succeeded, failed, input_required, unknown"},
    {"grep", "TEXT",
     "Select entries whose decoded content contains TEXT, ignoring case. Repeatable.",
     OPTION_PARSER(parse_search, struct command_args, filter)},
    {"regex", "PATTERN", "Like --grep, with a regular expression. Repeatable.",
     OPTION_PARSER(parse_search, struct command_args, filter)},
    {},
};

bool
command_line_get_time(const struct command_args *args, const char *name, int64_t *time_us,
                      struct error *err)
{
	const char *text = options_get_value(&args->options, name);
	struct time_zone zone = args->zone;

	if (!text || time_parse(&zone, text, args->now_us, time_us, err))
		return true;
	error_add_prefix(err, "--%s", name);
	return false;
}

/* Checks the operands, and parses the times, which depend on --tz and --now. */
static bool
finish_parsing(const struct audit_command *command, struct command_args *args, struct error *err)
{
	if (!command->command.subcommands && args->options.operand_count <= command->has_id_operand)
		return FAIL(err,
		            "missing operand: expected %sat least one log, directory or archive, "
		            "or - for standard input",
		            command->has_id_operand ? "a receipt id and " : "");
	if (command->has_id_operand) {
		args->id = *args->options.operands++;
		args->options.operand_count--;
	}
	if (!command_line_get_time(args, "now", &args->now_us, err))
		return false;
	if (!command_line_get_time(args, "since", &args->filter.since_us, err))
		return false;
	if (!command_line_get_time(args, "until", &args->filter.until_us, err))
		return false;
	if (args->filter.since_us >= args->filter.until_us)
		return FAIL(err,
		            "the period is empty: --until is exclusive, and must be after --since");
	struct witnessing_options *witnessing = &args->verify.engine.witnessing;

	witnessing->has_since = args->filter.since_us != INT64_MIN;
	witnessing->has_until = args->filter.until_us != INT64_MAX;
	witnessing->since_us = args->filter.since_us;
	witnessing->until_us = args->filter.until_us;
	witnessing->now_us = args->now_us;
	return verify_options_check_usage(&args->verify, err);
}

/*
 * The shell creates the file of `> FILE` with mode 0644. An fchmod() error is ignored: the file
 * then has another owner, who chose its mode.
 */
static void
restrict_standard_output(const struct audit_command *command, const struct command_args *args,
                         const struct stat *standard_output)
{
	const char *output_path = options_get_value(&args->options, "output");
	bool prints_content =
	    command->prints_content || options_get_value(&args->options, "content");

	if (!prints_content || (output_path && strcmp(output_path, "-") != 0))
		return;
	if (S_ISREG(standard_output->st_mode))
		fchmod(STDOUT_FILENO, standard_output->st_mode & 0600);
}

static int
run_parsed_command(const struct audit_command *command, struct command_args *args)
{
	struct stat standard_output;
	struct error err;

	if (!finish_parsing(command, args, &err))
		return usage_report_error("%s", err.message);
	if (!command->command.subcommands)
		verify_options_load_files(&args->verify, args->options.operands,
		                          args->options.operand_count);
	/*
	 * An empty standard output file may be in an input directory (`> heads.json`), and is
	 * skipped. A non-empty one (`>>`) could be evidence.
	 */
	if (fstat(STDOUT_FILENO, &standard_output) == 0 && standard_output.st_size == 0) {
		args->verify.engine.input.output_files = &standard_output;
		args->verify.engine.input.output_file_count = 1;
		restrict_standard_output(command, args, &standard_output);
	}
	args->verify.engine.compares_withheld_content = true;
	return command->run(args);
}

int
command_line_run_command(const struct command *command, int argc, char **argv)
{
	size_t argv_size = ((size_t)argc + 1) * sizeof(char *);
	struct command_args args = {.original_argv =
	                                memcpy(memory_calloc(argv_size), argv, argv_size),
	                            .filter = FILTER_NONE,
	                            .zone = time_zone_create("UTC", 0, nullptr),
	                            .now_us = timestamp_get_realtime()};
	int status = options_parse(command, argc, argv, &args, &args.options);

	if (status == OPTIONS_CONTINUE)
		status = run_parsed_command((const struct audit_command *)command, &args);
	if (!reports_close(&args.reports) && status != STATUS_FAILED)
		status = EXIT_ERROR;
	options_free(&args.options);
	verify_options_free(&args.verify);
	filter_free(&args.filter);
	free(args.required_labels.items);
	free(args.original_argv);
	return status;
}
