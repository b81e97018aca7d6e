#include "capture/cli/checkpoint.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "capture/checkpoint/scheduler.h"
#include "capture/cli/command_line.h"
#include "capture/cli/key_loader.h"
#include "capture/transport/loop.h"
#include "formats/base/date_parse.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"
#include "formats/os/xdg.h"

static constexpr int TIMEOUT_MAX_S = 600;

struct checkpoint_context {
	struct checkpointer_options options;
	const char *key_file;
	int64_t interval_us; /* 0 for a single run */
};

static bool
parse_interval(const struct command_option *, char *value, void *field, struct error *err)
{
	int64_t *interval_us = field;

	if (!date_parse_duration(value, interval_us, err)) {
		error_add_prefix(err, "--every");
		return false;
	}
	return *interval_us >= SECOND_US || FAIL(err, "--every must be at least 1s");
}

static const struct command_option option_table[] = {
    {"witnesses", "POLICY",
     "Witness policy file. The name in its `log` line for the signing key is the origin.",
     OPTION_FIELD(struct checkpoint_context, options.policy_path), .is_required = true,
     .rejects_repeat = true},
    {"key", "FILE",
     "Key that signs the checkpoints, in PKCS#8 PEM (default: $ARDYN_KEY, or "
     "~/.config/ardyn/signing-key.pem). It need not be a recorder's key.",
     OPTION_FIELD(struct checkpoint_context, key_file)},
    {"every", "DURATION",
     "Repeat at this interval, such as 1m, until SIGINT or SIGTERM, and then once more. An "
     "unchanged tree is signed again about once an hour.",
     OPTION_PARSER(parse_interval, struct checkpoint_context, interval_us)},
    {"timeout", "SECONDS", "Timeout for each request to a witness (default: 10).",
     OPTION_PARSER(command_line_parse_seconds, struct checkpoint_context, options.timeout_us),
     .min = 1, .max = TIMEOUT_MAX_S},
    CA_FILE_OPTION(struct checkpoint_context, options.ca_file),
    {},
};

/* A missing key is not created, because no policy could list it. */
static struct signing_key *
load_key(const char *path, struct error *err)
{
	if (!key_loader_resolve_path(&path, err))
		return nullptr;
	if (path)
		return key_loader_load_file(path, err);
	AUTO_FREE char *default_path = xdg_get_default_path(DEFAULT_PATH_SIGNING_KEY, err);

	return default_path ? key_loader_load_file(default_path, err) : nullptr;
}

static bool
check_directory(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return FAIL(err, "%s: %s", path, strerror(errno));
	return S_ISDIR(status.st_mode) || FAIL(err, "%s: not a directory", path);
}

static void
on_signal(evutil_socket_t, short, void *base)
{
	event_base_loopbreak(base);
}

static int
run_periodically(struct checkpointer *checkpointer, int64_t interval_us)
{
	static const int stop_signals[] = {SIGINT, SIGTERM};
	struct event *signals[COUNT_OF(stop_signals)];
	struct error err;
	struct event_base *base = loop_new(LOOP_MANY_SOCKETS, &err);

	if (!base)
		return command_report_status(false, &err);
	for (size_t i = 0; i < COUNT_OF(signals); i++) {
		signals[i] = loop_create_event(base, stop_signals[i], EV_SIGNAL, on_signal, base);
		event_add(signals[i], nullptr);
	}
	struct checkpoint_scheduler *scheduler =
	    checkpoint_scheduler_start(base, checkpointer, interval_us, &err);

	if (scheduler)
		event_base_dispatch(base);
	/* A second signal ends the process, which the ledger survives. */
	for (size_t i = 0; i < COUNT_OF(signals); i++)
		loop_free_event(&signals[i]);
	int status = scheduler ? (int)checkpoint_scheduler_finish(scheduler)
	                       : command_report_status(false, &err);

	event_base_free(base);
	return status;
}

static int
run_with_options(void *untyped_context, const struct parsed_options *parsed)
{
	struct checkpoint_context *context = untyped_context;
	struct error err;

	if (parsed->operand_count != 1)
		return usage_report_error("expected one DIRECTORY, but got %zu",
		                          parsed->operand_count);
	if (!check_directory(parsed->operands[0], &err))
		return command_report_status(false, &err);
	struct signing_key *key = load_key(context->key_file, &err);

	context->options.directory = parsed->operands[0];
	context->options.key = key;
	struct checkpointer *checkpointer =
	    key ? checkpointer_new(&context->options, &err) : nullptr;
	int status;

	if (!checkpointer)
		status = command_report_status(false, &err);
	else if (context->interval_us > 0)
		status = run_periodically(checkpointer, context->interval_us);
	else
		status = (int)checkpointer_run(checkpointer, 0);
	checkpointer_free(checkpointer);
	signing_key_free(key);
	return status;
}

static int
run_checkpoint(const struct command *command, int argc, char **argv)
{
	struct checkpoint_context context = {
	    .options = {.timeout_us = WITNESS_TIMEOUT_DEFAULT_US, .prints_summary = true}};

	return command_line_run(command, argc, argv, &context, run_with_options);
}

const struct command checkpoint_command = {
    .name = "checkpoint",
    .summary = "Have witnesses cosign the current state of the logs.",
    .usage = "--witnesses POLICY [OPTION]... DIRECTORY",
    .description = "Append the last entry of every log under DIRECTORY to "
                   "DIRECTORY/checkpoints.ledger, and a checkpoint that the policy's witnesses "
                   "cosign. Witnesses receive only hashes.",
    .epilogue = "Exit status: 0 with a quorum, 1 without one or if a log has an error, 2 if no\n"
                "checkpoint could be written.\n",
    .examples = "  ardyn-capture checkpoint --witnesses policy.txt ~/.local/state/ardyn/store\n"
                "  ardyn-capture checkpoint --witnesses policy.txt --every 1m /srv/stores\n",
    .sections = {{.options = option_table}},
    .run = run_checkpoint,
};
