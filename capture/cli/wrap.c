#include "capture/cli/wrap.h"

#include <stdio.h>
#include <unistd.h>

#include "capture/cli/key_loader.h"
#include "capture/cli/proxy.h"
#include "capture/cli/recorder_options.h"
#include "capture/client_config/default_paths.h"
#include "capture/client_config/rewrite.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/os/log.h"
#include "formats/os/xdg.h"

static constexpr int EXIT_UNRECORDED_SERVERS = 1;

struct wrap_args {
	struct rewrite_options rewrite;
	struct recorder_setup setup; /* only `store` and `key_file` are set from options */
	const char *state_directory;
	bool portable;
	size_t files_read, server_count;
	struct arena paths;
};

/* Does not use realpath(): the store may not exist yet, and the user may retarget a symlink. */
static bool
make_absolute_path(struct wrap_args *arguments, const char *path, const char **out,
                   struct error *err)
{
	AUTO_FREE char *directory = path[0] == '/' ? nullptr : getcwd(nullptr, 0);
	AUTO_FREE char *absolute_path =
	    memory_printf("%s%s%s", directory ? directory : "", directory ? "/" : "", path);

	*out = arena_copy_bytes(&arguments->paths, bytes_from_string(absolute_path)).ptr;
	return (**out == '/' && utf8_is_valid(bytes_from_string(*out))) ||
	       FAIL(err, "%s: cannot be written as an absolute path in UTF-8", path);
}

static bool
resolve_path(struct wrap_args *arguments, const char *explicit_path, enum default_path fallback,
             const char **out, struct error *err)
{
	AUTO_FREE char *default_path =
	    explicit_path && *explicit_path ? nullptr : xdg_get_default_path(fallback, err);
	const char *path = explicit_path && *explicit_path ? explicit_path : default_path;

	return path && make_absolute_path(arguments, path, out, err);
}

static bool
resolve_program_path(struct wrap_args *arguments, struct error *err)
{
	AUTO_FREE char *executable = realpath("/proc/self/exe", nullptr);

	/* Wrapped entries are recognized by the program's base name. */
	if (!executable || strcmp(basename(executable), WRAP_PROGRAM) != 0)
		return FAIL(err, "this program must be installed as " WRAP_PROGRAM);
	return make_absolute_path(arguments, executable, &arguments->rewrite.wrap_options.program,
	                          err);
}

/*
 * Paths are absolute because clients start servers with a minimal environment and any working
 * directory.
 */
static bool
resolve_paths(struct wrap_args *arguments, struct error *err)
{
	struct wrap_options *wrap_options = &arguments->rewrite.wrap_options;
	const char *store = arguments->setup.store, *key = arguments->setup.key_file;

	*wrap_options = (struct wrap_options){WRAP_PROGRAM, store, key, arguments->state_directory};
	if (arguments->rewrite.mode != REWRITE_WRAP)
		return true;
	if ((key || !arguments->portable) && !key_loader_resolve_path(&key, err))
		return false;
	if (arguments->portable)
		return true;
	return resolve_program_path(arguments, err) &&
	       resolve_path(arguments, store ? store : getenv("ARDYN_STORE"), DEFAULT_PATH_STORE,
	                    &wrap_options->store, err) &&
	       resolve_path(arguments, key, DEFAULT_PATH_SIGNING_KEY, &wrap_options->key, err) &&
	       resolve_path(arguments, arguments->state_directory, DEFAULT_PATH_GATEWAY_STATE,
	                    &wrap_options->state, err);
}

/* An entry that names a missing key would stop its server from starting. */
static bool
ensure_key_exists(struct wrap_args *arguments, struct error *err)
{
	return arguments->rewrite.mode != REWRITE_WRAP || arguments->portable ||
	       recorder_setup_prepare(&arguments->setup, err);
}

static void
print_report(const char *path, const char *client, struct rewrite_result *result)
{
	[[gnu::cleanup(buffer_free)]] struct buffer heading = {};

	escape_terminal(&heading, bytes_from_string(path));
	if (client)
		buffer_printf(&heading, " (%s)", client);
	printf("%s\n%s", buffer_get_string(&heading),
	       result->server_count > 0 ? buffer_get_string(&result->report) : "  no servers\n");
}

/* `client` is the client's name if `path` was auto-detected, and otherwise nullptr. */
static int
handle_file(struct wrap_args *arguments, const char *path, const char *client)
{
	const struct rewrite_options *rewrite = &arguments->rewrite;
	[[gnu::cleanup(rewrite_result_free)]] struct rewrite_result result = {};
	struct error err;
	bool succeeded = rewrite_plan_file(rewrite, path, &result, &err);
	bool should_save = succeeded && result.changed_count > 0 && !rewrite->show_changes;
	int status = result.failed_count > 0 ? EXIT_UNRECORDED_SERVERS : 0;

	if (succeeded && (!should_save || (ensure_key_exists(arguments, &err) &&
	                                   rewrite_save_file(path, &result, &err)))) {
		print_report(path, client, &result);
		if (result.changed_count > 0)
			puts(should_save ? "Restart the client for this to take effect."
			                 : "This was a dry run: the file is unchanged.");
	} else if (!client || !result.has_no_server_section) {
		log_error("%s", err.message);
		status = EXIT_ERROR;
	}
	arguments->files_read += succeeded;
	arguments->server_count += result.server_count;
	return status;
}

static int
get_max_status(int a, int b)
{
	return a > b ? a : b;
}

static int
list_files(struct wrap_args *arguments)
{
	struct default_configs files = default_paths_find_configs();
	bool is_check = arguments->rewrite.mode == REWRITE_CHECK;
	int status = 0;

	arguments->rewrite.mode = REWRITE_CHECK;
	arguments->rewrite.wrap_options.program = WRAP_PROGRAM;
	for (size_t i = 0; i < files.count; i++)
		status = get_max_status(
		    status, handle_file(arguments, files.items[i].path, files.items[i].client));
	default_paths_free_configs(&files);
	if (arguments->files_read == 0) {
		log_error("found no client configuration at the default paths; pass its path");
		return is_check ? EXIT_ERROR : status;
	}
	if (!is_check)
		puts("Nothing was changed. Give the path of a file to edit it.");
	return is_check || status != EXIT_UNRECORDED_SERVERS ? status : 0;
}

static int
handle_files(struct wrap_args *arguments, char **paths)
{
	struct error err;
	int status = 0;

	if (!resolve_paths(arguments, &err))
		return command_report_status(false, &err);
	for (; *paths; paths++)
		status = get_max_status(status, handle_file(arguments, *paths, nullptr));
	return status;
}

static int
rewrite_files(void *context, const struct parsed_options *parsed)
{
	struct wrap_args *arguments = context;
	bool is_check = options_get_value(parsed, "check") != nullptr;
	AUTO_FREE struct option *proxy_options = options_build_getopt_table(&proxy_command);

	if (is_check)
		arguments->rewrite.mode = REWRITE_CHECK;
	arguments->rewrite.proxy_options = proxy_options;
	int status = parsed->operand_count > 0 ? handle_files(arguments, parsed->operands)
	                                       : list_files(arguments);

	if (is_check && status == 0 && arguments->server_count == 0) {
		log_error("--check found no server to check");
		status = EXIT_ERROR;
	}
	recorder_setup_free(&arguments->setup);
	arena_free(&arguments->paths);
	return status;
}

static int
run_rewrite(const struct command *command, int argc, char **argv)
{
	struct wrap_args arguments = {.rewrite.mode =
	                                  command == &wrap_command ? REWRITE_WRAP : REWRITE_UNWRAP};

	return command_line_run(command, argc, argv, &arguments, rewrite_files);
}

static bool
parse_utf8_path(const struct command_option *option, char *value, void *field, struct error *err)
{
	*(const char **)field = value;
	return utf8_is_valid(bytes_from_string(value)) ||
	       FAIL(err, "--%s is not UTF-8", option->name);
}

static const struct command_option common_options[] = {
    {"dry-run", nullptr,
     "Print each entry before and after the change, and write nothing. Any value that could be a "
     "credential is omitted.",
     OPTION_FIELD(struct wrap_args, rewrite.show_changes)},
    {},
};

static const struct command_option wrap_only_options[] = {
    {"check", .help = "Write nothing, and exit with code 1 if a server is not wrapped or its proxy "
                      "would not start on this machine, for example because the key file is "
                      "missing. Without CLIENT_CONFIG, check every file that is found."},
    {"portable", nullptr,
     "Write the program as ardyn-capture, and only the paths given as options, so that the file "
     "can be committed. By default all paths are absolute, because clients pass on few environment "
     "variables.",
     OPTION_FIELD(struct wrap_args, portable)},
    {"store", "DIR", "Log directory (default: $ARDYN_STORE, or ~/.local/state/ardyn/store).",
     OPTION_PARSER(parse_utf8_path, struct wrap_args, setup.store)},
    {"key", "FILE",
     "Signing key, which must exist (default: $ARDYN_KEY, or ~/.config/ardyn/signing-key.pem, "
     "created if it is missing).",
     OPTION_PARSER(parse_utf8_path, struct wrap_args, setup.key_file)},
    {"state", "DIR",
     "State directory, with the sign-ins of `login` (default: ~/.local/share/ardyn).",
     OPTION_PARSER(parse_utf8_path, struct wrap_args, state_directory)},
    {},
};

const struct command wrap_command = {
    .name = "wrap",
    .summary = "Record every server in an MCP client's configuration.",
    .usage = "[OPTION]... [CLIENT_CONFIG]...",
    .description =
        "Edit an MCP client's configuration file so that every server runs through the recording "
        "proxy. Supports Claude Desktop, Claude Code, Cursor, VS Code and .NET's appsettings.json. "
        "Without CLIENT_CONFIG, list the files at the default paths.\n"
        "The exit code is 1 if a server in a given file remains unrecorded.",
    .examples = "  ardyn-capture wrap\n"
                "  ardyn-capture wrap ~/.claude.json\n"
                "  ardyn-capture wrap --portable .vscode/mcp.json\n"
                "  ardyn-capture wrap --check .mcp.json\n",
    .sections = {{.options = common_options}, {.options = wrap_only_options}},
    .run = run_rewrite,
};

const struct command unwrap_command = {
    .name = "unwrap",
    .summary = "Remove the proxy from an MCP client's configuration.",
    .usage = "[--dry-run] [CLIENT_CONFIG]...",
    .description = "Undo `ardyn-capture wrap`, and keep all other edits to the file. Proxy options "
                   "that you added are saved in the entry for the next wrap. Without "
                   "CLIENT_CONFIG, list the files at the default paths.",
    .examples = "  ardyn-capture unwrap ~/.claude.json\n",
    .sections = {{.options = common_options}},
    .run = run_rewrite,
};
