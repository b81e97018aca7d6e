/* Discovers an MCP server's authorization server: RFC 9728, then RFC 8414. */
#ifndef CAPTURE_OAUTH_DISCOVERY_H
#define CAPTURE_OAUTH_DISCOVERY_H

#include "capture/oauth/operation.h"

/* Finds the authorization server, then calls registration_start() or fails `operation`. */
void discovery_start(struct oauth_operation *operation);

#endif
