#include "web/explorer/commands.h"

#include <unistd.h>

#include "audit/commands/export.h"
#include "audit/commands/list.h"
#include "audit/commands/report.h"
#include "audit/commands/sample.h"
#include "formats/json/number.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "verify/cli/file_output.h"
#include "web/explorer/evidence_index.h"
#include "web/explorer/histogram.h"
#include "web/explorer/json_values.h"
#include "web/explorer/receipt_reader.h"
#include "web/explorer/receipt_view.h"
#include "web/explorer/search_pass.h"

constexpr uint64_t PAGE_ROWS_MAX = 1000;
constexpr uint64_t CHART_BUCKETS_MAX = 1000;

static struct {
	struct evidence_index index;
	bool has_index;
	struct sink *progress_sink;
} explorer;

/* Prints `result`, or `err` if `result` is nullptr. Takes `result`, and returns the exit status. */
static int
print_result(json_t *result, struct error *err)
{
	struct output output = output_from_fd(STDOUT_FILENO, "standard output");

	if (result)
		jansson_append(&output.text, result, JSON_COMPACT | JSON_ENCODE_ANY);
	if (result && output_close(&output, err))
		return STATUS_PASSED;
	log_error("%s", err->message);
	return EXIT_ERROR;
}

void
explorer_close_index(void)
{
	if (explorer.has_index)
		evidence_index_free(&explorer.index);
	explorer.has_index = false;
}

static int
run_open(struct command_args *args)
{
	explorer_close_index();
	if (args->verify.engine.setup_error)
		return print_result(nullptr, &args->verify.setup_error);
	explorer.has_index = true;
	return print_result(
	    evidence_index_build(&explorer.index, &args->verify.engine, &args->filter),
	    &(struct error){});
}

static int
run_search(struct command_args *args)
{
	[[gnu::cleanup(buffer_free)]] struct buffer results = {};

	if (args->verify.engine.setup_error)
		return print_result(nullptr, &args->verify.setup_error);
	search_pass_run(&args->verify.engine, &args->filter, &results);
	return print_result(json_values_take_string(&results), &(struct error){});
}

static int
run_read(struct command_args *args)
{
	[[gnu::cleanup(buffer_free)]] struct buffer source = {};
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct receipt_reference reference;
	struct owned_receipt owned;
	struct error err;
	uint64_t skipped_line_count;

	if (!bytes_parse_uint(bytes_from_string(options_get_value(&args->options, "skipped-lines")),
	                      NUMBER_MAX_SAFE, &skipped_line_count))
		return usage_report_error("--skipped-lines is not a non-negative integer");
	if (!receipt_reference_decode(bytes_from_string(args->id), &reference, &source, &err))
		return print_result(nullptr, &err);
	if (!receipt_reader_read(&args->verify.engine.input, buffer_get_bytes(&source),
	                         skipped_line_count, &reference, explorer.progress_sink, &arena,
	                         &owned, &err))
		return print_result(nullptr, &err);
	return print_result(receipt_view_build(&owned.receipt), &err);
}

static const struct command_option read_option_table[] = {
    {"skipped-lines", "N", "The file lacks its first N lines.", .is_required = true},
    {},
};

static const struct audit_command open_command = {
    .command = {.name = "open",
                .sections = {PERIOD_SECTIONS, VERIFY_SECTION},
                .run = command_line_run_command},
    .run = run_open};
static const struct audit_command search_command = {
    .command = {.name = "search",
                .sections = {{.options = search_option_table}, VERIFY_SECTION},
                .run = command_line_run_command},
    .run = run_search};
static const struct audit_command read_command = {
    .command = {.name = "read",
                .sections = {{.options = read_option_table}},
                .run = command_line_run_command},
    .has_id_operand = true,
    .run = run_read};

/* The arguments of a command that queries the index. */
struct query_args {
	struct command_args common;
	const char *search_results;
	enum sort_column sort_column;
	bool is_descending;
	uint64_t offset, limit, max_buckets, row_index;
};

struct query_command {
	struct command command;
	/* Returns a new reference, or nullptr on error. */
	json_t *(*query)(const struct query_args *args, struct error *err);
};

static struct row_selection
select_rows(const struct query_args *args)
{
	return row_selection_create(&explorer.index.table, &args->common.filter,
	                            args->search_results);
}

static json_t *
query_rows(const struct query_args *args, struct error *)
{
	[[gnu::cleanup(row_selection_free)]] struct row_selection selection = select_rows(args);
	const uint32_t *row_indexes = row_order_sort(&explorer.index.order, &explorer.index.table,
	                                             args->sort_column, args->is_descending);

	return json_pack(
	    "{s:o,s:o,s:o,s:o}", "matchCount", json_values_build_count(selection.count), "rows",
	    row_selection_build_page(&selection, row_indexes, args->offset, args->limit),
	    "unsearchedBodyCount", json_values_build_count(selection.unsearched_body_count),
	    "maskedBodyCount", json_values_build_count(selection.masked_body_count));
}

static json_t *
query_chart(const struct query_args *args, struct error *)
{
	[[gnu::cleanup(row_selection_free)]] struct row_selection selection = select_rows(args);

	return histogram_build(&selection, &args->common.filter, (size_t)args->max_buckets);
}

static json_t *
query_period(const struct query_args *args, struct error *)
{
	return json_pack("{s:o,s:o}", "since", json_values_build_time(args->common.filter.since_us),
	                 "until", json_values_build_time(args->common.filter.until_us));
}

static json_t *
query_location(const struct query_args *args, struct error *err)
{
	if (args->row_index < explorer.index.table.row_count)
		return evidence_index_locate_receipt(&explorer.index, (size_t)args->row_index);
	error_set(err, "--row must be less than the row count, %zu",
	          explorer.index.table.row_count);
	return nullptr;
}

static json_t *
query_keys(const struct query_args *args, struct error *)
{
	return receipt_table_find_rows(&explorer.index.table, args->common.options.operands,
	                               args->common.options.operand_count);
}

/* Checks `args` against the index, and sets their period to its overlap with that of `open`. */
static bool
finish_query_args(struct query_args *args, struct error *err)
{
	struct filter *filter = &args->common.filter;

	if (!explorer.has_index)
		return FAIL(err, "no evidence is open");
	if (args->search_results && strlen(args->search_results) != explorer.index.table.row_count)
		return FAIL(err,
		            "--search-results must have one character for each of the %zu rows",
		            explorer.index.table.row_count);
	if (!command_line_get_time(&args->common, "since", &filter->since_us, err))
		return false;
	if (!command_line_get_time(&args->common, "until", &filter->until_us, err))
		return false;
	if (filter->since_us < explorer.index.since_us)
		filter->since_us = explorer.index.since_us;
	if (filter->until_us > explorer.index.until_us)
		filter->until_us = explorer.index.until_us;
	return true;
}

static int
run_query(const struct command *command, int argc, char **argv)
{
	struct query_args args = {.common = {.filter = FILTER_NONE,
	                                     .zone = time_zone_create("UTC", 0, nullptr),
	                                     .now_us = timestamp_get_realtime()},
	                          .limit = PAGE_ROWS_MAX,
	                          .max_buckets = CHART_BUCKETS_MAX};
	int status = options_parse(command, argc, argv, &args, &args.common.options);
	struct error err;

	if (status == OPTIONS_CONTINUE)
		status =
		    print_result(finish_query_args(&args, &err)
		                     ? ((const struct query_command *)command)->query(&args, &err)
		                     : nullptr,
		                 &err);
	options_free(&args.common.options);
	filter_free(&args.common.filter);
	return status;
}

static bool
parse_sort_column(const struct command_option *, char *value, void *field, struct error *err)
{
	static const char *const names[] = {
	    [SORT_BY_INPUT] = "input",       [SORT_BY_TIME] = "time",
	    [SORT_BY_VERDICT] = "verdict",   [SORT_BY_OPERATION] = "operation",
	    [SORT_BY_DURATION] = "duration", [SORT_BY_SERVER] = "server",
	    [SORT_BY_TOOL] = "tool",         [SORT_BY_ACTOR] = "actor"};

	for (enum sort_column column = 0; column < COUNT_OF(names); column++) {
		if (strcmp(value, names[column]) == 0) {
			*(enum sort_column *)field = column;
			return true;
		}
	}
	return FAIL(err, "--sort: \"%s\" is not a column", value);
}

static const struct command_option query_option_table[] = {
    {"search-results", "TEXT", "The output of the search command, which replaces --grep.",
     OPTION_FIELD(struct query_args, search_results), .allows_empty = true},
    {"sort", "COLUMN", "Sort the rows by COLUMN.",
     OPTION_PARSER(parse_sort_column, struct query_args, sort_column)},
    {"descending", nullptr, "Reverse the sort order.",
     OPTION_FIELD(struct query_args, is_descending)},
    {"offset", "N", "Skip N rows.", OPTION_FIELD(struct query_args, offset),
     .max = NUMBER_MAX_SAFE},
    {"limit", "N", "Print at most N rows.", OPTION_FIELD(struct query_args, limit),
     .max = PAGE_ROWS_MAX},
    {"max-buckets", "N", "Print at most N buckets.", OPTION_FIELD(struct query_args, max_buckets),
     .min = 2, .max = CHART_BUCKETS_MAX},
    {"row", "INDEX", "The row to locate.", OPTION_FIELD(struct query_args, row_index),
     .max = NUMBER_MAX_SAFE},
    {},
};

#define QUERY_COMMAND(command_name, function)                                                      \
	&(const struct query_command){                                                             \
	    {.name = (command_name),                                                               \
	     .sections = {{.options = query_option_table}, FILTER_SECTIONS},                       \
	     .run = run_query},                                                                    \
	    (function)}                                                                            \
	     .command

static const struct command *const commands[] = {
    &open_command.command,
    &search_command.command,
    &read_command.command,
    QUERY_COMMAND("rows", query_rows),
    QUERY_COMMAND("chart", query_chart),
    QUERY_COMMAND("period", query_period),
    QUERY_COMMAND("locate", query_location),
    QUERY_COMMAND("find", query_keys),
    &audit_list.command,
    &audit_sample.command,
    &audit_export.command,
    &audit_report.command,
    nullptr,
};

int
explorer_run_command(int argc, char **argv, struct sink *progress_sink)
{
	/* Makes getopt_long() discard the state of the previous command line. */
	optind = 0;
	explorer.progress_sink = progress_sink;
	return options_dispatch_command(&(struct command){.commands = commands}, argc, argv);
}
