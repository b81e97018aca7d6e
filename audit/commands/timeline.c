#include "audit/commands/timeline.h"

#include "audit/commands/command_output.h"
#include "audit/query/timeline.h"
#include "audit/render/receipt_row.h"

/* The log id prefix in text output: long enough for `show`, short enough for a terminal. */
constexpr size_t LOG_DISPLAY_LEN = 8;

struct timeline_command {
	struct sink sink;
	struct command_output output;
	struct timeline timeline;
	struct buffer id;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *,
         bool in_document)
{
	timeline_add_entry(&((struct timeline_command *)sink)->timeline, checked, in_document);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct timeline_command *command = (struct timeline_command *)sink;

	timeline_add_receipt(&command->timeline, receipt,
	                     receipt_row_get_verdict(receipt, command->output.format));
}

static void
print_event(struct timeline_command *command, const struct timeline_event *event)
{
	const struct interned_row *row = event->row;
	bool has_end = event->end_us != NO_END_TIME;

	command->id.len = 0;
	if (event->log)
		buffer_append(&command->id,
		              (struct bytes){event->log, command->output.format == FORMAT_TEXT
		                                             ? LOG_DISPLAY_LEN
		                                             : ID_HEX_LEN});
	buffer_append_char(&command->id, '-');
	buffer_append_uint(&command->id, event->seq);
	command_output_add_row(
	    &command->output,
	    (struct cell[]){TIME_CELL(event->time_us), cell_from_bytes(row->event),
	                    cell_from_bytes(row->verdict),
	                    event->log ? cell_from_bytes(buffer_get_bytes(&command->id))
	                               : EMPTY_CELL,
	                    has_end ? TIME_CELL(event->end_us) : EMPTY_CELL,
	                    has_end && event->end_us >= event->time_us
	                        ? NUMERIC_CELL(CELL_DURATION, event->end_us - event->time_us)
	                        : EMPTY_CELL,
	                    cell_from_bytes(row->actor), cell_from_bytes(row->server),
	                    cell_from_bytes(row->tool), cell_from_bytes(row->result),
	                    cell_from_bytes((struct bytes){event->detail, event->detail_len})},
	    row->fails);
}

static void
on_end(struct sink *sink, const struct summary *)
{
	static const struct table_column columns[] = {
	    {"time", "Time", CELL_TIME},       {"event", "Event", CELL_TEXT},
	    {"verdict", "Verdict", CELL_TEXT}, {"id", "Entry", CELL_TEXT},
	    {"end", nullptr, CELL_TIME},       {"duration_us", "Duration", CELL_DURATION},
	    {"actor", "Actor", CELL_TEXT},     {"server", "Server", CELL_TEXT},
	    {"tool", "Tool", CELL_TEXT},       {"result", "Result", CELL_TEXT},
	    {"detail", "Detail", CELL_TEXT},
	};
	static const struct table_schema schema = TABLE_SCHEMA("events", "event", columns);
	struct timeline_command *command = (struct timeline_command *)sink;

	timeline_finish(&command->timeline);
	if (command->timeline.omitted_gap_count > 0)
		command_output_add_note(
		    &command->output, "Periods that no log covers: %zu. Use --since to list them.",
		    command->timeline.omitted_gap_count);
	command_output_begin_table(&command->output, &schema, nullptr);
	for (size_t i = 0; i < command->timeline.events.count; i++)
		print_event(command, command->timeline.events.items[i]);
	table_end(&command->output.table);
}

static int
run_timeline(struct command_args *args)
{
	struct timeline_command command = {
	    .sink = {.entry = on_entry, .receipt = on_receipt, .end = on_end},
	    .timeline =
	        timeline_init(&command.output.query, options_get_value(&args->options, "all") ||
	                                                 args->filter.searches.count > 0)};

	command_output_init(&command.output, args->format, args);
	int status = command_output_run(&command.output, &command.sink);

	timeline_free(&command.timeline);
	buffer_free(&command.id);
	return status;
}

static const struct command_option option_table[] = {
    {"all", nullptr, .help = "Also list handshakes, list requests, notifications and responses."},
    {},
};

const struct audit_command audit_timeline = {
    .command.name = "timeline",
    .command.summary = "Merge all logs by timestamp, to investigate an incident.",
    .command.usage = "[OPTION]... PATH...",
    .command.description = "Lists events from all logs in timestamp order: calls, calls in flight "
                           "at --since, refusals, resource reads, sampling requests, contract "
                           "changes, and periods that no log covers. --grep searches every kind of "
                           "entry, and counts the bodies that it could not search.",
    .command.examples =
        "  ardyn-audit timeline --since '2026-12-01 02:00' --until '2026-12-01 03:00' store/\n"
        "  ardyn-audit timeline --grep attacker.example store/\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .prints_content = true,
    .run = run_timeline,
};
