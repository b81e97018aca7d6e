/* Applies `wrap` or `unwrap` to a configuration file, and reports the status of each server. */
#ifndef CAPTURE_CLIENT_CONFIG_REWRITE_H
#define CAPTURE_CLIENT_CONFIG_REWRITE_H

#include <getopt.h>

#include "capture/client_config/wrap.h"

enum rewrite_mode {
	REWRITE_WRAP,
	REWRITE_UNWRAP,
	REWRITE_CHECK, /* changes nothing */
};

struct rewrite_options {
	enum rewrite_mode mode;
	struct wrap_options wrap_options;
	const struct option *proxy_options; /* the getopt_long() table of `proxy` */
	bool show_changes;
};

/* Zero-initialize before use, and free with rewrite_result_free(). */
struct rewrite_result {
	struct buffer old_text, new_text; /* `new_text` is empty if `changed_count` is 0 */
	struct buffer report;             /* lines escaped for a terminal */
	size_t server_count, changed_count;
	size_t failed_count;        /* servers that are not in the state that the mode requires */
	bool has_no_server_section; /* the cause of a rewrite_plan_file() failure */
};

/* Reads `path` and computes its new text and the report in `out`. Writes nothing to disk. */
[[nodiscard]] bool rewrite_plan_file(const struct rewrite_options *options, const char *path,
                                     struct rewrite_result *out, struct error *err);
/*
 * Atomically replaces `path` with result->new_text, preserving its mode. Fails if the file no
 * longer equals result->old_text.
 */
[[nodiscard]] bool rewrite_save_file(const char *path, const struct rewrite_result *result,
                                     struct error *err);
void rewrite_result_free(struct rewrite_result *result);

#endif
