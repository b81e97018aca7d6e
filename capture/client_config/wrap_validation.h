/* Detects what would prevent a well-formed entry from working behind the proxy. */
#ifndef CAPTURE_CLIENT_CONFIG_WRAP_VALIDATION_H
#define CAPTURE_CLIENT_CONFIG_WRAP_VALIDATION_H

#include "capture/client_config/client_file.h"

/* Returns the reason that `server` would not work if it were wrapped, or nullptr. */
const char *wrap_validate_unwrapped(const struct client_server *server);
/* Returns the reason that the wrapped, possibly edited `server` would not work, or nullptr. */
const char *wrap_validate_wrapped(const struct client_server *server);

/* The reason that is returned for an unsupported setting. Compare it by address. */
extern const char wrap_unsupported_setting[];
/* Returns the name of the first unsupported setting of `server`, or NO_SPAN. */
struct span wrap_find_unsupported_setting(const struct client_server *server);

#endif
