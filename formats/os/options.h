/*
 * Declarative command lines. One table defines a command's parsing and its --help, from which
 * `make completions` generates the shell completions and the option lists of the man pages.
 */
#ifndef FORMATS_OS_OPTIONS_H
#define FORMATS_OS_OPTIONS_H

#include <getopt.h>
#include <stddef.h>

#include "formats/base/error.h"

struct string_list {
	const char **items;
	size_t count, capacity;
};

/* One row of an option table. A zeroed row ends the table. */
struct command_option {
	const char *name;
	const char *value_name; /* nullptr for a flag */
	const char *help;       /* complete sentences, which --help wraps */
	/*
	 * Stores `value` in `field`. `value` points into argv, and is nullptr for a flag. A false
	 * result is a usage error. If `parse` is nullptr, only options_get_value() has the value.
	 */
	bool (*parse)(const struct command_option *option, char *value, void *field,
	              struct error *err);
	size_t offset;           /* of `field`, relative to the offset of the option's section */
	uint64_t min, max;       /* the range for options_parse_uint() */
	const char *choices;     /* "a, b": for --help and completion only; `parse` validates */
	const char *subcommands; /* "add, edit": those that accept the option; nullptr for all */
	char short_name;
	bool is_required;
	bool rejects_repeat; /* by default each occurrence is parsed, in order */
	bool allows_empty;   /* by default "" is an error: it usually is an unset shell variable */
};

/* Initializes `parse` and `offset` of a row, so that `parser` receives `member` of `type`. */
#define OPTION_PARSER(parser, type, member) .parse = (parser), .offset = offsetof(type, member)
/* Like OPTION_PARSER(), with the standard parser for the C type of `member`. */
#define OPTION_FIELD(type, member)                                                                 \
	OPTION_PARSER(_Generic(((type *)nullptr)->member,                                          \
	                  bool: options_parse_flag,                                                \
	                  const char *: options_parse_string,                                      \
	                  struct string_list: options_parse_list_item,                             \
	                  uint64_t: options_parse_uint),                                           \
	              type, member)

/* An option table, and the offset in the command's context of the struct that it fills. */
struct option_section {
	const struct command_option *options;
	size_t offset;
	const char *title; /* a heading in --help; nullptr continues the previous one */
};

/* Selected by the first operand, as in `user add NAME`. A zeroed row ends a table. */
struct subcommand {
	const char *name;
	const char *operand; /* nullptr for none, "NAME" for one, "TEXT..." for one or more */
	const char *summary;
	bool (*run)(void *context, struct error *err); /* for the command to call */
};

enum operand_mode {
	OPERANDS_ANY,
	OPERANDS_NONE,
	OPERANDS_COMMAND, /* a command line to execute; its first word ends option parsing */
};

constexpr size_t COMMAND_SECTIONS_MAX = 10;

struct command {
	const char *name;        /* nullptr for the program itself */
	const char *summary;     /* one line, for the program's list of commands */
	const char *usage;       /* what follows the name; one synopsis per line */
	const char *description; /* --help wraps each line as a paragraph */
	const char *epilogue;    /* printed verbatim after the options; may be nullptr */
	const char *examples;    /* printed verbatim */
	struct option_section sections[COMMAND_SECTIONS_MAX]; /* ends at the first zeroed item */
	enum operand_mode operands;
	bool allows_empty; /* sets `allows_empty` for every option */
	const struct subcommand *subcommands;
	const struct command *const *commands; /* of a program; nullptr-terminated */
	/* argv[0] is the name of `command`. Returns the exit status. */
	int (*run)(const struct command *command, int argc, char **argv);
};

/* The result of options_parse(). Borrows the strings of argv. */
struct parsed_options {
	const struct subcommand *subcommand;
	char **operands; /* nullptr-terminated; excludes the subcommand */
	size_t operand_count;
	struct option_value {
		const struct command_option *option;
		const char *value; /* "" for a flag */
	} *items;                  /* in command-line order */
	size_t count, capacity;
};

/* Returned by options_parse(), instead of an exit status, if the command must run. */
constexpr int OPTIONS_CONTINUE = -1;

/* Runs the item of program->commands that argv[1] names. Returns the exit status. */
int options_dispatch_command(const struct command *program, int argc, char **argv);
/*
 * Parses and permutes `argv`, fills the fields of `context`, and initializes *parsed, which needs
 * options_free() in every case. Returns OPTIONS_CONTINUE, or the exit status after it has printed
 * the help, the version or a usage error.
 */
[[nodiscard]] int options_parse(const struct command *command, int argc, char **argv, void *context,
                                struct parsed_options *parsed);
/* Returns the last value of the option `name`: "" for a flag, nullptr if it is absent. */
const char *options_get_value(const struct parsed_options *parsed, const char *name);
void options_free(struct parsed_options *parsed);
/* Returns the getopt_long() table of `command`, which the caller frees. */
struct option *options_build_getopt_table(const struct command *command);

/* The standard parsers, for a bool, a const char *, a struct string_list and a uint64_t. */
bool options_parse_flag(const struct command_option *, char *, void *field, struct error *);
bool options_parse_string(const struct command_option *, char *value, void *field, struct error *);
bool options_parse_list_item(const struct command_option *, char *value, void *field,
                             struct error *);
bool options_parse_uint(const struct command_option *option, char *value, void *field,
                        struct error *err);

#endif
