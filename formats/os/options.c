#include "formats/os/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/base/buffer.h"
#include "formats/base/memory.h"
#include "formats/base/program.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

constexpr int HELP_WIDTH = 80;
constexpr int HELP_OPTION_INDENT = 28;
constexpr int HELP_COMMAND_INDENT = 20;
/* The getopt_long() value of the first option: above every short option. */
constexpr int FIRST_OPTION_CODE = 256;

static const struct command_option help_option = {"help", nullptr, "Show this help.",
                                                  .short_name = 'h'};
static const struct command_option version_option = {"version", .help = "Show the version."};

/* The rows of all sections of a command, and the built-in options. */
struct option_list {
	struct option_row {
		const struct command_option *option;
		size_t offset;     /* of the field in the context */
		const char *title; /* set in the first row of a titled section */
	} *items;
	size_t count, capacity;
};

static void
free_option_list(struct option_list *list)
{
	free(list->items);
}

static struct option_list
collect_options(const struct command *command)
{
	struct option_list list = {};

	*LIST_APPEND(&list) = (struct option_row){&help_option, .title = "Options"};
	if (!command->name)
		*LIST_APPEND(&list) = (struct option_row){.option = &version_option};
	for (size_t i = 0; i < COMMAND_SECTIONS_MAX && command->sections[i].options; i++) {
		const struct option_section *section = &command->sections[i];

		for (const struct command_option *option = section->options; option->name; option++)
			*LIST_APPEND(&list) = (struct option_row){
			    option, section->offset + option->offset,
			    option == section->options ? section->title : nullptr};
	}
	return list;
}

/* Prints `term`, then `text` wrapped between the columns `indent` and HELP_WIDTH. */
static void
print_wrapped(const char *term, int indent, struct bytes text)
{
	int column = printf("%s", term);

	if (column > 0 && column + 2 > indent) {
		putchar('\n');
		column = 0;
	}
	for (struct bytes word; bytes_split(&text, ' ', &word);) {
		if (column > indent && column + 1 + (int)word.len > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column +=
		    printf("%*s%.*s", column > indent ? 1 : indent - column, "", BYTES_ARG(word));
	}
	putchar('\n');
}

/* completions/generate.py parses this layout. */
static void
print_option(const struct command_option *option)
{
	[[gnu::cleanup(buffer_free)]] struct buffer term = {};
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (option->short_name)
		buffer_printf(&term, "  -%c, --%s", option->short_name, option->name);
	else
		buffer_printf(&term, "      --%s", option->name);
	if (option->value_name)
		buffer_printf(&term, " %s", option->value_name);
	if (option->subcommands)
		buffer_printf(&text, "(%s) ", option->subcommands);
	buffer_append_string(&text, option->help);
	if (option->choices)
		buffer_printf(&text, " Values: %s.", option->choices);
	if (option->is_required)
		buffer_append_string(&text, " Required.");
	print_wrapped(buffer_get_string(&term), HELP_OPTION_INDENT, buffer_get_bytes(&text));
}

static void
print_command(const char *name, const char *operand, const char *summary)
{
	AUTO_FREE char *term =
	    memory_printf("  %s%s%s", name, operand ? " " : "", operand ? operand : "");

	print_wrapped(term, HELP_COMMAND_INDENT, bytes_from_string(summary));
}

static int
print_help(const struct command *command)
{
	[[gnu::cleanup(free_option_list)]] struct option_list list = collect_options(command);
	struct bytes rest = bytes_from_string(command->usage), line;

	for (const char *prefix = "Usage:"; bytes_split(&rest, '\n', &line); prefix = "")
		printf("%6s %s%s%s %.*s\n", prefix, program_get_name(), command->name ? " " : "",
		       command->name ? command->name : "", BYTES_ARG(line));
	for (rest = bytes_from_string(command->description); bytes_split(&rest, '\n', &line);) {
		putchar('\n');
		print_wrapped("", 0, line);
	}
	if (command->commands || command->subcommands)
		puts("\nCommands:");
	for (const struct command *const *item = command->commands; item && *item; item++)
		print_command((*item)->name, nullptr, (*item)->summary);
	for (const struct subcommand *item = command->subcommands; item && item->name; item++)
		print_command(item->name, item->operand, item->summary);
	for (size_t i = 0; i < list.count; i++) {
		if (list.items[i].title)
			printf("\n%s:\n", list.items[i].title);
		print_option(list.items[i].option);
	}
	if (command->epilogue)
		printf("\n%s", command->epilogue);
	printf("\nExamples:\n%s", command->examples);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_ERROR;
}

static int
print_version()
{
	printf("%s " PROGRAM_VERSION "\n", program_get_name());
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_ERROR;
}

int
options_dispatch_command(const struct command *program, int argc, char **argv)
{
	if (argc < 2)
		return usage_report_error("missing command, such as %s or %s",
		                          program->commands[0]->name, program->commands[1]->name);
	for (const struct command *const *command = program->commands; *command; command++)
		if (strcmp(argv[1], (*command)->name) == 0)
			return (*command)->run(*command, argc - 1, argv + 1);
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		return print_help(program);
	if (strcmp(argv[1], "--version") == 0)
		return print_version();
	/* The value of --name=value may be a credential. */
	if (argv[1][0] == '-')
		return usage_report_error("expected a command before the option %.*s",
		                          (int)strcspn(argv[1], "="), argv[1]);
	return usage_report_error("unknown command %s", argv[1]);
}

struct option *
options_build_getopt_table(const struct command *command)
{
	[[gnu::cleanup(free_option_list)]] struct option_list list = collect_options(command);
	struct option *table = memory_calloc((list.count + 1) * sizeof *table);

	for (size_t i = 0; i < list.count; i++) {
		const struct command_option *option = list.items[i].option;

		table[i] = (struct option){
		    option->name, option->value_name ? required_argument : no_argument, nullptr,
		    option->short_name ? option->short_name : FIRST_OPTION_CODE + (int)i};
	}
	return table;
}

static bool
accepts_option(const struct subcommand *subcommand, const struct command_option *option)
{
	struct bytes rest = bytes_from_string(option->subcommands), name;

	if (!option->subcommands)
		return true;
	while (bytes_split(&rest, ',', &name))
		if (bytes_equal_string(bytes_trim(name), subcommand->name))
			return true;
	return false;
}

/* The errors omit the operands, which may be keys, tokens or passwords. */
static bool
select_subcommand(const struct command *command, struct parsed_options *parsed, struct error *err)
{
	const struct subcommand *subcommand = command->subcommands;

	if (parsed->operand_count == 0)
		return FAIL(err, "%s needs a command, such as %s or %s", command->name,
		            subcommand[0].name, subcommand[1].name);
	while (subcommand->name && strcmp(subcommand->name, parsed->operands[0]) != 0)
		subcommand++;
	if (!subcommand->name)
		return FAIL(err, "%s: expected a command such as %s or %s, found an unknown one",
		            command->name, command->subcommands[0].name,
		            command->subcommands[1].name);
	parsed->subcommand = subcommand;
	parsed->operands++;
	parsed->operand_count--;
	for (size_t i = 0; i < parsed->count; i++)
		if (!accepts_option(subcommand, parsed->items[i].option))
			return FAIL(err, "%s %s takes no --%s", command->name, subcommand->name,
			            parsed->items[i].option->name);
	if (!subcommand->operand)
		return parsed->operand_count == 0 ||
		       FAIL(err, "%s %s takes no argument", command->name, subcommand->name);
	if (strstr(subcommand->operand, "..."))
		return parsed->operand_count > 0 || FAIL(err, "%s %s needs %s", command->name,
		                                         subcommand->name, subcommand->operand);
	return (parsed->operand_count == 1 && parsed->operands[0][0] != '\0') ||
	       FAIL(err, "%s %s takes one %s", command->name, subcommand->name,
	            subcommand->operand);
}

static bool
check_command_line(const struct command *command, const struct option_list *list,
                   struct parsed_options *parsed, struct error *err)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct command_option *option = list->items[i].option;

		if (option->is_required && !options_get_value(parsed, option->name))
			return FAIL(err, "%s requires --%s %s", command->name, option->name,
			            option->value_name);
	}
	if (command->operands == OPERANDS_NONE && parsed->operand_count > 0)
		return FAIL(err, "unexpected argument '%s'", parsed->operands[0]);
	return !command->subcommands || select_subcommand(command, parsed, err);
}

static bool
parse_option(const struct command *command, const struct option_row *row, char *context,
             struct parsed_options *parsed, struct error *err)
{
	const struct command_option *option = row->option;

	if (optarg && optarg[0] == '\0' && !option->allows_empty && !command->allows_empty)
		return FAIL(err, "--%s: the value is empty", option->name);
	if (option->rejects_repeat && options_get_value(parsed, option->name))
		return FAIL(err, "--%s is specified more than once", option->name);
	*LIST_APPEND(parsed) = (struct option_value){option, optarg ? optarg : ""};
	return !option->parse || option->parse(option, optarg, context + row->offset, err);
}

int
options_parse(const struct command *command, int argc, char **argv, void *context,
              struct parsed_options *parsed)
{
	[[gnu::cleanup(free_option_list)]] struct option_list list = collect_options(command);
	[[gnu::cleanup(buffer_free)]] struct buffer short_names = {};
	AUTO_FREE struct option *table = options_build_getopt_table(command);
	struct error err;

	*parsed = (struct parsed_options){};
	buffer_append_string(&short_names, command->operands == OPERANDS_COMMAND ? "+:" : ":");
	for (size_t i = 0; i < list.count; i++)
		if (table[i].val < FIRST_OPTION_CODE)
			buffer_printf(&short_names, "%c%s", table[i].val,
			              table[i].has_arg ? ":" : "");
	for (;;) {
		int code = getopt_long(argc, argv, buffer_get_string(&short_names), table, nullptr);
		size_t index = 0;

		if (code == -1)
			break;
		while (index < list.count && table[index].val != code)
			index++;
		if (index == list.count)
			return usage_report_option_error(code, argv);
		if (list.items[index].option == &help_option)
			return print_help(command);
		if (list.items[index].option == &version_option)
			return print_version();
		if (!parse_option(command, &list.items[index], context, parsed, &err))
			return usage_report_error("%s", err.message);
	}
	parsed->operands = argv + optind;
	parsed->operand_count = (size_t)(argc - optind);
	return check_command_line(command, &list, parsed, &err)
	           ? OPTIONS_CONTINUE
	           : usage_report_error("%s", err.message);
}

const char *
options_get_value(const struct parsed_options *parsed, const char *name)
{
	for (size_t i = parsed->count; i > 0; i--)
		if (strcmp(parsed->items[i - 1].option->name, name) == 0)
			return parsed->items[i - 1].value;
	return nullptr;
}

void
options_free(struct parsed_options *parsed)
{
	free(parsed->items);
}

bool
options_parse_flag(const struct command_option *, char *, void *field, struct error *)
{
	*(bool *)field = true;
	return true;
}

bool
options_parse_string(const struct command_option *, char *value, void *field, struct error *)
{
	*(const char **)field = value;
	return true;
}

bool
options_parse_list_item(const struct command_option *, char *value, void *field, struct error *)
{
	*LIST_APPEND((struct string_list *)field) = value;
	return true;
}

bool
options_parse_uint(const struct command_option *option, char *value, void *field, struct error *err)
{
	uint64_t *number = field;

	if (bytes_parse_uint(bytes_from_string(value), option->max, number) &&
	    *number >= option->min)
		return true;
	if (option->min == 0 && option->max == INT64_MAX)
		return FAIL(err, "--%s needs a non-negative integer, not '%s'", option->name,
		            value);
	return FAIL(err, "--%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
	            option->name, option->min, option->max, value);
}
