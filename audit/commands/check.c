#include "audit/commands/check.h"

#include "audit/policy/evaluator.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/text_file.h"
#include "formats/os/usage.h"
#include "verify/cli/run_engine.h"

/* Sets *lockfile_path, which the caller frees, to the "lock" path relative to `policy_path`. */
static bool
load_lockfile(struct policy *policy, const char *policy_path, char **lockfile_path,
              struct error *err)
{
	AUTO_FREE char *directory = file_get_parent(policy_path);

	*lockfile_path = policy->lockfile_path[0] == '/'
	                     ? memory_printf("%s", policy->lockfile_path)
	                     : memory_printf("%s/%s", directory, policy->lockfile_path);
	json_auto_t *root = jansson_load_file(*lockfile_path, LOCKFILE_MAX_BYTES, err);

	if (!root)
		return false;
	if (lockfile_parse(&policy->lockfile, root, err))
		return true;
	error_add_prefix(err, "%s", *lockfile_path);
	return false;
}

static bool
load_policy(struct policy *policy, const char *path, char **lockfile_path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};

	if (!file_read(path, POLICY_FILE_MAX_BYTES, &file, err))
		return false;
	if (policy_parse(policy, buffer_get_bytes(&file), err) &&
	    (!policy->lockfile_path || load_lockfile(policy, path, lockfile_path, err)))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}

static void
print_notice(const char *message)
{
	log_warning("%s", message);
}

static int
run_check(struct command_args *args)
{
	const struct string_list *labels = &args->required_labels;
	const char *path = options_get_value(&args->options, "policy");
	struct verify_options *options = &args->verify;
	struct policy policy = {};
	AUTO_FREE char *lockfile_path = nullptr;
	struct error policy_error, err;
	int status = EXIT_ERROR;

	for (size_t i = 0; i < labels->count; i++)
		if (!strchr(labels->items[i], '='))
			return usage_report_error("--require-label: expected KEY=VALUE, got \"%s\"",
			                          labels->items[i]);
	/* As with an invalid trust file, the reports are still written, and contain the error. */
	if (!load_policy(&policy, path, &lockfile_path, &policy_error))
		options->engine.setup_error = policy_error.message;
	for (size_t i = 0; i < labels->count; i++)
		*LIST_APPEND(&policy.labels) = labels->items[i];
	policy.requires_call = !options_get_value(&args->options, "min-receipts");
	/* heads_paths is already loaded, and reports never overwrite a file that it lists. */
	*LIST_APPEND(&options->heads_paths) = path;
	if (lockfile_path)
		*LIST_APPEND(&options->heads_paths) = lockfile_path;
	struct sink *reporters = reports_open(&args->reports, options, &err);

	if (!reporters)
		log_error("%s", err.message);
	else if (options->engine.setup_error)
		status = (int)run_engine_with_progress(&options->engine, reporters);
	else
		status = (int)evaluator_run(
		    &policy, &(struct evaluator_options){.engine = &options->engine,
		                                         .run_engine = run_engine_with_progress,
		                                         .filter = &args->filter,
		                                         .now_us = args->now_us,
		                                         .reporters = reporters,
		                                         .on_notice = print_notice});
	policy_free(&policy);
	return status;
}

static const struct command_option option_table[] = {
    {"policy", "FILE", "The policy, in JSON: see ardyn-audit(1).", .is_required = true,
     .rejects_repeat = true},
    {"require-label", "KEY=GLOB",
     "Require this label on every log, in addition to the policy's labels. Repeatable.",
     OPTION_FIELD(struct command_args, required_labels)},
    {},
};

const struct audit_command audit_check = {
    .command.name = "check",
    .command.summary = "Check the evidence against a policy, as a CI gate.",
    .command.usage = "--policy FILE [OPTION]... PATH...",
    .command.description =
        "Verifies like ardyn-verify, with the same reports and exit codes, and also fails (exit "
        "code 1) on any policy violation. Filters select the calls that the rules apply to. "
        "Evidence without a call fails, unless --min-receipts 0 is given.",
    .command.examples =
        "  ardyn-audit check --trust ci.jwk --policy policy.json --output junit=gate.xml logs/\n"
        "  ardyn-audit check --policy policy.json --require-label commit=\"$SHA\" logs/\n",
    .command.sections = {{.options = option_table},
                         {reports_option_table, offsetof(struct command_args, reports), nullptr},
                         PERIOD_SECTIONS,
                         LABEL_SECTION,
                         NAME_SECTION,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_check,
};
