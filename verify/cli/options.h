/* The verification options, which ardyn-verify and ardyn-audit share. */
#ifndef VERIFY_CLI_OPTIONS_H
#define VERIFY_CLI_OPTIONS_H

#include "formats/os/options.h"
#include "verify/engine/engine.h"

/* Must be zero-initialized. Borrows the strings of argv. */
struct verify_options {
	struct engine_options engine;
	struct string_list trust_paths, heads_paths;
	char *default_trust_path; /* nullptr if --trust was given */
	struct trust_store trust;
	struct heads heads;
	const char *witnesses_path; /* nullptr without --witnesses */
	struct witness_policy witness_policy;
	bool has_max_delay;
	struct error setup_error;
};

/* The options that fill a struct verify_options. */
extern const struct command_option verify_option_table[];

/*
 * Fails if the witness options contradict each other. The command first sets the period and now_us
 * (0 for the clock) in options->engine.witnessing, from options of its own.
 */
[[nodiscard]] bool verify_options_check_usage(const struct verify_options *options,
                                              struct error *err);
/*
 * Reads the trust, heads and witness policy files, and completes options->engine for `paths`. A
 * file that cannot be loaded sets engine.setup_error, so that the reports are still written.
 */
void verify_options_load_files(struct verify_options *options, char *const *paths,
                               size_t path_count);
/*
 * Returns true if `file` is an input path, a trust file, a heads file or the witness policy. Call
 * it after verify_options_load_files().
 */
bool verify_options_is_input_file(const struct verify_options *options, const struct stat *file);
void verify_options_free(struct verify_options *options);

#endif
