/* Checks that the proxy in a wrapped entry would start on this machine, without running it. */
#ifndef CAPTURE_CLIENT_CONFIG_STARTUP_CHECK_H
#define CAPTURE_CLIENT_CONFIG_STARTUP_CHECK_H

#include <getopt.h>

#include "capture/client_config/client_file.h"

/*
 * Returns why the wrapped `server` of the file `config_path` would not start, or nullptr.
 * `proxy_options` is the proxy's getopt_long() table. The result is static and quotes no value.
 */
const char *startup_check_server(const struct client_server *server, const char *config_path,
                                 const struct option *proxy_options);

#endif
