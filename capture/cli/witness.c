#include "capture/cli/witness.h"

#include <signal.h>

#include "capture/cli/command_line.h"
#include "capture/cli/key_loader.h"
#include "capture/store/store.h"
#include "capture/witness/witness_server.h"
#include "capture/witness/witness_state.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/text_file.h"
#include "formats/os/usage.h"

#define DEFAULT_LISTEN "127.0.0.1:8760"
static constexpr int EXIT_FORK_PROVEN = 1;

struct witness_context {
	struct witness_options options;
	const char *key_path, *policy_path, *listen;
	bool lists_forks;
	char *default_watermark_path;
	struct witness_policy policy;
	struct signing_key *key;
	struct event_base *base;
	struct event *signals[2];
	struct witness_server server;
};

static int
print_forks(const char *state_directory)
{
	struct error err;
	json_auto_t *forks = witness_state_list_forks(state_directory, &err);
	int status = command_report_status(forks != nullptr, &err);
	json_t *evidence;
	size_t index;

	json_array_foreach (forks, index, evidence) {
		if (json_is_true(json_object_get(evidence, "proven")))
			status = EXIT_FORK_PROVEN;
		command_print_json(json_incref(evidence), JSON_COMPACT | JSON_ENSURE_ASCII);
	}
	return status;
}

static void
on_signal(evutil_socket_t, short, void *base)
{
	event_base_loopbreak(base);
}

static bool
resolve_watermark_path(struct witness_context *context, struct error *err)
{
	struct witness_options *options = &context->options;

	if (!options->watermark_path) {
		/* Every symbolic link to the key must lead to the same watermark. */
		AUTO_FREE char *key_path = realpath(context->key_path, nullptr);

		if (!key_path)
			return FAIL(err, "%s is not a regular file, so --watermark is required",
			            context->key_path);
		context->default_watermark_path = memory_printf("%s.watermark", key_path);
		options->watermark_path = context->default_watermark_path;
	}
	AUTO_FREE char *directory = file_get_parent(options->watermark_path);

	return !store_contains_path(options->state_directory, directory) ||
	       FAIL(err,
	            "%s: the watermark must be outside the state directory %s, or restoring that "
	            "directory is not detected; move the key, or use --watermark",
	            options->watermark_path, options->state_directory);
}

static bool
load_configuration(struct witness_context *context, struct error *err)
{
	if (!key_loader_resolve_path(&context->key_path, err))
		return false;
	context->key = key_loader_load_file(context->key_path, err);
	if (!context->key || !resolve_watermark_path(context, err))
		return false;
	context->options.key = context->key;
	context->options.policy = &context->policy;
	return witness_policy_load(&context->policy, context->policy_path, err);
}

static bool
start_server(struct witness_context *context, struct error *err)
{
	static const int stop_signals[] = {SIGINT, SIGTERM};

	context->base = loop_new(LOOP_MANY_SOCKETS, err);
	if (!context->base)
		return false;
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		context->signals[i] =
		    loop_create_event(context->base, stop_signals[i], EV_SIGNAL | EV_PERSIST,
		                      on_signal, context->base);
		event_add(context->signals[i], nullptr);
	}
	/* Bind first, so that an invalid address creates no state. */
	if (!witness_server_start(&context->server, context->base, context->listen, err))
		return false;
	context->server.witness = witness_open(&context->options, err);
	return context->server.witness != nullptr;
}

static int
run_server(struct witness_context *context)
{
	[[gnu::cleanup(buffer_free)]] struct buffer verifier_key = {};
	struct error err;

	if (!load_configuration(context, &err) || !start_server(context, &err))
		return command_report_status(false, &err);
	note_key_write(&verifier_key, witness_get_key(context->server.witness));
	log_info("cosigning as %s", buffer_get_string(&verifier_key));
	http_server_print_address(context->server.listener);
	event_base_dispatch(context->base);
	return 0;
}

static int
run_selected_mode(void *context_pointer, const struct parsed_options *parsed)
{
	static const char *const server_options[] = {"name", "key", "logs"};
	struct witness_context *context = context_pointer;

	if (context->lists_forks)
		return print_forks(context->options.state_directory);
	for (size_t i = 0; i < COUNT_OF(server_options); i++)
		if (!options_get_value(parsed, server_options[i]))
			return usage_report_error("--%s is required", server_options[i]);
	return run_server(context);
}

static int
run_witness(const struct command *command, int argc, char **argv)
{
	struct witness_context context = {.options.checkpoints_per_minute = 600,
	                                  .listen = DEFAULT_LISTEN};
	int status = command_line_run(command, argc, argv, &context, run_selected_mode);

	http_server_free(context.server.listener);
	witness_close(context.server.witness);
	for (size_t i = 0; i < COUNT_OF(context.signals); i++)
		loop_free_event(&context.signals[i]);
	if (context.base)
		event_base_free(context.base);
	signing_key_free(context.key);
	witness_policy_free(&context.policy);
	free(context.default_watermark_path);
	return status;
}

static const struct command_option option_table[] = {
    {"name", "NAME", "Name of the witness's key in cosignatures, such as witness.example.com/w1.",
     OPTION_FIELD(struct witness_context, options.name)},
    {"key", "FILE", "Private key file of the witness, from `keygen --witness`.",
     OPTION_FIELD(struct witness_context, key_path)},
    {"logs", "FILE", "Witness policy whose `log` lines are the logs to cosign.",
     OPTION_FIELD(struct witness_context, policy_path), .rejects_repeat = true},
    {"state", "DIR", "State directory, with the cosigned checkpoints and the evidence of forks.",
     OPTION_FIELD(struct witness_context, options.state_directory), .is_required = true},
    {"listen", "HOST:PORT",
     "Listen address (default: " DEFAULT_LISTEN "). Port 0 selects a free port.",
     OPTION_FIELD(struct witness_context, listen)},
    {"watermark", "FILE",
     "Writable file that detects a lost or restored state directory (default: the path of the key "
     "with .watermark appended).",
     OPTION_FIELD(struct witness_context, options.watermark_path)},
    {"checkpoints-per-minute", "N", "Rate limit on new checkpoints, per log (default: 600).",
     OPTION_FIELD(struct witness_context, options.checkpoints_per_minute), .min = 1,
     .max = 1'000'000},
    {"forks", nullptr,
     "Print the stored evidence of forks as JSON lines, and exit with 1 if a fork is proven.",
     OPTION_FIELD(struct witness_context, lists_forks)},
    {},
};

const struct command witness_command = {
    .name = "witness",
    .summary = "Run a witness, which cosigns the checkpoints of ledgers.",
    .usage = "--name NAME --key FILE --logs FILE --state DIR [OPTION]...\n"
             "--state DIR --forks",
    .description = "Run a C2SP tlog-witness server. It cosigns a log's checkpoint, with a "
                   "timestamp, only if the tree extends the one that it last cosigned. It receives "
                   "only hashes. Run it where the holder of the log's key has no access.",
    .examples = "  ardyn-capture witness --name witness.example.com/w1 --key witness-key.pem \\\n"
                "      --logs witnesses.policy --state witness-state\n"
                "  ardyn-capture witness --state witness-state --forks\n",
    .sections = {{.options = option_table}},
    .operands = OPERANDS_NONE,
    .run = run_witness,
};
