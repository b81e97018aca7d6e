/* Rewrites one server's entry so that it runs behind `ardyn-capture proxy`. */
#ifndef CAPTURE_CLIENT_CONFIG_WRAP_H
#define CAPTURE_CLIENT_CONFIG_WRAP_H

#include "capture/client_config/proxy_args.h"

/* Prefix of the environment variables that hold a remote server's headers. */
#define WRAP_HEADER_PREFIX "ARDYN_HEADER_"
/* The member in which `unwrap` saves the options that the user added to the proxy, for `wrap`. */
#define WRAP_SAVED_OPTIONS "ardynProxyArgs"

/* Paths to write into an entry, in valid UTF-8. All except `program` may be nullptr. */
struct wrap_options {
	const char *program, *store, *key, *state;
};

/*
 * Appends the wrapped entry of `server` to `out` and returns nullptr, or returns the reason that it
 * cannot be wrapped.
 */
const char *wrap_server(const struct client_server *server, const struct wrap_options *options,
                        struct buffer *out);
/* Appends the entry of the wrapped `server` to `out`, with `program` as its command. */
void wrap_replace_program(const struct client_server *server, const char *program,
                          struct buffer *out);

/* Appended to the name of a member whose original value must be preserved for `unwrap`. */
#define WRAP_BACKUP_SUFFIX "BeforeWrap"

#endif
