/*
 * The standard output of a command: its tables and notes, followed by the verification result, so
 * that no result is read without the status of its evidence.
 */
#ifndef AUDIT_COMMANDS_COMMAND_OUTPUT_H
#define AUDIT_COMMANDS_COMMAND_OUTPUT_H

#include "audit/commands/command_line.h"
#include "audit/query/query.h"
#include "formats/json/jansson_util.h"

struct command_output {
	struct sink sink; /* follows the command's sink */
	struct query query;
	const struct engine_options *engine_options;
	struct output stream;
	struct table table;
	enum table_format format;
	/* True if standard output is a document or script. Notes then go to standard error. */
	bool is_raw;

	struct output verifier_report; /* the verifier's JSON report, without receipts */
	struct buffer failures, gaps, notes, scratch;
	uint64_t failure_count, gap_count;
	bool has_failing_row, fails_standalone, has_tables;
	enum exit_status status;
};

/* Initializes `output`, which borrows `args`. */
void command_output_init(struct command_output *output, enum table_format format,
                         struct command_args *args);
/* Runs the engine with the sink `command`, frees `output`, and returns the exit status. */
int command_output_run(struct command_output *output, struct sink *command);

/*
 * Returns the classes that give a command other than `check` status 3, unless they are allowed:
 * `missing-log`, `unwitnessed`, and `timing` if `output` has a period or a witness policy.
 */
unsigned command_output_get_blocking_classes(const struct command_output *output);
/* Returns the verifier's exit status for `summary`, with status 3 only for the blocking classes. */
enum exit_status command_output_get_evidence_status(const struct command_output *output,
                                                    const struct summary *summary);

/* Returns true if `output` is text, and has a witness policy. */
bool command_output_displays_witness_time(const struct command_output *output);

/* Begins a table with `schema`. `title` is printed only in text format, and may be nullptr. */
void command_output_begin_table(struct command_output *output, const struct table_schema *schema,
                                const char *title);
void command_output_add_row(struct command_output *output, const struct cell *cells, bool fails);
/* Adds an escaped line: below the tables in text format, otherwise on standard error. */
void command_output_add_note(struct command_output *output, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* Adds the member `name` to JSON output, between tables. Takes ownership of `value`. */
void command_output_add_member(struct command_output *output, const char *name, json_t *value);
/* Verifies the signatures of the entries of `owned`, and fails the run if one is invalid. */
void command_output_verify_standalone(struct command_output *output, struct owned_receipt *owned);
/* Prints an error message, and sets the exit status to 2 unless it is 1. */
void command_output_report_error(struct command_output *output, const char *format, ...)
    PRINTF_LIKE(2, 3);

#endif
