/* Selects the OAuth client: the configured one, the previous one, or a new one (RFC 7591). */
#ifndef CAPTURE_OAUTH_REGISTRATION_H
#define CAPTURE_OAUTH_REGISTRATION_H

#include "capture/oauth/operation.h"

/*
 * Obtains a client, then calls authorization_prepare() or fails `operation`. `issuer_metadata` may
 * be nullptr.
 */
void registration_start(struct oauth_operation *operation, const json_t *issuer_metadata);

#endif
