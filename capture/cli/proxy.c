#include "capture/cli/proxy.h"

#include "capture/cli/recorder_options.h"
#include "capture/client_config/login_hint.h"
#include "capture/oauth/token_source.h"
#include "capture/proxy/proxy.h"
#include "capture/recorder/request_secrets.h"
#include "capture/state/users.h"
#include "capture/transport/child.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

static constexpr int EXIT_NOT_FOUND = 127;
/* About 31 years, so effectively unlimited. */
static constexpr int SECONDS_MAX = 1000000000;
static constexpr int64_t IDLE_TIMEOUT_DEFAULT_US = SECOND_US * 60 * 15;
/* Default session limits. A stdio session needs a process; an HTTP session needs only metadata. */
static constexpr int PROCESSES_DEFAULT = 32;
static constexpr int URL_SESSIONS_DEFAULT = 1024;
static constexpr int CLIENT_TOKEN_MIN_BYTES = 16;

struct proxy_command_args {
	struct proxy_options proxy;
	struct recorder_setup setup;
	struct evkeyvalq credentials;
	struct string_list hosts, origins;
	char *actor, *client_token;
	const char *state_directory;
};

/* Errors omit the VAR part of `pair`, in case the user passed the secret instead of its name. */
static bool
parse_header_variable(const struct command_option *, char *pair, void *field, struct error *err)
{
	struct evkeyvalq *credentials = field;
	struct bytes variable = bytes_from_string(pair), header = NO_BYTES;

	if (!bytes_split(&variable, '=', &header) || variable.len == 0 || !http_is_token(header))
		return FAIL(err, "--header-env needs HEADER=VAR, such as Authorization=MY_TOKEN");
	const char *value = getenv(variable.ptr);
	struct bytes text = bytes_trim(bytes_from_string(value ? value : ""));
	AUTO_FREE char *name = memory_copy_string(header);

	if (text.len == 0)
		return FAIL(err, "--header-env: the variable for %s is %s", name,
		            value ? "empty" : "not set");
	if (http_header_is_hop_by_hop(credentials, name))
		return FAIL(err, "--header-env: %s is a hop-by-hop header, and cannot be set",
		            name);
	return http_headers_set(credentials, name, text) ||
	       FAIL(err, "--header-env: the value for %s has a control character", name);
}

/*
 * Other users can read a process's arguments, and the userinfo, path or query of `url` may be
 * secret.
 */
static void
hide_from_process_list(char *url)
{
	char *authority = strstr(url, "://");

	if (!authority)
		return;
	authority += strlen("://");
	char *path = authority + strcspn(authority, "/?#");
	const char *at_sign = memrchr(authority, '@', (size_t)(path - authority));

	memset(authority, '*', at_sign ? (size_t)(at_sign - authority) : 0);
	if (*path)
		memset(path + 1, '*', strlen(path + 1));
}

static bool
parse_url(const struct command_option *, char *text, void *field, struct error *err)
{
	struct url *url = field;

	url_free(url);
	if (!url_parse(text, url, err)) {
		error_add_prefix(err, "--url");
		return false;
	}
	hide_from_process_list(text);
	return true;
}

static bool
parse_actor(const struct command_option *, char *name, void *field, struct error *)
{
	char **actor = field;
	/* `os:` and `user:` are for identities that the recorder established itself. */
	bool has_prefix = bytes_starts_with(bytes_from_string(name), BYTES("declared:"));

	free(*actor);
	*actor = memory_printf("%s%s", has_prefix ? "" : "declared:", name);
	return true;
}

static bool
parse_client_token(const struct command_option *option, char *value, void *field, struct error *err)
{
	char **token = field;

	if (!command_line_read_secret(option->name, value, token, err))
		return false;
	return strlen(*token) >= CLIENT_TOKEN_MIN_BYTES ||
	       FAIL(err, "--token-env: the variable must contain at least %d characters",
	            CLIENT_TOKEN_MIN_BYTES);
}

static const struct command_option general_options[] = {
    {"name", "SERVER",
     "Server name in receipts (default: the base name of COMMAND, or the host of URL).",
     OPTION_FIELD(struct proxy_command_args, proxy.server_name)},
    {"actor", "NAME", "Record calls as made for declared:NAME (default: os: and your login name).",
     OPTION_PARSER(parse_actor, struct proxy_command_args, actor)},
    {"timeout", "SECONDS",
     "Timeout for a call (default: 0, none). When it expires, the client gets an error and the "
     "verdict is outcome_unknown.",
     OPTION_PARSER(command_line_parse_seconds, struct proxy_command_args, proxy.timeout_us),
     .max = SECONDS_MAX},
    {},
};

static const struct command_option url_options[] = {
    {"url", "URL",
     "Streamable HTTP endpoint of the server. Only its origin is recorded, and redirects to other "
     "origins are not followed.",
     OPTION_PARSER(parse_url, struct proxy_command_args, proxy.url)},
    {"header-env", "HEADER=VAR",
     "Send HEADER, with the environment variable VAR as its whole value. Repeatable.",
     OPTION_PARSER(parse_header_variable, struct proxy_command_args, credentials)},
    CA_FILE_OPTION(struct proxy_command_args, proxy.ca_file),
    STATE_OPTION(struct proxy_command_args, state_directory),
    {},
};

static const struct command_option listen_options[] = {
    {"listen", "HOST:PORT",
     "Serve /mcp at this address instead of using stdio, and print the address to standard error. "
     "Port 0 selects a free port; a PORT alone means loopback.",
     OPTION_FIELD(struct proxy_command_args, proxy.listen)},
    {"token-env", "VAR",
     "Require the bearer token in the environment variable VAR, of at least 16 characters. Needed "
     "on any address but loopback, and to use a sign-in from `login`.",
     OPTION_PARSER(parse_client_token, struct proxy_command_args, client_token)},
    {"allow-host", "NAME", "Add NAME to the allowlist for the Host header. Repeatable.",
     OPTION_FIELD(struct proxy_command_args, hosts)},
    {"allow-origin", "ORIGIN",
     "Add ORIGIN to the allowlist for the Origin header of web pages. Repeatable.",
     OPTION_FIELD(struct proxy_command_args, origins)},
    {"max-sessions", "N",
     "Maximum number of server processes, one per session (default: 32). With --url, the maximum "
     "number of sessions whose client and tools are tracked (default: 1024).",
     OPTION_FIELD(struct proxy_command_args, proxy.max_sessions), .min = 1, .max = UINT16_MAX},
    {"idle-timeout", "SECONDS",
     "Stop a server process that has had no client for this long (default: 900).",
     OPTION_PARSER(command_line_parse_seconds, struct proxy_command_args, proxy.idle_timeout_us),
     .min = 1, .max = SECONDS_MAX},
    {},
};

static bool
may_use_stored_login(const struct proxy_command_args *arguments)
{
	return arguments->proxy.url.text &&
	       !evhttp_find_header(&arguments->credentials, "Authorization");
}

/* Any account on the machine can connect to a loopback port. */
static bool
accepts_anonymous_clients(const struct proxy_command_args *arguments)
{
	return arguments->proxy.listen && !arguments->client_token;
}

static bool
check_option_combination(struct proxy_command_args *arguments, const struct parsed_options *parsed,
                         struct error *err)
{
	struct proxy_options *proxy = &arguments->proxy;
	bool is_loopback = true;

	if (!proxy->command == !proxy->url.text)
		return FAIL(err, "specify either a command after -- or --url");
	if (proxy->command && (proxy->ca_file || !TAILQ_EMPTY(&arguments->credentials)))
		return FAIL(err, "--header-env and --ca-file need --url");
	for (const struct command_option *option = listen_options; option->name; option++)
		if (!proxy->listen && options_get_value(parsed, option->name))
			return FAIL(err,
			            "the options for HTTP clients, such as --%s, need --listen",
			            option->name);
	if (proxy->listen && !http_parse_listen_address(proxy->listen, &is_loopback, err))
		return false;
	if (!is_loopback && !arguments->client_token)
		return FAIL(err,
		            "%s is not loopback, so clients must authenticate: set --token-env",
		            proxy->listen);
	if (accepts_anonymous_clients(arguments) && may_use_stored_login(arguments) &&
	    login_hint_has_login(arguments->state_directory, &proxy->url))
		return FAIL(err, "every local user could call with your stored sign-in through "
		                 "--listen: give --token-env");
	proxy->allowlist.allow_any_address = !is_loopback;
	return true;
}

static void
fill_defaults(struct proxy_command_args *arguments)
{
	struct proxy_options *proxy = &arguments->proxy;

	*LIST_APPEND(&arguments->hosts) = nullptr;
	*LIST_APPEND(&arguments->origins) = nullptr;
	proxy->allowlist.hosts = arguments->hosts.items;
	proxy->allowlist.origins = arguments->origins.items;
	if (!proxy->server_name)
		proxy->server_name = proxy->command ? basename(proxy->command[0]) : proxy->url.host;
	if (!proxy->max_sessions)
		proxy->max_sessions = proxy->command ? PROCESSES_DEFAULT : URL_SESSIONS_DEFAULT;
	if (!arguments->actor)
		arguments->actor = user_get_os_actor();
	proxy->actor = arguments->actor;
	proxy->client_token = arguments->client_token;
}

static void
mask_credentials(const struct proxy_command_args *arguments)
{
	struct masker *masker = recorder_get_masker(arguments->setup.recorder);
	const struct evkeyval *header;

	TAILQ_FOREACH (header, &arguments->credentials, next) {
		masker_add_secret(masker, bytes_from_string(header->value));
		request_secrets_update_header(masker, masker_add_secret, header->key,
		                              bytes_from_string(header->value));
	}
	masker_add_secret(masker, bytes_from_string(arguments->client_token));
	masker_add_command(masker, arguments->proxy.command);
	request_secrets_update_url(masker, masker_add_secret, arguments->proxy.url.text);
}

/* An Authorization header from --header-env takes precedence over a stored sign-in. */
static int
run_with_stored_login(struct proxy_command_args *arguments, struct event_base *base)
{
	struct proxy_options proxy = arguments->proxy;
	struct recorder *recorder = arguments->setup.recorder;
	struct proxy_authorizer authorizer = {token_source_get_header, token_source_renew_token,
	                                      nullptr};
	struct login_file *login = nullptr;
	struct error ignored;

	if (may_use_stored_login(arguments) && !accepts_anonymous_clients(arguments))
		login = login_file_new(arguments->state_directory, &proxy.url, &ignored);
	if (login) {
		authorizer.context =
		    token_source_open(base, login, proxy.ca_file, recorder_get_masker(recorder));
		proxy.authorizer = &authorizer;
	}
	int status = proxy_run(base, &proxy, recorder);

	token_source_close(authorizer.context);
	return status;
}

static int
run_proxy(struct proxy_command_args *arguments)
{
	struct proxy_options *proxy = &arguments->proxy;
	struct error err;
	int status = EXIT_ERROR;

	if (proxy->command && !child_can_run(proxy->command[0], &err)) {
		log_error("%s", err.message);
		return EXIT_NOT_FOUND;
	}
	proxy_block_signals();
	struct event_base *base =
	    loop_new(proxy->listen ? LOOP_MANY_SOCKETS : LOOP_STANDARD_STREAMS, &err);
	if (base && recorder_setup_open(&arguments->setup, base, &err)) {
		mask_credentials(arguments);
		recorder_protect_state_key(arguments->setup.recorder, arguments->state_directory);
		status = run_with_stored_login(arguments, base);
	} else {
		log_error("%s", err.message);
	}
	recorder_setup_free(&arguments->setup);
	if (base)
		event_base_free(base);
	return status;
}

static int
validate_and_run_proxy(void *context, const struct parsed_options *parsed)
{
	struct proxy_command_args *arguments = context;
	struct error err;

	arguments->proxy.command = parsed->operand_count > 0 ? parsed->operands : nullptr;
	if (!check_option_combination(arguments, parsed, &err))
		return usage_report_error("%s", err.message);
	fill_defaults(arguments);
	return run_proxy(arguments);
}

static int
run_proxy_command(const struct command *command, int argc, char **argv)
{
	struct proxy_command_args arguments = {.proxy.idle_timeout_us = IDLE_TIMEOUT_DEFAULT_US};

	TAILQ_INIT(&arguments.credentials);
	arguments.proxy.credentials = &arguments.credentials;
	int status = command_line_run(command, argc, argv, &arguments, validate_and_run_proxy);

	recorder_setup_free(&arguments.setup);
	evhttp_clear_headers(&arguments.credentials);
	url_free(&arguments.proxy.url);
	free(arguments.hosts.items);
	free(arguments.origins.items);
	free(arguments.actor);
	free(arguments.client_token);
	return status;
}

const struct command proxy_command = {
    .name = "proxy",
    .summary = "Record the calls between an MCP client and a server.",
    .usage = "[OPTION]... -- COMMAND [ARG]...\n[OPTION]... --url URL",
    .description =
        "Relay MCP messages between a client and a server, and sign a receipt for every tool call. "
        "The client connects through stdio or, with --listen, through HTTP at /mcp.",
    .examples =
        "  ardyn-capture proxy --name notes -- python3 notes_server.py\n"
        "  ardyn-capture proxy --header-env Authorization=AUTH --url https://mcp.example.com/mcp\n"
        "  ardyn-capture proxy --listen 127.0.0.1:8080 -- python3 notes_server.py\n",
    .sections = {{.options = general_options},
                 {recorder_option_table, offsetof(struct proxy_command_args, setup),
                  "Recording options"},
                 {url_options, .title = "Options for an HTTP server"},
                 {listen_options, .title = "Options for HTTP clients"}},
    .operands = OPERANDS_COMMAND,
    .run = run_proxy_command,
};
