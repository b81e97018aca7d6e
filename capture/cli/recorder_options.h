/* The options shared by the commands that record, and the recorder that they configure. */
#ifndef CAPTURE_CLI_RECORDER_OPTIONS_H
#define CAPTURE_CLI_RECORDER_OPTIONS_H

#include <jansson.h>

#include "capture/cli/command_line.h"
#include "capture/recorder/recorder.h"

/* Zero-initialize before use. The paths and names are borrowed from argv. */
struct recorder_setup {
	const char *store, *key_file, *key_variable;
	json_t *labels;
	struct string_list masked_variables;
	bool no_mask;
	uint64_t rotate_mib;

	/* Set by recorder_setup_open(), and owned. */
	char *store_path;
	struct signing_key *key;
	struct recorder *recorder;
};

/* The options that fill a struct recorder_setup. */
extern const struct command_option recorder_option_table[];

/*
 * Resolves the store path and loads or creates the key, without opening a log. After a successful
 * call, further calls do nothing.
 */
[[nodiscard]] bool recorder_setup_prepare(struct recorder_setup *setup, struct error *err);
/*
 * Loads or creates the key, opens a log, and registers the secrets in the environment with the
 * masker. A key variable is wiped and unset, so that no child inherits it.
 */
[[nodiscard]] bool recorder_setup_open(struct recorder_setup *setup, struct event_base *base,
                                       struct error *err);
/* Frees the members of `setup`. Call it before the event base is freed. */
void recorder_setup_free(struct recorder_setup *setup);

#endif
