#include "capture/cli/serve.h"

#include <signal.h>
#include <sys/stat.h>

#include "capture/checkpoint/scheduler.h"
#include "capture/cli/recorder_options.h"
#include "capture/gateway/http/router.h"
#include "capture/gateway/model/log_ownership.h"
#include "capture/gateway/service/gateway.h"
#include "capture/transport/loop.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

#define DEFAULT_LISTEN "127.0.0.1:8750"
/* One day. */
static constexpr int SECONDS_MAX = 86400;
/* Shutdown timeouts: first for in-flight calls, then for sessions and child processes. */
static constexpr int64_t CALL_DRAIN_TIMEOUT_US = 5 * SECOND_US;
static constexpr int64_t SHUTDOWN_TIMEOUT_US = 6 * SECOND_US;
static constexpr int64_t SHUTDOWN_POLL_INTERVAL_US = SECOND_US / 50;
static constexpr int64_t CHECKPOINT_INTERVAL_US = 60 * SECOND_US;

struct serve_context {
	struct gateway_options gateway_options;
	struct gateway_server_options server_options;
	struct recorder_setup setup;
	const char *witness_policy_path;
	struct checkpointer *checkpointer;
	struct checkpoint_scheduler *checkpoint_scheduler;
	struct event_base *base;
	struct gateway *gateway;
	struct gateway_server *server;
	struct event *signals[3], *poll_timer;
	unsigned signal_count;
};

static bool
is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool
parse_root(const struct command_option *, char *directory, void *field, struct error *err)
{
	json_t **roots = field;
	AUTO_FREE char *path = is_directory(directory) ? realpath(directory, nullptr) : nullptr;
	struct bytes remaining = bytes_from_string(path), segment;
	[[gnu::cleanup(buffer_free)]] struct buffer uri = {};

	if (!path)
		return FAIL(err, "--root: %s is not a directory", directory);
	buffer_append_string(&uri, strcmp(path, "/") == 0 ? "file:///" : "file://");
	for (remaining = bytes_skip(remaining, 1); bytes_split(&remaining, '/', &segment);) {
		buffer_append_char(&uri, '/');
		url_append_encoded(&uri, segment);
	}
	if (!*roots)
		*roots = json_pack("{s:[]}", "roots");
	json_array_append_new(json_object_get(*roots, "roots"),
	                      json_pack("{s:s, s:o}", "uri", buffer_get_string(&uri), "name",
	                                jansson_new_string(bytes_from_string(basename(path)))));
	return true;
}

static bool
parse_public_url(const struct command_option *, char *text, void *field, struct error *err)
{
	struct url *url = field;

	url_free(url);
	if (!url_parse(text, url, err)) {
		error_add_prefix(err, "--public-url");
		return false;
	}
	if (strcmp(url->path, "/") != 0 || url->query || url->user)
		return FAIL(err, "--public-url must be an origin without a path, query or user "
		                 "name, such as https://mcp.example.com");
	return url->is_https || url_host_is_loopback(bytes_from_string(url->host)) ||
	       FAIL(err, "--public-url must be https");
}

static bool
parse_network(const struct command_option *, char *value, void *field, struct error *err)
{
	return network_list_add(field, value, err);
}

static bool
parse_prompts_directory(const struct command_option *, char *value, void *field, struct error *err)
{
	*(const char **)field = value;
	return is_directory(value) || FAIL(err, "--prompts: %s is not a directory", value);
}

static const struct command_option server_option_table[] = {
    {"listen", "HOST:PORT",
     "Listen address (default: " DEFAULT_LISTEN "). Port 0 selects a free port.",
     OPTION_FIELD(struct gateway_server_options, listen)},
    {"public-url", "URL",
     "HTTPS origin of the TLS reverse proxy in front of the gateway. Needed on any address but "
     "loopback. Changing it signs out every MCP client.",
     OPTION_PARSER(parse_public_url, struct gateway_server_options, public_url)},
    {"prompts", "DIR", "Serve each Markdown file in DIR as an MCP prompt.",
     OPTION_PARSER(parse_prompts_directory, struct gateway_server_options, prompts_directory)},
    {},
};

static const struct command_option gateway_option_table[] = {
    {"state", "DIR",
     "State directory, with users, connections and encrypted credentials (default: "
     "~/.local/share/ardyn). Only one gateway can use it at a time.",
     OPTION_FIELD(struct gateway_options, state_directory)},
    {"config", "FILE",
     "Load the servers of an MCP client's configuration file. This is the only way to add a stdio "
     "server.",
     OPTION_FIELD(struct gateway_options, config_path), .rejects_repeat = true},
    {"allow-network", "CIDR",
     "Add a private, loopback or link-local network to the allowlist for servers, OAuth issuers "
     "and registries. Repeatable.",
     OPTION_PARSER(parse_network, struct gateway_options, allowed_networks)},
    CA_FILE_OPTION(struct gateway_options, ca_file),
    {"timeout", "SECONDS",
     "Timeout for a server's handshake, for its tool listing and for a call (default: 60).",
     OPTION_PARSER(command_line_parse_seconds, struct gateway_options, timeout_us), .min = 1,
     .max = SECONDS_MAX},
    {"probe-every", "SECONDS", "Interval between the health checks of each server (default: 60).",
     OPTION_PARSER(command_line_parse_seconds, struct gateway_options, probe_interval_us), .min = 1,
     .max = SECONDS_MAX},
    {"calls-per-minute", "N", "Rate limit on calls, per user (default: 120).",
     OPTION_FIELD(struct gateway_options, calls_per_minute), .max = INT64_MAX},
    {"writes-per-day", "N",
     "Quota on calls of tools enabled as write, per user and UTC day (default: 1000).",
     OPTION_FIELD(struct gateway_options, writes_per_day), .max = INT64_MAX},
    {"root", "DIR", "Report DIR as a root to servers that request roots. Repeatable.",
     OPTION_PARSER(parse_root, struct gateway_options, roots)},
    {},
};

static const struct command_option checkpoint_option_table[] = {
    {"witnesses", "POLICY",
     "Have the witnesses of the policy file POLICY cosign a checkpoint of the store every minute "
     "and at shutdown. Calls never wait for a witness.",
     OPTION_FIELD(struct serve_context, witness_policy_path), .rejects_repeat = true},
    {},
};

static bool
check_listen_address(const struct gateway_server_options *server_options, struct error *err)
{
	bool is_loopback;

	return http_parse_listen_address(server_options->listen, &is_loopback, err) &&
	       (is_loopback || server_options->public_url.is_https ||
	        FAIL(err,
	             "%s is not loopback, so passwords and tokens need TLS: use a reverse proxy, "
	             "and pass its https origin with --public-url",
	             server_options->listen));
}

static void
on_signal(evutil_socket_t, short, void *context)
{
	struct serve_context *serve = context;

	serve->signal_count++;
	event_base_loopbreak(serve->base);
}

static void
on_poll_timer(evutil_socket_t, short, void *)
{
}

static bool
is_drain_complete(const struct serve_context *serve)
{
	return LIST_EMPTY(&serve->gateway->invocations) || serve->signal_count > 1;
}

static bool
is_idle(const struct serve_context *serve)
{
	return gateway_is_idle(serve->gateway) && gateway_server_is_idle(serve->server);
}

static void
run_loop_until(struct serve_context *serve, bool (*is_done)(const struct serve_context *),
               int64_t timeout_us)
{
	for (int64_t deadline_us = timestamp_get_monotonic() + timeout_us;
	     !is_done(serve) && timestamp_get_monotonic() < deadline_us;) {
		loop_schedule_after(serve->poll_timer, SHUTDOWN_POLL_INTERVAL_US);
		event_base_loop(serve->base, EVLOOP_ONCE);
	}
}

static void
print_startup_hints(const struct serve_context *serve)
{
	const char *state = serve->gateway_options.state_directory;
	const char *state_option = state ? " --state " : "";

	if (database_query_int(serve->gateway->state.db, "SELECT count(*) FROM users", "") == 0) {
		log_info("no user exists yet; create an admin and a REST API token with:");
		log_info("  ardyn-capture user add NAME --admin%s%s", state_option,
		         state ? state : "");
		log_info("  ardyn-capture token create --user NAME%s%s", state_option,
		         state ? state : "");
	}
	http_server_print_address(serve->server->listener);
}

static bool
add_gateway_label(struct recorder_setup *setup, const struct state *state, struct error *err)
{
	if (json_object_get(setup->labels, LOG_OWNERSHIP_LABEL))
		return FAIL(err, "--label: the gateway sets " LOG_OWNERSHIP_LABEL " itself");
	if (!recorder_setup_prepare(setup, err))
		return false;
	struct digest label = log_ownership_compute_label(state, signing_key_get_hex(setup->key));

	if (!setup->labels)
		setup->labels = json_object();
	json_object_set_new(setup->labels, LOG_OWNERSHIP_LABEL,
	                    jansson_new_string(digest_get_hex(&label)));
	return true;
}

static bool
create_checkpointer(struct serve_context *serve, struct error *err)
{
	if (!serve->witness_policy_path)
		return true;
	struct checkpointer_options options = {.directory = serve->setup.store_path,
	                                       .policy_path = serve->witness_policy_path,
	                                       .key = serve->setup.key,
	                                       .ca_file = serve->gateway_options.ca_file,
	                                       .timeout_us = WITNESS_TIMEOUT_DEFAULT_US};

	serve->checkpointer = checkpointer_new(&options, err);
	return serve->checkpointer != nullptr;
}

static bool
start_checkpoints(struct serve_context *serve, struct error *err)
{
	if (!serve->checkpointer)
		return true;
	serve->checkpoint_scheduler = checkpoint_scheduler_start(serve->base, serve->checkpointer,
	                                                         CHECKPOINT_INTERVAL_US, err);
	return serve->checkpoint_scheduler != nullptr;
}

static bool
start_server(struct serve_context *serve, struct error *err)
{
	static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
	struct recorder_setup *setup = &serve->setup;

	serve->base = loop_new(LOOP_MANY_SOCKETS, err);
	if (!serve->base)
		return false;
	serve->poll_timer = loop_create_event(serve->base, -1, 0, on_poll_timer, nullptr);
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		struct sigaction previous;

		/* Keep SIGHUP ignored, as nohup requires. */
		if (stop_signals[i] == SIGHUP && sigaction(SIGHUP, nullptr, &previous) == 0 &&
		    previous.sa_handler == SIG_IGN)
			continue;
		serve->signals[i] = loop_create_event(serve->base, stop_signals[i],
		                                      EV_SIGNAL | EV_PERSIST, on_signal, serve);
		event_add(serve->signals[i], nullptr);
	}
	serve->gateway = gateway_open(serve->base, &serve->gateway_options, err);
	if (!serve->gateway)
		return false;
	serve->server = gateway_server_open(serve->gateway, &serve->server_options, err);
	if (!serve->server)
		return false;
	/* Open the log last, so that a port in use or an invalid file leaves no empty log. */
	return add_gateway_label(setup, &serve->gateway->state, err) &&
	       create_checkpointer(serve, err) && recorder_setup_open(setup, serve->base, err) &&
	       gateway_start(serve->gateway, setup->recorder, setup->store_path, setup->key, err) &&
	       start_checkpoints(serve, err);
}

static int
run_server(void *context, const struct parsed_options *)
{
	struct serve_context *serve = context;
	struct error err;

	if (!check_listen_address(&serve->server_options, &err))
		return usage_report_error("%s", err.message);
	bool started = start_server(serve, &err);

	if (started) {
		print_startup_hints(serve);
		event_base_dispatch(serve->base);
		gateway_server_stop(serve->server);
		gateway_stop_sending(serve->gateway);
		run_loop_until(serve, is_drain_complete, CALL_DRAIN_TIMEOUT_US);
		gateway_stop(serve->gateway);
		run_loop_until(serve, is_idle, SHUTDOWN_TIMEOUT_US);
	} else {
		log_error("%s", err.message);
	}
	bool closed = serve->setup.recorder &&
	              recorder_close(serve->setup.recorder, started ? "signal" : "error");

	/* This follows recorder_close(), so that the `close` entry is witnessed. */
	if (serve->checkpoint_scheduler)
		checkpoint_scheduler_finish(serve->checkpoint_scheduler);
	return started && closed ? 0 : EXIT_ERROR;
}

static int
run_serve(const struct command *command, int argc, char **argv)
{
	struct serve_context serve = {
	    .gateway_options = {.timeout_us = 60 * SECOND_US,
	                        .probe_interval_us = 60 * SECOND_US,
	                        .calls_per_minute = 120,
	                        .writes_per_day = 1000},
	    .server_options.listen = DEFAULT_LISTEN,
	};
	int status = command_line_run(command, argc, argv, &serve, run_server);
	sigset_t all_signals;

	/*
	 * The signal handlers are freed below, and another SIGINT must not change the exit status.
	 */
	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
	checkpointer_free(serve.checkpointer);
	gateway_server_free(serve.server);
	gateway_free(serve.gateway);
	recorder_setup_free(&serve.setup);
	for (size_t i = 0; i < COUNT_OF(serve.signals); i++)
		loop_free_event(&serve.signals[i]);
	loop_free_event(&serve.poll_timer);
	if (serve.base)
		event_base_free(serve.base);
	url_free(&serve.server_options.public_url);
	json_decref(serve.gateway_options.roots);
	free(serve.gateway_options.allowed_networks.items);
	return status;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the gateway, which also enforces permissions.",
    .usage = "[OPTION]...",
    .description = "Run the gateway. It lists the tools of MCP servers, allows calls only to "
                   "enabled tools, and signs a receipt for each call. It serves a REST API at /v1, "
                   "MCP at /api/mcp, and a web interface.",
    .examples =
        "  ardyn-capture serve\n"
        "  ardyn-capture serve --config claude_desktop_config.json --allow-network 127.0.0.0/8\n"
        "  ardyn-capture serve --listen 0.0.0.0:8750 --public-url https://mcp.example.com\n",
    .sections = {{server_option_table, .offset = offsetof(struct serve_context, server_options)},
                 {gateway_option_table, .offset = offsetof(struct serve_context, gateway_options)},
                 {recorder_option_table, offsetof(struct serve_context, setup),
                  "Recording options"},
                 {.options = checkpoint_option_table}},
    .operands = OPERANDS_NONE,
    .run = run_serve,
};
