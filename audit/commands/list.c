#include "audit/commands/list.h"

#include "audit/commands/command_output.h"
#include "audit/render/receipt_row.h"

struct list_command {
	struct sink sink;
	struct command_output output;
	struct receipt_row row;
	bool with_content;
};

static void
store_request_content(struct sink *sink, struct checked_entry *checked,
                      const struct source_location *, bool)
{
	struct query *query = &((struct list_command *)sink)->output.query;

	if (checked->entry.record.kind == KIND_CALL && query->is_selected)
		buffer_append(query_get_call_buffer(query, checked), checked->entry.content);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct list_command *command = (struct list_command *)sink;
	struct cell *content = command->row.extra_cells;

	if (!command->output.query.is_selected)
		return;
	receipt_row_fill(&command->row, receipt, command->output.format);
	if (command->with_content) {
		content[0] = receipt->call && !receipt->call->is_withheld
		                 ? cell_from_bytes(buffer_get_bytes(query_get_call_buffer(
		                       &command->output.query, receipt->call)))
		                 : EMPTY_CELL;
		content[1] = receipt->outcome ? cell_from_bytes(receipt->outcome->entry.content)
		                              : EMPTY_CELL;
	}
	command_output_add_row(&command->output, command->row.cells,
	                       verdict_is_failure(receipt->verdict));
}

static void
on_end(struct sink *sink, const struct summary *)
{
	table_end(&((struct list_command *)sink)->output.table);
}

static int
run_list(struct command_args *args)
{
	static const struct table_column content[] = {{"request", "Request", CELL_TEXT},
	                                              {"reply", "Reply", CELL_TEXT}};
	struct list_command command = {.sink = {.receipt = on_receipt, .end = on_end},
	                               .with_content =
	                                   options_get_value(&args->options, "content") != nullptr};

	if (command.with_content)
		command.sink.entry = store_request_content;
	command_output_init(&command.output, args->format, args);
	command_output_begin_table(
	    &command.output,
	    receipt_row_build_schema(&command.row, content,
	                             command.with_content ? COUNT_OF(content) : 0,
	                             command_output_displays_witness_time(&command.output)),
	    nullptr);
	int status = command_output_run(&command.output, &command.sink);

	receipt_row_free(&command.row);
	return status;
}

static const struct command_option option_table[] = {
    {"content", nullptr, .help = "Include each request and reply."},
    {},
};

const struct audit_command audit_list = {
    .command.name = "list",
    .command.summary = "List receipts as text, JSON or CSV.",
    .command.usage = "[OPTION]... PATH...",
    .command.description =
        "Lists receipts in input order. To sort by timestamp, use the timeline command.",
    .command.examples =
        "  ardyn-audit list --verdict unknown,partial --since 7d store/\n"
        "  ardyn-audit list --tool 'delete_*' --content --format csv q4.tar.gz > q4.csv\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_list,
};
