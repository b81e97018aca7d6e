/* Subcommand execution and table output for the `user` and `token` commands. */
#ifndef CAPTURE_CLI_ACCOUNTS_H
#define CAPTURE_CLI_ACCOUNTS_H

#include "capture/cli/command_line.h"
#include "capture/state/tokens.h"

/* The context of each subcommand. */
struct account_task {
	const char *state_directory, *operand, *user; /* each may be nullptr */
	bool is_admin, reads_password_from_stdin, prints_json;
	uint64_t days;
	struct state state;
	char *actor_label;
};

/* Opens the state and runs the subcommand of `command` that `argv` names. Returns the exit status.
 */
int accounts_run_command(const struct command *command, int argc, char **argv);
/*
 * Prints `rows` as JSON, or as a table of the nullptr-terminated `columns`. Takes ownership of
 * `rows`.
 */
void accounts_print_rows(const struct account_task *task, json_t *rows, const char *const *columns);

#endif
