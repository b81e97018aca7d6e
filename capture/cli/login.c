#include "capture/cli/login.h"

#include <stdio.h>

#include "capture/cli/command_line.h"
#include "capture/oauth/callback_listener.h"
#include "capture/oauth/login_file.h"
#include "formats/base/escape.h"
#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

static constexpr int64_t SIGN_IN_TIMEOUT_US = SECOND_US * 60 * 10;

struct login_context {
	bool (*action)(struct login_context *login);
	struct oauth_options options;
	const char *state_directory, *ca_file;
	char *client_secret;
	uint64_t port;
	bool no_browser;

	struct url server;
	struct login_file *file;
	struct event_base *base;
	struct http_client *http;

	/* The result of the most recent OAuth operation. */
	bool is_done, has_failed;
	json_t *result_value;
	struct error err;
};

static void
on_done(void *context, const struct oauth_result *result)
{
	struct login_context *login = context;

	login->is_done = true;
	login->has_failed = result->status != OAUTH_OK;
	json_decref(login->result_value);
	login->result_value = json_incref(result->value);
	if (login->has_failed)
		error_set(&login->err, "%s", result->message);
}

static bool
wait_for_operation(struct login_context *login)
{
	for (login->is_done = false; !login->is_done;)
		event_base_loop(login->base, EVLOOP_ONCE);
	return !login->has_failed;
}

static void
show_authorization_url(const struct login_context *login, const char *url)
{
	[[gnu::cleanup(buffer_free)]] struct buffer escaped = {};

	escape_terminal(&escaped, bytes_from_string(url));
	fprintf(stderr,
	        "Open this address to sign in:\n\n  %s\n\n"
	        "A browser on another machine ends at a page that does not load: paste its address "
	        "here.\n",
	        buffer_get_string(&escaped));
	if (!login->no_browser)
		callback_listener_launch_browser(url);
}

static bool
obtain_grant(struct login_context *login, struct callback_listener *listener)
{
	login->options.redirect_uri = callback_listener_get_uri(listener);
	oauth_begin_flow(login->base, login->http, &login->options, on_done, login);
	if (!wait_for_operation(login))
		return false;
	show_authorization_url(login, oauth_flow_get_url(login->result_value));
	const char *query =
	    callback_listener_wait_for_query(listener, login->result_value, SIGN_IN_TIMEOUT_US);

	if (!query)
		return FAIL(&login->err, "sign-in timed out after 10 minutes");
	oauth_finish_flow(login->base, login->http, login->result_value, query, on_done, login);
	return wait_for_operation(login);
}

static bool
run_login(struct login_context *login)
{
	if (!login->server.is_https && !url_host_is_loopback(bytes_from_string(login->server.host)))
		return FAIL(&login->err, "%s has no TLS, so its token would be sent in cleartext",
		            login->server.origin);
	struct callback_listener *listener =
	    callback_listener_open(login->base, (unsigned)login->port, &login->err);

	if (!listener)
		return false;
	bool succeeded = obtain_grant(login, listener) &&
	                 login_file_lock(login->file, true, &login->err) == LOGIN_LOCK_ACQUIRED &&
	                 login_file_write(login->file, login->result_value, &login->err);

	login_file_unlock(login->file);
	callback_listener_send_result(listener, succeeded);
	callback_listener_free(listener);
	if (succeeded)
		printf("Signed in to %s.\n", login->server.origin);
	return succeeded;
}

/*
 * The file is deleted before revocation, so that logout succeeds even if the issuer is unreachable.
 */
static bool
run_logout(struct login_context *login)
{
	json_auto_t *grant = nullptr;

	if (!login_file_exists(login->file))
		return FAIL(&login->err, "there is no sign-in stored for this URL at %s",
		            login->server.origin);
	if (login_file_lock(login->file, true, &login->err) != LOGIN_LOCK_ACQUIRED)
		return false;
	bool is_readable = login_file_read(login->file, &grant, &login->err);

	if (!login_file_remove(login->file, &login->err))
		return false;
	login_file_unlock(login->file);
	if (grant)
		oauth_revoke_grant(login->base, login->http, grant, on_done, login);
	if (!is_readable || (grant && !wait_for_operation(login)))
		log_warning("the tokens are deleted locally, but stay valid until they expire: %s",
		            login->err.message);
	printf("Signed out of %s.\n", login->server.origin);
	return true;
}

static bool
init_context(struct login_context *login, struct error *err)
{
	struct http_client_options http = {.ca_file = login->ca_file, .use_proxy_variables = true};

	if (!url_parse(login->options.server_url, &login->server, err))
		return false;
	login->file = login_file_new(login->state_directory, &login->server, err);
	if (!login->file)
		return false;
	login->base = loop_new(LOOP_STANDARD_STREAMS, err);
	if (!login->base)
		return false;
	login->http = http_client_new(login->base, &http, err);
	return login->http != nullptr;
}

static int
run_action(struct login_context *login)
{
	struct error *err = &login->err;
	bool succeeded = init_context(login, err) && login->action(login);

	json_decref(login->result_value);
	http_client_free(login->http);
	if (login->base)
		event_base_free(login->base);
	login_file_free(login->file);
	url_free(&login->server);
	return command_report_status(succeeded, err);
}

static int
validate_and_run_action(void *context, const struct parsed_options *parsed)
{
	struct login_context *login = context;

	if (parsed->operand_count != 1)
		return usage_report_error("expected one server URL");
	if (login->client_secret && !login->options.client_id)
		return usage_report_error("--client-secret-env needs --client-id");
	login->options.server_url = parsed->operands[0];
	login->options.client_secret = login->client_secret;
	return run_action(login);
}

static int
run_command(const struct command *command, int argc, char **argv)
{
	struct login_context login = {.action = command == &login_command ? run_login : run_logout};
	int status = command_line_run(command, argc, argv, &login, validate_and_run_action);

	free(login.client_secret);
	return status;
}

static bool
parse_secret_variable(const struct command_option *option, char *value, void *field,
                      struct error *err)
{
	return command_line_read_secret(option->name, value, field, err);
}

static const struct command_option common_options[] = {
    CA_FILE_OPTION(struct login_context, ca_file),
    STATE_OPTION(struct login_context, state_directory),
    {},
};

static const struct command_option login_only_options[] = {
    {"scope", "SCOPES",
     "Space-separated OAuth scopes to request (default: those that the server suggests).",
     OPTION_FIELD(struct login_context, options.scope)},
    {"client-id", "ID",
     "Use this preregistered OAuth client instead of dynamic client registration.",
     OPTION_FIELD(struct login_context, options.client_id)},
    {"client-secret-env", "VAR",
     "Read the secret of --client-id from the environment variable VAR.",
     OPTION_PARSER(parse_secret_variable, struct login_context, client_secret)},
    {"port", "N", "Port of the redirect URI http://127.0.0.1:N/callback (default: any free port).",
     OPTION_FIELD(struct login_context, port), .max = UINT16_MAX},
    {"no-browser", nullptr, "Print the authorization URL without opening a browser.",
     OPTION_FIELD(struct login_context, no_browser)},
    {},
};

const struct command login_command = {
    .name = "login",
    .summary = "Sign in to an MCP server that requires OAuth.",
    .usage = "[OPTION]... URL",
    .description = "Sign in to an MCP server that requires OAuth. `ardyn-capture proxy --url URL` "
                   "then sends the access token, and refreshes it when it expires.",
    .examples =
        "  ardyn-capture login https://mcp.example.com/mcp\n"
        "  ardyn-capture login --client-id my-app --port 8976 https://mcp.example.com/mcp\n",
    .sections = {{.options = login_only_options}, {.options = common_options}},
    .run = run_command,
};

const struct command logout_command = {
    .name = "logout",
    .summary = "Delete and revoke the OAuth tokens of a server.",
    .usage = "[OPTION]... URL",
    .description =
        "Delete the stored OAuth tokens of an MCP server, and ask their issuer to revoke them.",
    .examples = "  ardyn-capture logout https://mcp.example.com/mcp\n",
    .sections = {{.options = common_options}},
    .run = run_command,
};
