/* Lists the secrets in a server's command line and environment. */
#ifndef CAPTURE_RECORDER_COMMAND_SECRETS_H
#define CAPTURE_RECORDER_COMMAND_SECRETS_H

#include "capture/recorder/request_secrets.h"

/*
 * Calls `visit` for the value of `pair`, NAME=VALUE, if NAME is a credential name. Otherwise calls
 * it for each secret inside the value, such as the password in a URL.
 */
void command_secrets_visit_variable(struct bytes pair, secret_visitor_fn *visit, void *context);
/* Calls `visit` for each secret in `argv`, which ends with nullptr or is nullptr. */
void command_secrets_visit(char *const *argv, secret_visitor_fn *visit, void *context);

#endif
