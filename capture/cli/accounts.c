#include "capture/cli/accounts.h"

#include <ctype.h>
#include <stdio.h>

#include "formats/base/escape.h"
#include "formats/os/log.h"

static constexpr int COLUMNS_MAX = 8;

/* Appends the heading of `column` if `row` is nullptr. Timestamps are truncated to the date. */
static void
append_cell(struct buffer *out, const json_t *row, const char *column)
{
	bool is_time = bytes_ends_with_nocase(bytes_from_string(column), "_at");
	struct bytes text = row_get_bytes(row, column);

	if (!row)
		for (size_t i = 0; i < strlen(column) - (is_time ? strlen("_at") : 0); i++)
			buffer_append_char(out, (char)toupper((unsigned char)column[i]));
	else if (is_time && text.len == TIMESTAMP_LEN)
		buffer_append(out, (struct bytes){text.ptr, strlen("2027-01-31")});
	else
		escape_terminal(out, text.ptr ? text : BYTES("-"));
}

static void
print_table(const json_t *rows, const char *const *columns)
{
	size_t widths[COLUMNS_MAX] = {};
	[[gnu::cleanup(buffer_free)]] struct buffer cell = {};

	for (int pass = 0; pass < 2; pass++)
		for (size_t row_index = 0; row_index <= json_array_size(rows); row_index++)
			for (size_t column_index = 0; columns[column_index]; column_index++) {
				cell.len = 0;
				append_cell(&cell,
				            row_index ? json_array_get(rows, row_index - 1)
				                      : nullptr,
				            columns[column_index]);
				if (cell.len > widths[column_index])
					widths[column_index] = cell.len;
				if (pass == 1 && columns[column_index + 1])
					printf("%-*s  ", (int)widths[column_index],
					       buffer_get_string(&cell));
				else if (pass == 1)
					puts(buffer_get_string(&cell));
			}
}

void
accounts_print_rows(const struct account_task *task, json_t *rows, const char *const *columns)
{
	if (task->prints_json)
		command_print_json(json_incref(rows), JSON_INDENT(2) | JSON_ENSURE_ASCII);
	else
		print_table(rows, columns);
	json_decref(rows);
}

static int
run_subcommand(void *context, const struct parsed_options *parsed)
{
	struct account_task *task = context;
	struct error err;

	task->operand = parsed->operands[0];
	task->actor_label = user_get_os_actor();
	bool succeeded = state_open(&task->state, task->state_directory, &err) &&
	                 parsed->subcommand->run(task, &err);

	state_close(&task->state);
	free(task->actor_label);
	return command_report_status(succeeded, &err);
}

int
accounts_run_command(const struct command *command, int argc, char **argv)
{
	return command_line_run(command, argc, argv,
	                        &(struct account_task){.days = REST_TOKEN_DAYS}, run_subcommand);
}
