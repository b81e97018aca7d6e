/* Option parsers, option rows and exit status handling, shared by all commands. */
#ifndef CAPTURE_CLI_COMMAND_LINE_H
#define CAPTURE_CLI_COMMAND_LINE_H

#include "formats/json/jansson_util.h"
#include "formats/os/options.h"

/* Rows of an option table, which store their value in `member` of `type`. */
#define STATE_OPTION(type, member)                                                                 \
	{"state", "DIR",                                                                           \
	 "State directory, with the gateway's data and the sign-ins of `login` (default: "         \
	 "~/.local/share/ardyn).",                                                                 \
	 OPTION_FIELD(type, member)}
#define CA_FILE_OPTION(type, member)                                                               \
	{"ca-file", "FILE", "Trust the CA certificates in FILE instead of the system's.",          \
	 OPTION_FIELD(type, member)}

/* Parses `argv` into `context`, then calls `run`, unless that ends the command. Returns the exit
 * status. */
int command_line_run(const struct command *command, int argc, char **argv, void *context,
                     int (*run)(void *context, const struct parsed_options *parsed));
/* Returns 0 if `succeeded`; otherwise logs `err` and returns the error exit status. */
int command_report_status(bool succeeded, const struct error *err);
/*
 * Prints `value` with the json_dumps() `flags`, and takes ownership of it. main() detects write
 * errors.
 */
void command_print_json(json_t *value, size_t flags);

/*
 * Parses decimal seconds, such as 30 or 0.5, up to option->max, into int64_t microseconds. Accepts
 * 0 only if option->min is 0.
 */
[[nodiscard]] bool command_line_parse_seconds(const struct command_option *option, char *value,
                                              void *field, struct error *err);
/*
 * Replaces *secret, which the caller frees, with the trimmed value of the environment `variable`,
 * which the option `name` gave. The variable is wiped and unset, so that no child inherits it.
 */
[[nodiscard]] bool command_line_read_secret(const char *name, const char *variable, char **secret,
                                            struct error *err);

#endif
