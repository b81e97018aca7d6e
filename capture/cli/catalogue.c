#include "capture/cli/catalogue.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/catalogue/entry.h"
#include "capture/catalogue/file_import.h"
#include "capture/catalogue/manual_edits.h"
#include "capture/catalogue/search.h"
#include "capture/cli/catalogue_text.h"
#include "capture/cli/command_line.h"
#include "capture/state/connection_store.h"
#include "formats/base/memory.h"
#include "formats/os/log.h"

static constexpr int SEARCH_LIMIT_DEFAULT = 20;
/* Pages per progress line when standard error is not a terminal. */
static constexpr int PROGRESS_INTERVAL_PAGES = 20;

struct catalogue_args {
	const char *state_directory, *source, *ca_file, *category, *user, *connection_name;
	const char *secret_variable;
	uint64_t limit;
	bool is_full_sync, prints_json, uses_oauth;
	const struct parsed_options *parsed;
	char *operand_text; /* the entry name or the search text */
	struct catalogue *catalogue;
	struct sync_counts counts;
	bool is_done, has_failed;
	struct error err;
};

static void
on_progress(void *, const struct sync_counts *counts, const char *retry_reason)
{
	if (retry_reason)
		log_warning("%s; retrying", retry_reason);
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "page %zu, %zu rows\r", counts->page_count, counts->row_count);
	else if (counts->page_count % PROGRESS_INTERVAL_PAGES == 1)
		log_info("page %zu, %zu rows", counts->page_count, counts->row_count);
}

static void
on_synced(void *context, const struct sync_counts *counts, const char *failure)
{
	struct catalogue_args *args = context;

	args->counts = *counts;
	args->is_done = true;
	args->has_failed = failure != nullptr;
	if (failure)
		error_set(&args->err, "%s; the catalogue is unchanged", failure);
}

/* The address filter does not apply, because the local user chose `registry`. */
static bool
sync_from_registry(struct catalogue_args *args, const char *registry)
{
	static const struct sync_events events = {on_progress, on_synced};
	struct http_client_options http_options = {.ca_file = args->ca_file,
	                                           .use_proxy_variables = true};
	struct event_base *base = loop_new(LOOP_MANY_SOCKETS, &args->err);
	struct http_client *http =
	    base ? http_client_new(base, &http_options, &args->err) : nullptr;
	bool started = http && sync_start(base, http, args->catalogue, registry, args->is_full_sync,
	                                  &events, args, &args->err);

	while (started && !args->is_done)
		event_base_loop(base, EVLOOP_ONCE);
	http_client_free(http);
	if (base)
		event_base_free(base);
	return started && !args->has_failed;
}

static bool
run_sync(void *context, struct error *err)
{
	struct catalogue_args *args = context;
	const char *source = args->source ? args->source : SYNC_DEFAULT_REGISTRY;

	if (!(strstr(source, "://") ? sync_from_registry(args, source)
	                            : sync_from_file(args->catalogue, source, &args->counts, err)))
		return false;
	json_auto_t *summary = catalogue_get_summary(args->catalogue);

	catalogue_print_sync_summary(&args->counts, summary);
	return true;
}

static void
log_empty_result(struct catalogue_args *args)
{
	json_auto_t *summary = catalogue_get_summary(args->catalogue);

	log_info(row_get_int(summary, "entries") > 0
	             ? "nothing matches"
	             : "the catalogue is empty; `ardyn-capture catalogue sync` fills it");
}

static bool
run_search(void *context, struct error *err)
{
	struct catalogue_args *args = context;
	uint64_t limit = args->operand_text ? SEARCH_LIMIT_DEFAULT : INT64_MAX;

	if (options_get_value(args->parsed, "limit"))
		limit = args->limit;
	struct catalogue_query query = {args->operand_text, args->category, (int64_t)limit, 0};
	json_auto_t *page = catalogue_search(args->catalogue, &query, err);

	if (page && args->prints_json)
		command_print_json(json_incref(page), JSON_INDENT(2));
	else if (page)
		catalogue_print_page(page);
	if (page && row_get_int(page, "total") == 0)
		log_empty_result(args);
	return page != nullptr;
}

static json_t *
find_named_entry(struct catalogue_args *args)
{
	error_set(&args->err, "%s is not in the catalogue; `search` gives the full names",
	          args->operand_text);
	return catalogue_get_entry(args->catalogue, args->operand_text);
}

static bool
run_show(void *context, struct error *)
{
	struct catalogue_args *args = context;
	json_auto_t *entry = find_named_entry(args);

	if (entry && args->prints_json)
		command_print_json(json_incref(entry), JSON_INDENT(2));
	else if (entry)
		catalogue_print_entry(entry);
	return entry != nullptr;
}

static json_t *
choose_manager(struct catalogue_args *args)
{
	struct state state;

	if (args->user)
		return json_pack("{so}", "name", jansson_new_string(bytes_from_string(args->user)));
	if (!state_open(&state, args->state_directory, &args->err))
		return nullptr;
	json_auto_t *admins = database_query_rows(
	    state.db, "SELECT name FROM users WHERE is_admin AND disabled_at IS NULL", "");

	state_close(&state);
	error_set(&args->err, "specify the connection's manager with --user%s",
	          json_array_size(admins) == 0 ? "; `ardyn-capture user add` creates a user" : "");
	return json_array_size(admins) == 1 ? json_incref(json_array_get(admins, 0)) : nullptr;
}

static json_t *
build_connection_request(struct catalogue_args *args, const json_t *entry)
{
	AUTO_FREE char *secret = nullptr;

	if (args->secret_variable &&
	    !command_line_read_secret("secret-env", args->secret_variable, &secret, &args->err))
		return nullptr;
	json_t *request = catalogue_build_connection_request(entry, args->connection_name, secret,
	                                                     args->uses_oauth, &args->err);

	if (!request && !row_get_text(entry, "unusable") && !secret)
		error_add_prefix(&args->err, "give --secret-env or --oauth for %s",
		                 args->operand_text);
	return request;
}

static bool
run_install(void *context, struct error *err)
{
	struct catalogue_args *args = context;
	char id[CONNECTION_ID_LEN + 1];
	json_auto_t *entry = find_named_entry(args);
	json_auto_t *request = entry ? build_connection_request(args, entry) : nullptr;
	json_auto_t *manager = request ? choose_manager(args) : nullptr;

	if (!manager || !connections_install(args->state_directory, row_get_text(manager, "name"),
	                                     request, id, err))
		return false;
	if (bytes_equal_string(row_get_bytes(entry, "status"), "deprecated"))
		log_warning("warning: its publisher has deprecated %s", args->operand_text);
	log_info("created a connection to %s; discover its tools, then enable the required ones",
	         row_get_text(entry, "host"));
	puts(id);
	return true;
}

static json_t *
collect_entry_fields(const struct catalogue_args *args)
{
	static const char *const names[] = {"category",    "url",        "title",
	                                    "description", "credential", "header"};
	json_t *fields = json_object();

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *value = options_get_value(args->parsed, names[i]);

		if (value)
			json_object_set_new(fields, names[i],
			                    jansson_new_string(bytes_from_string(value)));
	}
	return fields;
}

static bool
run_add(void *context, struct error *err)
{
	struct catalogue_args *args = context;
	json_auto_t *fields = collect_entry_fields(args);

	return catalogue_add(args->catalogue, args->operand_text, fields, err);
}

static bool
run_edit(void *context, struct error *err)
{
	struct catalogue_args *args = context;
	json_auto_t *fields = collect_entry_fields(args);

	return catalogue_edit(args->catalogue, args->operand_text, fields, err);
}

static bool
run_remove(void *context, struct error *err)
{
	struct catalogue_args *args = context;

	return catalogue_remove(args->catalogue, args->operand_text, err);
}

static int
run_subcommand(void *context, const struct parsed_options *parsed)
{
	struct catalogue_args *args = context;
	[[gnu::cleanup(buffer_free)]] struct buffer operand_text = {};

	for (char **operand = parsed->operands; *operand; operand++)
		buffer_printf(&operand_text, "%s%s", operand_text.len > 0 ? " " : "", *operand);
	args->parsed = parsed;
	args->operand_text = operand_text.ptr ? buffer_get_string(&operand_text) : nullptr;
	args->catalogue = catalogue_open(args->state_directory, &args->err);
	bool succeeded = args->catalogue && parsed->subcommand->run(args, &args->err);

	catalogue_close(args->catalogue);
	return command_report_status(succeeded, &args->err);
}

static int
run_catalogue(const struct command *command, int argc, char **argv)
{
	return command_line_run(command, argc, argv, &(struct catalogue_args){}, run_subcommand);
}

static bool
parse_format(const struct command_option *, char *value, void *field, struct error *err)
{
	bool *prints_json = field;

	*prints_json = strcmp(value, "json") == 0;
	return *prints_json || strcmp(value, "text") == 0 ||
	       FAIL(err, "--format must be text or json");
}

static const struct subcommand subcommands[] = {
    {"sync", nullptr, "Download the changes in the registry.", run_sync},
    {"list", nullptr, "List the entries by name.", run_search},
    {"search", "TEXT...", "Search the entries with a plain English query.", run_search},
    {"show", "NAME", "Show an entry.", run_show},
    {"install", "NAME", "Create a gateway connection, with no tool enabled.", run_install},
    {"add", "NAME", "Add an entry manually.", run_add},
    {"edit", "NAME", "Edit an entry. Later syncs do not overwrite it.", run_edit},
    {"remove", "NAME", "Remove an entry. Later syncs do not restore it.", run_remove},
    {},
};

static const struct command_option options[] = {
    STATE_OPTION(struct catalogue_args, state_directory),
    {"from", "URL|FILE",
     "URL of a registry, or a file of saved registry pages (default: the official registry).",
     OPTION_FIELD(struct catalogue_args, source), .subcommands = "sync"},
    {"full", nullptr, "Download all entries, not only the changes.",
     OPTION_FIELD(struct catalogue_args, is_full_sync), .subcommands = "sync"},
    {"ca-file", "FILE", "Trust the CA certificates in FILE instead of the system's.",
     OPTION_FIELD(struct catalogue_args, ca_file), .subcommands = "sync"},
    {"category", "CATEGORY",
     "Category to filter by, or to set. In a filter, one word of its name is enough.",
     OPTION_FIELD(struct catalogue_args, category), .subcommands = "list, search, add, edit"},
    {"limit", "N", "Show at most N entries (default: all for list, 20 for search).",
     OPTION_FIELD(struct catalogue_args, limit), .max = INT64_MAX, .subcommands = "list, search"},
    {"format", "FORMAT", "Output format (default: text).",
     OPTION_PARSER(parse_format, struct catalogue_args, prints_json), .choices = "text, json",
     .subcommands = "list, search, show"},
    {"user", "NAME", "User who manages the connection (default: the only admin).",
     OPTION_FIELD(struct catalogue_args, user), .subcommands = "install"},
    {"name", "NAME", "Name of the connection (default: the entry's title).",
     OPTION_FIELD(struct catalogue_args, connection_name), .subcommands = "install"},
    {"secret-env", "VAR",
     "Read the token or header value from the environment variable VAR. Omit any prefix such as "
     "Bearer, which the entry's template adds.",
     OPTION_FIELD(struct catalogue_args, secret_variable), .subcommands = "install"},
    {"oauth", nullptr, "Have each user sign in with OAuth instead of sharing a secret.",
     OPTION_FIELD(struct catalogue_args, uses_oauth), .subcommands = "install"},
    {"url", "URL", "Endpoint of the server, which add requires.", .subcommands = "add, edit"},
    {"title", "TEXT", "Title of the entry. An empty TEXT clears it.", .subcommands = "add, edit",
     .allows_empty = true},
    {"description", "TEXT", "Description of the entry. An empty TEXT clears it.",
     .subcommands = "add, edit", .allows_empty = true},
    {"credential", "TYPE", "Credential type of the server.",
     .choices = "bearer, header, oauth2, unknown", .subcommands = "add, edit"},
    {"header", "NAME", "HTTP header that carries the credential.", .subcommands = "add, edit"},
    {},
};

const struct command catalogue_command = {
    .name = "catalogue",
    .summary = "Search an offline copy of the MCP registry.",
    .usage = "COMMAND [OPTION]... [NAME | TEXT...]",
    .description = "Find remote MCP servers in a local copy of the MCP registry, and add them to "
                   "the gateway. Only sync uses the network.",
    .examples = "  ardyn-capture catalogue sync\n"
                "  ardyn-capture catalogue search something for tracking bugs\n"
                "  ardyn-capture catalogue install com.example/issues --secret-env ISSUES_TOKEN\n",
    .sections = {{.options = options}},
    .subcommands = subcommands,
    .run = run_catalogue,
};
