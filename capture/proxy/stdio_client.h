/* The client transport for stdin and stdout: one client with one session. */
#ifndef CAPTURE_PROXY_STDIO_CLIENT_H
#define CAPTURE_PROXY_STDIO_CLIENT_H

#include "capture/proxy/session.h"

extern const struct client_transport_ops stdio_client_ops;

#endif
