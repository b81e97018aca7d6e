/* Builds the authorization URL of the authorization code flow. */
#ifndef CAPTURE_OAUTH_AUTHORIZATION_H
#define CAPTURE_OAUTH_AUTHORIZATION_H

#include "capture/oauth/operation.h"

/* Adds the state, the PKCE verifier and the URL to operation->fields, and ends `operation`. */
void authorization_prepare(struct oauth_operation *operation);

#endif
