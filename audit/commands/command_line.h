/* The definition of an ardyn-audit command, and its parsed command line. */
#ifndef AUDIT_COMMANDS_COMMAND_LINE_H
#define AUDIT_COMMANDS_COMMAND_LINE_H

#include "audit/query/filter.h"
#include "audit/render/table.h"
#include "verify/cli/reports.h"

/* The parsed arguments of a command. Borrows the strings of argv. */
struct command_args {
	char **original_argv;          /* argv before options_parse() permuted it */
	struct parsed_options options; /* its operands exclude `id` */
	const char *id;

	struct verify_options verify;
	struct reports reports;
	struct filter filter;
	struct string_list required_labels;
	struct time_zone zone;
	enum table_format format;
	int64_t now_us;
};

/* Unless it has subcommands, a command takes evidence paths as its operands. */
struct audit_command {
	struct command command;
	bool has_id_operand; /* a receipt id precedes the paths */
	bool prints_content; /* requests, replies or descriptors, even without --content */
	int (*run)(struct command_args *args);
};

/* The options that commands share, and the items of command.sections for them. */
extern const struct command_option format_option_table[], zone_option_table[],
    period_option_table[], label_option_table[], name_option_table[], search_option_table[];

#define FORMAT_SECTION {.options = format_option_table}
#define ZONE_SECTION {.options = zone_option_table}
#define PERIOD_SECTIONS {.options = period_option_table, .title = "Filter options"}, ZONE_SECTION
#define LABEL_SECTION {.options = label_option_table}
#define NAME_SECTION {.options = name_option_table}
#define FILTER_SECTIONS                                                                            \
	PERIOD_SECTIONS, LABEL_SECTION, NAME_SECTION,                                              \
	{                                                                                          \
		.options = search_option_table                                                     \
	}
#define VERIFY_SECTION                                                                             \
	{verify_option_table, offsetof(struct command_args, verify), "Verification options"}

/*
 * Parses `argv` and runs the audit_command whose first member is `command`. Returns the exit
 * status.
 */
int command_line_run_command(const struct command *command, int argc, char **argv);
/* Parses the option `name` into *time_us, which is unchanged if the option is absent. */
[[nodiscard]] bool command_line_get_time(const struct command_args *args, const char *name,
                                         int64_t *time_us, struct error *err);

#endif
