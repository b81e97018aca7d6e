#include "verify/cli/options.h"

#include <errno.h>
#include <unistd.h>

#include "formats/archive/file_source.h"
#include "formats/base/date_parse.h"
#include "formats/json/number.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/text_file.h"
#include "formats/os/trust_file_io.h"
#include "formats/os/xdg.h"
#include "verify/cli/parallel_executor.h"

static bool
parse_allowed_classes(const struct command_option *, char *value, void *field, struct error *err)
{
	unsigned *allowed = field;
	struct bytes rest = bytes_from_string(value), name;

	while (bytes_split(&rest, ',', &name)) {
		name = bytes_trim(name);
		if (name.len > 0 && issue_class_from_name(name) == 0)
			return FAIL(
			    err,
			    "--allow: \"%.*s\" is not one of partial, unknown, withheld, open-log, "
			    "interrupted-log, missing-log, excerpt, timing and unwitnessed (a "
			    "failure "
			    "cannot be allowed)",
			    BYTES_ARG(name));
		*allowed |= issue_class_from_name(name);
	}
	if (*allowed & CLASS_OPEN_LOG)
		*allowed |= CLASS_INTERRUPTED_LOG;
	return true;
}

static bool
parse_min_receipts(const struct command_option *, char *value, void *field, struct error *err)
{
	return bytes_parse_uint(bytes_trim(bytes_from_string(value)), NUMBER_MAX_SAFE, field) ||
	       FAIL(err, "--min-receipts: \"%s\" is not a non-negative integer", value);
}

static bool
parse_thread_count(const struct command_option *, char *value, void *field, struct error *err)
{
	uint64_t count;

	if (!bytes_parse_uint(bytes_trim(bytes_from_string(value)), ENGINE_MAX_THREADS, &count) ||
	    count == 0)
		return FAIL(err, "--jobs: \"%s\" is not an integer from 1 to %u", value,
		            ENGINE_MAX_THREADS);
	*(unsigned *)field = (unsigned)count;
	return true;
}

static bool
parse_max_delay(const struct command_option *, char *value, void *field, struct error *err)
{
	struct verify_options *options = field;

	options->has_max_delay = true;
	if (date_parse_duration(value, &options->engine.witnessing.max_delay_us, err))
		return true;
	error_add_prefix(err, "--max-delay");
	return false;
}

const struct command_option verify_option_table[] = {
    {"trust", "FILE",
     "Trust the Ed25519 public keys in FILE instead of those in ~/.config/ardyn/trust.json. FILE "
     "contains a JWK, a JWK Set, PEM blocks, OpenSSH lines, or lines of 64 hex digits. Repeatable.",
     OPTION_FIELD(struct verify_options, trust_paths)},
    {"heads", "FILE",
     "Detect truncated or deleted logs: fail unless the logs contain the entries that `ardyn-audit "
     "heads` saved in FILE. A FILE without heads is an error. Repeatable.",
     OPTION_FIELD(struct verify_options, heads_paths)},
    {"witnesses", "FILE",
     "Detect what the key's holder deleted, rewrote or back-dated: check the ledgers in the input "
     "against the origins, witnesses and quorum of the C2SP policy FILE.",
     OPTION_FIELD(struct verify_options, witnesses_path), .rejects_repeat = true},
    {"max-delay", "DURATION",
     "With --witnesses, the longest accepted time from an entry's date to its witness time, such "
     "as 10m (default: 24h).",
     .parse = parse_max_delay},
    {"allow", "CLASS,...", "Accept authentic evidence that has gaps of these classes.",
     OPTION_PARSER(parse_allowed_classes, struct verify_options, engine.allowed_classes),
     .choices = "partial, unknown, withheld, open-log, interrupted-log, missing-log, excerpt, "
                "timing, unwitnessed"},
    {"min-receipts", "N", "Fail if there are fewer than N distinct receipts.",
     OPTION_PARSER(parse_min_receipts, struct verify_options, engine.min_receipts)},
    {"every-signature", nullptr,
     "Verify the signature of every entry. By default one signature in 256 is verified and the "
     "hash chain authenticates the other entries, which proves as much and is much faster.",
     OPTION_FIELD(struct verify_options, engine.every_signature)},
    {"jobs", "N",
     "Use N threads (default: one per CPU, up to 16). The output does not depend on N.",
     OPTION_PARSER(parse_thread_count, struct verify_options, engine.thread_count)},
    {},
};

/* If the default file is absent, no key is trusted and the report explains how to add one. */
static bool
load_default_trust(struct verify_options *options, struct error *err)
{
	const char *path = options->default_trust_path =
	    xdg_get_default_path(DEFAULT_PATH_TRUST, err);

	return !path || (access(path, F_OK) != 0 && errno == ENOENT) ||
	       trust_file_load(&options->trust, path, err);
}

bool
verify_options_check_usage(const struct verify_options *options, struct error *err)
{
	const struct witnessing_options *witnessing = &options->engine.witnessing;

	if (!options->witnesses_path)
		return !options->has_max_delay || FAIL(err, "--max-delay requires --witnesses");
	if (witnessing->has_since && witnessing->has_until &&
	    witnessing->since_us >= witnessing->until_us)
		return FAIL(err, "--since must be earlier than --until");
	return true;
}

static bool
load_witness_policy(struct verify_options *options, struct error *err)
{
	struct witnessing_options *witnessing = &options->engine.witnessing;

	if (!options->has_max_delay)
		witnessing->max_delay_us = DEFAULT_MAX_DELAY_US;
	if (witnessing->now_us == 0)
		witnessing->now_us = timestamp_get_realtime();
	if (options->witnesses_path[0] == '\0')
		return FAIL(err, "--witnesses: the file name is empty");
	return witness_policy_load_with_quorum(&options->witness_policy, options->witnesses_path,
	                                       err);
}

void
verify_options_load_files(struct verify_options *options, char *const *paths, size_t path_count)
{
	struct error *err = &options->setup_error;
	bool ok = options->trust_paths.count > 0 || load_default_trust(options, err);

	for (size_t i = 0; ok && i < options->trust_paths.count; i++)
		ok = trust_file_load(&options->trust, options->trust_paths.items[i], err);
	for (size_t i = 0; ok && i < options->heads_paths.count; i++)
		ok = heads_load(&options->heads, options->heads_paths.items[i], err);
	if (ok && options->witnesses_path)
		ok = load_witness_policy(options, err);
	trust_sort_keys(&options->trust);
	options->engine.input.open = source_open_files;
	options->engine.input.paths = paths;
	options->engine.input.path_count = path_count;
	options->engine.executor = parallel_executor_run;
	options->engine.trust = &options->trust;
	options->engine.heads = &options->heads;
	options->engine.witnessing.policy =
	    options->witnesses_path ? &options->witness_policy : nullptr;
	options->engine.setup_error = ok ? nullptr : err->message;
}

static bool
is_file_in_list(const struct stat *file, const char *const *paths, size_t count)
{
	struct stat other;

	for (size_t i = 0; i < count; i++) {
		bool exists = (strcmp(paths[i], "-") == 0 ? fstat(STDIN_FILENO, &other)
		                                          : stat(paths[i], &other)) == 0;

		if (exists && file_is_same(file, &other))
			return true;
	}
	return false;
}

bool
verify_options_is_input_file(const struct verify_options *options, const struct stat *file)
{
	const char *default_trust = options->default_trust_path;

	return is_file_in_list(file, (const char *const *)options->engine.input.paths,
	                       options->engine.input.path_count) ||
	       is_file_in_list(file, options->trust_paths.items, options->trust_paths.count) ||
	       is_file_in_list(file, &default_trust, default_trust != nullptr) ||
	       is_file_in_list(file, &options->witnesses_path,
	                       options->witnesses_path != nullptr) ||
	       is_file_in_list(file, options->heads_paths.items, options->heads_paths.count);
}

void
verify_options_free(struct verify_options *options)
{
	free(options->default_trust_path);
	free(options->trust_paths.items);
	free(options->heads_paths.items);
	free(options->heads.items);
	witness_policy_free(&options->witness_policy);
	trust_store_free(&options->trust);
}
