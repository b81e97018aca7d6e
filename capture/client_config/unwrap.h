/*
 * Unwraps an entry from its current text, so edits that the user made after `wrap` are preserved.
 */
#ifndef CAPTURE_CLIENT_CONFIG_UNWRAP_H
#define CAPTURE_CLIENT_CONFIG_UNWRAP_H

#include "capture/client_config/wrap.h"

/*
 * Appends the original entry of the wrapped `server` to `out` and returns nullptr, or returns the
 * reason that it cannot be unwrapped.
 */
const char *unwrap_server(const struct client_server *server, struct buffer *out);
/* Appends `text`, the source of `file`, to `out` with every restorable server unwrapped. */
void unwrap_all_servers(struct bytes text, const struct client_file *file, struct buffer *out);

#endif
