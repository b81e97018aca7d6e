/* Parses the `args` of a wrapped entry the way `ardyn-capture proxy` parses its command line. */
#ifndef CAPTURE_CLIENT_CONFIG_PROXY_ARGS_H
#define CAPTURE_CLIENT_CONFIG_PROXY_ARGS_H

#include "capture/client_config/client_file.h"

#define WRAP_PROGRAM "ardyn-capture"

struct proxy_option {
	struct bytes name;  /* decoded, with its dashes and without `=VALUE` */
	struct bytes value; /* decoded and NUL-terminated; absent for a flag or a missing value */
	struct span name_arg, value_arg; /* `value_arg` is absent for `--name=VALUE` */
};

struct proxy_args {
	struct proxy_option *items;
	size_t count, capacity;
	struct span command;    /* the server's program; absent if there is none */
	size_t proxy_arg_count; /* up to and including `command` */
	bool has_server_args;
	struct arena arena;
};

/*
 * Parses the `args` of the wrapped `server`. The result borrows its text; free it with
 * proxy_args_free().
 */
[[nodiscard]] struct proxy_args proxy_args_parse(const struct client_server *server);
void proxy_args_free(struct proxy_args *args);
/* Returns the last option in `args` with `name`, such as "--key", or nullptr. `args` owns it. */
const struct proxy_option *proxy_args_find_option(const struct proxy_args *args, const char *name);
/* Returns true if the option called `name` takes no value. */
bool proxy_args_is_flag(struct bytes name);

/* Returns true if the command of `server` is `ardyn-capture proxy`. */
bool wrap_is_applied(const struct client_server *server);

#endif
