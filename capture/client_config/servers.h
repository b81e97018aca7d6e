/* Resolves the servers in a client's configuration, for the gateway's --config option. */
#ifndef CAPTURE_CLIENT_CONFIG_SERVERS_H
#define CAPTURE_CLIENT_CONFIG_SERVERS_H

#include <jansson.h>

#include "capture/client_config/client_file.h"
#include "formats/base/error.h"

/*
 * Reads `path`, in any format that `wrap` accepts. Returns an array, which the caller owns, with
 * one of these objects for each server, in file order:
 *
 *	{"name":..., "command":[PROGRAM, ARG...], "env":{NAME:VALUE...}, "cwd"?:...}
 *	{"name":..., "url":..., "headers":{NAME:VALUE...}}
 *	{"name":..., "problem":"why it cannot be used"}
 *
 * Names may repeat, and a project-scoped server also has "project". `env` has only the entry's own
 * variables. ${VAR}, ${VAR:-DEFAULT}, ${env:VAR}, ${userHome} and ${workspaceFolder} are expanded.
 * A wrapped server is unwrapped, so that no call is recorded twice; "masked_values", if present, is
 * an array of the values of its --mask-env variables. No string contains a NUL, and
 * no "problem" contains a value. Returns nullptr on failure.
 */
json_t *servers_load(const char *path, struct error *err);

/*
 * Expands the variables in `text`, and resolves it against the working directory of `server`, which
 * is by default the workspace of `config_path`. The caller frees the result. Returns nullptr if a
 * variable is not set in this process.
 */
char *servers_resolve_path(const struct client_server *server, const char *config_path,
                           struct bytes text);

#endif
